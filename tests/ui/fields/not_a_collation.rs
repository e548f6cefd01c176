use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort(with = Lowercase)]
    name: String,
}

struct Lowercase;

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
