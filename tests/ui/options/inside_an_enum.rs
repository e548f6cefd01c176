use mr_core::Record;

#[derive(Record)]
enum Person {
    #[sort(desc)]
    Paid(i32),
    Retired(#[sort(desc)] i32),
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
