//! Finds where a chunk may end, in each format's way.

use crate::{DialectError, Format, InstructionSet, delimited, lines};

/// What a [`Cutter`] found in a window.
pub(crate) struct Cut {
    /// Just past the last record that ends in the window. Its line end may reach beyond it.
    pub last_end: Option<usize>,
    /// Whether a quote is still open.
    pub in_quotes: bool,
}

/// The search for one chunk's end.
pub(crate) enum Cutter<'a> {
    Delimited(delimited::Cutter<'a>),
    Lines(lines::Cutter<'a>),
}

impl<'a> Cutter<'a> {
    pub fn new(format: &'a Format, instructions: InstructionSet) -> Result<Self, DialectError> {
        Ok(match format {
            Format::Delimited(dialect) => {
                Self::Delimited(delimited::Cutter::new(dialect, instructions)?)
            }
            Format::Fixed(_) | Format::Regex(_) | Format::Json(_) => {
                Self::Lines(lines::Cutter::new(format.eol())?)
            }
        })
    }

    /// How many bytes past its window [`scan`](Self::scan) must see: at least one.
    pub fn lookahead(&self) -> usize {
        match self {
            Self::Delimited(cutter) => cutter.lookahead(),
            Self::Lines(cutter) => cutter.lookahead(),
        }
    }

    /// Searches `text[..window]`, which starts at a record. If no record ends there it is called
    /// again with a larger window, and must then go on from where it was to stay linear.
    pub fn scan(&mut self, text: &[u8], window: usize) -> Cut {
        match self {
            Self::Delimited(cutter) => cutter.scan(text, window),
            Self::Lines(cutter) => cutter.scan(text, window),
        }
    }

    /// After a scan that ended in quotes, where they opened.
    pub fn open_quote(&self, text: &[u8]) -> usize {
        match self {
            Self::Delimited(cutter) => cutter.last_field(text),
            Self::Lines(_) => 0,
        }
    }
}
