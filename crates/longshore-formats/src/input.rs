//! A source being read: sampling it, skipping its preamble and cutting it into chunks.

use std::io::Read;

use crate::buffer::Buffer;
use crate::cutter::Cutter;
use crate::{Chunk, Format, InstructionSet, LineEnd, MAX_RECORD_BYTES, ReadError};

/// How much more is read at a time while looking for the end of a long record or line.
const GROWTH: usize = 256 << 10;

/// How a source's bytes become text. The default is UTF-8.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decoding {}

/// A source being read.
pub struct Input {
    /// `None` once it has ended, since a terminal would go on after that.
    reader: Option<Box<dyn Read + Send>>,
    text: Buffer,
    offset: u64,
    line: u64,
    record_limit: usize,
    instructions: InstructionSet,
}

impl Input {
    /// Starts reading, and drops a byte-order mark.
    pub fn new(reader: Box<dyn Read + Send>, _decoding: &Decoding) -> Result<Input, ReadError> {
        let mut input = Input {
            reader: Some(reader),
            text: Buffer::default(),
            offset: 0,
            line: 1,
            record_limit: MAX_RECORD_BYTES,
            instructions: InstructionSet::best(),
        };
        if input.peek(3)? == "\u{feff}".as_bytes() {
            input.consume(3, 0);
        }
        Ok(input)
    }

    /// Lowers the limit on a record's length from [`MAX_RECORD_BYTES`].
    pub fn with_record_limit(mut self, bytes: usize) -> Input {
        self.record_limit = bytes.clamp(1, MAX_RECORD_BYTES);
        self
    }

    /// Cuts with these instructions instead of the fastest.
    pub fn with_instructions(mut self, instructions: InstructionSet) -> Input {
        self.instructions = instructions;
        self
    }

    /// The next `at_least` bytes, up to the end of a character, and whether they are all that is
    /// left. Consumes nothing.
    pub fn sample(&mut self, at_least: usize) -> Result<(&[u8], bool), ReadError> {
        let text = self.peek(at_least.saturating_add(4))?;
        let (sample, rest) = text.split_at(at_least.min(text.len()));
        let continuations = rest.iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80);
        let len = sample.len() + continuations.count();
        Ok((&text[..len], len == text.len()))
    }

    /// Skips `count` physical lines, whatever their quotes. Returns how many there were.
    pub fn skip_lines(&mut self, count: u64, eol: &LineEnd) -> Result<u64, ReadError> {
        let eol = eol.physical();
        let lookahead = eol.bytes().len();
        let (mut skipped, mut in_line) = (0, false);
        while skipped < count {
            let text = self.peek(GROWTH + lookahead)?;
            if text.is_empty() {
                return Ok(skipped + u64::from(in_line));
            }
            let window = text.len().min(GROWTH);
            let (mut len, mut lines) = (0, 0);
            while len < window && skipped + lines < count {
                let found = eol.find(&text[len..]).filter(|found| len + found.start < window);
                in_line = found.is_none();
                len = found.map_or(window, |found| len + found.end);
                lines += u64::from(!in_line);
            }
            self.consume(len, lines);
            skipped += lines;
        }
        Ok(skipped)
    }

    /// Consumes `len` bytes of the sample, counting their lines, and returns them as the source
    /// had them.
    pub fn take(&mut self, len: usize, eol: &LineEnd) -> Result<Vec<u8>, ReadError> {
        let taken = self.peek(len)?.to_vec();
        self.consume(taken.len(), eol.count(&taken));
        Ok(taken)
    }

    /// The next whole records: about `size` bytes of them, and at least one. The cuts depend only
    /// on the bytes and on `size`, not on how the reader delivers them.
    ///
    /// Pass an earlier chunk's `bytes` as `recycled`, without clearing it: what it holds is
    /// ignored, and need not be zeroed before it is read into.
    pub fn next_chunk(
        &mut self,
        format: &Format,
        size: usize,
        mut recycled: Vec<u8>,
    ) -> Result<Option<Chunk>, ReadError> {
        let len = self.cut(format, size)?;
        if len == 0 {
            return Ok(None);
        }
        // One huge record must not keep its memory for the rest of the job.
        if recycled.capacity() / 4 > size.max(len).max(GROWTH) {
            recycled = Vec::new();
        }
        let bytes = self.text.split_off_front(len, recycled);
        let chunk = Chunk { bytes, offset: self.offset, first_line: self.line };
        self.offset += len as u64;
        self.line += format.count_lines(&chunk.bytes);
        Ok(Some(chunk))
    }

    /// The length of the next chunk, which is pending on return.
    fn cut(&mut self, format: &Format, size: usize) -> Result<usize, ReadError> {
        let mut cutter = Cutter::new(format, self.instructions)?;
        let (line, limit) = (self.line, self.record_limit);
        let mut window = size.clamp(1, limit);
        loop {
            let text = self.peek(window + cutter.lookahead())?;
            let is_all = text.len() <= window;
            let cut = cutter.scan(text, window.min(text.len()));
            match (cut.last_end, cut.in_quotes) {
                (_, false) if is_all => return Ok(text.len()),
                (Some(end), _) => return Ok(end),
                (None, true) if is_all || window == limit => {
                    let line = line + format.count_lines(&text[..cutter.open_quote(text)]);
                    return Err(ReadError::UnclosedQuote { line });
                }
                _ if window == limit => return Err(ReadError::RecordTooLong { line, limit }),
                _ => window = limit.min(window + window.min(GROWTH)),
            }
        }
    }

    /// The next `len` bytes, or fewer at the end of the input.
    fn peek(&mut self, len: usize) -> Result<&[u8], ReadError> {
        if let Some(reader) = &mut self.reader
            && !self.text.fill(reader, len)?
        {
            self.reader = None;
        }
        let text = self.text.pending();
        Ok(&text[..len.min(text.len())])
    }

    fn consume(&mut self, len: usize, lines: u64) {
        self.text.consume(len);
        self.offset += len as u64;
        self.line += lines;
    }
}
