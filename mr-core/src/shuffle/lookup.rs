//! The small side of a `lookup_join`: rows in memory, found by key.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::row::{self, Row};
use crate::{Error, ErrorKind, Result};

/// Each row follows the offset of the next with the same key, or 0 if there is none.
const LINK: usize = size_of::<usize>();

pub(crate) struct LookupTable {
    rows: Vec<u8>,
    /// The offsets of each key's first and last row.
    chains: HashTable<(usize, usize)>,
    hasher: foldhash::fast::RandomState,
    limit: usize,
}

impl LookupTable {
    /// An empty table that may take `limit` bytes.
    pub(crate) fn new(limit: usize) -> Self {
        Self { rows: Vec::new(), chains: HashTable::new(), hasher: Default::default(), limit }
    }

    pub(crate) fn extend(&mut self, more: &[u8]) -> Result<()> {
        for (_, row) in row::iter(more) {
            self.make_room(LINK + row.len())?;
            let offset = self.rows.len() + LINK;
            self.rows.extend_from_slice(&[0; LINK]);
            self.rows.extend_from_slice(row.bytes());

            let key_of = |chain: &(usize, usize)| Row::at(&self.rows, chain.0).key();
            let entry = self.chains.entry(
                self.hasher.hash_one(row.key()),
                |chain| key_of(chain) == row.key(),
                |chain| self.hasher.hash_one(key_of(chain)),
            );
            let last =
                std::mem::replace(&mut entry.or_insert((offset, offset)).get_mut().1, offset);
            if last != offset {
                self.rows[last - LINK..last].copy_from_slice(&offset.to_ne_bytes());
            }
        }
        Ok(())
    }

    /// The memory that the table takes.
    pub(crate) fn size(&self) -> usize {
        self.rows.len() + self.chains.allocation_size()
    }

    fn make_room(&mut self, more: usize) -> Result<()> {
        // A full hash table doubles, and holds its old slots while it does.
        let growth = if self.chains.len() == self.chains.capacity() { 3 } else { 1 };
        let left = self.limit.checked_sub(growth * self.chains.allocation_size() + self.rows.len());
        let Some(left) = left.filter(|&left| left >= more) else {
            let message = format!(
                "the small side of a lookup join takes more than {} bytes, its share of the memory \
                 budget; use join, or raise Local::memory (--memory)",
                self.limit
            );
            return Err(Error::new(ErrorKind::Limit, message));
        };
        if self.rows.capacity() - self.rows.len() < more {
            self.rows.reserve_exact((self.rows.len() / 2).clamp(more, left));
        }
        Ok(())
    }

    /// The payloads of the rows with this key, in the order they came.
    pub(crate) fn find<'t>(&'t self, key: &[u8]) -> impl Iterator<Item = &'t [u8]> + use<'t> {
        let is_match = |chain: &(usize, usize)| Row::at(&self.rows, chain.0).key() == key;
        let first = self.chains.find(self.hasher.hash_one(key), is_match).map(|chain| chain.0);
        let next = |offset: &usize| {
            let link = self.rows[..*offset].last_chunk().map(|link| usize::from_ne_bytes(*link));
            link.filter(|&next| next != 0)
        };
        std::iter::successors(first, next).map(|offset| Row::at(&self.rows, offset).payload())
    }
}
