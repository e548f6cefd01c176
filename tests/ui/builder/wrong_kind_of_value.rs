use mr_core::Dataset;

fn main() {
    let _ = Dataset::from_slice(&[(1, 2)]).write("out");
    let _ = Dataset::read("in").sort().sum(|line| line.to_owned());
}
