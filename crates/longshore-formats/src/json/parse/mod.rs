//! Turns a chunk into records that have exactly the wanted fields.

mod keys;
mod record;
mod wanted;

use std::ops::Range;
use std::sync::Mutex;

use super::balance::Balance;
use super::syntax::{self, Invalid, byte, is_space};
use super::{BYTE_ORDER_MARK, JsonFlaw, JsonLayout, JsonMistake, JsonPath};
use crate::records::text_flaw;
use crate::{Chunk, Flaw, InstructionSet, Records};
use record::{Memory, Reader};
use wanted::Wanted;
pub use wanted::fold_name;

pub(crate) struct Splitter {
    wanted: Wanted,
    /// What earlier batches learned, for any thread to take.
    memories: Mutex<Vec<Memory>>,
}

impl Splitter {
    pub fn new(layout: &JsonLayout) -> Splitter {
        Splitter { wanted: Wanted::new(layout), memories: Mutex::default() }
    }

    pub fn unmatched_keys(&self) -> Vec<JsonPath> {
        self.wanted.unmatched_keys()
    }

    /// Fills `out` from the start of `text`, which is at `from` in the chunk. Returns the number
    /// of bytes used.
    pub fn split(
        &self,
        chunk: &Chunk,
        from: usize,
        text: &[u8],
        instructions: InstructionSet,
        out: &mut Records,
    ) -> usize {
        let memories = || self.memories.lock().expect("nothing panics under this lock");
        let memory = memories().pop();
        let mut memory = memory.unwrap_or_else(|| Memory::new(&self.wanted));
        let reader = Reader::new(&self.wanted, &mut memory, text);
        let mut batch = Batch { layout: &self.wanted.layout, reader, text, instructions, out };

        let spans = &chunk.json_records;
        let len = if !spans.is_empty() {
            let rest = &spans[spans.partition_point(|span| (span.start as usize) < from)..];
            batch.fill(rest.iter().map(|span| span.start as usize - from..span.end as usize - from))
        } else if from == 0 && is_one_value(text, instructions) {
            batch.fill(std::iter::once(0..text.len()))
        } else {
            batch.fill_with_lines()
        };
        memories().push(memory);
        check_text(&text[..len], out);
        len
    }
}

/// Whether `text` is the span of one record, which may cover several lines, parsed by itself.
fn is_one_value(text: &[u8], instructions: InstructionSet) -> bool {
    text.last().is_some_and(|&last| !is_space(last))
        && Balance::default().len(text, instructions) == Some(text.len())
}

/// Flaws each record that is not text, in a wanted field or anywhere else.
fn check_text(text: &[u8], out: &mut Records) {
    let is_utf8 = simdutf8::basic::from_utf8(text).is_ok();
    if !is_utf8 {
        out.check_text(text);
    }
    // The grammar has no place for NUL, so a record that holds one is already flawed.
    for row in out.rows.iter_mut().filter(|row| !is_utf8 || row.flaw.is_some()) {
        row.flaw = Flaw::graver(row.flaw, text_flaw(&text[row.span()], None));
    }
}

struct Batch<'a> {
    layout: &'a JsonLayout,
    reader: Reader<'a>,
    text: &'a [u8],
    instructions: InstructionSet,
    out: &'a mut Records,
}

impl Batch<'_> {
    fn fill(&mut self, spans: impl Iterator<Item = Range<usize>>) -> usize {
        for span in spans {
            if self.reader.read(span.start..self.text.len()).is_ok_and(|end| end == span.end) {
                self.reader.push(span.clone(), None, self.out);
            } else {
                self.push_bad(span.clone(), span.end);
            }
            if self.out.is_full(span.end) {
                return span.end;
            }
        }
        self.text.len()
    }

    fn fill_with_lines(&mut self) -> usize {
        let (text, eol) = (self.text, self.layout.eol());
        let mut at = 0;
        while self.out.rows.is_empty() || !self.out.is_full(at) {
            let start = syntax::skip_space(text, at);
            if start == text.len() {
                return start;
            }
            if text[start..].starts_with(BYTE_ORDER_MARK) {
                at = start + BYTE_ORDER_MARK.len();
                continue;
            }
            let read = self.reader.read(start..text.len()).ok();
            let on_one_line = read.filter(|&end| eol.find(&text[start..end]).is_none());
            if let Some(end) = on_one_line.and_then(|end| self.span_end(end)) {
                self.reader.push(start..end, None, self.out);
                at = end;
            } else {
                let ending = self.bad_ending(start);
                self.push_bad(start..ending.end, ending.start);
                at = ending.end;
            }
        }
        at
    }

    /// Where the span of a value that ends at `end` does: past its line end, or right there if
    /// another object follows. `None` if anything else follows.
    #[inline]
    fn span_end(&self, end: usize) -> Option<usize> {
        let eol = self.layout.eol();
        for at in end..self.text.len() {
            match self.text[at] {
                b'\n' => return Some(at + 1),
                b'\r' if self.layout.cr_ends_lines => return Some(at + eol.len_at(self.text, at)),
                b'{' => return Some(end),
                other if is_space(other) => {}
                _ => return self.text[at..].starts_with(BYTE_ORDER_MARK).then_some(end),
            }
        }
        Some(self.text.len())
    }

    /// The line end, which may be empty, of a bad record. The record takes the rest of its line,
    /// unless it is a balanced object with another after it.
    #[cold]
    fn bad_ending(&self, start: usize) -> Range<usize> {
        let (rest, mut balance) = (&self.text[start..], Balance::default());
        let (mut window, mut may_share_line) = (512, rest[0] == b'{');
        loop {
            // Looking far ahead for each record would be quadratic on a long line of them.
            let seen = &rest[..window.min(rest.len())];
            let line_end = self.layout.eol().find(seen).map(|found| found.start);
            let line = &seen[..line_end.unwrap_or(seen.len())];
            if may_share_line && let Some(len) = balance.len(line, self.instructions) {
                match self.span_end(start + len) {
                    Some(end) => return start + len..end,
                    None => may_share_line = false,
                }
            }
            let end = start + line.len();
            if line_end.is_some() {
                return end..end + self.layout.eol().len_at(self.text, end);
            } else if end == self.text.len() {
                return end..end;
            }
            window *= 2;
        }
    }

    /// Reads a bad record again, up to `end` only, so that nothing after it has a say.
    #[cold]
    fn push_bad(&mut self, span: Range<usize>, end: usize) {
        let invalid = match self.reader.read(span.start..end) {
            _ if byte(self.text, span.start) != b'{' => {
                let invalid = syntax::whole(&self.text[span.start..end]).err();
                invalid.map(|invalid| Invalid { at: span.start + invalid.at, ..invalid })
            }
            Ok(end) => Some(Invalid {
                mistake: JsonMistake::TextAfter,
                at: syntax::skip_space(self.text, end),
            }),
            Err(invalid) => Some(invalid),
        };
        let invalid = invalid.map(|invalid| invalid.named(&self.text[..end]));
        let flaw = invalid.map_or(JsonFlaw::NotAnObject, |Invalid { mistake, at }| {
            JsonFlaw::Invalid { mistake, at: (at - span.start) as u32 }
        });
        self.reader.push(span, Some(flaw.into()), self.out);
    }
}
