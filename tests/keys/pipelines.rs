//! A key's options hold through a shuffle.

use mr_core::collate::CaseFold;
use mr_core::{Dataset, Keyed, Record, partition};

use crate::shapes::library;

#[derive(Record, Debug, PartialEq)]
struct Word(#[sort(with = CaseFold)] String);

fn words<const N: usize>(spellings: [&str; N]) -> [Word; N] {
    spellings.map(|spelling| Word(spelling.into()))
}

#[test]
fn spellings_share_a_group_and_a_partition_and_all_survive() {
    let spellings = words(["Maß", "MASS", "mass", "maſs"]);
    let sorted = Dataset::from_slice(&spellings).partition_by(partition::hash(64)).sort();
    assert_eq!(sorted.clone().collect().unwrap(), spellings);
    let counts = sorted.count().collect().unwrap();
    assert_eq!(Vec::from_iter(counts.iter().map(ToString::to_string)), ["Maß\t4"]);
}

#[test]
fn spellings_match_in_a_join() {
    let (left, right) = (words(["Ab", "c"]), words(["d", "aB"]));
    let joined = Dataset::from_slice(&left).sort().join(Dataset::from_slice(&right).sort());
    assert_eq!(joined.map(|l, r| format!("{} {}", l.0, r.0)).collect().unwrap(), ["Ab aB"]);
}

#[test]
fn a_varint_joins_a_plain_integer() {
    #[derive(Record)]
    struct Short(#[sort(varint)] i64);
    let left = [300, -1, 7].map(Short);
    let right = [300i64, 8, -1].map(|key| Keyed { key, value: key * 2 });
    let left = Dataset::from_slice(&left).partition_by(partition::ranges([0i64])).sort();
    let joined = left.join(Dataset::from_slice(&right).sort()).map(|l, r| (l.0, r.value));
    assert_eq!(joined.collect().unwrap(), [(-1, -2), (300, 600)]);
}

#[test]
fn a_type_with_a_private_key_sorts_outside_its_module() {
    let rows = [2, 3, 1].map(library::public);
    let by_key = Dataset::from_slice(&rows).sort().collect().unwrap();
    let backwards = Dataset::from_slice(&rows).sort_by(library::Backwards).collect().unwrap();
    assert_eq!(by_key, [1, 2, 3].map(library::public));
    assert_eq!(backwards, [3, 2, 1].map(library::public));
}
