//! The combining table: folds rows with equal keys before they are sorted.
//!
//! Rows live in the collector's arena, where the frequent keys come early and so lie close together.
//! The table only finds them: a bucket is one cache line of hashes and offsets. Rows are looked up
//! in batches, with first their buckets and then their matches asked for ahead.

use std::hash::{BuildHasher, Hasher};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use memmap2::MmapMut;
use wide::u32x8;

use super::cpu::prefetch;
use super::prune::{Folder, POSITION, count};
use super::row::{self, Row};
use super::{Budget, slab};
use crate::{Error, ErrorKind, Result};

const BATCH: usize = 128;
const SLOTS: usize = 8;
/// On average, so that few buckets overflow into the next.
const KEYS_PER_BUCKET: usize = 5;
const FIRST_BUCKETS: usize = 1 << 8;
/// The hash of a free slot, which no key has.
const FREE: u32 = 0;

/// The position of a row that a longer or shorter one has replaced.
pub(super) const REPLACED: [u8; POSITION] = [u8::MAX; POSITION];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    hashes: [u32; SLOTS],
    offsets: [u32; SLOTS],
}

impl Bucket {
    /// A bit for each slot with this hash.
    #[inline(always)]
    fn slots_of(&self, hash: u32) -> u32 {
        u32x8::from_array(self.hashes).simd_eq(u32x8::splat(hash)).to_bitmask()
    }
}

/// A row that is about to be looked up.
#[derive(Clone, Copy, Default)]
struct Wanted {
    head: u128,
    offset: u32,
    hash: u32,
}

pub(super) struct Table<'p> {
    folder: Folder<'p>,
    buckets: MmapMut,
    most_buckets: usize,
    most_keys: usize,
    max_record: usize,
    hasher: foldhash::fast::RandomState,
    payload: Vec<u8>,
    /// The keys held, and the rows that went into them.
    keys: usize,
    rows: usize,
}

impl<'p> Table<'p> {
    pub(super) fn new(folder: Folder<'p>, budget: &Budget) -> Result<Self> {
        let most_buckets = 1 << (budget.table / size_of::<Bucket>()).max(1).ilog2();
        Ok(Self {
            folder,
            buckets: free_buckets(FIRST_BUCKETS.min(most_buckets))?,
            most_buckets,
            most_keys: budget.most_rows(),
            max_record: budget.max_record,
            hasher: foldhash::fast::RandomState::default(),
            payload: Vec::new(),
            keys: 0,
            rows: 0,
        })
    }

    fn bucket_count(&self) -> usize {
        self.buckets.len() / size_of::<Bucket>()
    }

    /// How many more keys fit.
    fn room(&self) -> usize {
        self.most_keys.min(self.bucket_count() * KEYS_PER_BUCKET) - self.keys
    }

    /// Whether enough rows were folded to make up for looking them all up.
    pub(super) fn pays(&self) -> bool {
        self.rows >= self.keys + self.keys / 4
    }

    /// Makes room for a batch, unless the table is at its limit, or large and of no use.
    pub(super) fn make_room(&mut self) -> Result<bool> {
        let is_at_limit = self.bucket_count() == self.most_buckets
            || self.bucket_count() * KEYS_PER_BUCKET >= self.most_keys;
        if is_at_limit {
            return Ok(self.room() > self.keys / 64);
        }
        if self.room() >= BATCH {
            return Ok(true);
        }
        if self.keys >= 1 << 18 && !self.pays() {
            return Ok(false);
        }
        let doubled = free_buckets(2 * self.bucket_count())?;
        let old = std::mem::replace(&mut self.buckets, doubled);
        let buckets = cast_slice_mut(&mut self.buckets);
        for bucket in cast_slice::<_, Bucket>(&old) {
            let slots = bucket.hashes.into_iter().zip(bucket.offsets);
            for (hash, offset) in slots.take_while(|slot| slot.0 != FREE) {
                find_or_insert(buckets, hash, offset, |_| false);
            }
        }
        Ok(true)
    }

    /// Folds in one batch of the rows from `start` on, and gives where it stopped. A new key's row
    /// goes to `arena`, with `position`; the batch ends early once that reaches `arena_limit`.
    #[inline(never)]
    pub(super) fn absorb(
        &mut self,
        rows: &[u8],
        start: usize,
        position: [u8; POSITION],
        arena: &mut Vec<u8>,
        arena_limit: usize,
    ) -> Result<usize> {
        let mut batch = [Wanted::default(); BATCH];
        let (len, end) = self.hash(rows, start, &mut batch[..BATCH.min(self.room())]);
        let buckets: &mut [Bucket] = cast_slice_mut(&mut self.buckets);
        for wanted in &batch[..len] {
            let bucket = &buckets[wanted.hash as usize & (buckets.len() - 1)];
            let slot = bucket.slots_of(wanted.hash).trailing_zeros() as usize % SLOTS;
            prefetch(arena, bucket.offsets[slot] as usize);
            prefetch(arena, bucket.offsets[slot] as usize + 24);
        }

        self.rows += len;
        for wanted in &batch[..len] {
            let row = Row::at(rows, wanted.offset as usize);
            let (key, mut total_payload) = (row.key(), 0..0);
            let found = find_or_insert(buckets, wanted.hash, arena.len() as u32, |offset| {
                let total = Row::at(arena, offset);
                total_payload = offset + total.payload_start()..offset + total.len();
                total.starts_with(key, wanted.head)
            });
            match (found, &mut self.folder) {
                (Some(_), Folder::First) => continue,
                (Some(_), Folder::Count) => {
                    let total = &mut arena[total_payload.start..][..8];
                    total.copy_from_slice(&(count(total) + count(row.payload())).to_le_bytes());
                    continue;
                }
                (Some(offset), Folder::With { combine, prefix }) => {
                    let total = &mut arena[total_payload.clone()];
                    self.payload.clear();
                    combine(&key[*prefix..], total, row.payload(), &mut self.payload)?;
                    if total.len() == self.payload.len() {
                        total.copy_from_slice(&self.payload);
                        continue;
                    }
                    row::check_size(key.len() + self.payload.len(), self.max_record)?;
                    let mut position = REPLACED;
                    position
                        .swap_with_slice(&mut arena[total_payload.start - POSITION..][..POSITION]);
                    *offset = arena.len() as u32;
                    row::push(arena, key, &position, &self.payload);
                }
                (None, _) => {
                    row::push(arena, key, &position, row.payload());
                    self.keys += 1;
                }
            }
            if arena.len() >= arena_limit {
                return Ok(wanted.offset as usize + row.len());
            }
        }
        Ok(end)
    }

    /// Fills `batch` with the rows from `start` on. Gives how many they are, and where they end.
    #[inline(always)]
    fn hash(&self, rows: &[u8], start: usize, batch: &mut [Wanted]) -> (usize, usize) {
        let buckets: &[Bucket] = cast_slice(&self.buckets);
        let (seeded, mut len, mut end) = (self.hasher.build_hasher(), 0, start);
        while len < batch.len() && end < rows.len() {
            let (header, key_len, payload_len) = row::lengths(rows, end);
            let head = row::head(rows, end + header, key_len);
            let mut hasher = seeded.clone();
            hasher.write_u128(head);
            if key_len > 16 {
                hasher.write(&rows[end + header..][16..key_len]);
            }
            let hash = hasher.finish() as u32 | 1 << 31;
            prefetch(buckets, hash as usize & (buckets.len() - 1));
            batch[len] = Wanted { head, offset: end as u32, hash };
            len += 1;
            end += header + key_len + payload_len;
        }
        (len, end)
    }

    /// Forgets every key.
    pub(super) fn clear(&mut self) {
        if self.keys > 0 {
            self.buckets.fill(0);
        }
        (self.keys, self.rows, self.payload) = Default::default();
    }
}

/// The stored offset for which `is_match` holds. If there is none, stores `new` under `hash`.
#[inline(always)]
fn find_or_insert(
    buckets: &mut [Bucket],
    hash: u32,
    new: u32,
    mut is_match: impl FnMut(usize) -> bool,
) -> Option<&mut u32> {
    let mut index = hash as usize;
    loop {
        index &= buckets.len() - 1;
        let mut candidates = buckets[index].slots_of(hash);
        while candidates != 0 {
            let slot = candidates.trailing_zeros() as usize % SLOTS;
            if is_match(buckets[index].offsets[slot] as usize) {
                return Some(&mut buckets[index].offsets[slot]);
            }
            candidates &= candidates - 1;
        }
        let bucket = &mut buckets[index];
        if let slot @ ..SLOTS = bucket.slots_of(FREE).trailing_zeros() as usize {
            (bucket.hashes[slot], bucket.offsets[slot]) = (hash, new);
            return None;
        }
        index += 1;
    }
}

fn free_buckets(count: usize) -> Result<MmapMut> {
    slab::map(count * size_of::<Bucket>()).map_err(|cause| {
        Error::new(ErrorKind::Io, format!("cannot get memory for a combining table: {cause}"))
    })
}
