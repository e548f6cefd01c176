//! The laws of `Record`, `SortKey` and `Order`, checked against a comparator that the caller wrote.

use std::cmp::Ordering;
use std::fmt::Debug;

use mr_core::key::Direction::{Ascending, Descending};
use mr_core::record::Reader;
use mr_core::{ByKey, Order, Record, SortKey};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `check` on a fixed series of values.
pub fn for_all<S: Strategy>(values: S, check: impl Fn(S::Value)) {
    let config = Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&values, |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn for_all_pairs<T: Debug>(values: impl Strategy<Value = T>, check: impl Fn(&T, &T)) {
    for_all(prop::collection::vec(values, 6), |values| {
        values.iter().for_each(|a| values.iter().for_each(|b| check(a, b)));
    });
}

/// `Debug` tells apart what `==` may not: signs of zero, scales, offsets and spellings.
#[track_caller]
pub fn assert_same(a: &dyn Debug, b: &dyn Debug) {
    assert_eq!(format!("{a:?}"), format!("{b:?}"));
}

/// Reads all of `bytes`, and no more when others follow them. Short text takes another path then.
fn read_exactly(bytes: &[u8], mut read: impl FnMut(&mut Reader<'_>)) {
    for following in [&[][..], &[0xC3; 20]] {
        let padded = [bytes, following].concat();
        let mut input = Reader::new(&padded);
        read(&mut input);
        assert_eq!(input.rest(), following);
    }
}

fn copy<T: Record<Owned = T>>(value: &T) -> T {
    T::from_bytes(&value.to_bytes().unwrap()).unwrap()
}

/// Checks `Record` on `value`, with `other` as what a slot held before.
pub fn check_record<T: Record<Owned = T> + Debug>(value: &T, other: &T) {
    let bytes = value.to_bytes().unwrap();
    assert_same(&T::from_bytes(&bytes).unwrap(), value);
    assert_eq!(copy(value).to_bytes().unwrap(), bytes);
    let mut slot = copy(other);
    read_exactly(&bytes, |input| {
        T::decode_into(input, &mut slot).unwrap();
        assert_same(&slot, value);
    });
    assert!((0..bytes.len()).all(|len| T::from_bytes(&bytes[..len]).is_err()));
    assert!(T::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
}

pub fn record_laws<T: Record<Owned = T> + Debug>(values: impl Strategy<Value = T>) {
    for_all_pairs(values, check_record);
}

fn check_order<T: Record<Owned = T> + Debug, O: Order<T>>(
    order: &O,
    a: &T,
    b: &T,
    expected: Ordering,
) {
    let (key, other) = (order.key_of(a), order.key_of(b));
    assert_eq!(key.cmp(&other), expected, "{a:?} against {b:?}");
    assert!(key == other || !other.starts_with(&key), "{a:?} is a prefix of {b:?}");
    assert!(order.fields_of(&key).is_ok());

    let mut row = key.clone();
    O::encode_rest(a, &mut row).unwrap();
    read_exactly(&row, |input| assert_same(&O::decode_row(input).unwrap(), a));
    let mut slot = copy(b);
    read_exactly(&row, |input| {
        O::decode_row_into(input, &mut slot).unwrap();
        assert_same(&slot, a);
    });

    let [mut group, mut spelling, mut bound] = [const { Vec::new() }; 3];
    O::encode_group(a, &mut group);
    assert_eq!(group, key[..O::group_len(&key)]);
    assert!(!O::GROUP_IS_KEY || group == key);
    O::encode_spelling(a, &mut spelling).unwrap();
    O::encode_bound(&O::Group::from_bytes(&spelling).unwrap(), &mut bound);
    assert_eq!(bound, group);
}

pub fn order_laws<T: Record<Owned = T> + Debug>(
    order: impl Order<T>,
    values: impl Strategy<Value = T>,
    compare: impl Fn(&T, &T) -> Ordering,
) {
    for_all_pairs(values, |a, b| check_order(&order, a, b, compare(a, b)));
}

pub fn check_key<T: SortKey<Owned = T> + Debug>(a: &T, b: &T, expected: Ordering) {
    assert_eq!(a.key_cmp(b), expected, "{a:?} against {b:?}");
    assert_eq!(a.key_bytes(), ByKey.key_of(a));
    check_record(a, b);
    check_order(&ByKey, a, b, expected);
    for (direction, mask) in [(Ascending, 0), (Descending, 0xFF)] {
        let mut buffer = vec![7];
        a.write_key(direction, &mut buffer);
        let key = buffer.strip_prefix(&[7]).unwrap();
        assert!(key.iter().map(|byte| byte ^ mask).eq(a.key_bytes()));
        read_exactly(key, |input| T::skip_key(direction, input).unwrap());
        let Ok(canonical) = T::read_key(direction, &mut Reader::new(key)) else {
            assert!(!T::EXACT);
            continue;
        };
        assert_eq!(canonical.key_bytes(), a.key_bytes());
        if T::EXACT {
            assert_same(&canonical, a);
        }
        let mut slot = copy(b);
        read_exactly(key, |input| {
            T::read_key_into(direction, input, &mut slot).unwrap();
            assert_same(&slot, &canonical);
        });
    }
}

pub fn key_laws<T: SortKey<Owned = T> + Debug>(
    values: impl Strategy<Value = T>,
    compare: impl Fn(&T, &T) -> Ordering,
) {
    for_all_pairs(values, |a, b| check_key(a, b, compare(a, b)));
}

/// For a type that orders as its own `Ord` does.
pub fn ord_laws<T: SortKey<Owned = T> + Ord + Debug>(values: impl Strategy<Value = T>) {
    key_laws(values, T::cmp);
}

/// Checks that `values` are in strictly rising order.
pub fn assert_rising<T: SortKey<Owned = T> + Debug>(values: &[T]) {
    for (i, a) in values.iter().enumerate() {
        values.iter().enumerate().for_each(|(j, b)| check_key(a, b, i.cmp(&j)));
    }
}
