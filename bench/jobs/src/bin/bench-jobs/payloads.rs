//! A sort of large records by a small key.

use std::path::Path;

use mr_core::{Dataset, Job, Record};

#[derive(Record, Default)]
struct Document {
    #[sort]
    id: u32,
    body: String,
}

pub fn job(input: &Path, output: &Path) -> Job<'static> {
    Dataset::read(input)
        .parse_fields(|fields, document: &mut Document| {
            document.id = fields.number("id")?;
            fields.rest().clone_into(&mut document.body);
            Ok(())
        })
        .sort()
        .write_with(output, |document, line| line.push((document.id, " ", &document.body)))
}
