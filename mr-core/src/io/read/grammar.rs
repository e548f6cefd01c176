//! Where records end, in each format.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memrchr, memrchr2};
use serde::de::DeserializeOwned;

use super::chunk::{Position, invalid_text};
use super::stream::{Settings, Source};
use crate::io::csv::{self, Quoting, RowEnds, Search, Shape};
use crate::io::records::FrameEnds;
use crate::io::scan::{count_line_ends, past_line_end};
use crate::record::Schema;
use crate::{Compression, Error, ErrorKind, Place, Record, Result};

/// What a source's files hold.
#[derive(Clone, Debug)]
pub(crate) enum Format {
    /// Text, in lines that end at LF, CRLF or CR.
    Lines,
    /// Any bytes, in lines that end at LF.
    Bytes,
    Csv(Arc<Shape>),
    Records(Arc<Schema>),
}

impl Format {
    pub fn csv<T: DeserializeOwned>() -> Self {
        Self::Csv(Arc::new(Shape::of::<T>()))
    }

    pub fn records<T: Record + ?Sized>() -> Self {
        Self::Records(Arc::new(Schema::of::<T>()))
    }

    /// Whether encodings, byte order marks and CR mean anything.
    pub(super) fn is_text(&self) -> bool {
        matches!(self, Self::Lines | Self::Csv(_))
    }

    /// That of a whole file, unless one is `named`. Frames of records state their own.
    pub(super) fn compression(&self, named: Option<Compression>, path: &Path) -> Compression {
        named.unwrap_or_else(|| match self {
            Self::Records(_) => Compression::None,
            _ => Compression::of(path),
        })
    }

    pub(super) fn has_lines(&self) -> bool {
        !matches!(self, Self::Records(_))
    }

    pub(super) fn count_lines(&self, bytes: &[u8]) -> u64 {
        match self {
            Self::Lines | Self::Csv(_) => count_line_ends(bytes),
            Self::Bytes => memchr_iter(b'\n', bytes).count() as u64,
            Self::Records(_) => 0,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lines => "lines",
            Self::Bytes => "byte lines",
            Self::Csv(_) => "CSV",
            Self::Records(_) => "records",
        })
    }
}

/// What a piece can find out about its bytes before its turn.
pub(super) struct Survey {
    pub lines: u64,
    has_csv_quote: bool,
}

impl Survey {
    pub fn new(source: &Source, bytes: &[u8]) -> Self {
        let format = &source.settings.format;
        let has_csv_quote = matches!(format, Format::Csv(_)) && memchr(b'"', bytes).is_some();
        Self { lines: format.count_lines(bytes), has_csv_quote }
    }
}

/// A format, and what has been learnt so far of one file.
pub(super) struct Grammar {
    /// The lines still to pass over. They are not parsed, so a title may hold any quotes.
    skipped_lines: u64,
    rule: Rule,
}

enum Rule {
    Lines,
    Bytes,
    /// CSV, until its header is known.
    Heading(RowEnds, Search),
    Csv(RowEnds, Arc<csv::Header>),
    Frames(FrameEnds),
}

impl Grammar {
    /// Fails if the options do not suit the format.
    pub fn new(settings: &Settings) -> Result<Self> {
        let rule = match &settings.format {
            Format::Lines => Rule::Lines,
            Format::Bytes => Rule::Bytes,
            Format::Csv(shape) => {
                let search = Search::new(shape, &settings.csv)?;
                Rule::Heading(row_ends(search.delimiter(), settings), search)
            }
            Format::Records(schema) => Rule::Frames(FrameEnds::new(schema, settings.limits)),
        };
        let skipped_lines = if settings.format.has_lines() { settings.skip_rows } else { 0 };
        Ok(Self { skipped_lines, rule })
    }

    /// Whether each record has to go through [`pass`](Self::pass), since it may not be data.
    pub fn is_before_data(&self) -> bool {
        self.skipped_lines > 0 || matches!(self.rule, Rule::Heading(..))
    }

    /// Whether records further on cannot be read until more of the file's start has been.
    pub fn needs_start(&self) -> bool {
        self.is_before_data() || matches!(&self.rule, Rule::Frames(frames) if !frames.has_begun)
    }

    /// Goes on from the record that starts at `offset`.
    pub fn jump(&mut self, offset: u64) {
        match &mut self.rule {
            Rule::Heading(ends, _) | Rule::Csv(ends, _) => ends.restart(),
            Rule::Frames(frames) => frames.offset = offset,
            Rule::Lines | Rule::Bytes => {}
        }
    }

    pub fn csv_header(&self) -> Option<Arc<csv::Header>> {
        if let Rule::Csv(_, header) = &self.rule { Some(Arc::clone(header)) } else { None }
    }

    /// The end of the record that has begun with `tail`, if it is in `bytes`.
    pub fn first_end(&mut self, tail: &[u8], bytes: &[u8]) -> Result<Option<usize>> {
        Ok(match &mut self.rule {
            Rule::Frames(frames) => frames.first_end(tail, bytes)?,
            Rule::Bytes => memchr(b'\n', bytes).map(|at| at + 1),
            Rule::Heading(ends, _) | Rule::Csv(ends, _) if self.skipped_lines == 0 => {
                ends.first_end(bytes)
            }
            _ => memchr2(b'\n', b'\r', bytes).map(|at| past_line_end(bytes, at)),
        })
    }

    /// The end of the last whole record in `bytes`, which start one, and the fault that lies there.
    pub fn last_end(&mut self, bytes: &[u8], survey: &Survey) -> (usize, Result<()>) {
        let end = match &mut self.rule {
            Rule::Frames(frames) => {
                let mut end = 0;
                loop {
                    match frames.first_end(&[], &bytes[end..]) {
                        Ok(Some(length)) => match frames.pass(&bytes[end..][..length]) {
                            Ok(()) => end += length,
                            fault => return (end, fault),
                        },
                        last => return (end, last.map(drop)),
                    }
                }
            }
            Rule::Bytes => memrchr(b'\n', bytes).map_or(0, |at| at + 1),
            Rule::Csv(ends, _) if survey.has_csv_quote => ends.last_end(bytes),
            _ => memrchr2(b'\n', b'\r', bytes).map_or(0, |at| at + 1),
        };
        (end, Ok(()))
    }

    /// Takes a record that `first_end` has ended, or the file, and tells whether it is data.
    pub fn pass(
        &mut self,
        source: &Source,
        record: &[u8],
        start: Position,
        encoding: &'static encoding_rs::Encoding,
    ) -> Result<bool> {
        if self.skipped_lines > 0 {
            self.skipped_lines -= 1;
            return Ok(false);
        }
        let settings = &source.settings;
        match (&mut self.rule, &settings.format) {
            (Rule::Frames(frames), _) => frames.pass(record).map(|()| true),
            (Rule::Heading(ends, search), Format::Csv(shape)) => {
                let text = str::from_utf8(record).map_err(|_| invalid_text(encoding, record))?;
                let Some(header) =
                    search.offer(shape, &settings.csv, text, start.line.unwrap_or(1))?
                else {
                    *ends = row_ends(search.delimiter(), settings);
                    return search_failure(search, source, false).map(|()| false);
                };
                let is_data = header.line.is_none();
                self.rule = Rule::Csv(row_ends(Some(header.delimiter), settings), Arc::new(header));
                Ok(is_data)
            }
            _ => Ok(true),
        }
    }

    /// Judges the end of the file.
    pub fn finish(&self, source: &Source) -> Result<()> {
        match &self.rule {
            Rule::Frames(frames) => frames.finish(),
            Rule::Heading(_, search) => search_failure(search, source, true),
            _ => Ok(()),
        }
    }

    /// The longest record that is held. The exact limit is applied to whole records.
    pub fn longest(&self, settings: &Settings) -> usize {
        match &self.rule {
            Rule::Frames(frames) => frames.longest(),
            _ => settings.limits.max_record.saturating_add(b"\r\n".len()),
        }
    }

    /// The refusal of a longer one.
    pub fn too_long(&self, settings: &Settings) -> Error {
        settings.limits.exceeded_by(match &self.rule {
            Rule::Heading(ends, _) | Rule::Csv(ends, _) if ends.is_in_quotes() => {
                "a quote in this row is never closed, or the row"
            }
            _ => "the record",
        })
    }
}

pub(super) fn row_ends(delimiter: Option<u8>, settings: &Settings) -> RowEnds {
    RowEnds::new(Quoting::new(delimiter, !settings.csv.no_trim))
}

fn search_failure(search: &Search, source: &Source, file_ended: bool) -> Result<()> {
    let Format::Csv(shape) = &source.settings.format else { return Ok(()) };
    let Some((message, line)) = search.failure(shape, file_ended) else { return Ok(()) };
    let place = Place { line: Some(line), ..Place::file(source.path()) };
    Err(Error::new(ErrorKind::Setup, message).at(place))
}
