//! Decodes a source as it is read, keeping its bytes until their text is consumed.

use std::io;

use super::codec::{BROKEN, Codec, MAX_CHARACTER, MAX_EXPANSION, Point};
use super::{Cursor, Decoding, Original};
use crate::buffer::{Buffer, Reader};
use crate::{Format, WidthUnit};

/// The bytes decoded between two noted points: the most that finding a position decodes again.
const PIECE: usize = 4 << 10;

/// The least that is read at a time.
const READ: usize = 64 << 10;

pub(crate) struct Transcoder {
    codec: Codec,
    replace_illegal: bool,
    /// The source from the start of the pending text.
    source: Buffer,
    /// Where each decoded piece ends, counted from there.
    points: Vec<Point>,
    /// The length of records that have no line end. Each is then a piece, so that half a character
    /// at its end cannot take a byte from the next.
    frame: Option<usize>,
}

impl Transcoder {
    /// `None` if the bytes are used as they are. Otherwise takes over what has been read.
    pub fn new(decoding: &Decoding, read: &mut Buffer) -> Option<Transcoder> {
        Some(Transcoder {
            codec: Codec::new(decoding.encoding.filter(|_| decoding.changes_bytes())?),
            replace_illegal: decoding.replace_illegal,
            source: std::mem::take(read),
            points: Vec::new(),
            frame: None,
        })
    }

    /// Has the pending `text` decoded again if this format changes how broken characters end.
    pub fn prepare(&mut self, format: &Format, text: &mut Buffer) {
        let frame =
            format.fixed_length().filter(|&(_, unit)| unit == WidthUnit::Byte).map(|(len, _)| len);
        // Not the escape: left standing, it would swallow the separator after it.
        let [eol, delimiter, quote, _escape] = format.separators();
        let separators = [eol, delimiter, quote]
            .into_iter()
            .filter_map(|(_, bytes)| bytes.first().copied())
            .filter(|&byte| byte.is_ascii() && self.codec.can_trail(byte))
            .fold(0, |set, byte| set | 1 << byte);
        if (frame, separators) != (self.frame, self.codec.separators) {
            (self.frame, self.codec.separators) = (frame, separators);
            self.points.clear();
            text.consume(text.pending().len());
        }
    }

    /// Decodes until `text` has `want` bytes pending or the source ends.
    pub fn fill(&mut self, reader: &mut Reader, text: &mut Buffer, want: usize) -> io::Result<()> {
        let mut end = self.points.last().copied().unwrap_or_default();
        let (piece, visible) = self.frame.map_or((PIECE, PIECE + MAX_CHARACTER), |len| (len, len));
        while end.text < want {
            if self.source.pending().len() < end.source + visible {
                self.source.fill(reader, end.source + visible.max(READ))?;
            }
            let source = &self.source.pending()[end.source..];
            let source = &source[..visible.min(source.len())];
            if source.is_empty() {
                break;
            }
            let room = text.room(MAX_EXPANSION * source.len() + MAX_CHARACTER);
            let len = self.codec.decode(source, piece, room);
            if self.replace_illegal {
                for byte in &mut room[..len.text] {
                    *byte = if *byte == 0 {
                        b' '
                    } else if *byte == BROKEN {
                        b'?'
                    } else {
                        *byte
                    };
                }
            }
            text.grow(len.text);
            end = end + len;
            self.points.push(end);
        }
        Ok(())
    }

    /// A cursor at the start of the pending text.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self.codec, self.source.pending(), &self.points)
    }

    /// A copy of the source for the first `len` bytes of the pending text.
    pub fn original(&self, len: usize) -> Original {
        let end = self.cursor().seek_text(len);
        let earlier = self.points.iter().copied().take_while(|point| point.is_before(end));
        let bytes = self.source.pending()[..end.source].to_vec();
        Original { codec: self.codec, bytes, points: earlier.chain([end]).collect() }
    }

    /// Drops the source for `len` bytes of text, to the end of a character. Returns that length.
    pub fn consume(&mut self, len: usize) -> usize {
        let end = self.cursor().seek_text(len);
        self.source.consume(end.source);
        self.points.retain(|&point| end.is_before(point));
        self.points.iter_mut().for_each(|point| *point = *point - end);
        end.text
    }

    /// Notes that the pending text may no longer start at a record.
    pub fn leave_frame(&mut self) {
        self.frame = None;
    }

    /// UTF-8 `text` in the source's encoding.
    pub fn encode(&self, text: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        String::from_utf8_lossy(text).chars().for_each(|c| self.codec.encode(c, &mut bytes));
        bytes
    }

    /// A few bytes in the source's encoding as text, if they are whole characters.
    pub fn decode(&self, bytes: &[u8]) -> Option<String> {
        let mut text = vec![0; MAX_EXPANSION * bytes.len() + MAX_CHARACTER];
        let len = self.codec.decode(bytes, bytes.len(), &mut text).text;
        text.truncate(len);
        String::from_utf8(text).ok()
    }
}
