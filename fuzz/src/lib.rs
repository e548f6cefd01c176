//! The types that the targets decode.

pub mod files;

use mr_core::Record;
use mr_core::collate::{CaseFold, Natural};

/// Calls `check` with the input's later bytes, for the type that its first byte picks: any key
/// type, or one of those listed.
#[macro_export]
macro_rules! check_one_type {
    ($check:ident, $input:expr $(, $more:ty)*) => {{
        use std::collections::{BTreeMap, BTreeSet};
        use std::{borrow::Cow, cmp::Reverse, net::IpAddr, num::NonZero, sync::Arc};
        let checks: &[fn(&[u8])] = &[
            $check::<String>,
            $check::<Vec<u8>>,
            $check::<(Reverse<String>, Reverse<Vec<u8>>, Arc<str>, Cow<'static, str>)>,
            $check::<(u8, i16, usize, i128, bool, char, NonZero<u32>, [u8; 3])>,
            $check::<(f32, Reverse<f64>, Option<Option<u8>>, [String; 2])>,
            $check::<(Vec<Vec<String>>, Vec<()>)>,
            $check::<(BTreeSet<String>, BTreeMap<u8, Vec<i8>>)>,
            $check::<(std::time::Duration, std::time::SystemTime, IpAddr)>,
            $check::<(uuid::Uuid, compact_str::CompactString, bytes::Bytes)>,
            $check::<Vec<rust_decimal::Decimal>>,
            $check::<(chrono::DateTime<chrono::FixedOffset>, chrono::NaiveDateTime)>,
            $check::<chrono::TimeDelta>,
            $check::<(time::OffsetDateTime, time::UtcDateTime)>,
            $check::<(time::PrimitiveDateTime, time::Duration)>,
            $check::<jiff::ZonedDateTime>,
            $check::<(jiff::civil::DateTime, jiff::SignedDuration)>,
            $check::<$crate::Options>,
            $check::<$crate::Collated>,
            $check::<$crate::Tree>,
            $($check::<$more>,)*
        ];
        if let Some((&choice, bytes)) = $input.split_first() {
            checks[usize::from(choice) % checks.len()](bytes);
        }
    }};
}

#[derive(Record)]
pub struct Options(
    #[sort(group, varint, desc, nulls = first)] Option<i128>,
    #[sort(group, desc)] String,
    #[sort(varint)] u16,
    #[sort(nulls = last)] Option<f64>,
);

#[derive(Record)]
pub struct Collated(
    #[sort(group, with = CaseFold)] String,
    #[sort(desc, with = Natural)] Option<String>,
    Vec<u16>,
);

#[derive(Record)]
#[sort(all)]
pub enum Tree {
    Leaf(String),
    Boxed(Box<Tree>),
    Node(Vec<Tree>),
    Empty,
}
