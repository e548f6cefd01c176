use mr_core::Record;

#[derive(Record)]
#[sort(ByPay = [salry(desc), height])]
struct Person {
    #[sort]
    age: u8,
    salary: i32,
}

fn main() {
    let _ = |person: Person| (person.to_bytes(), mr_core::SortKey::key_bytes(&person));
}
