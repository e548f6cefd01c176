//! `CaseFold`, `Natural`, and a collation of one's own.

use std::cmp::Ordering::Equal;
use std::sync::Arc;

use caseless::default_case_fold_str as fold;
use mr_core::collate::{CaseFold, Collation, Natural};
use mr_core::{Record, SortKey};
use proptest::prelude::*;

use crate::laws::{assert_rising, check_key, key_laws};
use crate::values::{bytes, small, text_of};

#[derive(Record, Debug)]
struct Folded(#[sort(with = CaseFold)] String);

#[derive(Record, Debug)]
struct Version(#[sort(with = Natural)] Arc<str>);

#[test]
fn every_character_folds_as_in_unicode_16() {
    assert_eq!((CaseFold::UNICODE_VERSION, caseless::UNICODE_VERSION), ((16, 0, 0), (16, 0, 0)));
    let every: String = (char::MIN..=char::MAX).collect();
    let mut folded = Vec::new();
    CaseFold::sort_bytes(&every, &mut folded);
    assert!(folded == fold(&every).as_bytes());
}

#[test]
fn case_fold_orders_by_the_folded_text() {
    let texts = text_of(&["s", "S", "ß", "ẞ", "ſ", "Σ", "ς", "İ", "i", "_", "\0"]);
    key_laws(texts.prop_map(Folded), |a, b| fold(&a.0).cmp(&fold(&b.0)));
}

#[test]
fn spellings_of_one_word_tie_and_both_survive() {
    for (a, b) in [("Ab", "aB"), ("ß", "SS"), ("ﬃ", "FFI")] {
        check_key(&Folded(a.into()), &Folded(b.into()), Equal);
    }
}

#[test]
fn natural_orders_as_a_list_of_numbers_and_characters() {
    /// Each character or number, and then how the numbers are padded.
    fn parse(mut text: &str) -> (Vec<(char, u128)>, Vec<usize>) {
        let (mut items, mut widths) = (Vec::new(), Vec::new());
        while let Some(first) = text.chars().next() {
            let digits = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
            items.push(text[..digits].parse().map_or((first, 0), |number| ('0', number)));
            widths.push(digits);
            text = &text[digits.max(first.len_utf8())..];
        }
        (items, widths)
    }
    let texts = text_of(&["0", "0", "1", "9", "12345678", "v", "/", ":", "\0", "é"]);
    key_laws(texts.prop_map(|text| Version(text.into())), |a, b| parse(&a.0).cmp(&parse(&b.0)));
}

#[test]
fn natural_reads_numbers_of_any_length() {
    let lengths = [1, 2, 20, 40, 63, 64, 255, 256, 300];
    let numbers = lengths.into_iter().flat_map(|len| ["1".repeat(len), "9".repeat(len)]);
    assert_rising(&Vec::from_iter(numbers.map(|number| Version(format!("v{number}.x").into()))));
}

#[test]
fn a_collation_may_write_any_bytes() {
    struct Backwards;

    impl Collation for Backwards {
        type Value = [u8];

        fn sort_bytes(value: &[u8], out: &mut Vec<u8>) {
            out.extend(value.iter().rev());
        }
    }

    #[derive(Record, Debug)]
    struct Key(#[sort] bool, #[sort(desc, with = Backwards)] Vec<u8>, #[sort] u8);
    key_laws((bytes(), small()).prop_map(|(bytes, last)| Key(false, bytes, last)), |a, b| {
        b.1.iter().rev().cmp(a.1.iter().rev()).then(a.2.cmp(&b.2))
    });
}

#[test]
fn a_collated_key_has_no_decoded_form() {
    assert_eq!(
        Folded::decode_key(&Folded("A".into()).key_bytes()).unwrap(),
        mr_core::key::Collated
    );
}
