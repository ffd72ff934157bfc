//! A run of whole records, and the way back from a record to the source.

use std::borrow::Cow;
use std::ops::Range;

use crate::Format;
use crate::encoding::{Cursor, Original};
use crate::fixed::Ruler;

/// Whole records, which can be parsed apart from all others.
pub struct Chunk {
    /// The records, line ends included, in UTF-8 but for any broken characters.
    pub bytes: Vec<u8>,
    /// The position of `bytes[0]` in the whole stream, as decoded.
    pub offset: u64,
    /// The line of `bytes[0]`, from 1.
    pub first_line: u64,
    /// The source's bytes, if they differ.
    pub(crate) original: Option<Original>,
    /// Where JSON's records are, if they are not lines. The text between them is not parsed.
    pub(crate) json_records: Vec<Range<u32>>,
}

impl Chunk {
    /// A chunk that starts a stream, such as a sample.
    pub fn of(bytes: Vec<u8>) -> Chunk {
        Chunk { bytes, offset: 0, first_line: 1, original: None, json_records: Vec::new() }
    }

    /// Finds the lines and original bytes of this chunk's records.
    pub fn locator<'a>(&'a self, format: &'a Format) -> Locator<'a> {
        Locator { chunk: self, format, at: 0, line: self.first_line, cursor: self.cursor() }
    }

    pub(crate) fn cursor(&self) -> Option<Cursor<'_>> {
        self.original.as_ref().map(Original::cursor)
    }
}

/// Traces records back to the source, in linear time if asked in rising order.
pub struct Locator<'a> {
    chunk: &'a Chunk,
    format: &'a Format,
    at: usize,
    line: u64,
    cursor: Option<Cursor<'a>>,
}

impl<'a> Locator<'a> {
    /// The line on which the record at `span` starts, and the record exactly as the source had
    /// it, line end included.
    pub fn locate(&mut self, span: Range<usize>) -> (u64, Cow<'a, [u8]>) {
        let line = self.line_at(span.start);
        let original = match &mut self.cursor {
            Some(cursor) => cursor.source_of(span),
            None => &self.chunk.bytes[span],
        };
        (line, Cow::Borrowed(original))
    }

    /// The line of a record that starts at `at`.
    pub(crate) fn line_at(&mut self, at: usize) -> u64 {
        if at < self.at {
            *self = self.chunk.locator(self.format);
        }
        let text = &self.chunk.bytes[..at];
        self.line += match self.format.fixed_length() {
            Some((length, unit)) => Ruler::new(unit, text, self.cursor.clone(), self.at)
                .record_ends(length)
                .count() as u64,
            None => self.format.count_lines(&text[self.at..]),
        };
        self.at = at;
        self.line
    }
}
