//! A run of whole records, and the way back from a record to the source.

use std::borrow::Cow;
use std::ops::Range;

use crate::Format;

/// Whole records, which can be parsed apart from all others.
pub struct Chunk {
    /// The records, line ends included.
    pub bytes: Vec<u8>,
    /// The position of `bytes[0]` in the whole stream.
    pub offset: u64,
    /// The line of `bytes[0]`, from 1.
    pub first_line: u64,
}

impl Chunk {
    /// A chunk that starts a stream, such as a sample.
    pub fn of(bytes: Vec<u8>) -> Chunk {
        Chunk { bytes, offset: 0, first_line: 1 }
    }

    /// Finds the lines and original bytes of this chunk's records.
    pub fn locator<'a>(&'a self, format: &'a Format) -> Locator<'a> {
        Locator { chunk: self, format, at: 0, line: self.first_line }
    }
}

/// Traces records back to the source, in linear time if asked in rising order.
pub struct Locator<'a> {
    chunk: &'a Chunk,
    format: &'a Format,
    at: usize,
    line: u64,
}

impl<'a> Locator<'a> {
    /// The line on which the record at `span` starts, and the record exactly as the source had
    /// it, line end included.
    pub fn locate(&mut self, span: Range<usize>) -> (u64, Cow<'a, [u8]>) {
        if span.start < self.at {
            *self = self.chunk.locator(self.format);
        }
        self.line += self.format.count_lines(&self.chunk.bytes[self.at..span.start]);
        self.at = span.start;
        (self.line, Cow::Borrowed(&self.chunk.bytes[span]))
    }
}
