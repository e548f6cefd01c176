//! Faults that users of other key codecs have met.

use std::cmp::Ordering::Equal;

use mr_core::{Record, SortKey};

use crate::laws::{assert_rising, check_key};

#[derive(Record, Debug)]
struct Descending<T>(#[sort(desc)] T, #[sort] u8);

fn assert_rising_and_reversible<T: SortKey<Owned = T> + std::fmt::Debug>(values: Vec<T>) {
    // The field after each value pulls the other way.
    let followed = Vec::from_iter(values.into_iter().zip((0..=u8::MAX).rev()));
    assert_rising(&followed);
    assert_rising(&Vec::from_iter(
        followed.into_iter().rev().map(|(value, next)| Descending(value, !next)),
    ));
}

#[test]
fn descending_text_puts_a_prefix_after_its_extensions() {
    assert_rising_and_reversible(["", "a", "ab", "b"].map(String::from).into());
}

#[test]
fn a_zero_in_text_does_not_end_it() {
    assert_rising(&[("a", 9), ("a\0", 1), ("a\u{1}", 0)].map(|(text, n)| (text.to_owned(), n)));
}

#[test]
fn bytes_order_before_the_next_field_counts() {
    assert_rising_and_reversible(vec![vec![], vec![0u8], vec![0, 0], vec![0, 255], vec![255]]);
}

#[test]
fn length_never_leads() {
    assert_rising(&[vec![1, 1], vec![2]]);
    assert_rising(&[vec![1u8, 1], vec![2]]);
}

#[test]
fn the_least_integer_reverses() {
    assert_rising_and_reversible(vec![i32::MIN, -1, 0, i32::MAX]);
}

#[test]
fn nulls_first_holds_under_desc() {
    #[derive(Record, Debug)]
    struct Key(#[sort(desc, nulls = first)] Option<i32>);
    assert_rising(&[None, Some(1), Some(0)].map(Key));
}

#[test]
fn zeros_tie_and_nans_tie_and_their_bits_survive() {
    assert_rising(&[f64::NEG_INFINITY, 0.0, f64::INFINITY, -f64::NAN]);
    let odd_nan = f64::from_bits(0xFFF0_0000_0000_0BAD);
    for (a, b) in [(0.0, -0.0), (f64::NAN, -f64::NAN), (f64::NAN, odd_nan)] {
        check_key(&a, &b, Equal);
        let stored = Descending(b, 0).to_bytes().unwrap();
        assert_eq!(Descending::<f64>::from_bytes(&stored).unwrap().0.to_bits(), b.to_bits());
    }
}

#[test]
fn a_key_field_is_stored_once() {
    #[derive(Record)]
    struct Person {
        #[sort(desc)]
        salary: i32,
        #[sort(asc)]
        age: i32,
        name: String,
    }
    let tom = Person { salary: 8000, age: 20, name: "tom".into() };
    assert_eq!((tom.key_bytes().len(), tom.to_bytes().unwrap().len()), (8, 12));
}
