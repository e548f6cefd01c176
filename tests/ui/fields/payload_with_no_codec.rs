use mr_core::Record;

#[derive(Record)]
#[sort(ByAge = [age])]
struct Person {
    #[sort]
    age: u8,
    extra: serde_json::Value,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
