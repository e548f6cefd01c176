//! Files: finding and reading input, the formats, and committing output.
//!
//! Nothing here starts a thread. Work comes in values ([`Piece`], [`PartWriter`]) that the
//! executor moves to its own.
#![allow(dead_code, unused_imports)]

mod compression;
mod input;
mod output;
mod read;
mod scan;
mod write;

pub use compression::Compression;
pub use input::Input;
pub use output::Output;
pub(crate) use read::{Chunk, Format, Piece, ReadLimits, Splitter};
pub(crate) use write::{Layout, PartWriter, Staged};
