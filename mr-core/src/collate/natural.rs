//! Order that reads numbers inside text.

use super::Collation;
use crate::key::Direction::Ascending;
use crate::key::form::Form;
use crate::key::varint::Varint;

/// Orders each run of ASCII digits as a whole number of any length, so that `v2` is before `v10`.
///
/// Other characters order by their UTF-8 bytes, with a number standing where the digits do. Signs
/// and decimal points are ordinary characters. Different texts never tie: where only leading zeros
/// differ, fewer come first.
///
/// ```
/// use mr_core::{Record, collate::Natural};
///
/// #[derive(Record, Debug)]
/// #[sort(ord)]
/// struct Tag(#[sort(with = Natural)] String);
///
/// let tags = ["v2", "v02", "v2.1", "v10"].map(|tag| Tag(tag.into()));
/// assert!(tags.is_sorted());
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Natural;

impl Collation for Natural {
    type Value = str;
    const NAME: &'static str = "natural";

    fn sort_bytes(text: &str, out: &mut Vec<u8>) {
        let runs = || text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let mut padded = false;
        for run in runs() {
            let Some(zeros) = leading_zeros(run) else {
                // UTF-8 has no byte 255. Adding one frees 0 to start the tie-break.
                out.extend(run.iter().map(|byte| byte + 1));
                continue;
            };
            padded |= zeros > 0;
            out.push(b'0' + 1);
            Varint::write(&(run.len() - zeros), Ascending, out);
            out.extend_from_slice(&run[zeros..]);
        }
        if padded {
            out.push(0);
            runs()
                .filter_map(leading_zeros)
                .for_each(|zeros| Varint::write(&zeros, Ascending, out));
        }
    }
}

/// If `run` is a number, how many zeros pad it.
fn leading_zeros(run: &[u8]) -> Option<usize> {
    let (_, leading) = run.split_last().filter(|(last, _)| last.is_ascii_digit())?;
    Some(leading.iter().take_while(|&&digit| digit == b'0').count())
}
