//! Keeps orders in a redb table, and scans one customer's orders in March, newest first.
//!
//! ```text
//! cargo run --bin redb-scan
//! ```

use jiff::civil::{Date, date};
use mr_core::{BoxError, Record, SortKey};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use rust_decimal::Decimal;

#[derive(Record)]
struct Order {
    #[sort(asc)]
    customer: String,
    #[sort(desc)]
    day: Date,
    #[sort(varint)]
    id: u64,
    total: Decimal,
}

/// The key holds the key fields, so the value needs only the total.
const ORDERS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("orders");

fn store(database: &Database, orders: &[Order]) -> Result<(), BoxError> {
    let transaction = database.begin_write()?;
    let mut table = transaction.open_table(ORDERS)?;
    for order in orders {
        table.insert(order.key_bytes().as_slice(), order.total.to_bytes()?.as_slice())?;
    }
    drop(table);
    Ok(transaction.commit()?)
}

fn in_march(database: &Database, customer: &str) -> Result<Vec<String>, BoxError> {
    let march = Order::key_prefix().field(customer).range(date(2024, 3, 1)..date(2024, 4, 1));
    let table = database.begin_read()?.open_table(ORDERS)?;
    let lines = table.range(march.bounds())?.map(|entry| {
        let (key, total) = entry?;
        let (_, day, id) = Order::decode_key(key.value())?;
        Ok(format!("{day} order {id}: {}", Decimal::from_bytes(total.value())?))
    });
    lines.collect()
}

fn run() -> Result<Vec<String>, BoxError> {
    let order = |customer: &str, month, day, id, cents| Order {
        customer: customer.into(),
        day: date(2024, month, day),
        id,
        total: Decimal::new(cents, 2),
    };
    let orders = [
        order("acme", 2, 29, 1, 500),
        order("acme", 3, 1, 2, 1250),
        order("acme ltd", 3, 15, 3, 999),
        order("acme", 3, 31, 4, 3000),
        order("acme", 4, 1, 5, 75),
    ];
    let folder = tempfile::tempdir()?;
    let database = Database::create(folder.path().join("orders.redb"))?;
    store(&database, &orders)?;
    in_march(&database, "acme")
}

fn main() -> Result<(), BoxError> {
    println!("{}", run()?.join("\n"));
    Ok(())
}

#[test]
fn the_scan_finds_one_customers_orders_in_march_newest_first() {
    assert_eq!(run().unwrap(), ["2024-03-31 order 4: 30.00", "2024-03-01 order 2: 12.50"]);
}
