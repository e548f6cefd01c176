//! What one piece of a file has to tell the next.

use std::mem;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

use super::chunk::Position;
use super::stream::{Source, Stream};
use crate::Result;
use crate::control::Control;

/// How far a file has been cut into records.
pub(super) struct Cursor {
    /// The rest of the file, unless pieces read their own ranges.
    pub stream: Option<Box<dyn Stream>>,
    pub encoding: &'static Encoding,
    pub ended: bool,
    /// The record that has begun and not ended.
    tail: Vec<u8>,
    /// Where `tail` starts.
    position: Position,
    /// The last byte was a CR that ended a record, so an LF after it belongs to that record.
    after_return: bool,
}

/// What a piece can find out about its bytes before its turn.
pub(super) struct Survey {
    lines: u64,
}

impl Survey {
    pub fn new(source: &Source, bytes: &[u8]) -> Self {
        Self { lines: source.settings.format.count_lines(bytes) }
    }
}

/// The records that end in one buffer.
pub(super) struct Records {
    /// The one that began in an earlier buffer.
    pub joined: (Vec<u8>, Position),
    /// The others.
    pub body: (Range<usize>, Position),
}

impl Cursor {
    pub fn new() -> Self {
        Self {
            stream: None,
            encoding: UTF_8,
            ended: false,
            tail: Vec::new(),
            position: Position { line: Some(1), offset: 0 },
            after_return: false,
        }
    }

    /// Passes over bytes that are not data.
    pub fn skip(&mut self, bytes: usize) {
        self.position = self.position.after(0, bytes);
    }

    /// Takes the file's next bytes, and gives the records that end in them.
    ///
    /// This is the serial part of reading, so it looks only at the two ends of `bytes`. A failure
    /// lies after the records, which may hold an earlier one.
    pub fn advance(
        &mut self,
        source: &Source,
        bytes: &[u8],
        survey: &Survey,
        control: &dyn Control,
    ) -> (Records, Result<()>) {
        let mut records =
            Records { joined: (Vec::new(), self.position), body: (0..0, self.position) };
        let result = self.cut(source, bytes, survey, control, &mut records);
        (records, result)
    }

    fn cut(
        &mut self,
        source: &Source,
        bytes: &[u8],
        survey: &Survey,
        control: &dyn Control,
        records: &mut Records,
    ) -> Result<()> {
        let format = &source.settings.format;
        let mut start = usize::from(self.after_return && bytes.first() == Some(&b'\n'));
        self.skip(start);

        if !self.tail.is_empty() {
            let rest = &bytes[start..];
            let Some(end) = format.first_end(rest).or(self.ended.then_some(rest.len())) else {
                return self.hold(source, rest, control);
            };
            self.hold(source, &rest[..end], control)?;
            start += end;
            let joined = mem::take(&mut self.tail);
            let after = self.position.after(format.count_lines(&joined), joined.len());
            records.joined = (joined, mem::replace(&mut self.position, after));
        }

        let end = if self.ended { bytes.len() } else { start + format.last_end(&bytes[start..]) };
        let outside = format.count_lines(&bytes[..start]) + format.count_lines(&bytes[end..]);
        records.body = (start..end, self.position);
        self.position = self.position.after(survey.lines - outside, end - start);
        self.after_return = format.is_text() && end == bytes.len() && bytes.ends_with(b"\r");
        self.hold(source, &bytes[end..], control)
    }

    /// Adds to the unfinished record.
    fn hold(&mut self, source: &Source, bytes: &[u8], control: &dyn Control) -> Result<()> {
        let limits = source.settings.limits;
        // The exact limit, which leaves out the line end, is applied to whole records.
        let most = limits.max_record.saturating_add(2);
        let length = self.tail.len() + bytes.len();
        if length > most {
            return Err(limits.exceeded_by("the record").at(self.position.in_file(source.path())));
        }
        if length > limits.large_record {
            control.claim_reserve()?;
        }
        if length > self.tail.capacity() {
            let room = if length > limits.large_record { most } else { limits.large_record };
            self.tail.reserve_exact((2 * length).min(room) - self.tail.len());
        }
        self.tail.extend_from_slice(bytes);
        Ok(())
    }
}
