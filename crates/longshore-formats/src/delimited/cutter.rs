//! Finds the last record end in a window of CSV or TEXT.

use super::lexer::{Lexer, Pass};
use crate::cutter::Cut;
use crate::simd::{BLOCK, Baseline, Simd, first_bits};
use crate::{Dialect, DialectError, InstructionSet, LineEnd};

pub(crate) struct Cutter<'a> {
    dialect: &'a Dialect,
    instructions: InstructionSet,
    /// At the end of the whole blocks that earlier windows held.
    lexer: Lexer<'a>,
}

impl<'a> Cutter<'a> {
    pub fn new(dialect: &'a Dialect, instructions: InstructionSet) -> Result<Self, DialectError> {
        dialect.check()?;
        Ok(Cutter { dialect, instructions, lexer: Lexer::new(dialect) })
    }

    pub fn lookahead(&self) -> usize {
        self.dialect.delimiter.len().max(self.dialect.eol.bytes().len())
    }

    pub fn scan(&mut self, text: &[u8], window: usize) -> Cut {
        let (last, in_quotes) =
            self.lexer.run(self.instructions, Scan { resume: &mut self.lexer, text, window });
        Cut { last_end: last.map(|at| at + self.dialect.eol.len_at(text, at)), in_quotes }
    }

    /// Where the field that the last scan ended in starts, if that is still in the first record.
    pub fn last_field(&self, text: &[u8]) -> usize {
        let mut lexer = Lexer::new(self.dialect);
        let mut start = 0;
        while lexer.at <= self.lexer.at {
            let at = lexer.at;
            if let Some(bit) = lexer.next(Baseline, text).separators.checked_ilog2() {
                start = text.len().min(at + bit as usize + self.dialect.delimiter.len());
            }
        }
        start
    }
}

/// Finds where records end, for a caller that passes them on without parsing them.
pub struct RecordEnds<'a>(Cutter<'a>);

impl<'a> RecordEnds<'a> {
    pub fn new(dialect: &'a Dialect) -> Result<Self, DialectError> {
        Cutter::new(dialect, InstructionSet::best()).map(RecordEnds)
    }

    /// Just past the last record end in `text`, which starts at a record. If there is none, this
    /// may be called again with more of the same text, and goes on from where it was.
    pub fn last(&mut self, text: &[u8]) -> Option<usize> {
        // A line end that the text stops in the middle of must be seen again.
        let window = text.len().saturating_sub(self.0.dialect.eol.bytes().len() - 1);
        self.0.scan(text, window).last_end
    }
}

struct Scan<'a, 'b> {
    resume: &'b mut Lexer<'a>,
    text: &'b [u8],
    window: usize,
}

impl<'a> Pass<'a> for Scan<'a, '_> {
    /// Where the last line end starts, and whether a quote is open after it.
    type Output = (Option<usize>, bool);

    #[inline(always)]
    fn run<S: Simd>(self, simd: S, mut lexer: Lexer<'a>) -> Self::Output {
        let mut last = (0, 0);
        while lexer.at + BLOCK <= self.window {
            let found = (lexer.at, lexer.next(simd, self.text).record_ends);
            last = std::hint::select_unpredictable(found.1 != 0, found, last);
        }
        // The block that the window ends in may look different once there is more text.
        *self.resume = lexer;
        let in_window = first_bits(self.window - lexer.at);
        let found = (lexer.at, lexer.next(simd, self.text).record_ends & in_window);
        let (at, ends) = if found.1 != 0 { found } else { last };
        (ends.checked_ilog2().map(|bit| at + bit as usize), lexer.in_quotes())
    }
}

/// The number of line ends in `text`, which starts at a record.
pub(crate) fn count_lines(dialect: &Dialect, text: &[u8]) -> u64 {
    let eol = dialect.eol.physical();
    if !matches!(eol, LineEnd::Exact(bytes) if bytes.len() > 1) || dialect.check().is_err() {
        return eol.count(text);
    }
    // A long line end can overlap a delimiter or itself. Only by matching as the lexer does is the
    // count the same wherever the text was cut.
    let (mut lexer, mut count) = (Lexer::new(dialect), 0);
    while lexer.at < text.len() {
        count += u64::from(lexer.next(Baseline, text).line_ends.count_ones());
    }
    count
}
