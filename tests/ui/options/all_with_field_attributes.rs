use mr_core::Record;

#[derive(Record)]
#[sort(all)]
struct Person {
    #[sort(desc)]
    salary: i32,
    #[record(serde)]
    cell: std::cell::Cell<u8>,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
