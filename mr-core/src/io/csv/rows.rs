//! Splitting whole rows into cells.

use super::{MAX_COLUMNS, is_blank};
use crate::io::scan::{Positions, count_line_ends};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bare,
    Quoted,
    /// Quoted, with doubled quotes inside. Its text is in [`Row::unescaped`].
    Escaped,
}

#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    form: Form,
}

/// One value, trimmed or without its quotes.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    pub quoted: bool,
}

/// The cells of the row that was split last.
pub(super) struct Row<'a> {
    text: &'a str,
    trim: bool,
    /// Room for as many cells as are wanted. Those beyond are only counted.
    spans: Vec<Span>,
    len: usize,
    unescaped: String,
}

impl<'a> Row<'a> {
    pub fn new(text: &'a str, trim: bool, width: usize) -> Self {
        let spans = vec![Span { start: 0, end: 0, form: Form::Bare }; width.min(MAX_COLUMNS)];
        Self { text, trim, spans, len: 0, unescaped: String::new() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, column: usize) -> Option<Cell<'_>> {
        let span = self.spans.get(column).filter(|_| column < self.len)?;
        let source = if span.form == Form::Escaped { &self.unescaped } else { self.text };
        let mut text = source.get(span.start..span.end)?;
        let quoted = span.form != Form::Bare;
        let padded = |byte: Option<&u8>| byte.is_some_and(|&byte| byte <= b' ');
        if (padded(text.as_bytes().first()) || padded(text.as_bytes().last()))
            && self.trim
            && !quoted
        {
            text = trimmed(text);
        }
        Some(Cell { text, quoted })
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..).map_while(|column| self.get(column))
    }

    #[inline(always)]
    fn put(&mut self, column: usize, span: Span) {
        if let Some(slot) = self.spans.get_mut(column) {
            *slot = span;
        }
    }

    /// The span of a quoted cell, whose quotes are at `open` and `close`.
    #[inline(always)]
    fn unquote(&mut self, open: usize, close: usize, escaped: bool) -> Span {
        if escaped {
            self.unescape(open, close)
        } else {
            Span { start: open + 1, end: close, form: Form::Quoted }
        }
    }

    fn unescape(&mut self, open: usize, close: usize) -> Span {
        let start = self.unescaped.len();
        let mut rest = &self.text[open + 1..close];
        while let Some(quote) = rest.find('"') {
            self.unescaped.push_str(&rest[..=quote]);
            rest = &rest[quote + 2..];
        }
        self.unescaped.push_str(rest);
        Span { start, end: self.unescaped.len(), form: Form::Escaped }
    }
}

#[inline(never)]
fn trimmed(text: &str) -> &str {
    text.trim_matches([' ', '\t'])
}

/// Quotes that the grammar does not allow.
#[derive(Clone, Copy)]
pub(super) struct BadQuote {
    /// Where the cell's opening quote is.
    pub open: usize,
    pub column: usize,
    /// Where its closing quote is, which other text follows.
    pub close: Option<usize>,
}

/// Where a row is in the text.
pub(super) struct Extent {
    pub start: usize,
    /// Before the line end.
    pub end: usize,
    /// How many lines come before it.
    pub line: u64,
}

/// Splits a text row by row.
pub(super) struct Rows<'a> {
    bytes: &'a [u8],
    marks: Positions<'a, 4>,
    delimiter: u8,
    start: usize,
    lines: u64,
    /// The first in the row that was split last.
    pub bad_quote: Option<BadQuote>,
}

impl<'a> Rows<'a> {
    #[inline]
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let bytes = text.as_bytes();
        let marks = Positions::new(bytes, [delimiter, b'\n', b'\r', b'"']);
        Self { bytes, marks, delimiter, start: 0, lines: 0, bad_quote: None }
    }

    /// Splits the next row into `row`, which was made for the same text.
    #[inline(always)]
    pub fn next(&mut self, row: &mut Row<'a>) -> Option<Extent> {
        let (bytes, start, line) = (self.bytes, self.start, self.lines);
        if start >= bytes.len() {
            return None;
        }
        row.unescaped.clear();
        let (mut from, mut column) = (start, 0);
        loop {
            let (mut end, mut mark) = self.next_mark();
            let mut span = Span { start: from, end, form: Form::Bare };
            if mark == b'"' {
                (span, end, mark) = self.cell_with_quote(row, column, from, end);
            }
            row.put(column, span);
            (from, column) = (end + 1, column + 1);
            if mark != self.delimiter {
                if mark == b'\r' && bytes.get(from) == Some(&b'\n') {
                    self.marks.next();
                    from += 1;
                }
                (row.len, self.start) = (column, from);
                self.lines += 1;
                return Some(Extent { start, end, line });
            }
        }
    }

    /// The next delimiter, quote or line end. The end of the text counts as a line end.
    #[inline(always)]
    fn next_mark(&mut self) -> (usize, u8) {
        let at = self.marks.next().unwrap_or(self.bytes.len());
        (at, self.bytes.get(at).copied().unwrap_or(b'\n'))
    }

    /// The cell at `from` whose first quote is at `open`, and the mark that ends it.
    #[inline(always)]
    fn cell_with_quote(
        &mut self,
        row: &mut Row<'a>,
        column: usize,
        from: usize,
        open: usize,
    ) -> (Span, usize, u8) {
        let (bytes, trim) = (self.bytes, row.trim);
        let is_padding = |part: &[u8]| part.iter().all(|&byte| trim && is_blank(byte));
        let is_quoted = is_padding(&bytes[from..open]);
        let (mut close, mut escaped, mut broken) = (None, false, false);
        while is_quoted && let Some(at) = self.marks.next() {
            if bytes[at] != b'"' {
                broken |= bytes[at] != self.delimiter;
            } else if bytes.get(at + 1) == Some(&b'"') {
                escaped = true;
                self.marks.next();
            } else {
                close = Some(at);
                break;
            }
        }
        let (end, mark) = loop {
            match self.next_mark() {
                (_, b'"') => {}
                end => break end,
            }
        };
        if broken {
            self.lines += count_line_ends(&bytes[open..end]);
        }
        match close {
            Some(close) if is_padding(&bytes[close + 1..end]) => {
                return (row.unquote(open, close, escaped), end, mark);
            }
            _ if is_quoted => _ = self.bad_quote.get_or_insert(BadQuote { open, column, close }),
            _ => {}
        }
        (Span { start: from, end, form: Form::Bare }, end, mark)
    }
}

/// The cells of one row, and the quote that is wrong in it.
pub(super) fn split_one(text: &str, delimiter: u8, trim: bool) -> (Row<'_>, Option<BadQuote>) {
    let width = memchr::memchr_iter(delimiter, text.as_bytes()).count() + 1;
    let (mut row, mut rows) = (Row::new(text, trim, width), Rows::new(text, delimiter));
    rows.next(&mut row);
    (row, rows.bad_quote)
}
