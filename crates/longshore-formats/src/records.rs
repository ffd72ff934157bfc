//! A batch of parsed records: how callers read it and how a format fills it.

use std::ops::Range;

use memchr::memchr;

use crate::{Chunk, Flaw, MAX_FIELDS, delimited, regex};

/// The most text a batch can address, since a [`Cell`] has 30 bits for a length.
pub(crate) const MAX_BATCH_BYTES: usize = (1 << 30) - 1;

/// Scratch space beyond this is given back after the record that needed it.
const KEPT_SCRATCH: usize = 16 << 20;

/// Whether a batch should end, so that it is still in cache when it is read.
#[inline]
pub(crate) fn batch_is_full(bytes: usize, records: usize, fields: usize) -> bool {
    bytes >= 32 << 10 || records >= 512 || fields >= 8192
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

/// A field in one word. From the lowest bit: 31 bits of start, one that is set if that is in the
/// scratch space instead of the batch's text, two of kind, and 30 of length.
#[derive(Clone, Copy)]
pub(crate) struct Cell(u64);

impl Cell {
    const IN_SCRATCH: u64 = 1 << 31;
    const KIND: u32 = 32;
    const LEN: u32 = 34;

    /// The change that makes a field null.
    pub const NULLIFY: u64 = (FieldKind::Null as u64) << Self::KIND;
    /// The change that makes a field quoted, and takes off its first and last byte.
    pub const UNQUOTE: u64 =
        (1 + ((FieldKind::Quoted as u64) << Self::KIND)).wrapping_sub(2 << Self::LEN);

    /// A field at this span of the batch's text.
    #[inline]
    pub fn in_text(span: Range<usize>, kind: FieldKind) -> Cell {
        Cell(span.start as u64 | (kind as u64) << Self::KIND | (span.len() as u64) << Self::LEN)
    }

    /// A field that had to be rewritten, at this span of [`Records::scratch`].
    #[inline]
    pub fn in_scratch(span: Range<usize>, kind: FieldKind) -> Cell {
        Cell(Cell::in_text(span, kind).0 | Self::IN_SCRATCH)
    }

    /// A plain field of the text, or an `empty` one, in arithmetic that can be vectorised.
    #[inline]
    pub fn between(start: u32, end: u32, empty: FieldKind) -> Cell {
        let len = end.wrapping_sub(start);
        let high = len << (Self::LEN - Self::KIND) | if len == 0 { empty as u32 } else { 0 };
        Cell(u64::from(start) | u64::from(high) << Self::KIND)
    }

    /// Applies `NULLIFY`, `UNQUOTE` or, with 0, nothing to a plain field.
    #[inline]
    pub fn apply(&mut self, change: u64) {
        self.0 = self.0.wrapping_add(change);
    }

    #[inline]
    pub fn is_in_scratch(self) -> bool {
        self.0 & Self::IN_SCRATCH != 0
    }

    /// Where the field is in the text. If it is in the scratch space, this is beyond any text.
    #[inline]
    pub fn span(self) -> Range<usize> {
        let start = self.0 as u32 as usize;
        start..start + (self.0 >> Self::LEN) as usize
    }

    #[inline]
    pub fn kind(self) -> FieldKind {
        match self.0 >> Self::KIND & 3 {
            0 => FieldKind::Plain,
            1 => FieldKind::Quoted,
            2 => FieldKind::Null,
            _ => FieldKind::Absent,
        }
    }

    #[inline]
    pub fn field<'a>(self, text: &'a [u8], scratch: &'a [u8]) -> Field<'a> {
        let source = if self.is_in_scratch() { scratch } else { text };
        Field { bytes: &source[Cell(self.0 & !Self::IN_SCRATCH).span()], kind: self.kind() }
    }
}

pub(crate) struct Row {
    span: Range<u32>,
    cells: Range<u32>,
    pub flaw: Option<Flaw>,
}

impl Row {
    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    #[inline]
    pub fn cells(&self) -> Range<usize> {
        self.cells.start as usize..self.cells.end as usize
    }
}

/// A batch of records, filled by [`Parser::parse`](crate::Parser::parse). Reuse it: it keeps its
/// memory, and the parser's.
#[derive(Default)]
pub struct Records {
    /// Where in the chunk the batch's text starts. All other positions count from here.
    base: usize,
    pub(crate) rows: Vec<Row>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) scratch: Vec<u8>,
    pub(crate) marks: delimited::Marks,
    pub(crate) regex: Option<Box<regex::Workspace>>,
}

impl Records {
    /// The records, given the chunk that they were parsed from.
    #[inline]
    pub fn iter<'a>(&'a self, chunk: &'a Chunk) -> impl ExactSizeIterator<Item = Record<'a>> {
        let text = &chunk.bytes[self.base..];
        self.rows.iter().map(move |row| Record {
            text,
            scratch: &self.scratch,
            cells: &self.cells[row.cells()],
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

/// Filling. For each record a format pushes `cells` and calls `push_row`; it ends the batch
/// with `check_text`.
impl Records {
    pub(crate) fn begin(&mut self, base: usize) {
        self.base = base;
        self.rows.clear();
        self.cells.clear();
        self.scratch.clear();
        self.scratch.shrink_to(KEPT_SCRATCH);
    }

    /// Whether the batch should end, having used `len` bytes of text.
    #[inline]
    pub(crate) fn is_full(&self, len: usize) -> bool {
        batch_is_full(len, self.rows.len(), self.cells.len())
    }

    /// Makes a record of these cells, or of as many as a record may keep.
    #[inline]
    pub(crate) fn push_row(
        &mut self,
        span: Range<usize>,
        mut cells: Range<usize>,
        mut flaw: Option<Flaw>,
    ) {
        if cells.len() > MAX_FIELDS {
            std::hint::cold_path();
            (cells.end, flaw) = (cells.start + MAX_FIELDS, Some(Flaw::TooManyFields));
        }
        let narrow = |range: Range<usize>| range.start as u32..range.end as u32;
        self.rows.push(Row { span: narrow(span), cells: narrow(cells), flaw });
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
        for row in self.rows.iter_mut().filter(|row| suspect(&text[row.span()])) {
            let flaw = first_text_flaw(&self.cells[row.cells()], text, &self.scratch);
            row.flaw = Flaw::graver(row.flaw, flaw);
        }
    }
}

/// The first of a record's `cells` that is not text.
pub(crate) fn first_text_flaw(cells: &[Cell], text: &[u8], scratch: &[u8]) -> Option<Flaw> {
    let mut cells = cells.iter().enumerate();
    cells.find_map(|(i, cell)| text_flaw(cell.field(text, scratch).bytes, Some(i)))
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
        let span = self.row.span();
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
        self.cells.iter().all(|cell| cell.span().is_empty() && cell.kind() != FieldKind::Quoted)
            && self.row.flaw.is_none()
    }
}
