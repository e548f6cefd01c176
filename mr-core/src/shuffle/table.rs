//! The combining table: folds rows with equal keys before they are sorted.
//!
//! Rows live in the collector's arena. A slot holds the first 16 bytes of its key and a count, so
//! counting or dropping a short key touches one cache line, which is asked for well ahead.

use std::hash::{BuildHasher, Hasher};

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use super::cpu::prefetch;
use super::prune::{Folder, POSITION, count};
use super::row::{self, Row};
use super::{Budget, slab};
use crate::{Error, ErrorKind, Result};

/// How many rows are hashed, and their slots asked for, before the first is looked up.
const AHEAD: usize = 64;
const FIRST_SLOTS: usize = 1 << 10;

/// The position of a row that a longer or shorter one has replaced.
pub(super) const REPLACED: [u8; POSITION] = [u8::MAX; POSITION];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    head: u128,
    count: u64,
    offset: u32,
    /// Zero if the slot is free.
    hash: u32,
}

pub(super) struct Table<'p> {
    folder: Folder<'p>,
    slots: MmapMut,
    most_slots: usize,
    max_record: usize,
    hasher: foldhash::fast::RandomState,
    payload: Vec<u8>,
    /// The keys held, and the rows that went into them.
    keys: usize,
    rows: usize,
}

impl<'p> Table<'p> {
    pub(super) fn new(folder: Folder<'p>, budget: &Budget) -> Result<Self> {
        let most_slots = 1 << (budget.table / size_of::<Slot>()).max(4).ilog2();
        Ok(Self {
            folder,
            slots: free_slots(FIRST_SLOTS.min(most_slots))?,
            most_slots,
            max_record: budget.max_record,
            hasher: foldhash::fast::RandomState::default(),
            payload: Vec::new(),
            keys: 0,
            rows: 0,
        })
    }

    fn capacity(&self) -> usize {
        self.slots.len() / size_of::<Slot>()
    }

    /// How many more keys fit, with half of the slots kept free.
    fn room(&self) -> usize {
        self.capacity() / 2 - self.keys
    }

    /// Whether enough rows were folded to make up for looking them all up.
    pub(super) fn pays(&self) -> bool {
        self.rows >= self.keys + self.keys / 4
    }

    /// Makes room for another key, unless the table is at its limit, or large and of no use.
    pub(super) fn make_room(&mut self) -> Result<bool> {
        if self.room() > 0 {
            return Ok(true);
        }
        if self.capacity() == self.most_slots || self.keys >= 1 << 18 && !self.pays() {
            return Ok(false);
        }
        let capacity = 2 * self.capacity();
        let old = std::mem::replace(&mut self.slots, free_slots(capacity)?);
        let slots: &mut [Slot] = bytemuck::cast_slice_mut(&mut self.slots);
        for slot in bytemuck::cast_slice::<_, Slot>(&old).iter().filter(|slot| slot.hash != 0) {
            let mut index = home(slot.hash, capacity - 1);
            while slots[index].hash != 0 {
                index = (index + 1) & (capacity - 1);
            }
            slots[index] = *slot;
        }
        Ok(true)
    }

    /// Folds in the rows from `start` on, and gives where it stopped. A new key's row goes to
    /// `arena`, with `position`. It stops early once that reaches `arena_limit`, or the slots fill.
    #[inline(never)]
    pub(super) fn absorb(
        &mut self,
        rows: &[u8],
        start: usize,
        position: [u8; POSITION],
        arena: &mut Vec<u8>,
        arena_limit: usize,
    ) -> Result<usize> {
        let most_keys = self.capacity() / 2;
        let slots: &mut [Slot] = bytemuck::cast_slice_mut(&mut self.slots);
        let mask = slots.len() - 1;

        // The rows that are hashed and not yet looked up.
        let mut ahead = [Slot::zeroed(); AHEAD];
        let (mut hashed, mut looked_up, mut end) = (0, 0, start);
        loop {
            while hashed < looked_up + AHEAD && end < rows.len() {
                let (header, key_len, payload_len) = row::lengths(rows, end);
                let head = row::head(rows, end + header, key_len);
                let mut hasher = self.hasher.build_hasher();
                hasher.write_u128(head);
                if key_len > 16 {
                    hasher.write(&rows[end + header..][16..key_len]);
                }
                let hash = hasher.finish() as u32 | 1 << 31;
                prefetch(slots, home(hash, mask));
                ahead[hashed % AHEAD] = Slot { head, count: 0, offset: end as u32, hash };
                hashed += 1;
                end += header + key_len + payload_len;
            }
            if looked_up == hashed {
                return Ok(end);
            }
            let wanted = &ahead[looked_up % AHEAD];
            looked_up += 1;
            let row = Row::at(rows, wanted.offset as usize);
            let mut index = home(wanted.hash, mask);
            let slot = loop {
                // Of the two slots in a cache line, the second counts only if the first is another's.
                index |= usize::from((slots[index].hash != wanted.hash) & (slots[index].hash != 0));
                let slot = &mut slots[index];
                let is_match = slot.hash == wanted.hash
                    && slot.head == wanted.head
                    && (row.key().len() <= 16
                        || Row::at(arena, slot.offset as usize).key().starts_with(row.key()));
                if is_match || slot.hash == 0 {
                    break slot;
                }
                index = (index + 1) & mask;
            };
            self.rows += 1;
            if slot.hash == 0 {
                *slot = Slot { offset: arena.len() as u32, ..*wanted };
                row::push(arena, row.key(), &position, row.payload());
                self.keys += 1;
            } else {
                match &mut self.folder {
                    Folder::First => continue,
                    Folder::Count => {
                        slot.count += count(row.payload());
                        continue;
                    }
                    Folder::With { combine, prefix } => {
                        let total = Row::at(arena, slot.offset as usize).payload();
                        self.payload.clear();
                        combine(&row.key()[*prefix..], total, row.payload(), &mut self.payload)?;
                        row::check_size(row.key().len() + self.payload.len(), self.max_record)?;
                        replace_payload(slot, row.key(), &self.payload, arena);
                    }
                }
            }
            if arena.len() >= arena_limit || self.keys == most_keys {
                return Ok(wanted.offset as usize + row.len());
            }
        }
    }

    /// Adds the counts to their rows, and forgets every key.
    pub(super) fn settle(&mut self, arena: &mut [u8]) {
        if self.keys > 0 {
            for slot in bytemuck::cast_slice_mut::<_, Slot>(&mut self.slots) {
                if slot.count > 0 {
                    let (header, key_len, _) = row::lengths(arena, slot.offset as usize);
                    let payload = &mut arena[slot.offset as usize + header + key_len..][..8];
                    payload.copy_from_slice(&(count(payload) + slot.count).to_le_bytes());
                }
                *slot = Slot::zeroed();
            }
        }
        (self.keys, self.rows, self.payload) = Default::default();
    }
}

/// Where the search for a key starts: at the first slot of a cache line.
#[inline(always)]
fn home(hash: u32, mask: usize) -> usize {
    hash as usize & mask & !1
}

/// Overwrites the payload of a slot's row, or if its length changes, moves the row to the end.
fn replace_payload(slot: &mut Slot, key: &[u8], payload: &[u8], arena: &mut Vec<u8>) {
    let (header, key_len, payload_len) = row::lengths(arena, slot.offset as usize);
    let key_end = slot.offset as usize + header + key_len;
    if payload_len == payload.len() {
        return arena[key_end..][..payload_len].copy_from_slice(payload);
    }
    let mut position = REPLACED;
    position.swap_with_slice(&mut arena[key_end - POSITION..key_end]);
    slot.offset = arena.len() as u32;
    row::push(arena, key, &position, payload);
}

fn free_slots(count: usize) -> Result<MmapMut> {
    slab::map(count * size_of::<Slot>()).map_err(|cause| {
        Error::new(ErrorKind::Io, format!("cannot get memory for a combining table: {cause}"))
    })
}
