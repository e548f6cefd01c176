//! Rows in key order, read one at a time.

use super::cpu::prefetch;
use super::{Row, kernel};
use crate::Result;

/// Rows that are worked out as they are read. A stream starts on its first row.
pub(crate) trait Stream {
    fn peek(&self) -> Option<Row<'_>>;
    fn advance(&mut self) -> Result<()>;
}

pub(crate) enum Rows<'r> {
    /// A buffer that the kernel has sorted, and the entries still to read.
    Sorted { rows: &'r [u8], entries: &'r [u64] },
    Stream(Box<dyn Stream + 'r>),
}

impl<'r> Rows<'r> {
    /// Moves a new stream to its first row.
    pub(super) fn start(mut stream: impl Stream + 'r) -> Result<Self> {
        stream.advance()?;
        Ok(Self::Stream(Box::new(stream)))
    }

    /// These rows, after the ones in `first`.
    pub(super) fn after(self, first: Vec<u8>) -> Self {
        if first.is_empty() { self } else { Self::Stream(Box::new(After { first, at: 0, rest: self })) }
    }

    /// The current row.
    #[inline(always)]
    pub(crate) fn peek(&self) -> Option<Row<'_>> {
        match self {
            Self::Sorted { rows, entries } => Some(Row::at(rows, kernel::offset(*entries.first()?))),
            Self::Stream(stream) => stream.peek(),
        }
    }

    /// The current row, if its key starts with `prefix`.
    #[inline(always)]
    pub(crate) fn peek_within(&self, prefix: &[u8]) -> Option<Row<'_>> {
        self.peek().filter(|row| row.key().starts_with(prefix))
    }

    /// Moves past the current row, which must exist.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Result<()> {
        match self {
            Self::Sorted { rows, entries } => {
                Self::prefetch(rows, entries);
                *entries = &entries[1..];
                Ok(())
            }
            Self::Stream(stream) => stream.advance(),
        }
    }

    /// Moves past the rows whose key starts with `prefix`.
    pub(crate) fn skip_within(&mut self, prefix: &[u8]) -> Result<()> {
        while self.peek_within(prefix).is_some() {
            self.advance()?;
        }
        Ok(())
    }

    /// Asks for the row that is read some way after the first of `entries`.
    #[inline(always)]
    pub(super) fn prefetch(rows: &[u8], entries: &[u64]) {
        if let Some(&ahead) = entries.get(16) {
            prefetch(rows, kernel::offset(ahead));
            prefetch(rows, kernel::offset(ahead) + 63);
        }
    }
}

struct After<'r> {
    first: Vec<u8>,
    at: usize,
    rest: Rows<'r>,
}

impl Stream for After<'_> {
    fn peek(&self) -> Option<Row<'_>> {
        if self.at < self.first.len() { Some(Row::at(&self.first, self.at)) } else { self.rest.peek() }
    }

    fn advance(&mut self) -> Result<()> {
        if self.at == self.first.len() {
            return self.rest.advance();
        }
        self.at += Row::at(&self.first, self.at).bytes().len();
        Ok(())
    }
}
