//! What the formats with one record a line, and no quoting, have in common.

use memchr::{memchr, memrchr, memrchr2};

use crate::cutter::Cut;
use crate::{DialectError, Flaw, LineEnd};

/// One record's line.
pub(crate) struct Line<'a> {
    /// Without the line end.
    pub content: &'a [u8],
    /// With the line end.
    pub len: usize,
    pub flaw: Option<Flaw>,
}

impl<'a> Line<'a> {
    /// The first line of `text`.
    #[inline]
    pub fn first(text: &'a [u8], eol: &LineEnd) -> Line<'a> {
        let end = eol.find(text).unwrap_or(text.len()..text.len());
        let mut line = Line { content: &text[..end.start], len: end.end, flaw: None };
        if matches!(eol, LineEnd::Lf) {
            while let [content @ .., b'\r'] = line.content {
                line.content = content;
            }
            line.flaw =
                memchr(b'\r', line.content).map(|_| Flaw::StrayCarriageReturn { field: None });
        }
        line
    }
}

/// Refuses settings that no file could match.
pub(crate) fn check(eol: &LineEnd, null: Option<&[u8]>) -> Result<(), DialectError> {
    if eol.bytes().is_empty() {
        return Err(DialectError::Empty("line end"));
    }
    if !null.is_none_or(crate::records::is_text) {
        return Err(DialectError::NullNotText);
    }
    Ok(())
}

pub(crate) struct Cutter<'a> {
    eol: &'a LineEnd,
    /// The earlier windows, which held no line end.
    searched: usize,
}

impl<'a> Cutter<'a> {
    pub fn new(eol: &'a LineEnd) -> Result<Self, DialectError> {
        check(eol, None)?;
        Ok(Cutter { eol, searched: 0 })
    }

    pub fn lookahead(&self) -> usize {
        self.eol.bytes().len()
    }

    pub fn scan(&mut self, text: &[u8], window: usize) -> Cut {
        let from = std::mem::replace(&mut self.searched, window);
        let end_of = |at: usize| from + at + self.eol.len_at(text, from + at);
        let last_end = match (self.eol, self.eol.bytes()) {
            (LineEnd::Cr, _) => memrchr2(b'\r', b'\n', &text[from..window]).map(end_of),
            (_, &[byte]) => memrchr(byte, &text[from..window]).map(end_of),
            // A longer line end may overlap itself, so it is matched from the left.
            _ => {
                let next = |&at: &usize| {
                    let found =
                        self.eol.find(&text[at..]).filter(|found| at + found.start < window);
                    Some(at + found?.end)
                };
                std::iter::successors(next(&from), next).last()
            }
        };
        Cut { last_end, in_quotes: false }
    }
}
