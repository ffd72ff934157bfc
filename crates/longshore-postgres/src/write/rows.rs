//! Rows encoded for the wire.

use std::ops::Range;

use longshore_values::copy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowFormat {
    /// COPY BINARY.
    Binary,
    /// COPY TEXT.
    Text,
    /// The text parameters of a prepared INSERT.
    Parameters,
}

/// Encoded rows, back to back.
#[derive(Default)]
pub struct Rows {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Rows {
    /// No rows, in a buffer that may have served before.
    pub fn reusing(mut bytes: Vec<u8>) -> Rows {
        bytes.clear();
        Rows { bytes, ends: Vec::new() }
    }

    pub fn into_buffer(self) -> Vec<u8> {
        self.bytes
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(self.ends.as_slice())
    }

    #[inline]
    pub fn begin_row(&mut self, format: RowFormat, fields: usize) {
        if format == RowFormat::Binary {
            self.bytes.extend_from_slice(&(fields as i16).to_be_bytes());
        }
    }

    /// Where a binary encoder appends the next field.
    #[inline]
    pub fn binary_field(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline]
    pub fn null_field(&mut self, format: RowFormat) {
        match format {
            RowFormat::Text => self.bytes.extend_from_slice(b"\\N\t"),
            _ => self.bytes.extend_from_slice(&(-1i32).to_be_bytes()),
        }
    }

    /// Appends a field for the server's input function to read.
    #[inline]
    pub fn text_field(&mut self, format: RowFormat, value: &[u8]) {
        if format == RowFormat::Text {
            copy::escape_text(value, &mut self.bytes);
            self.bytes.push(b'\t');
        } else {
            self.bytes.extend_from_slice(&(value.len() as i32).to_be_bytes());
            self.bytes.extend_from_slice(value);
        }
    }

    #[inline]
    pub fn end_row(&mut self, format: RowFormat) {
        if let (RowFormat::Text, Some(last_tab)) = (format, self.bytes.last_mut()) {
            *last_tab = b'\n';
        }
        // Escaping at most doubles a record, whose limit is 1 GB.
        self.ends.push(u32::try_from(self.bytes.len()).expect("a batch is smaller than 4 GB"));
    }

    /// Drops the row that was begun.
    pub fn abandon_row(&mut self) {
        self.bytes.truncate(self.start_of(self.len()));
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> &[u8] {
        &self.bytes[self.start_of(rows.start)..self.start_of(rows.end)]
    }

    fn start_of(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)
    }
}
