use mr_core::Record;

#[derive(Record)]
struct Person {
    #[sort]
    age: u8,
}

fn main() {
    use mr_core::SortKey;
    let _ = Person::key_prefix().field("tom");
    let _ = Person::key_prefix().field(1).field(2);
}
