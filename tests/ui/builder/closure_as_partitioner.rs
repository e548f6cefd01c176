fn main() {
    let _ = mr_core::Dataset::read("in").partition_by(|word: &str| word.len() % 2);
}
