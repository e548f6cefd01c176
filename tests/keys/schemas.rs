//! A schema tells types apart by what they store, and by nothing else.

use mr_core::Record;
use mr_core::collate::{CaseFold, Natural};
use mr_core::record::Schema;

macro_rules! schema {
    ($($fields:tt)*) => {{
        #[derive(Record)]
        struct Row { $($fields)* }
        Schema::of::<Row>()
    }};
}

#[track_caller]
fn assert_differs(stored: Schema, read: Schema, cause: &str) {
    let stored = Schema::from_bytes(&stored.to_bytes().unwrap()).unwrap();
    let message = read.check_reads(&stored).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn the_name_of_a_type_and_the_spelling_of_its_attributes_do_not_count() {
    #[derive(Record)]
    #[sort(ByName = [name])]
    struct Other {
        #[sort(1, asc, nulls = first)]
        r#id: Option<usize>,
        name: Box<str>,
    }
    assert_eq!(Schema::of::<Other>(), schema!(#[sort] id: Option<u64>, name: String));
}

#[test]
fn a_difference_names_its_field() {
    assert_differs(
        schema!(a: u8, b: u8),
        schema!(a: u8, b: i8),
        "field `b` is stored as `u8`, but read as `i8`",
    );
    assert_differs(
        schema!(a: u8, b: u8),
        schema!(b: u8, a: u8),
        "field `a` is stored where `b` is read",
    );
    assert_differs(schema!(a: u8), schema!(a: u8, b: u8), "field `b` is not stored");
    assert_differs(schema!(a: u8, b: u8), schema!(a: u8), "field `b` is stored, but not read");
    assert_differs(schema!(a: Vec<(u8, u8)>), schema!(a: Vec<(u8, bool)>), "field `a.1`");
}

#[test]
fn every_attribute_counts() {
    let schemas = [
        schema!(a: Option<u8>),
        schema!(#[sort] a: Option<u8>),
        schema!(#[sort(desc)] a: Option<u8>),
        schema!(#[sort(group)] a: Option<u8>),
        schema!(#[sort(varint)] a: Option<u8>),
        schema!(#[sort(nulls = last)] a: Option<u8>),
        schema!(#[record(serde)] a: Option<u8>),
        schema!(#[record(rkyv)] a: Option<u8>),
        schema!(#[sort] a: String),
        schema!(#[sort(with = CaseFold)] a: String),
        schema!(#[sort(with = Natural)] a: String),
    ];
    for (index, stored) in schemas.iter().enumerate() {
        schemas[..index]
            .iter()
            .for_each(|read| assert_differs(stored.clone(), read.clone(), "field `a`"));
    }
}

#[test]
fn a_recursive_type_has_a_finite_schema() {
    assert_eq!(schema!(next: Vec<Self>).to_string(), "struct { next: list<enclosing type 1> }");
}
