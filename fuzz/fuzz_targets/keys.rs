//! Any bytes are refused as a key, or are the one key of the value that they decode to.
#![no_main]

use mr_core::key::Direction::{Ascending, Descending};
use mr_core::record::Reader;
use mr_core::{ByKey, Order, SortKey};

libfuzzer_sys::fuzz_target!(|input: &[u8]| mr_fuzz::check_one_type!(check, input));

fn check<T: SortKey<Owned = T>>(bytes: &[u8]) {
    for direction in [Ascending, Descending] {
        let [mut read, mut skipped, mut refilled] = [bytes; 3].map(Reader::new);
        let skip = T::skip_key(direction, &mut skipped);
        let Ok(mut value) = T::read_key(direction, &mut read) else { continue };
        assert!(skip.is_ok() && skipped.rest() == read.rest());
        T::read_key_into(direction, &mut refilled, &mut value).unwrap();
        let mut key = Vec::new();
        value.write_key(direction, &mut key);
        assert_eq!([&key, read.rest()].concat(), bytes);
        let _ = T::read_key_into(direction, &mut read, &mut value);
    }
    let _ = T::decode_key(bytes);
    check_row::<T, ByKey>(bytes);
}

/// What a shuffle does with a row's bytes.
fn check_row<T: SortKey<Owned = T>, O: Order<T>>(bytes: &[u8]) {
    let mut input = Reader::new(bytes);
    if let Ok(mut value) = O::decode_row(&mut input) {
        let _ = O::decode_row_into(&mut input, &mut value);
    }
    O::to_join_form(&bytes[..O::group_len(bytes)], &mut Vec::new());
    O::from_join_form(&bytes[..O::join_form_len(bytes).0], &mut Vec::new());
}
