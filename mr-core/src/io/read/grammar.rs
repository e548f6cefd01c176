//! Where records end, in each format.

use std::fmt;

use memchr::{memchr, memchr_iter, memchr2, memrchr, memrchr2};

use crate::io::scan::{count_line_ends, past_line_end};

/// What a source's files hold.
#[derive(Clone, Debug)]
pub(crate) enum Format {
    /// Text, in lines that end at LF, CRLF or CR.
    Lines,
    /// Any bytes, in lines that end at LF.
    Bytes,
}

impl Format {
    /// Whether encodings, byte order marks and CR mean anything.
    pub(super) fn is_text(&self) -> bool {
        !matches!(self, Self::Bytes)
    }

    pub(super) fn count_lines(&self, bytes: &[u8]) -> u64 {
        match self {
            Self::Lines => count_line_ends(bytes),
            Self::Bytes => memchr_iter(b'\n', bytes).count() as u64,
        }
    }

    /// The end of the first record that ends in `bytes`.
    pub(super) fn first_end(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Lines => memchr2(b'\n', b'\r', bytes).map(|at| past_line_end(bytes, at)),
            Self::Bytes => memchr(b'\n', bytes).map(|at| at + 1),
        }
    }

    pub(super) fn last_end(&self, bytes: &[u8]) -> usize {
        match self {
            Self::Lines => memrchr2(b'\n', b'\r', bytes).map_or(0, |at| at + 1),
            Self::Bytes => memrchr(b'\n', bytes).map_or(0, |at| at + 1),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lines => "lines",
            Self::Bytes => "byte lines",
        })
    }
}
