//! Payload fields stored through serde and rkyv.

use std::collections::BTreeMap;
use std::net::IpAddr;

use mr_core::record::MAX_DEPTH;
use mr_core::{ErrorKind, Record};
use proptest::option;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::laws::{check_record, key_laws};
use crate::values::{integer, small, text};

#[derive(Record, Debug)]
struct BySerde<T>(#[record(serde)] T);

#[derive(Record, Debug)]
struct ByRkyv<T>(#[record(rkyv)] T);

#[derive(Serialize, Deserialize, Debug)]
struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    limit: Limit,
    #[serde(flatten)]
    peer: Peer,
    #[serde(flatten)]
    extra: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize, Debug)]
struct Peer {
    address: IpAddr,
}

#[derive(Serialize, Deserialize, Debug)]
#[serde(untagged)]
enum Limit {
    Count(i64),
    Host(IpAddr),
}

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Debug)]
struct Shape {
    name: String,
    corners: Vec<u128>,
}

#[test]
fn flattened_untagged_and_skipped_fields_survive_beside_a_key() {
    #[derive(Record, Debug)]
    struct Row(#[record(serde)] Settings, #[sort] u8, #[record(rkyv)] Shape);
    let parts = (option::of(text()), option::of(integer()), any::<IpAddr>(), small(), text());
    let rows = parts.prop_map(|(name, count, address, key, text)| {
        let limit = count.map_or(Limit::Host(address), Limit::Count);
        let extra = [("more".into(), json!([text, null, 1.0, u64::MAX, { "a": -1 }]))].into();
        let settings = Settings { name, limit, peer: Peer { address }, extra };
        Row(settings, key, Shape { name: text, corners: vec![key.into()] })
    });
    key_laws(rows, |a, b| a.1.cmp(&b.1));
}

#[test]
fn some_null_is_not_none() {
    #[derive(Record, Debug)]
    struct Row(#[record(serde)] Option<Value>);
    check_record(&Row(Some(Value::Null)), &Row(None));
    check_record(&Row(None), &Row(Some(json!(1))));
}

#[test]
fn a_serde_value_is_refused_only_past_the_depth_limit() {
    let nested = |depth| BySerde((0..depth).fold(json!(1), |inner, _| json!([inner])));
    check_record(&nested(MAX_DEPTH), &nested(0));
    assert_eq!(nested(MAX_DEPTH + 1).to_bytes().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn deeply_nested_serde_enums_do_not_overflow_the_stack() {
    #[derive(Serialize, Deserialize, Debug)]
    enum Chain {
        A(Box<Chain>),
    }
    let bytes = b"\x81\xA1A".repeat(100_000).to_bytes().unwrap();
    assert_eq!(BySerde::<Chain>::from_bytes(&bytes).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_value_that_serde_refuses_is_an_error() {
    let cell = BySerde(std::cell::RefCell::new(1));
    let _borrowed = cell.0.borrow_mut();
    assert_eq!(cell.to_bytes().unwrap_err().kind(), ErrorKind::Encode);
}

#[test]
fn an_archive_is_validated() {
    let mut bytes = ByRkyv("longer than what fits inline".to_owned()).to_bytes().unwrap();
    bytes[1] = 0xFF;
    assert_eq!(ByRkyv::<String>::from_bytes(&bytes).unwrap_err().kind(), ErrorKind::Corrupt);
    bytes[1] = b'l';
    *bytes.last_mut().unwrap() = 0x7F;
    assert_eq!(ByRkyv::<String>::from_bytes(&bytes).unwrap_err().kind(), ErrorKind::Corrupt);
}

#[test]
fn an_archive_is_refused_only_past_the_depth_limit() {
    #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Debug)]
    #[rkyv(serialize_bounds(__S: rkyv::ser::Writer))]
    #[rkyv(deserialize_bounds(__D::Error: rkyv::rancor::Source))]
    #[rkyv(bytecheck(bounds(__C: rkyv::validation::ArchiveContext, __C::Error: rkyv::rancor::Source)))]
    struct Chain(#[rkyv(omit_bounds)] Option<Box<Chain>>);
    let nested = |depth| ByRkyv((0..depth).fold(Chain(None), |inner, _| Chain(Some(inner.into()))));
    check_record(&nested(MAX_DEPTH), &nested(0));
    assert!(nested(MAX_DEPTH + 1).to_bytes().unwrap_err().message().contains("more than 128"));
}
