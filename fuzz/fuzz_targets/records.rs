//! Any bytes are refused as a record, or decode to a value that encodes and decodes again.
#![no_main]

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use mr_core::Record;
use mr_core::record::{Reader, Schema};

#[derive(Record)]
struct Json(#[record(serde)] Option<serde_json::Value>);

#[derive(Record)]
struct Serde(#[record(serde)] Expression);

#[derive(serde::Serialize, serde::Deserialize)]
enum Expression {
    A(Box<Expression>),
    B(Vec<u64>, String),
    C { c: BTreeMap<u8, Expression> },
}

#[derive(Record)]
struct Archived(#[record(rkyv)] Vec<(String, Option<Box<u64>>)>);

type Unordered = (HashMap<String, u8>, HashSet<()>, VecDeque<PathBuf>);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    mr_fuzz::check_one_type!(check, input, Json, Serde, Archived, Unordered, Schema);
});

fn check<T: Record<Owned = T>>(bytes: &[u8]) {
    let mut input = Reader::new(bytes);
    let Ok(mut value) = T::decode(&mut input) else { return };
    let stored = value.to_bytes().unwrap();
    // The bytes may differ: a hash map has no fixed order.
    assert_eq!(T::from_bytes(&stored).unwrap().to_bytes().unwrap().len(), stored.len());

    let mut again = input.clone();
    let fresh = T::decode(&mut input).map(|next| next.to_bytes().unwrap().len());
    let refilled = T::decode_into(&mut again, &mut value).map(|()| value.to_bytes().unwrap().len());
    assert_eq!(fresh.ok(), refilled.ok());
}
