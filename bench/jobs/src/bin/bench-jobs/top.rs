//! The first 100 people by salary, highest first, and then by age.

use std::path::Path;

use mr_core::{Dataset, Job, Record};

#[derive(Record, Default)]
struct Person {
    #[sort(desc)]
    salary: i32,
    #[sort(asc)]
    age: i32,
    name: String,
}

pub fn job(input: &Path, output: &Path) -> Job<'static> {
    Dataset::read(input)
        .parse_fields(|fields, person: &mut Person| {
            fields.text_into("name", &mut person.name)?;
            person.age = fields.number("age")?;
            person.salary = fields.number("salary")?;
            Ok(())
        })
        .sort()
        .take(100)
        .write_with(output, |person, line| {
            line.push((person.salary, "  ", person.age, "    ", &person.name));
        })
}
