//! Finding a few byte values in text where they are dense.

use wide::u8x16;

const BLOCK: usize = 64;

/// The positions of some bytes, in order.
///
/// One comparison of 64 bytes serves several short lines, where `memchr` would start over for each.
pub(super) struct Positions<'a, const N: usize> {
    bytes: &'a [u8],
    needles: [u8; N],
    /// Where the current block starts.
    base: usize,
    /// A bit for each match in the current block that is still to be given.
    mask: u64,
}

impl<'a, const N: usize> Positions<'a, N> {
    #[inline]
    pub fn new(bytes: &'a [u8], needles: [u8; N]) -> Self {
        Self { bytes, needles, base: 0, mask: matches(bytes, needles) }
    }
}

impl<const N: usize> Iterator for Positions<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            self.base += BLOCK;
            self.mask = matches(self.bytes.get(self.base..)?, self.needles);
        }
        let position = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(position)
    }
}

/// A bit for each of the first 64 bytes that is a needle.
#[inline(always)]
fn matches<const N: usize>(bytes: &[u8], needles: [u8; N]) -> u64 {
    let Some(block) = bytes.first_chunk::<BLOCK>() else { return short_matches(bytes, needles) };
    let mut mask = 0;
    for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
        let lane = u8x16::from_array(*lane);
        let mut found = u8x16::splat(0);
        for needle in needles {
            found |= lane.simd_eq(u8x16::splat(needle));
        }
        mask |= u64::from(found.to_bitmask()) << (16 * index);
    }
    mask
}

#[cold]
fn short_matches<const N: usize>(bytes: &[u8], needles: [u8; N]) -> u64 {
    bytes.iter().rev().fold(0, |mask, byte| mask << 1 | u64::from(needles.contains(byte)))
}

/// The position after the line end (LF, CRLF or CR) that starts at `at`.
#[inline(always)]
pub(super) fn past_line_end(bytes: &[u8], at: usize) -> usize {
    if bytes[at] == b'\r' && bytes.get(at + 1) == Some(&b'\n') { at + 2 } else { at + 1 }
}

/// How many lines end in `bytes`, at an LF, a CRLF or a CR.
pub(super) fn count_line_ends(bytes: &[u8]) -> u64 {
    let feeds = memchr::memchr_iter(b'\n', bytes).count();
    let rest = &bytes[memchr::memchr(b'\r', bytes).unwrap_or(bytes.len())..];
    let lone_returns = Positions::new(rest, [b'\r']).filter(|at| rest.get(at + 1) != Some(&b'\n'));
    (feeds + lone_returns.count()) as u64
}
