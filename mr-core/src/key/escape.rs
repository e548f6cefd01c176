//! Byte strings as keys: the bytes, then a zero. A 0 or a 1 inside is written as 1, then itself
//! plus one. So the only zero is the last byte, and a string sorts before its extensions.

use super::Direction;
use crate::Result;
use crate::record::raw::{self, BLOCK, Block};
use crate::record::{Reader, corrupt, cut_short};

const END: u8 = 0;
const ESCAPE: u8 = 1;

#[inline(always)]
pub(crate) fn write(bytes: &[u8], direction: Direction, out: &mut Vec<u8>) {
    if raw::append_terminated(bytes, direction.mask(), out) {
        rewrite_escaped(bytes, direction.mask(), out);
    }
}

/// Replaces a copy of `bytes` that turned out to need escapes.
#[cold]
fn rewrite_escaped(bytes: &[u8], mask: u8, out: &mut Vec<u8>) {
    out.truncate(out.len() - bytes.len() - 1);
    let mut start = 0;
    for at in memchr::memchr2_iter(END, ESCAPE, bytes) {
        out.extend(bytes[start..at].iter().map(|byte| byte ^ mask));
        out.extend([ESCAPE ^ mask, (bytes[at] + 1) ^ mask]);
        start = at + 1;
    }
    raw::append_terminated(&bytes[start..], mask, out);
}

/// Makes a key, where they stand, of the bytes that `append` adds to `out`.
#[inline]
pub(crate) fn write_with(
    direction: Direction,
    out: &mut Vec<u8>,
    append: impl FnOnce(&mut Vec<u8>),
) {
    let start = out.len();
    append(out);
    let end = out.len();
    let mut escapes = out[start..].iter().filter(|&&byte| byte <= ESCAPE).count();
    out.resize(end + escapes + 1, END);
    // From the back, each byte moves right by the number of escapes before it.
    for at in (start..end).rev() {
        if escapes == 0 {
            break;
        }
        let byte = out[at];
        out[at + escapes] = byte + u8::from(byte <= ESCAPE);
        if byte <= ESCAPE {
            escapes -= 1;
            out[at + escapes] = ESCAPE;
        }
    }
    if direction == Direction::Descending {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

/// The next block and the length of the string in it, if that is short and has no escape.
#[inline(always)]
pub(super) fn peek_short(direction: Direction, input: &Reader<'_>) -> Option<(Block, usize)> {
    let bytes = input.rest().first_chunk::<BLOCK>()?;
    let block = Block::new(bytes).xor(direction.mask());
    let len = block.below_two().trailing_zeros() as usize;
    (*bytes.get(len)? == END ^ direction.mask()).then_some((block, len))
}

#[inline]
pub(super) fn read_into(
    direction: Direction,
    input: &mut Reader<'_>,
    slot: &mut Vec<u8>,
) -> Result<()> {
    let used = match peek_short(direction, input) {
        Some((block, len)) if raw::set_short_bytes(slot, block, len) => len + 1,
        _ => unescape(input.rest(), direction.mask(), slot)?,
    };
    input.bytes(used).map(drop)
}

/// Sets `slot` to the string at the start of `key`, and returns how many bytes that took.
#[inline]
pub(super) fn unescape(key: &[u8], mask: u8, slot: &mut Vec<u8>) -> Result<usize> {
    slot.clear();
    let mut rest = key;
    loop {
        let (plain, special) = rest.split_at(plain_len(rest, mask));
        raw::append_flipped(plain, mask, slot);
        match *special {
            [end, ..] if end ^ mask == END => return Ok(key.len() - special.len() + 1),
            [_, code, ..] if matches!(code ^ mask, 1 | 2) => slot.push((code ^ mask) - 1),
            [_, _, ..] => return Err(corrupt("text holds an unknown escape")),
            _ => return Err(cut_short()),
        }
        rest = &special[2..];
    }
}

/// How many bytes come before the first terminator or escape.
#[inline(always)]
fn plain_len(bytes: &[u8], mask: u8) -> usize {
    let (blocks, tail) = bytes.as_chunks::<BLOCK>();
    for (index, block) in blocks.iter().enumerate() {
        let special = Block::new(block).xor(mask).below_two();
        if special != 0 {
            return index * BLOCK + special.trailing_zeros() as usize;
        }
    }
    blocks.len() * BLOCK + tail.iter().take_while(|&byte| byte ^ mask > ESCAPE).count()
}

#[inline]
pub(crate) fn skip(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
    let len = match peek_short(direction, input) {
        Some((_, len)) => len,
        None => memchr::memchr(END ^ direction.mask(), input.rest()).ok_or_else(cut_short)?,
    };
    input.bytes(len + 1).map(drop)
}
