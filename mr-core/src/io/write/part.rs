//! Writing one part.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use super::layout::Framing;
use super::sys;
use crate::{Error, Result};

/// Write-back starts after this many bytes, so that the closing sync has little left to do.
const WRITE_BACK: u64 = 8 << 20;
/// Only this much of a part stays in the page cache. The rest reuses a few pages, which is quicker
/// and leaves the cache to the input and the spills.
const CACHED: u64 = 64 << 20;

/// Takes the sealed blocks of one part, in order.
pub(crate) struct PartWriter {
    sink: Sink,
    framing: Framing,
    /// The output, as the job named it.
    name: PathBuf,
    length: u64,
    written_back: u64,
}

pub(crate) enum Sink {
    Stdout,
    /// A pipe or a device.
    Direct(File),
    /// A staged file, which is synced when it is finished or else at the commit.
    Staged {
        file: File,
        sync: bool,
    },
    #[cfg_attr(not(feature = "spark"), allow(dead_code))]
    Upload(Box<dyn Upload>),
}

/// A file on another machine, which is durable once it is closed.
pub(crate) trait Upload: Write + Send {
    fn close(self: Box<Self>) -> io::Result<()>;
}

impl PartWriter {
    pub fn new(sink: Sink, framing: Framing, name: PathBuf) -> Self {
        Self { sink, framing, name, length: 0, written_back: 0 }
    }

    /// Appends one or more whole sealed blocks.
    pub fn write(&mut self, block: &[u8]) -> Result<()> {
        let result = self.framing.clone().append(self.length, block, &mut |bytes| self.put(bytes));
        result.map_err(|cause| Error::io("write", &self.name, cause))
    }

    /// Ends the part.
    pub fn finish(mut self) -> Result<()> {
        let result = self.framing.clone().end(self.length, &mut |bytes| self.put(bytes));
        let result = result.and_then(|()| match self.sink {
            Sink::Stdout => io::stdout().flush(),
            Sink::Direct(file) => sys::close(file),
            Sink::Upload(file) => file.close(),
            Sink::Staged { file, sync: true } => file.sync_all(),
            Sink::Staged { file, sync: false } => {
                sys::start_write_back(&file, self.written_back..self.length)?;
                sys::close(file)
            }
        });
        result.map_err(|cause| Error::io("write", &self.name, cause))
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.length += bytes.len() as u64;
        match &mut self.sink {
            Sink::Stdout => io::stdout().write_all(bytes),
            Sink::Direct(file) => file.write_all(bytes),
            Sink::Upload(file) => file.write_all(bytes),
            Sink::Staged { file, .. } => {
                file.write_all(bytes)?;
                if self.length - self.written_back >= WRITE_BACK {
                    // The last page is left out: it is about to be written to again.
                    let end = self.length & !0xFFFF;
                    sys::start_write_back(file, self.written_back..end)?;
                    self.written_back = end;
                    if end > CACHED {
                        sys::uncache(file, CACHED..end);
                    }
                }
                Ok(())
            }
        }
    }
}
