//! Files: finding and reading input, the formats, and committing output.
//!
//! Nothing here starts a thread. Work comes in values (pieces of input, [`PartWriter`]s) that the
//! executor moves to its own.

mod compression;
mod csv;
mod input;
mod jsonl;
mod output;
mod read;
mod records;
mod scan;
mod uri;
mod write;

pub use compression::Compression;
pub(crate) use csv::CsvWriter;
pub use input::Input;
pub(crate) use jsonl::write_json_line;
pub use output::Output;
pub(crate) use read::{Chunk, Format, ReadLimits, Splitter};
pub(crate) use records::write_record;
pub(crate) use write::{Layout, PartWriter, Staged};
#[cfg(feature = "spark")]
pub(crate) use {
    input::Origin,
    read::{Excerpt, Seekable, list},
    uri::as_uri,
    write::{DurableFile, Framing, Obstacle, Sink, Upload, is_part_name},
};
