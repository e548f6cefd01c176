//! An enum's variant, by its position: one byte, or from the 256th on `FF` and four more. So adding
//! a variant at the end leaves stored values as they are.

use super::{Direction, SortKey};
use crate::record::{Reader, corrupt};
use crate::{Error, Result};

const LONG: u8 = u8::MAX;

#[inline]
pub fn write_tag(tag: u32, direction: Direction, out: &mut Vec<u8>) {
    match tag.checked_sub(LONG.into()) {
        None => (tag as u8).write_key(direction, out),
        Some(beyond) => (LONG, beyond).write_key(direction, out),
    }
}

#[inline]
pub fn read_tag(direction: Direction, input: &mut Reader<'_>) -> Result<u32> {
    match u8::read_key(direction, input)? {
        LONG => Ok(u32::read_key(direction, input)?.saturating_add(LONG.into())),
        short => Ok(short.into()),
    }
}

/// Reads the next tag only if it is `tag`.
#[inline]
pub fn take_tag(tag: u32, direction: Direction, input: &mut Reader<'_>) -> bool {
    let mut ahead = input.clone();
    let same = read_tag(direction, &mut ahead).is_ok_and(|next| next == tag);
    if same {
        *input = ahead;
    }
    same
}

#[cold]
pub fn unknown_variant() -> Error {
    corrupt("the enum has no such variant")
}
