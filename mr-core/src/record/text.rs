//! Text and byte strings as payloads: a length, then the bytes.

use super::raw;
use super::tail::Tail;
use super::{Enclosing, Reader, Record, Schema};
use crate::Result;

#[inline]
pub(crate) fn encode_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    let mut out = Tail::of(out);
    out.push_length(bytes.len());
    out.push(bytes);
}

#[inline]
pub(super) fn decode_bytes(input: &mut Reader<'_>, slot: &mut Vec<u8>) -> Result<()> {
    let bytes = input.counted_bytes()?;
    slot.clear();
    raw::append(bytes, slot);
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
        let bytes = input.counted_bytes()?;
        let mut text = raw::room_for_text(bytes.len());
        raw::set_text(bytes, 0, &mut text).map(|()| text)
    }

    #[inline(always)]
    fn decode_into(input: &mut Reader<'_>, slot: &mut String) -> Result<()> {
        raw::set_text(input.counted_bytes()?, 0, slot)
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

    #[inline(always)]
    fn decode_into(input: &mut Reader<'_>, slot: &mut Self) -> Result<()> {
        str::decode_into(input, slot)
    }

    fn schema(enclosing: &mut Enclosing) -> Schema {
        str::schema(enclosing)
    }
}
