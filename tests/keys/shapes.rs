//! The derive accepts types however they are declared, and its code passes strict lints.
#![deny(warnings, clippy::all, clippy::pedantic, unused_qualifications, unused_results)]

use std::borrow::Cow;
use std::cmp::Ordering::{Equal, Less};
use std::collections::{BTreeSet, HashMap};
use std::marker::PhantomData;

use mr_core::{Order, Record, SortKey};

use crate::laws::{assert_rising, check_key, check_record};

#[test]
fn generic_types_are_bounded_by_what_their_fields_need() {
    #[derive(Debug)]
    struct NoCodec;

    #[derive(Record, Debug)]
    #[sort(ByName = [name(desc)])]
    struct Row<'a, K: Clone, V, Mark = NoCodec, const N: usize = 2>
    where
        V: Default,
    {
        #[sort]
        keys: BTreeSet<K>,
        name: Cow<'a, str>,
        values: [HashMap<K, V>; N],
        mark: PhantomData<&'a Mark>,
    }
    let row = |key: u8, name: &'static str| -> Row<'_, u8, f32> {
        let values = [[(key, 1.0)].into(), HashMap::new()];
        Row { keys: [key].into(), name: name.into(), values, mark: PhantomData }
    };
    assert_rising(&[row(1, "a"), row(2, "b")]);
    assert!(ByName.key_of(&row(1, "a")) > ByName.key_of(&row(2, "b")));
}

#[test]
fn a_phantom_field_leaves_a_key_decodable() {
    #[derive(Record, Debug, PartialEq)]
    struct Id<T>(#[sort] u8, PhantomData<T>);
    let pair = (Id::<fn()>(7, PhantomData), 1u8);
    assert_eq!(<(Id<fn()>, u8)>::decode_key(&pair.key_bytes()).unwrap(), pair);
}

#[test]
fn types_may_contain_themselves_and_each_other() {
    #[derive(Record, Debug)]
    #[sort(all)]
    enum Tree<T> {
        Leaf(T),
        Node(Vec<(T, Tree<T>)>, Option<Box<Self>>),
    }

    #[derive(Record, Debug)]
    struct Folder(#[sort] String, Vec<Entry>);
    #[derive(Record, Debug)]
    struct Entry(#[sort] Folder);

    #[derive(Record, Debug)]
    #[record(bound = "T: Record<Owned = T>")]
    struct Even<T>(T, Option<Box<Odd<T>>>);
    #[derive(Record, Debug)]
    struct Odd<T>(Even<T>);

    assert_rising(&[Tree::Leaf(-0.0), Tree::Node(vec![(1.0, Tree::Leaf(2.0))], None)]);
    let empty = || Folder("a".into(), Vec::new());
    check_key(&Folder("a".into(), vec![Entry(empty())]), &empty(), Equal);
    check_record(&Even(1, Some(Odd(Even(2, None)).into())), &Even(3, None));
}

#[test]
fn a_type_may_wrap_another_of_the_same_name() {
    #[derive(Record, Debug)]
    #[sort(all)]
    struct Decimal(rust_decimal::Decimal);
    check_key(&(Decimal(rust_decimal::Decimal::new(10, 1)),), &(Decimal(2.into()),), Less);
}

#[test]
fn types_with_no_fields_or_no_values_are_keys() {
    #[derive(Record, Debug)]
    #[sort(all, ord)]
    struct Unit;
    #[derive(Record, Debug)]
    #[sort(all, ord)]
    enum Never {}
    assert_rising(&[Unit]);
    assert_rising(&[None::<Never>]);
    assert!(Never::from_bytes(&[0]).is_err());
}

#[test]
fn a_key_may_have_more_fields_than_a_tuple() {
    #[derive(Record, Debug, Default)]
    #[sort(all)]
    struct Wide(u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, String);
    assert_rising(&[Wide::default(), Wide { 13: "a".into(), ..Wide::default() }]);
}

#[test]
fn variants_order_as_declared_whatever_their_discriminants() {
    #[derive(Record, Debug)]
    #[sort(all)]
    enum Level {
        Low = 9,
        High = 1,
    }
    assert_rising(&[Level::Low, Level::High]);
}

#[test]
fn a_variant_past_the_255th_takes_five_bytes() {
    use mr_core::__private::{Direction::Ascending, Reader, read_tag, write_tag};
    let keys = [0, 254, 255, 256, 70_000].map(|tag| {
        let mut key = Vec::new();
        write_tag(tag, Ascending, &mut key);
        assert_eq!(read_tag(Ascending, &mut Reader::new(&key)).unwrap(), tag);
        key
    });
    assert!(keys.is_sorted());
    assert_eq!(keys[1..4], [vec![254], vec![255, 0, 0, 0, 0], vec![255, 0, 0, 0, 1]]);
}

pub mod library {
    pub use mr_core as renamed;

    #[derive(renamed::Record, Debug, PartialEq)]
    #[record(crate = "renamed")]
    #[sort(all)]
    struct Private(u8);

    #[derive(renamed::Record, Debug, PartialEq)]
    #[record(crate = super::library::renamed)]
    #[sort(Backwards = [id(desc)])]
    pub struct Public {
        #[sort]
        id: Private,
    }

    pub fn public(id: u8) -> Public {
        Public { id: Private(id) }
    }
}

#[test]
fn a_public_type_may_have_a_private_key_and_a_re_exported_derive() {
    let (one, two) = (library::public(1), library::public(2));
    assert!(library::Backwards.key_of(&one) > library::Backwards.key_of(&two));
    assert_rising(&[one, two]);
}

#[allow(dead_code, non_camel_case_types, non_upper_case_globals)]
mod hostile {
    #![no_implicit_prelude]

    struct Result;
    struct Vec;
    struct Option;
    struct Some;
    struct Ok;
    struct Ordering;
    struct bool;
    struct usize;
    struct str;
    const out: u8 = 0;
    const input: u8 = 0;

    #[derive(::mr_core::Record, ::std::fmt::Debug)]
    #[sort(ord, Other = [r#type(varint)])]
    pub struct Row {
        #[sort(desc)]
        pub r#type: u8,
        pub kind: Kind,
    }

    #[derive(::mr_core::Record, ::std::fmt::Debug)]
    #[sort(all, ord)]
    pub enum Kind {
        Owned,
        Layout(u8),
    }

    impl Row {
        fn decode() {}
        fn key_cmp() {}
    }
}

#[test]
fn generated_code_ignores_the_names_around_it() {
    use hostile::{Kind, Row};
    assert_rising(&[
        Row { r#type: 2, kind: Kind::Owned },
        Row { r#type: 1, kind: Kind::Layout(0) },
    ]);
}

#[test]
fn a_macro_may_declare_the_type() {
    macro_rules! declare {
        ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* }) => {
            #[derive(Record, Debug)]
            struct $name { $($(#[$attribute])* $field: $type),* }
        };
    }
    declare!(Row { #[sort(nulls = last)] id: Option<u8>, name: String });
    assert_rising(&[Some(1), None].map(|id| Row { id, name: String::new() }));
}
