//! Bytes that no value encodes to, and values too deep to decode.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::num::NonZero;
use std::time::{Duration, SystemTime};

use mr_core::record::{MAX_DEPTH, Reader};
use mr_core::{ByKey, ErrorKind, Order, Record, SortKey};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::laws::for_all;

fn refusal<T: Record>(bytes: &[u8]) -> ErrorKind {
    T::from_bytes(bytes).err().expect("the bytes are refused").kind()
}

#[test]
fn a_huge_length_is_an_error() {
    let two_to_the_60 = [0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x10, 1, 2, 3];
    assert_eq!(refusal::<String>(&two_to_the_60), ErrorKind::Corrupt);
    assert_eq!(refusal::<Vec<u64>>(&two_to_the_60), ErrorKind::Corrupt);
    assert_eq!(refusal::<Vec<()>>(&two_to_the_60), ErrorKind::Corrupt);
    assert_eq!(refusal::<HashMap<(), ()>>(&two_to_the_60), ErrorKind::Corrupt);
}

#[test]
fn bytes_that_are_no_value_are_errors() {
    assert_eq!(refusal::<bool>(&[2]), ErrorKind::Corrupt);
    assert_eq!(refusal::<char>(&0xD800u32.to_le_bytes()), ErrorKind::Corrupt);
    assert_eq!(refusal::<NonZero<u8>>(&[0]), ErrorKind::Corrupt);
    assert_eq!(refusal::<String>(&[1, 0xFF]), ErrorKind::Corrupt);
    assert_eq!(refusal::<String>(&[0x81, 0, b'a']), ErrorKind::Corrupt);
    assert_eq!(refusal::<Duration>(&[0xFF; 12]), ErrorKind::Corrupt);
    assert_eq!(refusal::<BTreeSet<u8>>(&[2, 5, 5]), ErrorKind::Corrupt);
    assert_eq!(refusal::<Tree>(&[2]), ErrorKind::Corrupt);
}

#[test]
fn a_slot_never_holds_text_that_is_not_utf8() {
    let mut slot = String::with_capacity(64);
    let key = [&b"ab\xFF\0"[..], &[0; 16]].concat();
    assert!(<ByKey as Order<str>>::decode_row_into(&mut Reader::new(&key), &mut slot).is_err());
    assert!(str::from_utf8(slot.as_bytes()).is_ok());
}

#[test]
fn a_changed_key_is_refused_or_is_the_key_of_what_it_decodes_to() {
    #[derive(Record)]
    struct Tail(#[sort(varint, desc)] i32, #[sort] f32, #[sort] IpAddr, #[sort] SystemTime);
    type Key =
        (String, Option<Vec<u8>>, Vec<char>, BTreeMap<u8, bool>, Tail, rust_decimal::Decimal);
    let tail = Tail(300, 1.0, [1, 2, 3, 4].into(), SystemTime::UNIX_EPOCH);
    let key: Key = (
        "a\0".into(),
        Some(vec![1]),
        vec!['x'],
        [(1, true), (2, false)].into(),
        tail,
        12_345.into(),
    );
    let key = key.key_bytes();
    let check = |changed: &[u8]| {
        if let Ok(value) = Key::decode_key(changed) {
            assert_eq!(value.key_bytes(), changed);
        }
    };
    for (at, byte) in (0..key.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
        check(&[&key[..at], &[byte], &key[at + 1..]].concat());
    }
    for_all(vec(any::<u8>(), 0..60), |noise| check(&noise));
}

#[derive(Record, Debug, PartialEq)]
#[sort(all)]
enum Tree {
    Leaf,
    Node(Box<Tree>),
}

fn tree(depth: usize) -> Tree {
    (0..depth).fold(Tree::Leaf, |inner, _| Tree::Node(inner.into()))
}

#[test]
fn a_value_at_the_depth_limit_decodes() {
    let deep = tree(MAX_DEPTH);
    assert_eq!(Tree::from_bytes(&deep.to_bytes().unwrap()).unwrap(), deep);
    assert_eq!(Tree::decode_key(&deep.key_bytes()).unwrap(), deep);
}

#[test]
fn a_value_past_the_depth_limit_is_refused_both_ways() {
    let deep = tree(MAX_DEPTH + 1);
    assert_eq!(deep.to_bytes().unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(ByKey::encode_rest(&deep, &mut Vec::new()).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(refusal::<Tree>(&vec![1; 1 << 20]), ErrorKind::Limit);
}
