use mr_core::collate::CaseFold;
use mr_core::{Dataset, Record, partition};

#[derive(Record)]
struct Word(#[sort(with = CaseFold)] String);

fn main() {
    let words = Dataset::read("in").map(|word| Word(word.into()));
    let _ = words.partition_by(partition::custom(2, |word: &str| word.len() % 2)).sort();
}
