//! Bytes that have been read and not yet consumed.

use std::io::{self, Read};
use std::mem;

/// The least that is asked of a reader, and all that a tiny input touches.
const MIN_READ: usize = 8 << 10;

/// The most that is reserved before the input has shown that it needs it.
const MAX_RESERVE: usize = 16 << 20;

/// Where bytes come from, until it has ended: a terminal would go on after that.
pub(crate) type Reader = Option<Box<dyn Read + Send>>;

/// A queue of bytes. What lies past `end` stays initialised, so that it is zeroed only once.
#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Buffer {
    pub fn pending(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    pub fn consume(&mut self, len: usize) {
        self.start += len;
    }

    /// Reads until `want` bytes are pending or the reader ends.
    pub fn fill(&mut self, reader: &mut Reader, want: usize) -> io::Result<()> {
        if self.pending().len() >= want || reader.is_none() {
            return Ok(());
        }
        self.compact();
        let most = want.max(MIN_READ);
        self.bytes.reserve(most.min(MAX_RESERVE).saturating_sub(self.bytes.len()));
        while let Some(source) = reader.as_mut().filter(|_| self.end < want) {
            if self.end == self.bytes.len() {
                self.bytes.resize((self.end * 2).clamp(MIN_READ, most), 0);
            }
            let room = self.end..most.min(self.bytes.len());
            match source.read(&mut self.bytes[room]) {
                Ok(0) => *reader = None,
                Ok(len) => self.end += len,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Space for `len` more bytes, which [`grow`](Self::grow) then makes pending.
    pub fn room(&mut self, len: usize) -> &mut [u8] {
        self.compact();
        self.bytes.resize(self.bytes.len().max(self.end + len), 0);
        &mut self.bytes[self.end..]
    }

    pub fn grow(&mut self, len: usize) {
        self.end += len;
    }

    /// Removes and returns the first `len` bytes, copying either them or the rest into `spare`.
    pub fn split_off_front(&mut self, len: usize, mut spare: Vec<u8>) -> Vec<u8> {
        let (front, rest) = self.pending().split_at(len);
        if self.start > 0 || rest.len() > front.len() {
            spare.clear();
            spare.extend_from_slice(front);
            self.consume(len);
            return spare;
        }
        spare.resize(spare.len().max(rest.len()), 0);
        spare[..rest.len()].copy_from_slice(rest);
        self.end = rest.len();
        self.bytes.truncate(len);
        mem::replace(&mut self.bytes, spare)
    }

    fn compact(&mut self) {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            self.end -= mem::take(&mut self.start);
        }
    }
}
