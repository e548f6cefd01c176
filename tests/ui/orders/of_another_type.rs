use mr_core::Record;

#[derive(Record)]
#[sort(ByAge = [age])]
struct Person {
    age: u8,
}

fn sort_by<T: Record>(_: &[T], _: impl mr_core::Order<T>) {}

fn main() {
    sort_by(&[String::new()], ByAge);
}
