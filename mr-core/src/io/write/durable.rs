//! A file that is written once from start to end, and then synced.

use std::fs::File;
use std::io::{self, IoSlice, Write};

use super::sys;
use crate::page_cache::WriteBehind;

/// Writes end at multiples of up to this. The system then handles a few large folios rather than many
/// small ones, which saves a third of its time.
const ALIGNMENT: usize = 256 << 10;
/// Only this much of the file stays in the page cache.
const CACHED: u64 = 64 << 20;

pub(crate) struct DurableFile {
    file: File,
    /// Whether [`finish`](Self::finish) syncs the file, or leaves that to the commit.
    syncs: bool,
    written: u64,
    /// A power of two that follows the size of the pieces, so that `held` suits the job's budget.
    alignment: usize,
    /// What comes after the written bytes, short of the next multiple.
    held: Vec<u8>,
    /// Leaves the sync little to do.
    behind: WriteBehind,
}

impl DurableFile {
    pub fn new(file: File, syncs: bool) -> Self {
        Self {
            file,
            syncs,
            written: 0,
            alignment: 1,
            held: Vec::new(),
            behind: WriteBehind::keeping(CACHED),
        }
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.alignment = 1 << bytes.len().clamp(self.alignment, ALIGNMENT).ilog2();
        let beyond =
            (self.written + (self.held.len() + bytes.len()) as u64) % self.alignment as u64;
        let (ready, rest) = bytes.split_at(bytes.len().saturating_sub(beyond as usize));
        if !ready.is_empty() {
            self.write_held_and(ready)?;
        }
        self.held.reserve_exact(self.alignment - self.held.len());
        self.held.extend_from_slice(rest);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_held_and(&[])?;
        if self.syncs {
            return self.file.sync_all();
        }
        self.behind.send_rest(&self.file)?;
        sys::close(self.file)
    }

    fn write_held_and(&mut self, more: &[u8]) -> io::Result<()> {
        // Some systems refuse 2 GiB in one call.
        let both = [&self.held, &more[..more.len().min(1 << 30)]].map(IoSlice::new);
        let taken = match self.file.write_vectored(&both) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => 0,
            taken => taken?,
        };
        // A write may stop short.
        self.file.write_all(self.held.get(taken..).unwrap_or_default())?;
        self.file.write_all(&more[taken.saturating_sub(self.held.len())..])?;
        let start = self.written;
        self.written += (self.held.len() + more.len()) as u64;
        self.held.clear();
        self.behind.wrote(&self.file, start..self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_size_arrive_whole_and_in_order() {
        const STEP: usize = ALIGNMENT;
        let sizes =
            [0, 1, STEP - 2, 1, STEP, 5, 0, 3 * STEP + 7, STEP - 12, STEP - 1, 2, 9 << 20, 3];
        let bytes = Vec::from_iter((0..sizes.iter().sum()).map(|at: usize| (at % 251) as u8));
        for (count, syncs) in (0..=sizes.len()).zip([true, false].into_iter().cycle()) {
            let named = tempfile::NamedTempFile::new().unwrap();
            let (mut file, mut end) = (DurableFile::new(named.reopen().unwrap(), syncs), 0);
            for size in &sizes[..count] {
                file.append(&bytes[end..end + size]).unwrap();
                end += size;
                assert!(file.held.capacity() <= STEP.min(end.max(1)));
            }
            file.finish().unwrap();
            assert!(std::fs::read(named.path()).unwrap() == bytes[..end]);
        }
    }
}
