//! Records into frames.

use std::io;

use super::frame::{self, FULL, HEADER, Header, Kind};
use crate::io::Compression;
use crate::record::{Reader, Schema, write_length};
use crate::{Record, Result};

/// Appends a record after its length.
#[inline]
pub(crate) fn write_record<T: Record + ?Sized>(record: &T, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    out.push(0);
    record.encode(out)?;
    match out.len() - start - 1 {
        short @ ..0x80 => out[start] = short as u8,
        long => widen_length(long, start, out),
    }
    Ok(())
}

fn widen_length(length: usize, start: usize, out: &mut Vec<u8>) {
    let end = out.len();
    write_length(length, out);
    let width = out.len() - end;
    let mut prefix = [0; 10];
    prefix[..width].copy_from_slice(&out[end..]);
    out.copy_within(start + 1..end, start + width);
    out[start..][..width].copy_from_slice(&prefix[..width]);
    out.pop();
}

/// Frames a block of records. The frames are small, so that any budget can read them.
pub(in crate::io) fn seal(
    mut block: &[u8],
    compression: Compression,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    while !block.is_empty() {
        let mut records = Reader::new(block);
        let mut length = if block.len() <= FULL { block.len() } else { 0 };
        while length < block.len() {
            records.counted_bytes().map_err(io::Error::other)?;
            let longer = block.len() - records.rest().len();
            if longer > FULL && length > 0 {
                break;
            }
            length = longer;
        }
        let body;
        (body, block) = block.split_at(length);
        frame::append(Kind::Records, compression, 0, body, out)?;
    }
    Ok(())
}

/// Passes sealed frames to `put`, with the offsets that they have from `offset` on.
pub(in crate::io) fn place_frames(
    mut frames: &[u8],
    mut offset: u64,
    put: &mut dyn FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    while let Some(header) = frames.first_chunk() {
        let header = Header { offset, ..Header::parse(header).map_err(io::Error::other)? };
        put(&header.to_bytes())?;
        put(&frames[HEADER..header.len()])?;
        frames = &frames[header.len()..];
        offset += header.len() as u64;
    }
    Ok(())
}

/// Appends the frame that starts a file.
pub(in crate::io) fn opening(schema: &Schema, out: &mut Vec<u8>) -> io::Result<()> {
    let schema = schema.to_bytes().map_err(io::Error::other)?;
    frame::append(Kind::Schema, Compression::None, 0, &schema, out)
}

/// Appends the frame that ends a file of `length` bytes.
pub(in crate::io) fn closing(length: u64, out: &mut Vec<u8>) -> io::Result<()> {
    frame::append(Kind::End, Compression::None, length, &[], out)
}
