//! Text and byte strings as payloads: a length, then the bytes.

use std::mem;

use super::raw::{self, BLOCK, Block};
use super::write_length;
use super::{Enclosing, Reader, Record, Schema};
use crate::Result;

#[inline]
pub(crate) fn encode_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_length(bytes.len(), out);
    raw::append(bytes, out);
}

#[inline]
pub(super) fn decode_bytes(input: &mut Reader<'_>, slot: &mut Vec<u8>) -> Result<()> {
    let bytes = input.counted_bytes()?;
    slot.clear();
    raw::append(bytes, slot);
    Ok(())
}

/// The general case of `decode_into`. It leaves room for the short case to apply next time.
fn set_text(bytes: &[u8], slot: &mut String) -> Result<()> {
    let mut buffer = mem::take(slot).into_bytes();
    buffer.clear();
    buffer.reserve(BLOCK);
    raw::append(bytes, &mut buffer);
    *slot = raw::into_text(buffer)?;
    Ok(())
}

impl Record for str {
    type Owned = String;

    #[inline]
    fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
        encode_bytes(self.as_bytes(), out);
        Ok(())
    }

    #[inline]
    fn decode(input: &mut Reader<'_>) -> Result<String> {
        raw::into_text(input.counted_bytes()?.to_vec())
    }

    #[inline]
    fn decode_into(input: &mut Reader<'_>, slot: &mut String) -> Result<()> {
        let len = input.length()?;
        let ahead = input.rest().first_chunk();
        let bytes = input.bytes(len)?;
        if ahead.is_some_and(|block| raw::set_short_text(slot, Block::new(block), len)) {
            return Ok(());
        }
        set_text(bytes, slot)
    }

    fn schema(_: &mut Enclosing) -> Schema {
        Schema::new("text")
    }
}

impl Record for String {
    type Owned = Self;

    #[inline]
    fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
        self.as_str().encode_value(out)
    }

    #[inline]
    fn decode(input: &mut Reader<'_>) -> Result<Self> {
        str::decode(input)
    }

    #[inline]
    fn decode_into(input: &mut Reader<'_>, slot: &mut Self) -> Result<()> {
        str::decode_into(input, slot)
    }

    fn schema(enclosing: &mut Enclosing) -> Schema {
        str::schema(enclosing)
    }
}
