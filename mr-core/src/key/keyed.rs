//! A value under a key.

use std::fmt;

use super::SortKey;
use crate::Result;
use crate::record::{Record, check_depth};

/// A key and a value, which sort and group by the key alone. A tuple, by contrast, is all key.
///
/// It displays as the key, a tab and the value.
///
/// ```
/// use mr_core::{Keyed, SortKey};
///
/// let once = Keyed { key: "fox".to_owned(), value: 1 };
/// let twice = Keyed { key: "fox".to_owned(), value: 2 };
/// assert!(once.key_cmp(&twice).is_eq());
/// assert_eq!(twice.to_string(), "fox\t2");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, mr_derive::Record)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[record(crate = crate)]
pub struct Keyed<K, V> {
    /// What the pair sorts, groups and joins by.
    #[sort(asc)]
    pub key: K,
    /// What it carries.
    pub value: V,
}

impl<K: fmt::Display, V: fmt::Display> fmt::Display for Keyed<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\t{}", self.key, self.value)
    }
}

/// Appends the row of a `Keyed<K::Owned, V::Owned>` after its key, which is that of `key`.
#[cfg_attr(not(feature = "engine"), allow(dead_code))]
#[inline]
pub(crate) fn encode_rest<K, V>(key: &K, value: &V, out: &mut Vec<u8>) -> Result<()>
where
    K: SortKey + ?Sized,
    V: Record + ?Sized,
{
    if K::EXACT { check_depth(key) } else { key.encode(out) }?;
    value.encode(out)
}

/// Appends what `Record::encode` would for a `Keyed<K::Owned, V::Owned>`.
#[cfg_attr(not(feature = "engine"), allow(dead_code))]
#[inline]
pub(crate) fn encode_record<K, V>(key: &K, value: &V, out: &mut Vec<u8>) -> Result<()>
where
    K: SortKey + ?Sized,
    V: Record + ?Sized,
{
    if K::EXACT {
        key.encode_key(out);
    }
    encode_rest(key, value, out)
}
