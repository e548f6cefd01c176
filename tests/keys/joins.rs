//! The form in which two orders' group keys meet.

use mr_core::collate::CaseFold;
use mr_core::{ByKey, Keyed, Order, Record, SortKey};
use proptest::option;
use proptest::prelude::*;

use crate::laws::for_all;
use crate::values::{integer, small, text};

/// The join form of the group, after checking that it converts back.
fn join_form<T: SortKey + ?Sized>(record: &T) -> Vec<u8> {
    let [mut group, mut form, mut back] = [const { Vec::new() }; 3];
    <ByKey as Order<T>>::encode_group(record, &mut group);
    <ByKey as Order<T>>::to_join_form(&group, &mut form);
    assert!(<ByKey as Order<T>>::from_join_form(&form, &mut back));
    assert_eq!(back, group);
    form
}

/// Compiles only for types that may be joined.
fn matches<A: SortKey + ?Sized, B: SortKey + ?Sized>(a: &A, b: &B) -> bool
where
    ByKey: Order<A> + Order<B, Join = <ByKey as Order<A>>::Join>,
{
    let (a, b) = (join_form(a), join_form(b));
    let (len, holds_none) = <ByKey as Order<A>>::join_form_len(&[&b[..], &[9]].concat());
    assert_eq!(len, b.len());
    a == b && !holds_none
}

#[derive(Record, Debug)]
struct Loose(
    #[sort(group, varint, nulls = last)] Option<i64>,
    #[sort(group)] Option<Box<str>>,
    #[sort] u8,
);

#[test]
fn options_varints_and_owners_of_text_match_the_plain_type() {
    for_all((integer::<i64>(), text()), |(number, text)| {
        let loose = Loose(Some(number), Some(text.as_str().into()), 0);
        assert!(matches(text.as_str(), &Some(text.clone())));
        assert!(matches(&loose, &Keyed { key: (number, text.clone()), value: () }));
        assert!(!matches(&loose, &(!number, text)));
    });
}

#[test]
fn none_matches_nothing() {
    assert!(!matches(&None::<u8>, &None::<u8>));
    assert!(!matches(&(1i64, String::new()), &Loose(Some(1), None, 0)));
    assert!(!matches(&Loose(Some(1), None, 0), &Loose(Some(1), None, 0)));
}

#[test]
fn spellings_match_under_a_collation() {
    #[derive(Record)]
    struct Folded<T>(#[sort(with = CaseFold)] T);
    assert!(matches(&Folded("Ab".to_owned()), &Folded(Box::<str>::from("aB"))));
}

#[test]
fn the_join_form_sorts_as_the_key_does() {
    let loose = || {
        (option::of(integer()), option::of(text()))
            .prop_map(|(a, b)| Loose(a, b.map(Into::into), 0))
    };
    let nested = || option::of(option::of(small()).prop_map(std::cmp::Reverse));
    for_all(prop::collection::vec((loose(), nested()), 8), |rows| {
        for (a, b) in rows.iter().flat_map(|a| rows.iter().map(move |b| (a, b))) {
            assert_eq!(join_form(&a.0).cmp(&join_form(&b.0)), a.0.key_cmp(&b.0));
            assert_eq!(join_form(&a.1).cmp(&join_form(&b.1)), a.1.cmp(&b.1));
        }
    });
}
