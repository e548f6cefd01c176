//! A range of key bytes.

use std::ops::{Bound, RangeBounds};

/// The keys from [`start`](Self::start) up to, but not including, [`end`](Self::end).
///
/// A [`KeyPrefix`](super::KeyPrefix) makes one. The start never lies past the end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct KeyRange {
    start: Vec<u8>,
    end: Option<Vec<u8>>,
}

impl KeyRange {
    /// Each bound takes in, or leaves out, all the keys that start with its bytes.
    pub(super) fn of_prefixes(first: Bound<Vec<u8>>, last: Bound<Vec<u8>>) -> Self {
        let start = match first {
            Bound::Included(prefix) => Some(prefix),
            Bound::Excluded(prefix) => past_all_with(prefix),
            Bound::Unbounded => Some(Vec::new()),
        };
        let end = match last {
            Bound::Included(prefix) => past_all_with(prefix),
            Bound::Excluded(prefix) => Some(prefix),
            Bound::Unbounded => None,
        };
        match start.filter(|start| end.as_ref().is_none_or(|end| start < end)) {
            Some(start) => Self { start, end },
            // Not the empty string, which some stores take for "no bound".
            None => Self { start: vec![0], end: Some(vec![0]) },
        }
    }

    /// Where a scan starts.
    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// The first bytes past the range, or `None` if it runs to the end of the store.
    pub fn end(&self) -> Option<&[u8]> {
        self.end.as_deref()
    }

    /// Both ends, as stores such as redb take them.
    pub fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
        (self.start_bound(), self.end_bound())
    }
}

impl RangeBounds<[u8]> for KeyRange {
    fn start_bound(&self) -> Bound<&[u8]> {
        Bound::Included(self.start())
    }

    fn end_bound(&self) -> Bound<&[u8]> {
        self.end().map_or(Bound::Unbounded, Bound::Excluded)
    }
}

/// The least bytes above all that start with `prefix`. There are none if it is all `FF`.
fn past_all_with(mut prefix: Vec<u8>) -> Option<Vec<u8>> {
    let last = prefix.iter().rposition(|&byte| byte != u8::MAX)?;
    prefix.truncate(last + 1);
    prefix[last] += 1;
    Some(prefix)
}
