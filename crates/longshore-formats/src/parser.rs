//! Splits chunks into records, in each format's way.

use crate::records::MAX_BATCH_BYTES;
use crate::{
    Chunk, DialectError, Flaw, Format, InstructionSet, JsonPath, Records, delimited, fixed, json,
    regex,
};

/// Splits chunks into records. Threads share one, each with its own [`Records`].
pub struct Parser {
    splitter: Splitter,
    instructions: InstructionSet,
}

enum Splitter {
    Delimited(delimited::Splitter),
    Fixed(fixed::Splitter),
    Regex(regex::Splitter),
    Json(json::Splitter),
}

impl Parser {
    /// Checks the format and prepares for it.
    pub fn new(format: &Format) -> Result<Parser, DialectError> {
        let splitter = match format {
            Format::Delimited(dialect) => Splitter::Delimited(delimited::Splitter::new(dialect)?),
            Format::Fixed(layout) => Splitter::Fixed(fixed::Splitter::new(layout)?),
            Format::Regex(layout) => Splitter::Regex(regex::Splitter::new(layout)?),
            Format::Json(layout) => Splitter::Json(json::Splitter::new(layout)),
        };
        Ok(Parser { splitter, instructions: InstructionSet::best() })
    }

    /// Parses with these instructions instead of the fastest.
    pub fn with_instructions(mut self, instructions: InstructionSet) -> Parser {
        self.instructions = instructions;
        self
    }

    /// The names of the fields, if the format gives them: a pattern's named groups.
    pub fn field_names(&self) -> Option<Vec<String>> {
        match &self.splitter {
            Splitter::Regex(splitter) => splitter.field_names(),
            _ => None,
        }
    }

    /// Up to 100 of the JSON keys met so far whose values no field takes.
    pub fn unmatched_keys(&self) -> Vec<JsonPath> {
        match &self.splitter {
            Splitter::Json(splitter) => splitter.unmatched_keys(),
            _ => Vec::new(),
        }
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
            Splitter::Fixed(splitter) => splitter.split(chunk, from, text, out),
            Splitter::Regex(splitter) => splitter.split(text, out),
            Splitter::Json(splitter) => splitter.split(chunk, from, text, self.instructions, out),
        };
        if len == MAX_BATCH_BYTES {
            out.flaw_last(Flaw::TooLong);
        }
        from + len
    }
}
