//! Copies of short byte strings that avoid a call to `memcpy`, and most branches on the length.
//!
//! This is the only `unsafe` code of the codecs.
#![allow(unsafe_code)]

use super::corrupt;
use crate::Result;

/// The bytes that one step of a scan covers.
pub(crate) const BLOCK: usize = 16;

/// Appends `bytes`, each XORed with `mask`, and then `end`. Returns whether any of `bytes` is 0
/// or 1; a caller that ignores this does not pay for it.
#[inline(always)]
fn append_masked(bytes: &[u8], mask: u8, end: Option<u8>, out: &mut Vec<u8>) -> bool {
    let len = bytes.len();
    out.reserve(len + 1);
    let start = out.len();
    let (from, to) = (bytes.as_ptr(), out.spare_capacity_mut().as_mut_ptr().cast::<u8>());
    // SAFETY: `from` is readable for `len` bytes, and `to` writable for `len + 1`. In each arm,
    // every offset plus the width moved is at most `len`, and together the moves cover `0..len`.
    // So all bytes below the new length are initialised.
    unsafe {
        let low = if len.wrapping_sub(4) <= BLOCK - 4 {
            // Four words that overlap as needed cover any length from 4 to 16.
            let step = (len >> 3) << 2;
            let mut low = 0;
            for at in [0, step, len - 4 - step, len - 4] {
                let word = from.add(at).cast::<u32>().read_unaligned();
                to.add(at).cast::<u32>().write_unaligned(word ^ u32::from_ne_bytes([mask; 4]));
                low |= word.wrapping_sub(0x0202_0202) & !word;
            }
            low & 0x8080_8080 != 0
        } else if len > BLOCK {
            let (mut low, mut at) = (0, 0);
            let mut step = |at: usize| {
                let block = Block::new(&*from.add(at).cast());
                to.add(at).cast::<[u8; BLOCK]>().write(block.xor(mask).bytes());
                low |= block.below_two();
            };
            while at < len - BLOCK {
                step(at);
                at += BLOCK;
            }
            step(len - BLOCK);
            low != 0
        } else if len > 0 {
            let mut low = false;
            for at in [0, len / 2, len - 1] {
                let byte = from.add(at).read();
                to.add(at).write(byte ^ mask);
                low |= byte < 2;
            }
            low
        } else {
            false
        };
        if let Some(end) = end {
            to.add(len).write(end);
        }
        out.set_len(start + len + usize::from(end.is_some()));
        low
    }
}

/// `out.extend_from_slice(bytes)`, quicker when they are few.
#[inline(always)]
pub(crate) fn append(bytes: &[u8], out: &mut Vec<u8>) {
    if bytes.len() <= BLOCK {
        append_masked(bytes, 0, None, out);
    } else {
        out.extend_from_slice(bytes);
    }
}

/// Appends `bytes`, each XORed with `mask`.
#[inline(always)]
pub(crate) fn append_flipped(bytes: &[u8], mask: u8, out: &mut Vec<u8>) {
    append_masked(bytes, mask, None, out);
}

/// Appends `bytes` and a zero, all XORed with `mask`. Returns whether any of `bytes` is 0 or 1.
#[inline(always)]
pub(crate) fn append_terminated(bytes: &[u8], mask: u8, out: &mut Vec<u8>) -> bool {
    append_masked(bytes, mask, Some(mask), out)
}

/// Sets `slot` to the first `len` bytes of `block`, if it has room for a whole block.
#[inline(always)]
pub(crate) fn set_short_bytes(slot: &mut Vec<u8>, block: Block, len: usize) -> bool {
    let fits = len <= BLOCK && slot.capacity() >= BLOCK;
    if fits {
        // SAFETY: the buffer has room for the block, which initialises at least `len` bytes.
        unsafe {
            slot.as_mut_ptr().cast::<[u8; BLOCK]>().write(block.bytes());
            slot.set_len(len);
        }
    }
    fits
}

/// As [`set_short_bytes`], and only if those bytes are ASCII.
#[inline(always)]
pub(crate) fn set_short_text(slot: &mut String, block: Block, len: usize) -> bool {
    let ascii = (block.high_bits() | 1 << BLOCK).trailing_zeros() as usize >= len;
    // SAFETY: the string is either left alone or set to ASCII, which is UTF-8.
    ascii && set_short_bytes(unsafe { slot.as_mut_vec() }, block, len)
}

/// `String::from_utf8`, behind a quicker check for ASCII.
#[inline]
pub(crate) fn into_text(bytes: Vec<u8>) -> Result<String> {
    if is_ascii(&bytes) {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { String::from_utf8_unchecked(bytes) });
    }
    String::from_utf8(bytes).map_err(|_| corrupt("text is not UTF-8"))
}

#[inline]
fn is_ascii(bytes: &[u8]) -> bool {
    let Some(last) = bytes.last_chunk() else { return bytes.is_ascii() };
    let blocks = bytes.as_chunks().0.iter().chain([last]);
    blocks.fold(0, |high, block| high | Block::new(block).high_bits()) == 0
}

pub(crate) use block::Block;

#[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(mr_portable)))]
mod block {
    use std::arch::x86_64::{
        __m128i, _mm_cmpeq_epi8, _mm_min_epu8, _mm_movemask_epi8, _mm_set1_epi8, _mm_xor_si128,
    };
    use std::mem::transmute;

    /// Sixteen bytes. Tests on them give one bit a byte, the first byte lowest.
    #[derive(Clone, Copy)]
    pub(crate) struct Block(__m128i);

    impl Block {
        #[inline(always)]
        pub(crate) fn new(bytes: &[u8; 16]) -> Self {
            // SAFETY: both types are sixteen bytes of any value.
            Self(unsafe { transmute::<[u8; 16], __m128i>(*bytes) })
        }

        #[inline(always)]
        pub(super) fn bytes(self) -> [u8; 16] {
            // SAFETY: both types are sixteen bytes of any value.
            unsafe { transmute::<__m128i, [u8; 16]>(self.0) }
        }

        #[inline(always)]
        pub(crate) fn xor(self, mask: u8) -> Self {
            // SAFETY: this module is compiled only where SSE2 is on.
            Self(unsafe { _mm_xor_si128(self.0, _mm_set1_epi8(mask as i8)) })
        }

        #[inline(always)]
        pub(crate) fn below_two(self) -> u32 {
            // SAFETY: this module is compiled only where SSE2 is on.
            Self(unsafe { _mm_cmpeq_epi8(_mm_min_epu8(self.0, _mm_set1_epi8(1)), self.0) })
                .high_bits()
        }

        #[inline(always)]
        pub(super) fn high_bits(self) -> u32 {
            // SAFETY: this module is compiled only where SSE2 is on.
            unsafe { _mm_movemask_epi8(self.0) as u32 }
        }
    }
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2", not(mr_portable))))]
mod block {
    /// Sixteen bytes. Tests on them give one bit a byte, the first byte lowest.
    #[derive(Clone, Copy)]
    pub(crate) struct Block([u8; 16]);

    impl Block {
        #[inline(always)]
        pub(crate) fn new(bytes: &[u8; 16]) -> Self {
            Self(*bytes)
        }

        #[inline(always)]
        pub(super) fn bytes(self) -> [u8; 16] {
            self.0
        }

        #[inline(always)]
        pub(crate) fn xor(self, mask: u8) -> Self {
            Self(self.0.map(|byte| byte ^ mask))
        }

        #[inline(always)]
        pub(crate) fn below_two(self) -> u32 {
            Self(self.0.map(|byte| byte.wrapping_sub(2) & !byte)).high_bits()
        }

        #[inline(always)]
        pub(super) fn high_bits(self) -> u32 {
            // The product moves the top bit of each byte into the highest byte.
            let gather = |half: u64| {
                ((half & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32
            };
            let both = u128::from_le_bytes(self.0);
            gather(both as u64) | gather((both >> 64) as u64) << 8
        }
    }
}
