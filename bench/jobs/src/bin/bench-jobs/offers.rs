//! A sort by five fields of mixed types.

use std::path::Path;

use mr_core::{Dataset, Job, Output, Record};
use serde::{Deserialize, Serialize};

#[derive(Record, Serialize, Deserialize)]
struct Offer {
    #[sort]
    country: String,
    #[sort]
    city: String,
    #[sort(desc, nulls = last)]
    stars: Option<u8>,
    #[sort]
    price: f64,
    #[sort]
    id: u64,
}

pub fn job(input: &Path, output: &Path) -> Job<'static> {
    Dataset::<Offer>::read_csv(input).sort().write_csv(Output::folder(output).no_header())
}
