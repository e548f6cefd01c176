//! Values that often tie, share prefixes and sit at the edges of their types.

use std::cmp::Ordering;
use std::fmt::Debug;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Any integer, with every width, and both sides of each power of two, equally likely.
pub fn integer<T: TryFrom<i128> + Arbitrary + Debug + 'static>() -> BoxedStrategy<T> {
    let near_a_power = (0..=size_of::<T>() as u32 * 8, -1..=1i128, any::<bool>()).prop_filter_map(
        "out of range",
        |(bits, step, negative)| {
            let value = 1i128.wrapping_shl(bits).wrapping_add(step);
            T::try_from(if negative { !value } else { value }).ok()
        },
    );
    prop_oneof![near_a_power, any::<T>()].boxed()
}

pub fn small() -> BoxedStrategy<u8> {
    select(&[0, 1, 254, 255][..]).boxed()
}

pub fn float() -> BoxedStrategy<f64> {
    let edges = [
        0.0,
        f64::INFINITY,
        f64::NAN,
        f64::from_bits(0x7FF0_0000_0000_0001),
        f64::MAX,
        5e-324,
        1.0,
    ];
    let edge = select(edges.iter().flat_map(|&edge| [edge, -edge]).collect::<Vec<_>>());
    prop_oneof![edge, any::<u64>().prop_map(f64::from_bits)].boxed()
}

pub fn compare_floats(a: &f64, b: &f64) -> Ordering {
    a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

pub fn bytes() -> BoxedStrategy<Vec<u8>> {
    let tail = vec(select(&[0, 1, 2, 97, 128, 254, 255][..]), 0..4);
    (select(&[0, 0, 3, 14, 30][..]), tail)
        .prop_map(|(len, tail)| [vec![97; len], tail].concat())
        .boxed()
}

pub fn text() -> BoxedStrategy<String> {
    text_of(&["\0", "\u{1}", "\u{2}", "a", "b", "é", "\u{10FFFF}", "fifteen letters"])
}

/// Up to four of `pieces`, joined.
pub fn text_of(pieces: &'static [&'static str]) -> BoxedStrategy<String> {
    vec(select(pieces), 0..5).prop_map(|pieces| pieces.concat()).boxed()
}
