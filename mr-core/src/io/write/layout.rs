//! What a format puts around its records.

use std::io;
use std::mem;
use std::sync::{Arc, OnceLock};

use crate::io::output::Target;
use crate::io::{Compression, records};
use crate::record::Schema;
use crate::{Error, Output, Record, Result};

/// How the blocks of a part become a file.
#[derive(Clone, Debug, Default)]
pub(crate) enum Layout {
    /// They follow one another.
    #[default]
    Lines,
    /// They follow a header, which is known once a record has been formatted. A part with no
    /// records has none.
    Headed(Arc<OnceLock<Vec<u8>>>),
    /// They are the frames of a record file, each compressed by itself.
    Records(Arc<Schema>),
}

impl Layout {
    pub fn records<T: Record + ?Sized>() -> Self {
        Self::Records(Arc::new(Schema::of::<T>()))
    }
}

/// A layout with its compression.
#[derive(Clone)]
pub(crate) struct Framing {
    pub layout: Layout,
    pub compression: Compression,
}

/// Takes the next bytes of a part.
type Put<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

impl Framing {
    pub fn new(output: &Output, layout: &Layout) -> Result<Self> {
        let compression = output.compression.unwrap_or(match &output.target {
            Target::File(path) => Compression::of(path),
            _ => Compression::None,
        });
        output.csv.check()?;
        compression.available().map_err(|cause| Error::io("create", output.name(), cause))?;
        Ok(Self { layout: layout.clone(), compression })
    }

    pub fn part_name(&self, part: usize) -> String {
        let suffix =
            if let Layout::Records(_) = self.layout { "" } else { self.compression.suffix() };
        format!("part-r-{part:05}{suffix}")
    }

    /// Turns a block of whole records into its stored form.
    pub fn seal(&self, block: &mut Vec<u8>, scratch: &mut Vec<u8>) -> io::Result<()> {
        scratch.clear();
        match self.layout {
            Layout::Records(_) => records::seal(block, self.compression, scratch)?,
            _ if self.compression == Compression::None || block.is_empty() => return Ok(()),
            _ => self.compression.compress(block, scratch)?,
        }
        mem::swap(block, scratch);
        Ok(())
    }

    /// Appends sealed blocks to a part that has `length` bytes.
    pub fn append(&self, length: u64, blocks: &[u8], put: Put<'_>) -> io::Result<()> {
        if blocks.is_empty() {
            return Ok(());
        }
        let length = if length == 0 { self.begin(put)? } else { length };
        match self.layout {
            Layout::Records(_) => records::place_frames(blocks, length, put),
            _ => put(blocks),
        }
    }

    /// Puts what goes before the first block, and gives its length.
    fn begin(&self, put: Put<'_>) -> io::Result<u64> {
        let mut bytes = Vec::new();
        match &self.layout {
            Layout::Lines => {}
            Layout::Headed(header) => {
                header
                    .get()
                    .map_or(Ok(()), |header| self.compression.compress(header, &mut bytes))?;
            }
            Layout::Records(schema) => records::opening(schema, &mut bytes)?,
        }
        put(&bytes).map(|()| bytes.len() as u64)
    }

    /// Ends a part that has `length` bytes.
    pub fn end(&self, length: u64, put: Put<'_>) -> io::Result<()> {
        let mut bytes = Vec::new();
        match (&self.layout, length) {
            (Layout::Records(_), 0) => records::closing(self.begin(put)?, &mut bytes)?,
            (Layout::Records(_), _) => records::closing(length, &mut bytes)?,
            // To a decompressor, an empty file is a truncated one.
            (_, 0) => self.compression.compress(&[], &mut bytes)?,
            _ => {}
        }
        put(&bytes)
    }
}
