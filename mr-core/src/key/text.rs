//! Text as a key: its UTF-8 bytes, as a byte string.

use std::cmp::Ordering;
use std::mem;

use super::{Direction, SortKey, Whole, escape};
use crate::Result;
use crate::record::Reader;
use crate::record::raw::{self, BLOCK};

/// The general case of `read_key_into`. It leaves room for the short case to apply next time.
fn set_text(key: &[u8], direction: Direction, slot: &mut String) -> Result<usize> {
    let mut bytes = mem::take(slot).into_bytes();
    bytes.clear();
    bytes.reserve(BLOCK);
    let used = escape::unescape(key, direction.mask(), &mut bytes)?;
    *slot = raw::into_text(bytes)?;
    Ok(used)
}

macro_rules! text {
    ($($text:ty),*) => {$(
        impl SortKey for $text {
            type Layout = Whole<String>;
            const EXACT: bool = true;

            #[inline]
            fn key_cmp(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }

            #[inline]
            fn write_key(&self, direction: Direction, out: &mut Vec<u8>) {
                escape::write(self.as_bytes(), direction, out);
            }

            #[inline]
            fn read_key(direction: Direction, input: &mut Reader<'_>) -> Result<String> {
                let mut bytes = Vec::new();
                input.bytes(escape::unescape(input.rest(), direction.mask(), &mut bytes)?)?;
                raw::into_text(bytes)
            }

            #[inline]
            fn read_key_into(
                direction: Direction,
                input: &mut Reader<'_>,
                slot: &mut String,
            ) -> Result<()> {
                let used = match escape::peek_short(direction, input) {
                    Some((block, len)) if raw::set_short_text(slot, block, len) => len + 1,
                    _ => set_text(input.rest(), direction, slot)?,
                };
                input.bytes(used).map(drop)
            }

            #[inline]
            fn skip_key(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
                escape::skip(direction, input)
            }
        }
    )*};
}
text!(str, String);
