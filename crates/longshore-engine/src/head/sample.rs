//! A source's first records, held for detection.

use std::ops::Range;

use longshore_formats::{Chunk, FieldKind, Flaw, Format, Input, Parser, ReadError, Records};

use crate::mapping::Names;

/// Bytes looked at first; enough for most files' first rows.
pub(crate) const FIRST_LOOK: usize = 8 << 10;

/// A header is not looked for past this many bytes.
const MOST_BYTES: usize = 16 << 20;

/// Records that detection looks at.
const ROWS: usize = 32;

pub(crate) struct Sample {
    pub rows: Vec<Row>,
}

pub(crate) struct Row {
    /// In the text that the input has yet to give.
    pub span: Range<usize>,
    pub cells: Vec<Cell>,
    pub flaw: Option<Flaw>,
    pub is_empty: bool,
}

pub(crate) struct Cell {
    pub bytes: Vec<u8>,
    pub kind: FieldKind,
}

impl Sample {
    /// The first whole records. It consumes nothing.
    pub fn take(input: &mut Input, format: &Format, parser: &Parser) -> Result<Sample, ReadError> {
        let mut size = FIRST_LOOK;
        loop {
            let (chunk, is_all) = input.sample_chunk(format, size)?;
            let rows = parse(chunk, is_all, parser);
            // Long rows need not be many: title lines are short.
            let is_enough = rows.len() == ROWS || (size >= 1 << 20 && !rows.is_empty());
            if is_all || is_enough || size >= MOST_BYTES {
                return Ok(Sample { rows });
            }
            size *= 4;
        }
    }

    /// Whether a field is written as TEXT writes NULL.
    pub fn has_text_null(&self) -> bool {
        let mut cells = self.rows.iter().flat_map(|row| &row.cells);
        cells.any(|cell| cell.kind == FieldKind::Plain && cell.bytes == b"\\N")
    }
}

fn parse(chunk: Chunk, is_all: bool, parser: &Parser) -> Vec<Row> {
    let (mut rows, mut records, mut from) = (Vec::new(), Records::default(), 0);
    while from < chunk.bytes.len() && rows.len() < ROWS {
        from = parser.parse(&chunk, from, &mut records);
        let whole =
            records.iter(&chunk).filter(|record| is_all || record.span().end < chunk.bytes.len());
        rows.extend(whole.take(ROWS - rows.len()).map(|record| {
            Row {
                span: record.span(),
                cells: record
                    .fields()
                    .map(|field| Cell { bytes: field.bytes.into(), kind: field.kind })
                    .collect(),
                flaw: record.flaw(),
                is_empty: record.is_empty_row(),
            }
        }));
    }
    rows
}

impl Row {
    pub fn texts(&self) -> Vec<String> {
        self.cells.iter().map(|cell| cell.text().into_owned()).collect()
    }

    /// How many different names the cells have.
    pub fn named(&self, names: &Names) -> usize {
        let count = |find: fn(&Names, &str) -> Option<usize>| {
            // Names are seldom this long, and folding a huge cell would take time.
            let cells = self.cells.iter().filter(|cell| cell.bytes.len() <= 4096);
            let mut found: Vec<_> = cells.filter_map(|cell| find(names, &cell.text())).collect();
            let cells = found.len();
            found.sort_unstable();
            found.dedup();
            (cells, found.len())
        };
        // A name amid punctuation is as likely to be data, unless the whole row is like a header.
        let is_figure = |cell: &Cell| {
            cell.bytes.first().is_some_and(u8::is_ascii_digit) && names.find(&cell.text()).is_none()
        };
        match count(Names::find) {
            (0, _) => 0,
            (cells, named) if cells * 2 > self.filled() && !self.cells.iter().any(is_figure) => {
                named
            }
            _ => count(Names::find_key).1,
        }
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| cell.is_filled()).count()
    }
}

impl Cell {
    pub fn is_filled(&self) -> bool {
        !self.bytes.trim_ascii().is_empty()
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}
