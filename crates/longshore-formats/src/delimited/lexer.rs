//! Finds the delimiters and line ends that count, 64 bytes at a time.
//!
//! [`Dialect::check`] keeps quotes and escapes out of separators, and each separator out of the
//! other. So the three steps need no feedback: find escaped bytes, match separators, then drop
//! those inside quotes.

use std::mem::replace;

use crate::simd::{BLOCK, Simd, first_bits};
use crate::{Dialect, LineEnd, Style};

/// What a block holds. A separator is marked at its first byte.
pub(super) struct Block {
    /// Delimiters and line ends. The CRs that go with an LF are left to the caller.
    pub separators: u64,
    /// The separators that end records.
    pub record_ends: u64,
    /// The same, with those inside quotes.
    pub line_ends: u64,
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
    escape: Option<u8>,
    escapes_separators: bool,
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

/// The bytes that follow `bits`, passing the block's last bit on through `carry`.
#[inline(always)]
fn following(bits: u64, carry: &mut u64) -> u64 {
    bits << 1 | replace(carry, bits >> 63)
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
            escape: dialect.distinct_escape(),
            escapes_separators: dialect.style == Style::Text,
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

    /// Whether the blocks so far end inside quotes.
    pub fn in_quotes(&self) -> bool {
        self.quoted != 0
    }

    /// Reads one block, taking the end of `text` for the end of the input.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, text: &[u8]) -> Block {
        let (bytes, present) = simd.load_at(text, self.at);
        let (mut escapes, mut escaped) = (0, 0);
        if let Some(escape) = self.escape {
            escapes = self.acting_escapes(simd.equal(bytes, escape) & present);
            escaped = following(escapes, &mut self.after_escape);
        }

        let unescaped = if self.escapes_separators { present & !escaped } else { present };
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

        let (mut quoted, mut after_closing_quotes) = (0, 0);
        if let Some(quote) = self.quote {
            let quotes = simd.equal(bytes, quote) & present & !escaped;
            (quoted, after_closing_quotes) = self.follow_quotes(simd, quotes, field_starts);
            escapes &= quoted;
            crs &= !quoted;
        }

        let after_crs = following(crs, &mut self.after_cr);
        let mut irregular = escapes | after_closing_quotes & !(delimiters | line_ends | crs);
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
            irregular: irregular & present,
        }
    }

    /// Drops the escapes that are themselves escaped: every second one of each run.
    #[inline(always)]
    fn acting_escapes(&self, escapes: u64) -> u64 {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        let escapes = escapes & !self.after_escape;
        let run_starts = escapes & !(escapes << 1);
        // Adding a run's first bit carries through the run and clears it.
        let runs_from_odd = escapes & escapes.wrapping_add(run_starts & EVEN);
        escapes & (EVEN ^ runs_from_odd)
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
        let bit = |at: usize| if at < BLOCK { 1u64 << at } else { 0 };
        let mut field_starts = bit(self.separator_end.wrapping_sub(self.at));
        let covered = first_bits(self.separator_end.saturating_sub(self.at));
        let (mut candidates, mut matched) = ((*delimiters | *line_ends) & !covered, 0);
        while candidates != 0 {
            let start = candidates.trailing_zeros() as usize;
            let end =
                start + if *line_ends & 1 << start == 0 { delimiter.len() } else { eol.len() };
            matched |= 1 << start;
            field_starts |= bit(end);
            candidates &= !first_bits(end);
            self.separator_end = self.at + end;
        }
        *delimiters &= matched;
        *line_ends &= matched;
        field_starts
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
