//! A source being read: sampling it, skipping its preamble and cutting it into chunks.

use std::io::Read;

use crate::buffer::{Buffer, Reader};
use crate::cutter::Cutter;
use crate::encoding::Transcoder;
use crate::fixed::Ruler;
use crate::json::Framer;
use crate::{
    Chunk, Decoding, Format, InstructionSet, LineEnd, MAX_RECORD_BYTES, ReadError, WidthUnit,
};

/// How much more is read at a time while looking for the end of a long record or line.
const GROWTH: usize = 256 << 10;

/// A source being read.
pub struct Input {
    reader: Reader,
    mark: &'static [u8],
    decoding: Decoding,
    /// Stands between the reader and `text`, unless the bytes are used as they are.
    transcoder: Option<Transcoder>,
    text: Buffer,
    offset: u64,
    has_cut_by_length: bool,
    pub(crate) line: u64,
    pub(crate) record_limit: usize,
    pub(crate) instructions: InstructionSet,
    pub(crate) json: Framer,
}

impl Input {
    /// Starts reading, and drops a byte-order mark.
    pub fn new(reader: Box<dyn Read + Send>, decoding: &Decoding) -> Result<Input, ReadError> {
        let (mut reader, mut text) = (Some(reader), Buffer::default());
        text.fill(&mut reader, 3)?;
        let (mark, decoding) = decoding.settle(text.pending())?;
        text.consume(mark.len());
        Ok(Input {
            reader,
            mark,
            transcoder: Transcoder::new(&decoding, &mut text),
            decoding,
            text,
            offset: mark.len() as u64,
            has_cut_by_length: false,
            line: 1,
            record_limit: MAX_RECORD_BYTES,
            instructions: InstructionSet::best(),
            json: Framer::default(),
        })
    }

    /// The byte-order mark that was dropped, if any. Saved records need it to be read again.
    pub fn mark(&self) -> &[u8] {
        self.mark
    }

    /// The decoding in use, with the encoding that the mark or the default chose.
    pub fn decoding(&self) -> &Decoding {
        &self.decoding
    }

    /// UTF-8 `text`, such as a line end, as the source would have it.
    pub fn encode(&self, text: &[u8]) -> Vec<u8> {
        self.transcoder.as_ref().map_or_else(|| text.to_vec(), |transcoder| transcoder.encode(text))
    }

    /// Rewrites a delimiter or line end that is not UTF-8 as the characters that its bytes are in
    /// this source, such as `\xFE` as `þ` in LATIN1. Call it before making the format's parser.
    pub fn translate(&self, format: &mut Format) {
        for bytes in format.long_separators_mut().filter(|bytes| str::from_utf8(bytes).is_err()) {
            if let Some(text) = self.transcoder.as_ref().and_then(|t| t.decode(bytes)) {
                *bytes = text.into_bytes();
            }
        }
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

    /// The [`sample`](Self::sample) as a chunk. Unlike [`Chunk::of`] it knows its lines and the
    /// source's own bytes, which widths in bytes need if the source is not UTF-8.
    pub fn sample_chunk(
        &mut self,
        format: &Format,
        at_least: usize,
    ) -> Result<(Chunk, bool), ReadError> {
        self.prepare(format)?;
        let (bytes, is_all) =
            self.sample(at_least).map(|(text, is_all)| (text.to_vec(), is_all))?;
        Ok((self.chunk(bytes), is_all))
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
        let text = self.peek(len)?;
        let (len, lines) = (text.len(), eol.count(text));
        let taken = match &self.transcoder {
            Some(transcoder) => transcoder.cursor().source_of(0..len).to_vec(),
            None => self.text.pending()[..len].to_vec(),
        };
        self.consume(len, lines);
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
        self.prepare(format)?;
        let (len, json_records) = match (format, format.fixed_length()) {
            (Format::Json(layout), _) => Framer::cut(self, format, layout, size)?,
            (_, Some((length, unit))) => (self.cut_by_length(length, unit, size)?, Vec::new()),
            (_, None) => (self.cut(format, size)?, Vec::new()),
        };
        if len == 0 {
            return Ok(None);
        }
        // One huge record must not keep its memory for the rest of the job.
        if recycled.capacity() / 4 > size.max(len).max(GROWTH) {
            recycled = Vec::new();
        }
        let bytes = self.text.split_off_front(len, recycled);
        let chunk = Chunk { json_records, ..self.chunk(bytes) };
        if let Some(transcoder) = &mut self.transcoder {
            transcoder.consume(len);
        }
        self.offset += len as u64;
        self.line = chunk.locator(format).line_at(len);
        Ok(Some(chunk))
    }

    fn prepare(&mut self, format: &Format) -> Result<(), ReadError> {
        if let Format::Fixed(layout) = format {
            layout.check()?;
        }
        if let Some(transcoder) = &mut self.transcoder {
            self.decoding.check(format)?;
            transcoder.prepare(format, &mut self.text);
        }
        Ok(())
    }

    /// The chunk for `bytes`, which come next in the text.
    fn chunk(&self, bytes: Vec<u8>) -> Chunk {
        let original = self.transcoder.as_ref().map(|transcoder| transcoder.original(bytes.len()));
        Chunk { offset: self.offset, first_line: self.line, original, ..Chunk::of(bytes) }
    }

    /// Like `cut`, for records without line ends.
    fn cut_by_length(
        &mut self,
        length: usize,
        unit: WidthUnit,
        size: usize,
    ) -> Result<usize, ReadError> {
        // No unit is more than four bytes of text, so a record that the peek cuts short is neither
        // the first nor within the window.
        let window = size.min(self.record_limit);
        let len = self.peek(window.max(4 * length) + 4)?.len();
        let source = self.transcoder.as_ref().map(Transcoder::cursor);
        let mut ends = Ruler::new(unit, &self.text.pending()[..len], source, 0).record_ends(length);
        let first = ends.next().unwrap_or(0);
        let last = ends.take_while(|&end| end <= window).last().unwrap_or(first);
        if !std::mem::replace(&mut self.has_cut_by_length, true) {
            // The line end is a header's, or the first record's.
            let has_line_end = |at: usize| {
                let next = &self.text.pending()[at..len.min(at + 3)];
                matches!(next, [b'\r' | b'\n', ..])
                    && next.iter().any(|byte| !b"\r\n".contains(byte))
            };
            if has_line_end(0) || has_line_end(first) {
                return Err(ReadError::HasLineEnds);
            }
        }
        Ok(last)
    }

    /// The length of the next chunk, which is pending on return.
    pub(crate) fn cut(&mut self, format: &Format, size: usize) -> Result<usize, ReadError> {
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
    pub(crate) fn peek(&mut self, len: usize) -> Result<&[u8], ReadError> {
        match &mut self.transcoder {
            Some(transcoder) => transcoder.fill(&mut self.reader, &mut self.text, len)?,
            None => self.text.fill(&mut self.reader, len)?,
        }
        let text = self.text.pending();
        Ok(&text[..len.min(text.len())])
    }

    /// All that has been read and not consumed.
    #[inline]
    pub(crate) fn pending(&self) -> &[u8] {
        self.text.pending()
    }

    /// Consumes text that is not records.
    pub(crate) fn consume(&mut self, mut len: usize, lines: u64) {
        if let Some(transcoder) = &mut self.transcoder {
            len = transcoder.consume(len);
            transcoder.leave_frame();
        }
        self.text.consume(len);
        self.offset += len as u64;
        self.line += lines;
    }
}
