//! Each attribute orders as a comparator written by hand does.

use std::cmp::Ordering;
use std::collections::HashSet;

use mr_core::collate::CaseFold;
use mr_core::key::Collated;
use mr_core::{ByKey, Keyed, Order, Record, SortKey};
use proptest::option;
use proptest::prelude::*;

use crate::laws::{key_laws, ord_laws, order_laws, record_laws};
use crate::values::{bytes, compare_floats, float, integer, small, text, text_of};

#[derive(Record, Debug)]
#[sort(ByCustomer = [customer(group), time(desc, varint), id], ByPrice = [price(desc)])]
#[sort(ByNote = [note(group, with = CaseFold, nulls = last), price(group), id(desc)])]
struct Sale {
    #[sort(2, desc)]
    customer: String,
    note: Option<String>,
    #[sort(3)]
    price: f64,
    #[sort(1, group)]
    id: u8,
    time: i64,
}

fn sale() -> impl Strategy<Value = Sale> {
    (text_of(&["a"]), option::of(text_of(&["a", "A"])), float(), small(), integer())
        .prop_map(|(customer, note, price, id, time)| Sale { customer, note, price, id, time })
}

fn nulls_last<T: Ord>(a: &Option<T>, b: &Option<T>) -> Ordering {
    a.is_none().cmp(&b.is_none()).then(a.cmp(b))
}

#[test]
fn priorities_override_declaration_order() {
    key_laws(sale(), |a, b| {
        a.id.cmp(&b.id).then(b.customer.cmp(&a.customer)).then(compare_floats(&a.price, &b.price))
    });
}

#[test]
fn named_orders_take_every_option() {
    order_laws(ByCustomer, sale(), |a, b| {
        a.customer.cmp(&b.customer).then(b.time.cmp(&a.time)).then(a.id.cmp(&b.id))
    });
    order_laws(ByPrice, sale(), |a, b| compare_floats(&b.price, &a.price));
    order_laws(ByNote, sale(), |a, b| {
        let note = |sale: &Sale| sale.note.as_deref().map(str::to_lowercase);
        nulls_last(&note(a), &note(b))
            .then(compare_floats(&a.price, &b.price))
            .then(b.id.cmp(&a.id))
    });
}

#[test]
fn the_group_is_the_leading_fields_or_else_the_whole_key() {
    fn group<O: Order<Sale>>(order: O, sale: &Sale) -> O::Group {
        let key = order.key_of(sale);
        let mut input = mr_core::record::Reader::new(&key[..O::group_len(&key)]);
        O::decode_group(&mut input).unwrap()
    }
    let sale = Sale { customer: "al".into(), note: None, price: 2.5, id: 7, time: 1 };
    assert_eq!(group(ByKey, &sale), 7);
    assert_eq!(group(ByCustomer, &sale), "al");
    assert_eq!(group(ByPrice, &sale), 2.5);
    assert_eq!(group(ByNote, &sale), (None, 2.5));
}

#[test]
fn a_key_decodes_to_canonical_fields_in_priority_order() {
    let sale = Sale { customer: "al".into(), note: Some("x".into()), price: -0.0, id: 7, time: -1 };
    let (id, customer, price) = Sale::decode_key(&sale.key_bytes()).unwrap();
    assert_eq!((id, customer.as_str(), price.to_bits()), (7, "al", 0));
    assert_eq!(ByCustomer.fields_of(&ByCustomer.key_of(&sale)).unwrap(), ("al".into(), -1, 7));
    assert_eq!(ByNote.fields_of(&ByNote.key_of(&sale)).unwrap(), (Collated, 0.0, 7));
    assert!(Sale::decode_key(&[sale.key_bytes(), vec![0]].concat()).is_err());
}

#[test]
fn a_plan_shows_an_order_as_it_would_be_written() {
    assert_eq!(<ByKey as Order<Sale>>::describe(), "id(group), customer(desc), price");
    assert_eq!(
        ByNote::describe(),
        "note(group, nulls = last, with = CaseFold), price(group), id(desc)"
    );
}

#[test]
fn nulls_go_where_they_are_put_in_either_direction() {
    macro_rules! case {
        ([$($option:tt)*], $compare:expr) => {{
            #[derive(Record, Debug)]
            struct Key(#[sort($($option)*)] Option<u8>, #[sort] u8);
            let compare: fn(&Option<u8>, &Option<u8>) -> Ordering = $compare;
            let keys = (option::of(small()), small()).prop_map(|(first, second)| Key(first, second));
            key_laws(keys, |a, b| compare(&a.0, &b.0).then(a.1.cmp(&b.1)));
        }};
    }
    case!([asc], |a, b| a.cmp(b));
    case!([desc], |a, b| b.cmp(a));
    case!([nulls = first], |a, b| a.cmp(b));
    case!([nulls = last, varint], nulls_last);
    case!([desc, nulls = first], |a, b| nulls_last(b, a));
    case!([nulls = last, desc], |a, b| b.cmp(a));
}

#[derive(Record, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Short<T>(#[sort(varint)] T);

#[test]
fn varints_order_by_value() {
    macro_rules! each {
        ($($integer:ty),*) => { $(ord_laws(integer::<$integer>().prop_map(Short));)* };
    }
    each!(u8, u32, u64, u128, usize, i8, i16, i64, i128);
}

#[test]
fn a_varint_takes_one_byte_under_64_two_under_256_and_at_most_nine() {
    for value in -255..=255i64 {
        let most = if value.abs() < 64 { 1 } else { 2 };
        assert!(Short(value).key_bytes().len() <= most, "{value}");
    }
    assert_eq!(Short(u64::MAX).key_bytes().len(), 9);
    assert_eq!(Short(i64::MIN).key_bytes().len(), 9);
}

#[derive(Record, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[sort(all)]
enum Event {
    Start,
    Move(u8, String),
    Say { text: Vec<u8>, to: Option<Box<Event>> },
    Stop,
}

fn event() -> impl Strategy<Value = Event> {
    let simple = || {
        (0..3, small(), text()).prop_map(|(variant, step, name)| match variant {
            0 => Event::Start,
            1 => Event::Move(step, name),
            _ => Event::Stop,
        })
    };
    let say = (bytes(), option::of(simple().prop_map(Box::new)));
    prop_oneof![simple(), say.prop_map(|(text, to)| Event::Say { text, to })]
}

#[test]
fn all_orders_as_derived_ord_does() {
    #[derive(Record, Debug, PartialEq, Eq, PartialOrd, Ord)]
    #[sort(all)]
    struct Entry {
        level: u8,
        event: Event,
    }
    ord_laws(event());
    ord_laws((small(), event()).prop_map(|(level, event)| Entry { level, event }));
}

#[test]
fn an_enum_may_hold_fields_whose_keys_are_not_exact() {
    #[derive(Record, Debug)]
    #[sort(all)]
    enum Cell {
        Number(f64, u8),
        Empty,
    }
    let cells = option::of((float(), small()));
    key_laws(
        cells.prop_map(|cell| cell.map_or(Cell::Empty, |(x, y)| Cell::Number(x, y))),
        |a, b| match (a, b) {
            (Cell::Number(a, x), Cell::Number(b, y)) => compare_floats(a, b).then(x.cmp(y)),
            _ => matches!(a, Cell::Empty).cmp(&matches!(b, Cell::Empty)),
        },
    );
}

#[test]
fn a_nested_key_ignores_its_payload_and_keeps_it() {
    #[derive(Record, Debug)]
    struct Outer(#[sort(desc)] Keyed<u8, String>, #[sort] u8);
    let outer =
        (small(), text(), small()).prop_map(|(key, value, last)| Outer(Keyed { key, value }, last));
    key_laws(outer, |a, b| b.0.key.cmp(&a.0.key).then(a.1.cmp(&b.1)));
}

#[test]
fn a_type_with_no_sort_attribute_is_a_record() {
    #[derive(Record, Debug)]
    enum Payload {
        Nothing,
        Pair(String, f64),
    }
    let pairs = option::of((text(), float()));
    record_laws(pairs.prop_map(|pair| pair.map_or(Payload::Nothing, |(a, b)| Payload::Pair(a, b))));
}

#[test]
fn ord_compares_and_hashes_by_the_key_alone() {
    #[derive(Record, Debug)]
    #[sort(ord)]
    struct Word(#[sort(with = CaseFold)] String, #[sort(desc)] f64, u8);
    let word = |text: &str, weight, payload| Word(text.into(), weight, payload);
    let ties = [word("Ab", 0.0, 1), word("aB", -0.0, 2)];
    assert_eq!(ties[0], ties[1]);
    assert!(word("ab", 1.0, 9) < ties[0] && ties[0] < word("AC", 1.0, 0));
    assert_eq!(HashSet::from(ties).len(), 1);
}
