//! Turns the marks of a batch into records.

use std::hint::select_unpredictable;
use std::mem;

use super::Marks;
use super::unescape::read_irregular;
use crate::records::Cell;
use crate::{Dialect, DialectError, FieldKind, Flaw, InstructionSet, LineEnd, MAX_FIELDS, Records};

pub(crate) struct Splitter {
    dialect: Dialect,
    splits_between_characters: bool,
}

impl Splitter {
    pub fn new(dialect: &Dialect) -> Result<Self, DialectError> {
        dialect.check()?;
        let splits_between_characters = dialect.splits_between_characters();
        Ok(Splitter { dialect: dialect.clone(), splits_between_characters })
    }

    /// Fills `out` from the start of `text`. Returns the number of bytes used.
    pub fn split(&self, text: &[u8], instructions: InstructionSet, out: &mut Records) -> usize {
        let mut marks = mem::take(&mut out.marks);
        marks.find(&self.dialect, text, instructions);
        let len = match (self.dialect.quote.is_some(), self.dialect.null.is_empty()) {
            (true, true) => self.fill::<true, true>(text, &mut marks, out),
            (true, false) => self.fill::<true, false>(text, &mut marks, out),
            (false, true) => self.fill::<false, true>(text, &mut marks, out),
            (false, false) => self.fill::<false, false>(text, &mut marks, out),
        };
        out.marks = marks;
        if self.splits_between_characters {
            out.check_text(&text[..len]);
        } else {
            out.check_fields(&text[..len], |_| true);
        }
        len
    }

    fn fill<const QUOTES: bool, const EMPTY_IS_NULL: bool>(
        &self,
        text: &[u8],
        marks: &mut Marks,
        out: &mut Records,
    ) -> usize {
        let dialect = &self.dialect;
        let delimiter_len = dialect.delimiter.len();
        let mut irregular = &marks.irregular[..];
        let (mut start, mut first) = (0, 0);
        for last in marks.last_fields.iter().map(|&last| last as usize) {
            if start == text.len() {
                break;
            }
            let line_end = marks.field_ends[last] as usize;
            let at_end = line_end == text.len();
            let end = if at_end { line_end } else { line_end + dialect.eol.len_at(text, line_end) };
            if matches!(dialect.eol, LineEnd::Lf) && !(at_end && marks.ends_in_quotes) {
                marks.field_ends[last] =
                    (start + self.len_without_crs(&text[start..line_end])) as u32;
            }
            let mut ends = &marks.field_ends[first..=last];
            let mut flaw = None;
            if ends.len() > MAX_FIELDS {
                (ends, flaw) = (&ends[..MAX_FIELDS], Some(Flaw::TooManyFields));
            }

            let first_cell = out.cells.len();
            self.push_cells::<QUOTES, EMPTY_IS_NULL>(text, start, ends, &mut out.cells);
            while let Some((&index, rest)) = irregular.split_first()
                && index as usize <= last
            {
                irregular = rest;
                let field = index as usize - first;
                if rest.first() == Some(&index) || field >= ends.len() {
                    continue;
                }
                let cell = &mut out.cells[first_cell + field];
                if cell.kind() != FieldKind::Null {
                    let from = ends[..field].last().map_or(start, |&e| e as usize + delimiter_len);
                    let span = from..ends[field] as usize;
                    let found;
                    (*cell, found) = read_irregular(dialect, text, span, field, &mut out.scratch);
                    flaw = Flaw::graver(flaw, found);
                }
            }
            if matches!(flaw, Some(Flaw::MisplacedEndMarker { .. })) && ends == [start as u32 + 2] {
                flaw = Some(Flaw::EndMarker);
            }
            out.end_record(start..end, flaw);
            (start, first) = (end, last + 1);
        }
        start
    }

    /// Pushes the fields of the record at `start` as if all were regular.
    #[inline]
    fn push_cells<const QUOTES: bool, const EMPTY_IS_NULL: bool>(
        &self,
        text: &[u8],
        mut start: usize,
        ends: &[u32],
        cells: &mut Vec<Cell>,
    ) {
        let Dialect { delimiter, quote, null, .. } = &self.dialect;
        let (delimiter_len, quote, null) = (delimiter.len(), quote.unwrap_or(0), &null[..]);
        let null_first = null.first().copied().unwrap_or(0);
        cells.extend(ends.iter().map(move |&end| {
            let end = end as usize;
            let start = mem::replace(&mut start, end + delimiter_len);
            let len = end - start;
            // For an empty field this is the separator, which never starts with the quote.
            let first = text.get(start).copied().unwrap_or(!quote);
            let is_null = match EMPTY_IS_NULL {
                true => len == 0,
                false => first == null_first && text[start..end] == *null,
            };
            let kind = select_unpredictable(is_null, FieldKind::Null, FieldKind::Plain);
            let quoted = Cell::in_text(start + 1, len.wrapping_sub(2), FieldKind::Quoted);
            select_unpredictable(QUOTES && first == quote, quoted, Cell::in_text(start, len, kind))
        }));
    }

    /// The length of a line without the CRs that belong to its line end.
    #[inline]
    fn len_without_crs(&self, line: &[u8]) -> usize {
        let run = |bytes: &[u8], of: u8| bytes.iter().rev().take_while(|&&byte| byte == of).count();
        let len = line.len() - run(line, b'\r');
        let is_escaped = |escape| run(&line[..len], escape) % 2 == 1;
        len + usize::from(len < line.len() && self.dialect.text_escape().is_some_and(is_escaped))
    }
}
