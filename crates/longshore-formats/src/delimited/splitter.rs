//! Turns the marks of a batch into records.

use std::hint::select_unpredictable;
use std::mem;

use super::Marks;
use super::unescape::{read_partly_quoted, read_quoted, read_unquoted};
use crate::records::Cell;
use crate::simd::{Kernel, Simd, first_bits};
use crate::{Dialect, DialectError, FieldKind, Flaw, InstructionSet, LineEnd, Records, Style};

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
        let len = instructions.run(Fill { dialect: &self.dialect, text, marks: &marks, out });
        out.marks = marks;
        if self.splits_between_characters {
            out.check_text(&text[..len]);
        } else {
            out.check_fields(&text[..len], |_| true);
        }
        len
    }
}

struct Fill<'a> {
    dialect: &'a Dialect,
    text: &'a [u8],
    marks: &'a Marks,
    out: &'a mut Records,
}

impl Kernel for Fill<'_> {
    type Output = usize;

    /// Each step is a simple loop over the whole batch, which is quicker than one that does all.
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> usize {
        self.push_cells();
        let len = self.push_records();
        self.mark_nulls();
        self.read_irregular_fields(simd);
        if let Some(quote) = self.dialect.quote.filter(|_| self.marks.has_quotes) {
            remove_quotes(self.text, quote, &mut self.out.cells);
        }
        len
    }
}

impl Fill<'_> {
    /// Pushes the span before each separator, taking them all for delimiters.
    #[inline(always)]
    fn push_cells(&mut self) {
        let gap = self.dialect.delimiter.len() as u32;
        let empty = self.empty_kind();
        let (ends, cells) = (self.marks.field_ends.as_slice(), &mut self.out.cells);
        cells.push(Cell::between(0, ends[0], empty));
        let pairs = ends.iter().zip(&ends[1..]);
        cells.extend(pairs.map(move |(&last, &end)| Cell::between(last + gap, end, empty)));
    }

    fn empty_kind(&self) -> FieldKind {
        if self.dialect.null.is_empty() { FieldKind::Null } else { FieldKind::Plain }
    }

    /// Groups the cells into records, and corrects those next to a line end of another length.
    /// Returns where the last record ends.
    fn push_records(&mut self) -> usize {
        let Fill { dialect, text, marks, .. } = *self;
        let Dialect { eol, delimiter, .. } = dialect;
        let (ends, empty) = (marks.field_ends.as_slice(), self.empty_kind());
        let out = &mut *self.out;
        let (mut start, mut first, mut eol_len) = (0, 0, delimiter.len());
        for last in marks.last_fields.as_slice().iter().map(|&last| last as usize) {
            if start == text.len() {
                break;
            }
            if eol_len != delimiter.len() {
                out.cells[first] = Cell::between(start as u32, ends[first], empty);
            }
            let line_end = ends[last] as usize;
            let (line, at_end) = (&text[start..line_end], line_end == text.len());
            if line.ends_with(b"\r")
                && matches!(eol, LineEnd::Lf)
                && !(at_end && marks.ends_in_quotes)
            {
                let end = (start + len_without_crs(line, dialect.text_escape())) as u32;
                out.cells[last] = Cell::between(out.cells[last].span().start as u32, end, empty);
            }
            eol_len = if at_end { 0 } else { eol.len_at(text, line_end) };
            out.push_row(start..line_end + eol_len, first..last + 1, None);
            (start, first) = (line_end + eol_len, last + 1);
        }
        out.cells.truncate(first);
        start
    }

    fn mark_nulls(&mut self) {
        let (text, null) = (self.text, &self.dialect.null[..]);
        if null.is_empty() {
            return;
        }
        // Comparing a whole word needs no branch, and nulls are hard to predict.
        let word =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let (null_word, mask) = (word(null), first_bits(8 * null.len()));
        for cell in &mut self.out.cells {
            let span = cell.span();
            let is_null = match text[span.start..].first_chunk().filter(|_| null.len() <= 8) {
                Some(&bytes) => {
                    (u64::from_le_bytes(bytes) & mask == null_word)
                        & (span.end - span.start == null.len())
                }
                None => text[span] == *null,
            };
            cell.apply(select_unpredictable(is_null, Cell::NULLIFY, 0));
        }
    }

    #[inline(always)]
    fn read_irregular_fields<S: Simd>(&mut self, simd: S) {
        let Fill { dialect, text, marks, ref mut out } = *self;
        let mut rows = &mut out.rows[..];
        for index in marks.irregular.as_slice().iter().map(|&index| index as usize) {
            let Some(cell) = out.cells.get_mut(index) else { break };
            if cell.kind() == FieldKind::Null || cell.is_in_scratch() {
                continue;
            }
            while rows.get(1).is_some_and(|next| next.cells().start <= index) {
                rows = &mut rows[1..];
            }
            let (row, span) = (&mut rows[0], cell.span());
            if !row.cells().contains(&index) {
                continue;
            }
            let is_end_marker = row.cells().len() == 1 && span.len() == 2;
            let field = index - row.cells().start;
            let (scratch, start) = (&mut out.scratch, span.start);
            let from = scratch.len();
            let specials = dialect.quote.map(|quote| [quote, dialect.escape.unwrap_or(quote)]);
            let (kind, flaw) = match specials {
                Some(specials @ [quote, _])
                    if dialect.style == Style::PostgresCsv
                        && text[span.clone()].contains(&quote) =>
                {
                    let flaw =
                        read_partly_quoted(simd, dialect, specials, text, span, field, scratch);
                    (FieldKind::Quoted, flaw)
                }
                Some(specials @ [quote, _]) if text.get(start) == Some(&quote) => {
                    (FieldKind::Quoted, read_quoted(simd, specials, text, span, field, scratch))
                }
                _ => (FieldKind::Plain, read_unquoted(dialect, &text[span], field, scratch)),
            };
            *cell = Cell::in_scratch(from..scratch.len(), kind);
            row.flaw = match flaw {
                None => continue,
                Some(Flaw::MisplacedEndMarker { .. }) if is_end_marker => Some(Flaw::EndMarker),
                flaw => Flaw::graver(row.flaw, flaw),
            };
        }
    }
}

/// The length of a line without the CRs that belong to its line end.
#[inline]
fn len_without_crs(line: &[u8], escape: Option<u8>) -> usize {
    let run = |bytes: &[u8], of: u8| bytes.iter().rev().take_while(|&&byte| byte == of).count();
    let len = line.len() - run(line, b'\r');
    len + escape.map_or(0, |escape| run(&line[..len], escape) % 2)
}

/// Unquotes the regular fields. An empty field starts with its separator, which has no quote.
fn remove_quotes(text: &[u8], quote: u8, cells: &mut [Cell]) {
    let mut changes = [0; 256];
    changes[usize::from(quote)] = Cell::UNQUOTE;
    for cell in cells {
        // A cell in scratch space starts beyond any text.
        if let Some(&first) = text.get(cell.span().start) {
            cell.apply(changes[usize::from(first)]);
        }
    }
}
