use mr_core::{ByKey, Dataset, Record};

#[derive(Record)]
struct Descending(#[sort(desc)] u32);

fn main() {
    let left = || Dataset::from_slice(&[1u32]);
    let _ = left().sort().join(Dataset::from_slice(&[1u64]).sort());
    let _ = left().sort().semi_join(Dataset::from_slice(&[Descending(1)]).sort());
    let _ = left().lookup_join(ByKey, Dataset::read("in").sort());
}
