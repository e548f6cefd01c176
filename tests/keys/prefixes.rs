//! Prefixes and ranges select the keys that a filter on plain values does.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use mr_core::collate::CaseFold;
use mr_core::key::KeyRange;
use mr_core::{ByKey, Order, Record, SortKey};

#[derive(Record, Debug)]
#[sort(Reversed = [number(desc), name(desc)], Folded = [name(with = CaseFold), number(varint)])]
struct Row {
    #[sort]
    number: u8,
    #[sort]
    name: String,
}

const NUMBERS: [u8; 5] = [0, 1, 100, 254, 255];
const NAMES: [&str; 6] = ["", "\0", "a", "a\0", "ab", "B"];

/// Scans a store of every number with every name.
#[track_caller]
fn assert_selects(order: impl Order<Row>, range: KeyRange, wanted: impl Fn(&Row) -> bool) {
    let rows =
        NUMBERS.into_iter().flat_map(|number| NAMES.map(|name| Row { number, name: name.into() }));
    let store = BTreeMap::from_iter(rows.map(|row| (order.key_of(&row), row)));
    let expected = Vec::from_iter(store.iter().filter(|(_, row)| wanted(row)).map(|(key, _)| key));
    assert_eq!(Vec::from_iter(store.range(range).map(|(key, _)| key)), expected);
}

fn every_range<T: Copy>(values: &[T]) -> Vec<(Bound<T>, Bound<T>)> {
    let closed = values.iter().flat_map(|&value| [Bound::Included(value), Bound::Excluded(value)]);
    let bounds = Vec::from_iter(closed.chain([Bound::Unbounded]));
    bounds.iter().flat_map(|&start| bounds.iter().map(move |&end| (start, end))).collect()
}

#[test]
fn a_prefix_selects_exactly_the_keys_with_its_fields() {
    assert_selects(ByKey, Row::key_prefix().all(), |_| true);
    for number in NUMBERS {
        assert_selects(ByKey, Row::key_prefix().field(number).all(), |row| row.number == number);
        for name in NAMES {
            let range = Reversed.prefix().field(number).field(name).all();
            assert_selects(Reversed, range, |row| row.number == number && row.name == name);
        }
    }
}

#[test]
fn a_range_of_the_first_field_is_right_in_both_directions() {
    for numbers in every_range(&NUMBERS) {
        let wanted = |row: &Row| numbers.contains(&row.number);
        assert_selects(ByKey, Row::key_prefix().range(numbers), wanted);
        assert_selects(Reversed, Reversed.prefix().range(numbers), wanted);
    }
}

#[test]
fn a_range_after_a_prefix_stays_inside_it() {
    for (number, names) in
        NUMBERS.into_iter().flat_map(|n| every_range(&NAMES).into_iter().map(move |r| (n, r)))
    {
        let wanted = |row: &Row| {
            row.number == number && RangeBounds::<&str>::contains(&names, &row.name.as_str())
        };
        assert_selects(ByKey, Row::key_prefix().field(number).range::<&str>(names), wanted);
        assert_selects(Reversed, Reversed.prefix().field(number).range::<&str>(names), wanted);
    }
}

#[test]
fn a_prefix_follows_the_collation() {
    let range = Folded.prefix().field("AB").range(1..255);
    assert_selects(Folded, range, |row| row.name == "ab" && (1..255).contains(&row.number));
    let range = Folded.prefix().range("A".."b");
    assert_selects(Folded, range, |row| row.name.starts_with('a'));
}

#[test]
fn a_prefix_of_every_field_is_the_key() {
    let row = Row { number: 3, name: "c".into() };
    assert_eq!(Row::key_prefix().field(3).field(&row.name).as_bytes(), row.key_bytes());
    assert_eq!(<(u64, i8)>::key_prefix().field(1).field(2).as_bytes(), (1u64, 2i8).key_bytes());
}
