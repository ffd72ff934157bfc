//! Finds the delimiters and line ends that count, 64 bytes at a time.
//!
//! [`Dialect::check`] keeps quotes and escapes out of separators, and each separator out of the
//! other. So the three steps need no feedback: find escaped bytes, match separators, then drop
//! those inside quotes.

use crate::simd::{BLOCK, Kernel, Simd, alternate, first_bits, following};
use crate::{Dialect, InstructionSet, LineEnd, Style};

/// What a block holds. A separator is marked at its first byte.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    /// Delimiters and line ends. The CRs that go with an LF are left to the caller.
    pub separators: u64,
    /// The separators that end records.
    pub record_ends: u64,
    /// The same, with those inside quotes.
    pub line_ends: u64,
    /// The bytes inside quotes.
    pub quoted: u64,
    /// At least one byte, or else the separator, of each field that needs more than its outer
    /// quotes removed.
    pub irregular: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Eol {
    Lf,
    Cr,
    Exact,
}

/// A position in a text that starts at a record, with all that earlier blocks mean for the next.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    dialect: &'a Dialect,
    delimiter: u8,
    eol: Eol,
    eol_byte: u8,
    quote: Option<u8>,
    quotes_anywhere: bool,
    escape: Option<u8>,
    /// The null marker's second byte, if it is the escape and one more.
    null_letter: Option<u8>,
    has_long_separator: bool,

    /// Where the next block starts.
    pub at: usize,
    /// Just past the last separator, if separators can be long.
    separator_end: usize,
    /// All ones inside quotes.
    quoted: u64,
    // Each of these is 1 if the last block's last byte was such a byte.
    after_separator: u64,
    after_closing_quote: u64,
    after_escape: u64,
    after_cr: u64,
}

/// A loop over blocks, which is a [`Kernel`] but for being given its lexer.
pub(super) trait Pass<'a> {
    type Output;

    fn run<S: Simd>(self, simd: S, lexer: Lexer<'a>) -> Self::Output;
}

/// Compiles a pass separately for ordinary CSV and TEXT, where the lexer's options are constants.
struct Specialised<'a, P>(Lexer<'a>, P);

impl<'a, P: Pass<'a>> Kernel for Specialised<'a, P> {
    type Output = P::Output;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> P::Output {
        let Specialised(lexer, pass) = self;
        let ordinary = Lexer { eol: Eol::Lf, eol_byte: b'\n', has_long_separator: false, ..lexer };
        match (lexer.eol, lexer.has_long_separator, lexer.quote, lexer.escape) {
            (Eol::Lf, false, quote @ Some(_), None) => {
                pass.run(simd, Lexer { quote, escape: None, ..ordinary })
            }
            (Eol::Lf, false, None, escape @ Some(_)) => {
                pass.run(simd, Lexer { quote: None, escape, ..ordinary })
            }
            _ => pass.run(simd, lexer),
        }
    }
}

impl<'a> Lexer<'a> {
    /// The dialect must have passed its check.
    pub fn new(dialect: &'a Dialect) -> Self {
        let (eol, eol_byte) = match &dialect.eol {
            LineEnd::Lf => (Eol::Lf, b'\n'),
            LineEnd::Cr => (Eol::Cr, b'\n'),
            LineEnd::Exact(bytes) => (Eol::Exact, bytes[0]),
        };
        Lexer {
            dialect,
            delimiter: dialect.delimiter[0],
            eol,
            eol_byte,
            quote: dialect.quote,
            quotes_anywhere: dialect.style == Style::PostgresCsv,
            escape: dialect.distinct_escape(),
            null_letter: match dialect.null[..] {
                [first, letter] if Some(first) == dialect.text_escape() => Some(letter),
                _ => None,
            },
            has_long_separator: dialect.delimiter.len() > 1 || dialect.eol.bytes().len() > 1,
            at: 0,
            separator_end: 0,
            quoted: 0,
            after_separator: 1,
            after_closing_quote: 0,
            after_escape: 0,
            after_cr: 0,
        }
    }

    pub fn run<P: Pass<'a>>(self, instructions: InstructionSet, pass: P) -> P::Output {
        instructions.run(Specialised(self, pass))
    }

    /// Whether the blocks so far end inside quotes.
    pub fn in_quotes(&self) -> bool {
        self.quoted != 0
    }

    /// Reads one block, taking the end of `text` for the end of the input.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, text: &[u8]) -> Block {
        let (bytes, present) = simd.load_at(text, self.at);
        self.next_loaded(simd, text, bytes, present)
    }

    /// Like `next`, given the block's bytes and the mask of those that are `present` in `text`.
    #[inline(always)]
    pub fn next_loaded<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        bytes: S::Vector,
        present: u64,
    ) -> Block {
        let (mut escapes, mut escaped) = (0, 0);
        if let Some(escape) = self.escape {
            escapes = alternate(simd.equal(bytes, escape) & present & !self.after_escape);
            escaped = following(escapes, &mut self.after_escape);
        }

        // Only TEXT has an escape and no quote, and only there does it act on separators.
        let unescaped = if self.quote.is_none() { present & !escaped } else { present };
        let mut delimiters = simd.equal(bytes, self.delimiter) & unescaped;
        let mut line_ends = simd.equal(bytes, self.eol_byte) & unescaped;
        let mut crs = if self.eol == Eol::Exact { 0 } else { simd.equal(bytes, b'\r') & unescaped };
        if self.eol == Eol::Cr {
            line_ends |= crs;
        }
        let field_starts = if self.has_long_separator {
            self.match_long(simd, text, &mut delimiters, &mut line_ends)
        } else {
            following(delimiters | line_ends, &mut self.after_separator)
        };

        let (mut quoted, mut after_closing_quotes, mut late_quotes) = (0, 0, 0);
        if let Some(quote) = self.quote {
            let quotes = simd.equal(bytes, quote) & present;
            if self.quotes_anywhere {
                (quoted, after_closing_quotes) = self.follow_all_quotes(simd, quotes, escaped);
                late_quotes = quotes & quoted & !field_starts;
            } else {
                (quoted, after_closing_quotes) =
                    self.follow_quotes(simd, quotes & !escaped, field_starts);
            }
            escapes &= quoted;
            crs &= !quoted;
        } else if let Some(letter) = self.null_letter {
            // Nulls are common and need no unescaping.
            let ends = delimiters | line_ends;
            escapes &= !(field_starts & simd.equal(bytes, letter) >> 1 & ends >> 2);
        }

        let after_crs = following(crs, &mut self.after_cr);
        let mut irregular =
            escapes | late_quotes | after_closing_quotes & !(delimiters | line_ends | crs);
        if self.eol == Eol::Cr {
            line_ends &= !after_crs | crs;
        } else {
            irregular |= after_crs & !(line_ends | crs);
        }
        self.at += BLOCK;
        Block {
            separators: (delimiters | line_ends) & !quoted,
            record_ends: line_ends & !quoted,
            line_ends,
            quoted,
            irregular: irregular & present,
        }
    }

    /// Narrows the separators' first bytes to whole matches that do not overlap, from left to
    /// right. Returns the bytes that follow a match.
    #[inline(always)]
    fn match_long<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        delimiters: &mut u64,
        line_ends: &mut u64,
    ) -> u64 {
        let (delimiter, eol) = (&self.dialect.delimiter[..], self.dialect.eol.bytes());
        for (matches, separator) in [(&mut *delimiters, delimiter), (&mut *line_ends, eol)] {
            for (i, &byte) in separator.iter().enumerate().skip(1) {
                let (bytes, present) = simd.load_at(text, self.at + i);
                *matches &= simd.equal(bytes, byte) & present;
            }
        }
        let shift = |bits: u64, by: usize| if by < BLOCK { bits << by } else { 0 };
        // The bytes of each match after its first. This is exact up to the first overlap.
        let tails = |matches: u64, len: usize| shift(matches, len).wrapping_sub(matches << 1);
        let mut overlapped = first_bits(self.separator_end.saturating_sub(self.at));
        loop {
            *delimiters &= !overlapped;
            *line_ends &= !overlapped;
            let covered = tails(*delimiters, delimiter.len()) | tails(*line_ends, eol.len());
            overlapped = covered & (*delimiters | *line_ends);
            if overlapped == 0 {
                break;
            }
            overlapped &= overlapped.wrapping_neg();
        }
        let carried = shift(1, self.separator_end.wrapping_sub(self.at));
        if let Some(last) = (*delimiters | *line_ends).checked_ilog2() {
            let len = if *line_ends >> last == 0 { delimiter.len() } else { eol.len() };
            self.separator_end = self.at + last as usize + len;
        }
        carried | shift(*delimiters, delimiter.len()) | shift(*line_ends, eol.len())
    }

    /// Like `follow_quotes`, where every quote counts unless it is escaped inside quotes.
    #[inline(always)]
    fn follow_all_quotes<S: Simd>(&mut self, simd: S, quotes: u64, mut escaped: u64) -> (u64, u64) {
        loop {
            let quoted = simd.running_parity(quotes & !escaped) ^ self.quoted;
            let outside = quotes & escaped & !quoted;
            if outside == 0 {
                self.quoted = 0u64.wrapping_sub(quoted >> 63);
                return (quoted, following(quotes & !quoted, &mut self.after_closing_quote));
            }
            escaped &= !(outside & outside.wrapping_neg());
        }
    }

    /// Returns the bytes inside quotes, and those that follow a closing quote.
    ///
    /// Quotes alternate between opening and closing, a doubled one doing both. That holds until
    /// one would open in mid-field: it is ordinary, like the rest of its field, so the count is
    /// made again without them.
    #[inline(always)]
    fn follow_quotes<S: Simd>(
        &mut self,
        simd: S,
        mut quotes: u64,
        field_starts: u64,
    ) -> (u64, u64) {
        loop {
            let quoted = simd.running_parity(quotes) ^ self.quoted;
            let mut carry = self.after_closing_quote;
            let after_closing = following(quotes & !quoted, &mut carry);
            let doubled = if self.escape.is_none() { after_closing } else { 0 };
            let ordinary = quotes & quoted & !(field_starts | doubled);
            if ordinary == 0 {
                self.quoted = 0u64.wrapping_sub(quoted >> 63);
                self.after_closing_quote = carry;
                return (quoted, after_closing);
            }
            let from_first = |bits: u64| bits | bits.wrapping_neg();
            let rest_of_block = from_first(ordinary);
            quotes &= !rest_of_block | from_first(field_starts & rest_of_block);
        }
    }
}
