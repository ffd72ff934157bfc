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
        let mut filled = Filled::default();
        while start < text.len() && !out.is_full(start) {
            let line = match layout.record_length.and_then(|len| record_ruler.next_record_end(len))
            {
                Some(end) => unended_line(&text[start..end - from]),
                None => Line::first(&text[start..], &layout.eol),
            };
            let content = start..start + line.content.len();
            ruler.move_to(from + start);
            let plain = ruler.skip_plain(from + content.end);
            let is_plain = plain == content.len();
            let easy = self.edges.partition_point(|&edge| edge <= plain);
            measured.clear();
            measured.extend(self.edges[..easy].iter().map(|edge| (start + edge, Fit::Exact)));
            let mut last = plain;
            measured.extend(self.edges[easy..].iter().map(|&edge| {
                let units = edge - std::mem::replace(&mut last, edge);
                let (at, fit) = ruler.advance(units, from + content.end);
                (at - from, fit)
            }));
            filled.cover(text, content.end);

            let first_cell = out.cells.len();
            let mut flaw =
                self.push_fields(text, content, &measured, &filled, line.flaw, &mut out.cells);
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
        // A record's length or a line end may split a character, and then each is checked alone.
        let splits_between_characters =
            layout.record_length.is_none() && layout.eol.bytes().is_ascii();
        if !(is_text(&text[..start]) && (splits_between_characters || text[..start].is_ascii())) {
            out.check_fields(text, |record| !is_text(record));
        }
        start
    }

    /// Pushes the fields of the line at `text[line]`, whose edges were `measured`.
    #[inline]
    fn push_fields(
        &self,
        text: &[u8],
        line: Range<usize>,
        measured: &[(usize, Fit)],
        filled: &Filled,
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
            let value = filled.trim(measured[start].0..measured[end].0);
            let is_null = value.is_empty() | null.is_some_and(|null| *null == text[value.clone()]);
            Cell::in_text(value, if is_null { FieldKind::Null } else { FieldKind::Plain })
        }));
        if !text[last..line.end].iter().all(is_blank) {
            cells.push(Cell::in_text(filled.trim(last..line.end), FieldKind::Plain));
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

/// A bit for each byte of a text that is not a space.
#[derive(Default)]
struct Filled(Vec<u64>);

impl Filled {
    /// Makes sure of the bits up to `end`, and of a block more.
    #[inline]
    fn cover(&mut self, text: &[u8], end: usize) {
        let bits = |block| !Baseline.equal(Baseline.load_at(text, block * BLOCK).0, b' ');
        self.0.extend((self.0.len()..end / BLOCK + 2).map(bits));
    }

    /// Up to a block of the bits of `span`.
    #[inline(always)]
    fn bits(&self, span: Range<usize>) -> u64 {
        let words = &self.0[span.start / BLOCK..][..2];
        let both = u128::from(words[0]) | u128::from(words[1]) << BLOCK;
        (both >> (span.start % BLOCK)) as u64 & first_bits(span.end - span.start)
    }

    /// `span` less the spaces at its ends, found without a branch on the value's length.
    #[inline(always)]
    fn trim(&self, span: Range<usize>) -> Range<usize> {
        if span.len() > BLOCK {
            return self.trim_long(span);
        }
        let bits = self.bits(span.clone());
        let start = span.end.min(span.start + bits.trailing_zeros() as usize);
        start..start.max(span.start + BLOCK - bits.leading_zeros() as usize)
    }

    fn trim_long(&self, span: Range<usize>) -> Range<usize> {
        let blocks = span.clone().step_by(BLOCK).map(|at| (at, self.bits(at..span.end)));
        let mut blocks = blocks.filter(|&(_, bits)| bits != 0);
        let Some(first) = blocks.next() else { return span.end..span.end };
        let last = blocks.next_back().unwrap_or(first);
        first.0 + first.1.trailing_zeros() as usize
            ..last.0 + BLOCK - last.1.leading_zeros() as usize
    }
}
