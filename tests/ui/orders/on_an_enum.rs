use mr_core::Record;

#[derive(Record)]
#[sort(ByAge = [age])]
enum Person {
    Adult { age: u8 },
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
