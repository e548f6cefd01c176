use mr_core::Record;

#[derive(Record)]
#[sort(ord, ord)]
struct Person {
    #[sort(1, desc, desc, 2)]
    salary: i32,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
