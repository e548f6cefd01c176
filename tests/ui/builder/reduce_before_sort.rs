use mr_core::{Dataset, partition};

fn main() {
    let _ = Dataset::read("in").reduce(|first, group, out| out.emit(&(first.len(), group.count())));
    let _ = Dataset::read("in").partition_by(partition::hash(2)).count();
}
