use mr_core::Record;

#[derive(Record)]
struct Person<'a> {
    #[sort]
    name: &'a str,
    title: Option<&'a str>,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
