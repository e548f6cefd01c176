use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort(asc, desc)]
    salary: i32,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
