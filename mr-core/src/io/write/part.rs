//! Writing one part.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use super::DurableFile;
use super::layout::Framing;
use super::sys;
use crate::{Error, Result};

/// Takes the sealed blocks of one part, in order.
pub(crate) struct PartWriter {
    sink: Sink,
    framing: Framing,
    /// The output, as the job named it.
    name: PathBuf,
    length: u64,
}

pub(crate) enum Sink {
    Stdout,
    /// A pipe or a device.
    Direct(File),
    Staged(DurableFile),
    #[cfg_attr(not(feature = "spark"), allow(dead_code))]
    Upload(Box<dyn Upload>),
}

/// A file on another machine, which is durable once it is closed.
pub(crate) trait Upload: Write + Send {
    fn close(self: Box<Self>) -> io::Result<()>;
}

impl PartWriter {
    pub fn new(sink: Sink, framing: Framing, name: PathBuf) -> Self {
        Self { sink, framing, name, length: 0 }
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
            Sink::Staged(file) => file.finish(),
        });
        result.map_err(|cause| Error::io("write", &self.name, cause))
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.length += bytes.len() as u64;
        match &mut self.sink {
            Sink::Stdout => io::stdout().write_all(bytes),
            Sink::Direct(file) => file.write_all(bytes),
            Sink::Upload(file) => file.write_all(bytes),
            Sink::Staged(file) => file.append(bytes),
        }
    }
}
