//! Splits fixed-width records into fields.

use std::ops::Range;

use super::ruler::{Fit, Ruler};
use crate::lines::Line;
use crate::records::{Cell, first_text_flaw, is_text};
use crate::simd::{BLOCK, Baseline, Simd, first_bits};
use crate::{Chunk, DialectError, FieldKind, FixedLayout, Flaw, Records, WidthUnit};

pub(crate) struct Splitter {
    layout: FixedLayout,
    /// Every position at which a field starts or ends, rising.
    edges: Vec<usize>,
    /// Each field's start and end, as indexes of `edges`.
    fields: Vec<(usize, usize)>,
}

impl Splitter {
    pub fn new(layout: &FixedLayout) -> Result<Self, DialectError> {
        layout.check()?;
        let mut edges: Vec<_> = layout.fields.iter().flat_map(|f| [f.start, f.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        let index = |position| edges.partition_point(|&edge| edge < position);
        let fields = layout.fields.iter().map(|f| (index(f.start), index(f.end))).collect();
        Ok(Splitter { layout: layout.clone(), edges, fields })
    }

    /// Fills `out` from `text`, which starts at byte `from` of the chunk. Returns the bytes used.
    pub fn split(&self, chunk: &Chunk, from: usize, text: &[u8], out: &mut Records) -> usize {
        let layout = &self.layout;
        let mut ruler =
            Ruler::new(layout.unit, &chunk.bytes[..from + text.len()], chunk.cursor(), from);
        let mut record_ruler = ruler.clone();
        let (mut start, mut measured) = (0, Vec::with_capacity(self.edges.len()));
        while start < text.len() && !out.is_full(start) {
            let line = match layout.record_length.and_then(|len| record_ruler.next_record_end(len))
            {
                Some(end) => unended_line(&text[start..end - from]),
                None => Line::first(&text[start..], &layout.eol),
            };
            let content = start..start + line.content.len();
            ruler.move_to(from + start);
            let is_plain = ruler.is_plain_to(from + content.end);
            measured.clear();
            if is_plain {
                measured.extend(self.edges.iter().map(|&edge| match start + edge {
                    at if at <= content.end => (at, Fit::Exact),
                    _ => (content.end, Fit::Short),
                }));
            } else {
                let mut last = 0;
                measured.extend(self.edges.iter().map(|&edge| {
                    let units = edge - std::mem::replace(&mut last, edge);
                    let (at, fit) = ruler.advance(units, from + content.end);
                    (at - from, fit)
                }));
            }

            let first_cell = out.cells.len();
            let mut flaw = self.push_fields(text, content, &measured, line.flaw, &mut out.cells);
            // Even in a gap, bytes that are no characters put the later positions in doubt.
            if !is_plain
                && layout.unit == WidthUnit::Char
                && simdutf8::basic::from_utf8(line.content).is_err()
            {
                flaw = first_text_flaw(&out.cells[first_cell..], text, &[])
                    .or(Some(Flaw::InvalidBytes { field: None }));
            }
            out.push_row(start..start + line.len, first_cell..out.cells.len(), flaw);
            start += line.len;
        }
        // A record's length or a line end may split a character, so each record is checked alone.
        out.check_fields(text, |record| !is_text(record));
        start
    }

    /// Pushes the fields of the line at `text[line]`, whose edges were `measured`.
    #[inline]
    fn push_fields(
        &self,
        text: &[u8],
        line: Range<usize>,
        measured: &[(usize, Fit)],
        flaw: Option<Flaw>,
        cells: &mut Vec<Cell>,
    ) -> Option<Flaw> {
        let (last, last_fit) = measured[measured.len() - 1];
        let has_line_end = self.layout.record_length.is_none();
        let is_blank = |byte: &u8| *byte == b' ' || !has_line_end && b"\r\n".contains(byte);
        if last_fit == Fit::Short && text[line.clone()].iter().all(is_blank) {
            cells.push(Cell::in_text(line.start..line.start, FieldKind::Null));
            return None;
        }

        let null = self.layout.null.as_deref();
        cells.extend(self.fields.iter().map(|&(start, end)| {
            let value = without_padding(text, measured[start].0..measured[end].0);
            let is_null = value.is_empty() | null.is_some_and(|null| *null == text[value.clone()]);
            Cell::in_text(value, if is_null { FieldKind::Null } else { FieldKind::Plain })
        }));
        if !text[last..line.end].iter().all(is_blank) {
            cells.push(Cell::in_text(without_padding(text, last..line.end), FieldKind::Plain));
        }

        if flaw.is_some() || measured.iter().all(|&(_, fit)| fit == Fit::Exact) {
            return flaw;
        }
        let first_with = |fit| {
            self.fields
                .iter()
                .position(|&(start, end)| measured[start].1 == fit || measured[end].1 == fit)
        };
        let split = first_with(Fit::Split).map(|field| Flaw::SplitCharacter { field });
        split.or(first_with(Fit::Short).map(|field| Flaw::ShortLine { field }))
    }
}

/// A record of fixed length. One that starts with a line end shows that the file has them after
/// all, and that every later field would be shifted.
fn unended_line(content: &[u8]) -> Line<'_> {
    let flaw = matches!(content, [b'\r' | b'\n', ..]).then_some(Flaw::UnexpectedLineEnd);
    Line { content, len: content.len(), flaw }
}

/// `span` less the spaces at its ends, found without a branch on the value's length.
#[inline(always)]
fn without_padding(text: &[u8], span: Range<usize>) -> Range<usize> {
    let filled =
        |at: usize| !Baseline.equal(Baseline.load_at(text, at).0, b' ') & first_bits(span.end - at);
    let (mut first, mut bits) = (span.start, filled(span.start));
    while first + BLOCK < span.end && bits == 0 {
        first += BLOCK;
        bits = filled(first);
    }
    let start = span.end.min(first + bits.trailing_zeros() as usize);
    let mut last = first;
    for at in (first + BLOCK..span.end).step_by(BLOCK).rev() {
        if let later @ 1.. = filled(at) {
            (last, bits) = (at, later);
            break;
        }
    }
    start..start.max(last + BLOCK - bits.leading_zeros() as usize)
}
