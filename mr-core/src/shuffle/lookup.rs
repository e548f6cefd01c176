//! The small side of a `lookup_join`: rows in memory, found by key.
//!
//! Keys are looked up one at a time, so each cache miss is paid in full. The rows therefore lie in
//! the order of their hashes, behind a directory that is small enough to stay in cache.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::row::{self, Row};
use super::slab;
use crate::{Error, ErrorKind, Result};

/// An entry is the rows of one key, after their size in this many bytes.
const SIZE: usize = size_of::<u32>();
const KEYS_PER_BUCKET: usize = 2;

/// Rows on their way into a table. Those with equal keys have to come together.
#[derive(Default)]
pub(crate) struct LookupRows {
    entries: Vec<u8>,
    /// Where the last entry starts.
    last: usize,
    keys: usize,
    limit: usize,
}

impl LookupRows {
    /// Rows for a table that may take `limit` bytes, also while it is built.
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit: limit.min(u32::MAX as usize), ..Self::default() }
    }

    pub(crate) fn extend(&mut self, more: &[u8]) -> Result<()> {
        for (_, row) in row::iter(more) {
            self.make_room(SIZE + row.len())?;
            if self.keys == 0 || Row::at(&self.entries, self.last + SIZE).key() != row.key() {
                (self.last, self.keys) = (self.entries.len(), self.keys + 1);
                self.entries.extend_from_slice(&[0; SIZE]);
            }
            self.entries.extend_from_slice(row.bytes());
            let size = (self.entries.len() - self.last) as u32;
            self.entries[self.last..][..SIZE].copy_from_slice(&size.to_ne_bytes());
        }
        Ok(())
    }

    fn make_room(&mut self, more: usize) -> Result<()> {
        // The table is built as a copy.
        let most = self.limit.saturating_sub(self.keys * SIZE / KEYS_PER_BUCKET) / 2;
        let Some(left) = most.checked_sub(self.entries.len()).filter(|&left| left >= more) else {
            let message = format!(
                "the small side of a lookup join takes more than {most} bytes, its share of the \
                 memory budget; use join, or raise Local::memory (--memory)"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        };
        if self.entries.capacity() - self.entries.len() < more {
            self.entries.reserve_exact((self.entries.len() / 2).clamp(more, left));
        }
        Ok(())
    }

    /// A counting sort of the entries by bucket.
    pub(crate) fn into_table(self) -> LookupTable {
        let mut table = LookupTable {
            entries: slab::scattered_buffer(self.entries.len()),
            starts: vec![0; self.keys / KEYS_PER_BUCKET + 2],
            hasher: RandomState::default(),
        };
        table.entries.resize(self.entries.len(), 0);
        let all = || entries(&self.entries);
        for (key, entry) in all() {
            let bucket = table.bucket(key);
            table.starts[bucket] += entry.len() as u32;
        }
        let mut end = 0;
        for start in &mut table.starts {
            end += *start;
            *start = end;
        }
        // Each bucket fills from its end, down to its start.
        for (key, entry) in all() {
            let bucket = table.bucket(key);
            table.starts[bucket] -= entry.len() as u32;
            table.entries[table.starts[bucket] as usize..][..entry.len()].copy_from_slice(entry);
        }
        table
    }
}

pub(crate) struct LookupTable {
    entries: Vec<u8>,
    /// Where each bucket's entries start, and where the last one's end.
    starts: Vec<u32>,
    hasher: RandomState,
}

impl LookupTable {
    /// The memory that the table takes.
    pub(crate) fn size(&self) -> usize {
        self.entries.len() + size_of_val(self.starts.as_slice())
    }

    /// The payloads of the rows with this key, in the order they came.
    #[inline]
    pub(crate) fn find<'t>(&'t self, key: &[u8]) -> impl Iterator<Item = &'t [u8]> + use<'t> {
        let bucket = self.bucket(key);
        let span = self.starts[bucket] as usize..self.starts[bucket + 1] as usize;
        crate::cpu::prefetch(&self.entries, span.end.saturating_sub(1));
        let found = entries(&self.entries[span]).find(|entry| entry.0 == key);
        row::iter(found.map_or(&[], |(_, entry)| &entry[SIZE..])).map(|(_, row)| row.payload())
    }

    #[inline]
    fn bucket(&self, key: &[u8]) -> usize {
        let buckets = self.starts.len() as u128 - 1;
        ((u128::from(self.hasher.hash_one(key)) * buckets) >> 64) as usize
    }
}

/// Some entries, each after its key.
#[inline]
fn entries(mut rest: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let entry = rest.split_off(..u32::from_ne_bytes(*rest.first_chunk()?) as usize)?;
        Some((Row::at(entry, SIZE).key(), entry))
    })
}
