//! CSV, through serde.
//!
//! Reading: [`boundary`] finds where rows end, [`rows`] splits them into cells, [`header`] matches
//! a file's columns to the [`shape`] of the record type, and [`de`] fills a record from the cells,
//! each through [`cell`]. Writing is all in [`ser`].
//!
//! The grammar is RFC 4180's, with any line end. A quote opens a quoted cell only at the start of
//! a cell, blanks aside; elsewhere it is a character like another, as in `5" pipe`.
//!
//! The grammar is written out here, and tested against the `csv` crate. That crate and `csv-core`
//! do not tell whether a cell was quoted, which trimming and missing values depend on. They also
//! accept an unclosed quote, and cannot start in the middle of a file.

mod boundary;
mod cell;
mod de;
mod header;
mod rows;
mod ser;
mod shape;

pub(super) use boundary::{Quoting, RowEnds};
pub(super) use header::{Header, Search};
pub(crate) use ser::CsvWriter;
pub(crate) use shape::Shape;

use crate::{Error, ErrorKind, Result};

/// The delimiters that need not be named, the likeliest first.
const DELIMITERS: [u8; 4] = *b",;\t|";
/// The most columns that a row may have. A spreadsheet has 16,384.
const MAX_COLUMNS: usize = 1 << 16;

/// The CSV options of an [`Input`](super::Input).
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadOptions {
    pub delimiter: Option<char>,
    pub no_header: bool,
    pub no_trim: bool,
    pub single_line_rows: bool,
    pub decimal_comma: bool,
    /// The spellings of a missing value, beside the empty one.
    pub missing: Vec<String>,
}

/// The CSV options of an [`Output`](super::Output).
#[derive(Clone, Debug, Default)]
pub(crate) struct WriteOptions {
    pub delimiter: Option<char>,
    pub no_header: bool,
    pub spreadsheet_safe: bool,
    pub missing: String,
}

impl WriteOptions {
    /// Refuses options under which the output could not be read back.
    pub fn check(&self) -> Result<()> {
        let (delimiter, missing) = (self.delimiter.unwrap_or(','), &self.missing);
        delimiter_byte(delimiter)?;
        if missing.contains([delimiter, '"', '\n', '\r']) || missing.trim() != missing {
            let message = format!("{missing:?} cannot spell a missing value: it would need quotes");
            return Err(Error::new(ErrorKind::Setup, message));
        }
        Ok(())
    }
}

/// The byte of a delimiter that the user named.
fn delimiter_byte(delimiter: char) -> Result<u8> {
    if delimiter.is_ascii() && !delimiter.is_alphanumeric() && !"\"\r\n.+-".contains(delimiter) {
        return Ok(delimiter as u8);
    }
    let message = format!(
        "{delimiter:?} cannot be a delimiter; use an ASCII character that is not a letter, a \
         digit, a sign, a point, a quote or a line end"
    );
    Err(Error::new(ErrorKind::Setup, message))
}

/// Whether trimming removes this byte.
#[inline(always)]
fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}
