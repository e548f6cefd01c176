//! The three keys, as each codec takes them.
//!
//! Neither storekey nor memcomparable is asked to reverse a field. They get its complement, which
//! is the cheapest way for them.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, FixedSizeBinaryArray, Float64Array, Int32Array, Int64Array, StringArray, UInt64Array,
};
use fastrand::Rng;
use mr::{Record, SortKey};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

pub trait Shape: SortKey + Sized {
    const NAME: &str;

    fn random(random: &mut Rng) -> Self;
    fn to_storekey(&self, out: &mut Vec<u8>);
    fn from_storekey(key: &[u8]) -> Self;
    fn to_memcomparable(&self, out: &mut Vec<u8>);
    fn from_memcomparable(key: &[u8]) -> Self;
    /// Each column, and whether it descends.
    fn columns(rows: &[Self]) -> Vec<(ArrayRef, bool)>;
}

#[derive(Record)]
#[record(crate = mr)]
pub struct Pair(#[sort(desc)] i32, #[sort] i32);

#[derive(Record)]
#[record(crate = mr)]
pub struct Visit(#[sort] String, #[sort(desc)] u64);

#[derive(Record)]
#[record(crate = mr)]
#[sort(all)]
pub struct Event(Uuid, Option<i64>, String, f64);

fn text(random: &mut Rng) -> String {
    (0..random.usize(4..=32)).map(|_| random.alphanumeric()).collect()
}

#[inline]
fn to_storekey(fields: impl storekey::Encode, out: &mut Vec<u8>) {
    storekey::encode(out, &fields).unwrap();
}

#[inline]
fn from_storekey<T: for<'a> storekey::BorrowDecode<'a>>(key: &[u8]) -> T {
    storekey::decode_borrow(key).unwrap()
}

#[inline]
fn to_memcomparable(fields: impl Serialize, out: &mut Vec<u8>) {
    fields.serialize(&mut memcomparable::Serializer::new(out)).unwrap();
}

#[inline]
fn from_memcomparable<T: DeserializeOwned>(key: &[u8]) -> T {
    memcomparable::from_slice(key).unwrap()
}

impl Shape for Pair {
    const NAME: &str = "(i32 desc, i32)";

    fn random(random: &mut Rng) -> Self {
        Self(random.i32(..), random.i32(..))
    }

    fn to_storekey(&self, out: &mut Vec<u8>) {
        to_storekey((!self.0, self.1), out);
    }

    fn from_storekey(key: &[u8]) -> Self {
        let (first, second): (i32, _) = from_storekey(key);
        Self(!first, second)
    }

    fn to_memcomparable(&self, out: &mut Vec<u8>) {
        to_memcomparable((!self.0, self.1), out);
    }

    fn from_memcomparable(key: &[u8]) -> Self {
        let (first, second): (i32, _) = from_memcomparable(key);
        Self(!first, second)
    }

    fn columns(rows: &[Self]) -> Vec<(ArrayRef, bool)> {
        vec![
            (Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.0))), true),
            (Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.1))), false),
        ]
    }
}

impl Shape for Visit {
    const NAME: &str = "(String, u64 desc)";

    fn random(random: &mut Rng) -> Self {
        Self(text(random), random.u64(..))
    }

    fn to_storekey(&self, out: &mut Vec<u8>) {
        to_storekey((&self.0, !self.1), out);
    }

    fn from_storekey(key: &[u8]) -> Self {
        let (text, time): (_, u64) = from_storekey(key);
        Self(text, !time)
    }

    fn to_memcomparable(&self, out: &mut Vec<u8>) {
        to_memcomparable((&self.0, !self.1), out);
    }

    fn from_memcomparable(key: &[u8]) -> Self {
        let (text, time): (_, u64) = from_memcomparable(key);
        Self(text, !time)
    }

    fn columns(rows: &[Self]) -> Vec<(ArrayRef, bool)> {
        vec![
            (Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.0))), false),
            (Arc::new(UInt64Array::from_iter_values(rows.iter().map(|row| row.1))), true),
        ]
    }
}

impl Shape for Event {
    const NAME: &str = "(Uuid, Option<i64>, String, f64)";

    fn random(random: &mut Rng) -> Self {
        let parent = (random.u8(..10) > 0).then(|| random.i64(..));
        Self(Uuid::from_u128(random.u128(..)), parent, text(random), random.f64() * 200.0 - 100.0)
    }

    fn to_storekey(&self, out: &mut Vec<u8>) {
        to_storekey((&self.0, &self.1, &self.2, self.3), out);
    }

    fn from_storekey(key: &[u8]) -> Self {
        let (id, parent, text, weight) = from_storekey(key);
        Self(id, parent, text, weight)
    }

    /// As two integers, since it would pad a UUID's bytes.
    fn to_memcomparable(&self, out: &mut Vec<u8>) {
        to_memcomparable((self.0.as_u64_pair(), &self.1, &self.2, self.3), out);
    }

    fn from_memcomparable(key: &[u8]) -> Self {
        let ((high, low), parent, text, weight) = from_memcomparable(key);
        Self(Uuid::from_u64_pair(high, low), parent, text, weight)
    }

    fn columns(rows: &[Self]) -> Vec<(ArrayRef, bool)> {
        let ids = FixedSizeBinaryArray::try_from_iter(rows.iter().map(|row| row.0)).unwrap();
        vec![
            (Arc::new(ids), false),
            (Arc::new(Int64Array::from_iter(rows.iter().map(|row| row.1))), false),
            (Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.2))), false),
            (Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.3))), false),
        ]
    }
}
