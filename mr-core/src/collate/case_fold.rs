//! Order that ignores letter case.

use std::cmp::Ordering;

use super::Collation;
use super::fold_table::{EXPANSIONS, SHIFTS};

/// Orders text by its full Unicode case folding, so that `Straße` ties with `STRASSE`.
///
/// The folded text orders by its UTF-8 bytes. It is not normalised, so `é` differs from `e` with a
/// combining accent, and no language's own rules apply.
///
/// ```
/// use mr_core::{Record, collate::CaseFold};
///
/// #[derive(Record, Debug)]
/// #[sort(ord)]
/// struct Street(#[sort(with = CaseFold)] String);
///
/// assert_eq!(Street("Straße".into()), Street("STRASSE".into()));
/// assert!(Street("abbey".into()) < Street("Baker".into()));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct CaseFold;

impl CaseFold {
    /// The version of Unicode whose folding this is. It will never change, since keys get stored.
    pub const UNICODE_VERSION: (u8, u8, u8) = (16, 0, 0);
}

impl Collation for CaseFold {
    type Value = str;
    const NAME: &'static str = "case fold";

    #[inline]
    fn sort_bytes(text: &str, out: &mut Vec<u8>) {
        if text.is_ascii() {
            return out.extend(folded_ascii(text));
        }
        for letter in text.chars().flat_map(fold) {
            out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }

    #[inline]
    fn compare(a: &str, b: &str) -> Ordering {
        if a.is_ascii() && b.is_ascii() {
            return folded_ascii(a).cmp(folded_ascii(b));
        }
        a.chars().flat_map(fold).cmp(b.chars().flat_map(fold))
    }
}

#[inline]
fn folded_ascii(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| byte.to_ascii_lowercase())
}

fn fold(letter: char) -> impl Iterator<Item = char> {
    let (single, expansion) = if letter.is_ascii() {
        (Some(letter.to_ascii_lowercase()), "")
    } else {
        match EXPANSIONS.binary_search_by_key(&letter, |&(from, _)| from) {
            Ok(index) => (None, EXPANSIONS[index].1),
            Err(_) => (shifted(letter.into()).or(Some(letter)), ""),
        }
    };
    single.into_iter().chain(expansion.chars())
}

fn shifted(code: u32) -> Option<char> {
    let &(first, _, step, shift) = SHIFTS.get(SHIFTS.partition_point(|run| run.1 < code))?;
    let in_run = code.checked_sub(first)? % step == 0;
    char::from_u32(code.wrapping_add_signed(shift)).filter(|_| in_run)
}
