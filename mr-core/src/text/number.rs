//! Numbers from text and to text. Integers of up to eight digits take no branch on their length.

use std::num::{IntErrorKind, ParseIntError};
use std::ops::Range;

use super::{LineBuf, Print};

const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);
const EIGHT_DIGITS: u32 = 100_000_000;

/// A primitive integer or float, which [`Fields::number`](super::Fields::number) can read.
pub trait Number: Parse {}

/// Other crates cannot name this, which seals [`Number`].
pub trait Parse: Sized {
    /// The number in `line[span]`, or the words that say why there is none.
    fn parse(line: &str, span: Range<usize>) -> Result<Self, &'static str>;
}

/// The value of one to eight digits, read in one load that ends where they do.
#[inline(always)]
fn short_digits(line: &[u8], span: Range<usize>) -> Option<u32> {
    let start = span.end.max(8) - 8;
    let loaded = u64::from_le_bytes(*line[start..].first_chunk()?);
    if !(1..=8).contains(&span.len()) {
        return None;
    }
    let at_top = (loaded ^ ZEROS) << (8 * (start + 8 - span.end));
    let digits = at_top & u64::MAX << (8 * (8 - span.len()));
    // A byte above 9 has its top bit set, or gets it by adding 0x76.
    if (digits | digits.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some((fours as u32) * 10_000 + (fours >> 32) as u32)
}

/// Appends a number of up to eight digits.
#[inline(always)]
fn print_short(number: u32, out: &mut Vec<u8>) {
    // Each step halves the lanes, and divides them all by one multiplication.
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    let digits = tens | (pairs - 10 * tens) << 8;
    let leading_zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    let end = out.len() + 8 - leading_zeros;
    out.extend_from_slice(&((digits | ZEROS) >> (8 * leading_zeros)).to_le_bytes());
    out.truncate(end);
}

#[cold]
fn fault(error: &ParseIntError, text: &str, out_of_range: &'static str) -> &'static str {
    let is_negative = text.parse::<i128>().is_ok_and(|number| number < 0);
    match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => out_of_range,
        _ if is_negative => out_of_range,
        _ => "is not a whole number",
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Number for $integer {}

        impl Parse for $integer {
            #[inline(always)]
            fn parse(line: &str, span: Range<usize>) -> Result<Self, &'static str> {
                let short = short_digits(line.as_bytes(), span.clone());
                if let Some(number) = short.and_then(|number| number.try_into().ok()) {
                    return Ok(number);
                }
                let (text, range) = (&line[span], concat!("does not fit ", stringify!($integer)));
                text.parse().map_err(|error| fault(&error, text, range))
            }
        }

        impl Print for $integer {
            #[inline(always)]
            fn print(&self, line: &mut LineBuf<'_>) {
                match u32::try_from(*self) {
                    Ok(short @ ..EIGHT_DIGITS) => print_short(short, line.bytes),
                    _ => line.push(itoa::Buffer::new().format(*self)),
                }
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Number for $float {}

        impl Parse for $float {
            #[inline]
            fn parse(line: &str, span: Range<usize>) -> Result<Self, &'static str> {
                line[span].parse().map_err(|_| "is not a number such as 1234.5")
            }
        }

        impl Print for $float {
            fn print(&self, line: &mut LineBuf<'_>) {
                write!(line, "{self}");
            }
        }
    )*};
}
floats!(f32 f64);
