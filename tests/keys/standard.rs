//! The types of `std` order as their own `Ord` does.
#![allow(unexpected_cfgs)]

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::net::IpAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use mr_core::record::Reader;
use mr_core::{ByKey, Order, Record, SortKey};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;

use crate::laws::{check_key, for_all, key_laws, ord_laws, record_laws};
use crate::values::{bytes, compare_floats, float, integer, small, text};

#[test]
fn integers_order_by_value_and_take_their_width() {
    macro_rules! each {
        ($($integer:ty: $width:expr),*) => {$(
            ord_laws(integer::<$integer>());
            assert_eq!(<$integer>::MAX.key_bytes().len(), $width);
        )*};
    }
    each!(u8: 1, u16: 2, u32: 4, u64: 8, u128: 16, usize: 8);
    each!(i8: 1, i16: 2, i32: 4, i64: 8, i128: 16, isize: 8);
}

#[test]
fn other_scalars_order_by_value() {
    ord_laws(any::<bool>());
    ord_laws(any::<char>());
    ord_laws(Just(()));
    ord_laws(integer::<i32>().prop_filter_map("zero", NonZero::new));
    ord_laws(integer::<usize>().prop_filter_map("zero", NonZero::new));
}

#[test]
fn floats_order_by_value_with_every_nan_last() {
    key_laws(float(), compare_floats);
    key_laws(float().prop_map(|wide| wide as f32), |&a, &b| compare_floats(&a.into(), &b.into()));
}

#[test]
fn text_and_bytes_order_by_their_bytes_whatever_owns_them() {
    ord_laws(text());
    ord_laws(text().prop_map(Box::<str>::from));
    ord_laws(text().prop_map(Arc::<str>::from));
    ord_laws(text().prop_map(Cow::<str>::from));
    ord_laws(bytes());
    ord_laws(bytes().prop_map(Rc::<[u8]>::from));
}

#[test]
fn a_special_byte_is_found_at_every_place_in_text_of_every_length() {
    for len in 0..70 {
        let plain = "x".repeat(len);
        assert_eq!(plain.key_bytes(), [plain.as_bytes(), &[0]].concat());
        for (at, special) in (0..=len).flat_map(|at| ["\0", "\u{1}", "é"].map(|text| (at, text))) {
            let marked = [&plain[..at], special, &plain[at..]].concat();
            check_key(&marked, &plain, marked.cmp(&plain));
        }
    }
}

#[test]
fn unsized_text_and_bytes_are_stored_as_their_owners_are() {
    for_all((text(), bytes()), |(text, bytes)| {
        assert_eq!(text.as_str().key_bytes(), text.key_bytes());
        assert_eq!(str::from_bytes(&text.to_bytes().unwrap()).unwrap(), text);
        assert_eq!(bytes.as_slice().key_bytes(), bytes.key_bytes());
        assert_eq!(<[u8]>::from_bytes(&bytes.to_bytes().unwrap()).unwrap(), bytes);
    });
}

#[test]
fn decoding_into_a_slot_keeps_its_buffer() {
    let mut slot = String::with_capacity(128);
    let buffer = slot.as_ptr();
    for text in ["", "short", "né", "a\0b", &"long ".repeat(20)] {
        <ByKey as Order<str>>::decode_row_into(&mut Reader::new(&text.key_bytes()), &mut slot)
            .unwrap();
        assert_eq!((slot.as_str(), slot.as_ptr()), (text, buffer));
        str::decode_into(&mut Reader::new(&text.to_bytes().unwrap()), &mut slot).unwrap();
        assert_eq!((slot.as_str(), slot.as_ptr()), (text, buffer));
    }
}

#[test]
fn collections_order_item_by_item() {
    ord_laws(vec(integer::<i16>(), 0..3));
    ord_laws(vec(vec(text(), 0..3), 0..3));
    ord_laws(vec(Just(()), 0..3));
    ord_laws([small(), small(), small()]);
    ord_laws([text(), text()]);
    ord_laws(btree_set(small(), 0..3));
    ord_laws(btree_map(small(), text(), 0..3));
    key_laws(vec(float(), 1), |a, b| compare_floats(&a[0], &b[0]));
}

#[test]
fn tuples_options_and_reversals_nest() {
    ord_laws((text(),));
    ord_laws((small(), option::of(option::of(text())), bytes()));
    ord_laws((text().prop_map(Reverse), option::of(small()).prop_map(Reverse)).prop_map(Reverse));
    key_laws((small(), float(), text()), |a, b| {
        a.0.cmp(&b.0).then(compare_floats(&a.1, &b.1)).then(a.2.cmp(&b.2))
    });
}

#[test]
fn times_and_addresses_order_by_value() {
    let nanos = || prop_oneof![Just(0), Just(999_999_999), 0..1_000_000_000u32];
    ord_laws(
        (integer::<u64>(), nanos()).prop_map(|(seconds, nanos)| Duration::new(seconds, nanos)),
    );
    ord_laws((integer::<u64>(), nanos(), any::<bool>()).prop_filter_map(
        "range",
        |(s, n, early)| {
            let span = Duration::new(s, n);
            if early { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) }
        },
    ));
    ord_laws(any::<IpAddr>());
}

#[test]
fn paths_queues_and_hash_collections_are_payloads() {
    record_laws(text().prop_map(PathBuf::from));
    record_laws(vec(small(), 0..4).prop_map(VecDeque::from));
    for_all(vec((text(), small()), 0..9), |pairs| {
        let (set, map) =
            (HashSet::<_>::from_iter(pairs.clone()), HashMap::<_, _>::from_iter(pairs));
        let both = (set, map);
        assert_eq!(
            <(HashSet<_>, HashMap<_, _>)>::from_bytes(&both.to_bytes().unwrap()).unwrap(),
            both
        );
    });
}

#[cfg(all(unix, not(mr_portable)))]
#[test]
fn a_path_that_is_not_unicode_survives() {
    use std::{ffi::OsString, os::unix::ffi::OsStringExt};
    record_laws(bytes().prop_map(|bytes| PathBuf::from(OsString::from_vec(bytes))));
}
