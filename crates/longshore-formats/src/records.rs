//! A batch of parsed records: how callers read it and how a format fills it.

use std::ops::Range;

use memchr::memchr;

use crate::{Chunk, Flaw, delimited};

/// The most text a batch can address, since a [`Cell`] has 30 bits for a length.
pub(crate) const MAX_BATCH_BYTES: usize = (1 << 30) - 1;

/// Scratch space beyond this is given back after the record that needed it.
const KEPT_SCRATCH: usize = 16 << 20;

/// Whether a batch should end, so that it is still in cache when it is read.
#[inline]
pub(crate) fn batch_is_full(bytes: usize, records: usize, fields: usize) -> bool {
    bytes >= 64 << 10 || records >= 512 || fields >= 8192
}

/// How a field was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// Without quotes.
    Plain,
    /// In quotes.
    Quoted,
    /// Without quotes and, before unescaping, equal to the null marker.
    Null,
    /// Not at all: a JSON object has no such key.
    Absent,
}

/// One value. In a record without a flaw it is UTF-8 without NUL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    /// The value, unquoted and unescaped. For a null, the marker as written.
    pub bytes: &'a [u8],
    /// How it was written.
    pub kind: FieldKind,
}

/// A field in eight bytes: a span of the batch's text or of its scratch space, and a kind.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    start: u32,
    len_and_kind: u32,
}

impl Cell {
    const IN_SCRATCH: u32 = 1 << 31;

    /// A field that is `len` bytes of the batch's text.
    #[inline]
    pub fn in_text(start: usize, len: usize, kind: FieldKind) -> Cell {
        Cell { start: start as u32, len_and_kind: (len as u32) << 2 | kind as u32 }
    }

    /// A field that had to be rewritten, at this span of [`Records::scratch`].
    #[inline]
    pub fn in_scratch(span: Range<usize>, kind: FieldKind) -> Cell {
        Cell::in_text(span.start | Self::IN_SCRATCH as usize, span.len(), kind)
    }

    #[inline]
    pub fn kind(self) -> FieldKind {
        match self.len_and_kind & 3 {
            0 => FieldKind::Plain,
            1 => FieldKind::Quoted,
            2 => FieldKind::Null,
            _ => FieldKind::Absent,
        }
    }

    #[inline]
    fn field<'a>(self, text: &'a [u8], scratch: &'a [u8]) -> Field<'a> {
        let source = if self.start & Self::IN_SCRATCH == 0 { text } else { scratch };
        let start = (self.start & !Self::IN_SCRATCH) as usize;
        let len = (self.len_and_kind >> 2) as usize;
        Field { bytes: &source[start..start + len], kind: self.kind() }
    }
}

struct Row {
    span: Range<u32>,
    cells: Range<u32>,
    flaw: Option<Flaw>,
}

#[inline]
fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// A batch of records, filled by [`Parser::parse`](crate::Parser::parse). Reuse it: it keeps its
/// memory, and the parser's.
#[derive(Default)]
pub struct Records {
    /// Where in the chunk the batch's text starts. All other positions count from here.
    base: usize,
    rows: Vec<Row>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) scratch: Vec<u8>,
    pub(crate) marks: delimited::Marks,
}

impl Records {
    /// The records, given the chunk that they were parsed from.
    #[inline]
    pub fn iter<'a>(&'a self, chunk: &'a Chunk) -> impl ExactSizeIterator<Item = Record<'a>> {
        let text = &chunk.bytes[self.base..];
        self.rows.iter().map(move |row| Record {
            text,
            scratch: &self.scratch,
            cells: &self.cells[widen(&row.cells)],
            row,
            base: self.base,
        })
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

/// Filling. For each record a format pushes `cells` and calls `end_record`; it ends the batch
/// with `check_text`.
impl Records {
    pub(crate) fn begin(&mut self, base: usize) {
        self.base = base;
        self.rows.clear();
        self.cells.clear();
        self.scratch.clear();
        self.scratch.shrink_to(KEPT_SCRATCH);
    }

    /// Makes a record of the cells pushed since the last one.
    #[inline]
    pub(crate) fn end_record(&mut self, span: Range<usize>, flaw: Option<Flaw>) {
        let cells = self.rows.last().map_or(0, |row| row.cells.end)..self.cells.len() as u32;
        self.rows.push(Row { span: span.start as u32..span.end as u32, cells, flaw });
    }

    pub(crate) fn flaw_last(&mut self, flaw: Flaw) {
        if let Some(row) = self.rows.last_mut() {
            row.flaw = Some(flaw);
        }
    }

    /// Flaws each record with a field that is not text. The format must split only between
    /// characters, and check for itself any bytes that it makes up.
    pub(crate) fn check_text(&mut self, text: &[u8]) {
        if !is_text(text) {
            self.check_fields(text, |record| !is_text(record));
        }
    }

    /// Like `check_text`, field by field in each record whose bytes are `suspect`.
    pub(crate) fn check_fields(&mut self, text: &[u8], suspect: impl Fn(&[u8]) -> bool) {
        for row in self.rows.iter_mut().filter(|row| suspect(&text[widen(&row.span)])) {
            let mut cells = self.cells[widen(&row.cells)].iter().enumerate();
            let flaw = cells
                .find_map(|(i, cell)| text_flaw(cell.field(text, &self.scratch).bytes, Some(i)));
            row.flaw = Flaw::graver(row.flaw, flaw);
        }
    }
}

/// Whether `bytes` are UTF-8 without NUL.
pub(crate) fn is_text(bytes: &[u8]) -> bool {
    text_flaw(bytes, None).is_none()
}

pub(crate) fn text_flaw(bytes: &[u8], field: Option<usize>) -> Option<Flaw> {
    if simdutf8::basic::from_utf8(bytes).is_err() {
        Some(Flaw::InvalidBytes { field })
    } else {
        memchr(0, bytes).map(|_| Flaw::Nul { field })
    }
}

/// One record of a batch.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    text: &'a [u8],
    scratch: &'a [u8],
    cells: &'a [Cell],
    row: &'a Row,
    base: usize,
}

impl<'a> Record<'a> {
    /// Where the record is in the chunk's bytes, line end included.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        let span = widen(&self.row.span);
        self.base + span.start..self.base + span.end
    }

    /// Why the record is bad, if it is. It still has its fields, as far as they could be told.
    #[inline]
    pub fn flaw(&self) -> Option<Flaw> {
        self.row.flaw
    }

    /// The number of fields.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "it would be mistaken for is_empty_row")]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Field `i`, which must be less than [`len`](Self::len).
    #[inline]
    pub fn field(&self, i: usize) -> Field<'a> {
        self.cells[i].field(self.text, self.scratch)
    }

    /// All fields in order.
    #[inline]
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'a>> + use<'a> {
        let Record { text, scratch, cells, .. } = *self;
        cells.iter().map(move |cell| cell.field(text, scratch))
    }

    /// Whether the record has no flaw and every field is unquoted and empty. A blank line is one
    /// such field.
    #[inline]
    pub fn is_empty_row(&self) -> bool {
        self.cells.iter().all(|cell| cell.len_and_kind < 4 && cell.kind() != FieldKind::Quoted)
            && self.row.flaw.is_none()
    }
}
