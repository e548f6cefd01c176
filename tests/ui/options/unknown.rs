use mr_core::Record;

#[derive(Record)]
#[sort(odr, everything)]
struct Person {
    #[sort(descending)]
    salary: i32,
    #[sort(null = last, reverse)]
    age: Option<i32>,
    #[record(sedre)]
    cell: std::cell::Cell<u8>,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
