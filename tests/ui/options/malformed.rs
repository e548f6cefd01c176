use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort = "desc"]
    salary: i32,
    #[sort(nulls = middle)]
    age: Option<i32>,
    #[sort(with = "CaseFold")]
    name: String,
    #[sort(desc varint)]
    id: u32,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
