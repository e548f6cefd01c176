use mr_core::Record;

#[derive(Record)]
#[sort(ord, ByAge = [age])]
struct Person {
    #[sort]
    team: Team,
    age: u8,
}

struct Team;

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
