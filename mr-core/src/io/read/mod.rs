//! Reading: [`listing`] finds the files, [`splitter`] cuts them into pieces of bytes, and a
//! [`piece`] gives its worker [`chunk`]s of whole records.
//!
//! Pieces are cut anywhere. They read and survey their bytes in parallel; then a [`cursor`] goes
//! from each to the next with the unfinished record, so every boundary is known, never assumed.

mod chunk;
mod cursor;
#[cfg_attr(not(feature = "spark"), allow(dead_code))]
mod excerpt;
mod grammar;
mod listing;
mod piece;
mod splitter;
mod stream;
mod transcode;
#[cfg(feature = "zstd")]
mod unzstd;

pub(crate) use chunk::Chunk;
pub(crate) use excerpt::Excerpt;
#[cfg(feature = "spark")]
pub(crate) use excerpt::Seekable;
pub(crate) use grammar::Format;
#[cfg(feature = "spark")]
pub(crate) use listing::list;
pub(crate) use splitter::Splitter;

use crate::{Error, ErrorKind};

/// The memory that reading may use, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadLimits {
    /// A longer record is refused. Reading takes at most three times this from the reserve: once
    /// for a record, and twice for a decompressor.
    pub max_record: usize,
    /// A longer record needs the reserve.
    pub large_record: usize,
    /// What a worker may use beside its read buffer.
    #[cfg_attr(not(feature = "zstd"), allow(dead_code))]
    pub spare: usize,
    /// How many pieces are read at once.
    pub workers: usize,
    /// A larger input is kept out of the page cache.
    pub cached: u64,
}

impl ReadLimits {
    /// The refusal of a record over `max_record`. `subject` names it.
    #[cold]
    pub(super) fn exceeded_by(&self, subject: &str) -> Error {
        let message = format!(
            "{subject} is longer than the limit of {} bytes; raise it with Local::max_record \
             (--max-record)",
            self.max_record
        );
        Error::new(ErrorKind::Limit, message)
    }
}
