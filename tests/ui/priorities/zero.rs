use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort(0)]
    salary: i32,
    #[sort(1)]
    age: i32,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
