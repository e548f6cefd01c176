//! Cutting an input into pieces.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, sync_channel};
use std::vec;

use encoding_rs::{Encoding, UTF_8};

use super::ReadLimits;
use super::cursor::Cursor;
use super::grammar::{Format, Grammar};
use super::listing::{Listed, list};
use super::piece::{Piece, Segment};
use super::stream::{Settings, Source};
use crate::io::Input;
use crate::{Error, ErrorKind, Result};

/// Opening a file costs about as much as reading this many bytes of it.
const COST_OF_OPENING: u64 = 1 << 10;
/// About how much larger a file is once decompressed.
const EXPANSION: u64 = 4;
/// The first range of a file holds all of its byte order mark.
const LONGEST_MARK: u64 = 3;

/// Hands out the pieces of an input, in order.
pub(crate) struct Splitter {
    settings: Arc<Settings>,
    files: vec::IntoIter<Listed>,
    total: Option<u64>,
    /// The bytes of the files not yet begun.
    waiting: u64,
    current: Option<Shared>,
}

/// A file that several pieces read.
struct Shared {
    source: Arc<Source>,
    offset: u64,
    previous: Option<Receiver<Cursor>>,
}

impl Splitter {
    /// Finds the files, and opens none.
    pub fn open(input: &Input, format: &Format, limits: ReadLimits) -> Result<Self> {
        let encoding = encoding_of(input, format)?;
        let limits =
            ReadLimits { large_record: limits.large_record.min(limits.max_record), ..limits };
        let mut settings = Settings {
            format: format.clone(),
            limits,
            compression: input.compression,
            encoding,
            skip_rows: input.skip_rows,
            csv: input.csv.clone(),
            is_uncached: false,
        };
        Grammar::new(&settings)?;
        let files = list(&input.origins)?;
        let waiting = files.iter().filter_map(|file| file.size).sum();
        settings.is_uncached = waiting > limits.cached;
        Ok(Self {
            settings: Arc::new(settings),
            total: files.iter().map(|file| file.size).sum(),
            waiting,
            files: files.into_iter(),
            current: None,
        })
    }

    /// The size of the input on disk, unless it includes a pipe.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total
    }

    /// Whether the input is kept out of the page cache.
    pub fn is_uncached(&self) -> bool {
        self.settings.is_uncached
    }

    /// The next piece, which reads `size` bytes at a time. It never blocks.
    ///
    /// The end of a stream is known only once it is read, so its last pieces may be empty.
    pub fn next(&mut self, size: usize) -> Option<Piece> {
        let size = size.max(1);
        self.current.take_if(|shared| shared.source.ended.load(Relaxed));
        let mut segments = Vec::new();
        let mut room = size as u64;
        while self.current.is_none() && room > 0 {
            let Some(file) = self.files.next() else { break };
            self.waiting -= file.size.unwrap_or(0);
            let source = Arc::new(Source::new(file, Arc::clone(&self.settings)));
            match self.cost_as_a_whole(&source, size) {
                Some(cost) => {
                    room = room.saturating_sub(cost);
                    segments.push(Segment { source, range: None, previous: None, next: None });
                }
                None => self.current = Some(Shared { source, offset: 0, previous: None }),
            }
        }
        if segments.is_empty() {
            segments.push(self.next_stretch(size)?);
        }
        Some(Piece { segments, size })
    }

    /// The work of reading a file in one task, if that is the better way.
    fn cost_as_a_whole(&self, source: &Source, size: usize) -> Option<u64> {
        let stored = source.file.size?;
        if source.is_seekable() {
            return (stored <= size as u64).then_some(stored + COST_OF_OPENING);
        }
        // Sharing a stream leaves its decompression serial, so it is only for when the files
        // after it could not keep the other workers busy.
        let cost = stored.saturating_mul(EXPANSION);
        let has_company = self.settings.limits.workers > 1 && self.waiting >= stored / 2;
        (cost <= size as u64 || has_company).then_some(cost.saturating_add(COST_OF_OPENING))
    }

    fn next_stretch(&mut self, size: usize) -> Option<Segment> {
        let Shared { source, offset, previous } = self.current.take()?;
        let length = source.file.size.filter(|_| source.is_seekable());
        let end = (offset + size as u64).max(LONGEST_MARK);
        let range = length.map(|length| offset..end.min(length));
        let next = length.is_none_or(|length| end < length).then(|| {
            let (sender, receiver) = sync_channel(1);
            let source = Arc::clone(&source);
            self.current = Some(Shared { source, offset: end, previous: Some(receiver) });
            sender
        });
        Some(Segment { source, range, previous, next })
    }
}

pub(super) fn encoding_of(input: &Input, format: &Format) -> Result<&'static Encoding> {
    let Some(label) = input.encoding.as_ref().filter(|_| format.is_text()) else {
        return Ok(UTF_8);
    };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        let message = format!(
            "{label:?} is not a known encoding; examples are utf-8, utf-16le, windows-1252, \
             macintosh and shift_jis"
        );
        Error::new(ErrorKind::Setup, message)
    })
}
