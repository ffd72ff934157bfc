//! Splits chunks into records, in each format's way.

use crate::records::MAX_BATCH_BYTES;
use crate::{Chunk, DialectError, Flaw, Format, InstructionSet, Records, delimited};

/// Splits chunks into records. Threads share one, each with its own [`Records`].
pub struct Parser {
    splitter: Splitter,
    instructions: InstructionSet,
}

enum Splitter {
    Delimited(delimited::Splitter),
}

impl Parser {
    /// Checks the format and prepares for it.
    pub fn new(format: &Format) -> Result<Parser, DialectError> {
        let splitter = match format {
            Format::Delimited(dialect) => Splitter::Delimited(delimited::Splitter::new(dialect)?),
        };
        Ok(Parser { splitter, instructions: InstructionSet::best() })
    }

    /// Parses with these instructions instead of the fastest.
    pub fn with_instructions(mut self, instructions: InstructionSet) -> Parser {
        self.instructions = instructions;
        self
    }

    /// Replaces `out` with a cache-sized batch of the records from byte `from` of the chunk.
    /// Returns where to go on, which is the chunk's length at its end.
    ///
    /// Any bytes can be parsed: where a sample stops in mid-record, that record is flawed or short.
    pub fn parse(&self, chunk: &Chunk, from: usize, out: &mut Records) -> usize {
        let from = from.min(chunk.bytes.len());
        let text = &chunk.bytes[from..chunk.bytes.len().min(from + MAX_BATCH_BYTES)];
        out.begin(from);
        let len = match &self.splitter {
            Splitter::Delimited(splitter) => splitter.split(text, self.instructions, out),
        };
        if len == MAX_BATCH_BYTES {
            out.flaw_last(Flaw::TooLong);
        }
        from + len
    }
}
