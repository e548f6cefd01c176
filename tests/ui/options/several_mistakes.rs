use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort(asc, desc)]
    salary: i32,
    #[sort(grup, nulls = last)]
    team: String,
    #[sort]
    skills: std::collections::HashSet<u8>,
    badge: std::fs::File,
    name: &'static str,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
