use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort]
    age: u8,
    #[record(serde)]
    badge: std::fs::File,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
