use mr_core::{Dataset, partition};

fn main() {
    let _ = Dataset::from_slice(&[1u32]).partition_by(partition::ranges(["c", "f"])).sort();
    let _ = Dataset::from_slice(&[1u32]).partition_by(partition::custom(2, str::len)).sort();
}
