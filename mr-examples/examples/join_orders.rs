//! Revenue by country: orders joined to their customers, and summed.

use mr_core::{Dataset, Keyed, Record};

#[derive(Record)]
#[sort(ByCustomer = [customer])]
struct Order {
    #[sort(asc)]
    id: u32,
    customer: Option<u32>,
    cents: u64,
}

#[derive(Record)]
struct Customer {
    #[sort(asc)]
    id: u32,
    country: String,
}

fn revenue() -> mr_core::Result<Vec<Keyed<String, u64>>> {
    let customers = [(1, "NL"), (2, "JP"), (3, "NL")];
    let orders = [(10, Some(3), 500), (11, None, 70), (12, Some(1), 250), (13, Some(2), 900)];
    let customers = customers.map(|(id, country)| Customer { id, country: country.into() });
    let orders = orders.map(|(id, customer, cents)| Order { id, customer, cents });

    Dataset::from_slice(&orders)
        .sort_by(ByCustomer)
        .left_join(Dataset::from_slice(&customers).sort())
        .map(|order, customer| {
            let country = customer.map_or("unknown", |customer| &customer.country);
            Keyed { key: country.to_owned(), value: order.cents }
        })
        .sort()
        .sum(|sale| sale.value)
        .collect()
}

fn main() -> mr_core::Result<()> {
    revenue()?.iter().for_each(|country| println!("{country}"));
    Ok(())
}

#[test]
fn an_order_with_no_customer_is_kept() {
    let lines: Vec<_> = revenue().unwrap().iter().map(Keyed::to_string).collect();
    assert_eq!(lines, ["JP\t900", "NL\t750", "unknown\t70"]);
}
