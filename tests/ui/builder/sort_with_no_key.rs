use mr_core::{Dataset, Record};

#[derive(Record)]
struct Person {
    name: String,
}

fn main() {
    let _ = Dataset::read("in").map(|name| Person { name: name.into() }).sort();
}
