use mr_core::Record;

#[derive(Record)]
#[sort(Twice = [age, age], Empty = [], Ranked = [age(1)], Twice = [age], Bare = age)]
struct Person {
    #[sort]
    age: u8,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
