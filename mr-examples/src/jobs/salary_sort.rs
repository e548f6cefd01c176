//! People by salary, highest first, and then by age.

use mr_core::{Dataset, Input, Job, Output, Record, partition};

#[derive(Record, Default)]
struct Person {
    #[sort(desc)]
    salary: i32,
    #[sort(asc)]
    age: i32,
    name: String,
}

pub fn job(input: Input, parts: usize, output: Output) -> Job<'static> {
    Dataset::read(input)
        .parse_fields(|fields, person: &mut Person| {
            fields.text_into("name", &mut person.name)?;
            person.age = fields.number("age")?;
            person.salary = fields.number("salary")?;
            Ok(())
        })
        .partition_by(partition::balanced(parts))
        .sort()
        .write_with(output, |person, line| {
            line.push((person.salary, "  ", person.age, "    ", &person.name));
        })
}
