//! Each order with the name of its customer.

use std::path::Path;

use mr_core::{ByKey, Dataset, Job, Record};
use serde::Deserialize;

#[derive(Record, Deserialize)]
struct Order {
    id: u64,
    #[sort]
    customer: u32,
    cents: u32,
}

#[derive(Record, Deserialize)]
struct Customer {
    #[sort]
    id: u32,
    name: String,
}

pub fn sorted(orders: &Path, customers: &Path, output: &Path) -> Job<'static> {
    let customers = Dataset::<Customer>::read_csv(customers).sort();
    Dataset::<Order>::read_csv(orders).sort().join(customers).map(row).write_csv(output)
}

pub fn looked_up(orders: &Path, customers: &Path, output: &Path) -> Job<'static> {
    let customers = Dataset::<Customer>::read_csv(customers).sort();
    Dataset::<Order>::read_csv(orders).lookup_join(ByKey, customers).map(row).write_csv(output)
}

fn row(order: &Order, customer: &Customer) -> (u64, String, u32) {
    (order.id, customer.name.clone(), order.cents)
}
