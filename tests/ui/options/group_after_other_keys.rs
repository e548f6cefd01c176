use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort(desc)]
    salary: i32,
    #[sort(group)]
    team: String,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
