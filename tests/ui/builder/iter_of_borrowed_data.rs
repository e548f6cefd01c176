fn main() {
    let numbers = vec![2, 1];
    let _ = mr_core::Dataset::from_slice(&numbers).sort().iter();
}
