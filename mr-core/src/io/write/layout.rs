//! What a format puts around its records.

use std::io;
use std::mem;
use std::sync::{Arc, OnceLock};

use crate::io::Compression;

/// How the blocks of a part become a file.
#[derive(Clone, Debug, Default)]
pub(crate) enum Layout {
    /// They follow one another.
    #[default]
    Lines,
    /// They follow a header, which is known once a record has been formatted. A part with no
    /// records has none.
    Headed(Arc<OnceLock<Vec<u8>>>),
}

/// A layout with its compression.
#[derive(Clone)]
pub(super) struct Framing {
    pub layout: Layout,
    pub compression: Compression,
}

impl Framing {
    pub fn suffix(&self) -> &'static str {
        self.compression.suffix()
    }

    /// Turns a block of whole records into its stored form.
    pub fn seal(&self, block: &mut Vec<u8>, scratch: &mut Vec<u8>) -> io::Result<()> {
        if self.compression != Compression::None && !block.is_empty() {
            scratch.clear();
            self.compression.compress(block, scratch)?;
            mem::swap(block, scratch);
        }
        Ok(())
    }

    /// What goes before a block that would start at `offset`.
    pub fn before_block(&self, offset: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let (Layout::Headed(header), 0) = (&self.layout, offset)
            && let Some(header) = header.get()
        {
            self.compression.compress(header, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// What ends a part of `length` bytes.
    pub fn trailer(&self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if length == 0 {
            // To a decompressor, an empty file is a truncated one.
            self.compression.compress(&[], &mut bytes)?;
        }
        Ok(bytes)
    }
}
