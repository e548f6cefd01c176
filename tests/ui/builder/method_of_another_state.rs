use mr_core::Dataset;

fn main() {
    let _ = Dataset::read("in").sort().map(|line| line.len());
    let _ = Dataset::read("in").sort_by_key(|line| line.len());
}
