//! A place in an input that moves forward token by token, keeping little of what it has passed.

use std::ops::Range;

use crate::json::balance::{Balance, opens};
use crate::json::syntax::{self, Invalid, closer_of, skip_space};
use crate::{Input, JsonDamage, JsonLayout, JsonMistake, ReadError};

/// The least and the most that is read at a time.
const STEPS: Range<usize> = 512..256 << 10;

/// A value that is still open at this length is checked, so that a lost quote or bracket does not
/// pull the rest of the file into memory.
const SUSPECT_LEN: usize = 16 << 20;

pub(super) struct Cursor<'a> {
    input: &'a mut Input,
    pub layout: &'a JsonLayout,
    /// Both count from the input's first pending byte.
    at: usize,
    end: usize,
    step: usize,
    /// Whether the text is taken to stop at `end`, and none of it may be consumed.
    is_confined: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(input: &'a mut Input, layout: &'a JsonLayout) -> Cursor<'a> {
        Cursor { input, layout, at: 0, end: 0, step: STEPS.start, is_confined: false }
    }

    /// Keeps to the first `len` pending bytes from now on.
    pub fn confine(&mut self, len: usize) -> Result<(), ReadError> {
        self.end = self.input.peek(len.max(self.at))?.len();
        self.is_confined = true;
        Ok(())
    }

    /// The text from here that has been read so far.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.input.pending()[self.at..self.end]
    }

    #[inline]
    pub fn advance(&mut self, len: usize) {
        self.at += len;
    }

    /// Consumes the text before this place.
    pub fn release(&mut self) {
        let passed = &self.input.pending()[..self.at];
        // A CR and its LF must be counted together.
        let may_split_line_end = self.text().first().is_none_or(|&next| next == b'\n');
        let len = self.at - usize::from(may_split_line_end && passed.ends_with(b"\r"));
        let lines = self.layout.eol().count(&passed[..len]);
        self.input.consume(len, lines);
        (self.at, self.end) = (self.at - len, self.end - len);
    }

    /// Makes the text longer, if it can.
    #[cold]
    fn read_more(&mut self) -> Result<bool, ReadError> {
        if self.is_confined {
            return Ok(false);
        }
        self.release();
        let before = self.end;
        self.end = self.input.peek(before + self.step)?.len();
        self.step = STEPS.end.min(2 * self.step);
        Ok(self.end > before)
    }

    /// Skips white space, and returns the next byte without passing it.
    #[inline]
    pub fn token(&mut self) -> Result<Option<u8>, ReadError> {
        loop {
            self.at += skip_space(self.text(), 0);
            if let Some(&byte) = self.text().first() {
                return Ok(Some(byte));
            } else if !self.read_more()? {
                return Ok(None);
            }
        }
    }

    /// Like `token`, where the input may not end.
    #[inline]
    pub fn needed_token(&mut self) -> Result<u8, ReadError> {
        self.token()?.ok_or_else(|| self.damage(0, JsonDamage::CutOff))
    }

    /// Passes `bytes` if they come next.
    pub fn eat(&mut self, bytes: &[u8]) -> Result<bool, ReadError> {
        while self.text().len() < bytes.len() && self.read_more()? {}
        let is_next = self.text().starts_with(bytes);
        self.at += if is_next { bytes.len() } else { 0 };
        Ok(is_next)
    }

    /// Passes a record, which need only be balanced, and returns its place in the pending text.
    #[inline]
    pub fn record(&mut self) -> Result<Range<usize>, ReadError> {
        let len = self.balanced_len()?;
        self.at += len;
        Ok(self.at - len..self.at)
    }

    /// Reads all of the value that starts here, checks it, and returns its length.
    pub fn valid_len(&mut self) -> Result<usize, ReadError> {
        let len = self.balanced_len()?;
        syntax::whole(&self.text()[..len]).map(|_| len).map_err(|invalid| self.invalid(invalid))
    }

    #[inline]
    fn balanced_len(&mut self) -> Result<usize, ReadError> {
        let (first, limit) = (self.needed_token()?, self.input.record_limit);
        let (mut balance, mut is_checked) = (Balance::default(), false);
        let len = loop {
            if let Some(len) = balance.len(self.text(), self.input.instructions) {
                break len;
            }
            let len = self.text().len();
            if len > limit {
                break len;
            }
            if len >= SUSPECT_LEN && !std::mem::replace(&mut is_checked, true) {
                self.check_start()?;
            }
            if !self.read_more()? {
                // The end of the input ends a word, unless it is half of one.
                if !opens(first) && !self.is_confined && syntax::whole(self.text()).is_ok() {
                    break len;
                }
                self.check_start()?;
                return Err(self.damage(0, JsonDamage::CutOff));
            }
        };
        if len > limit {
            return Err(self.damage(0, JsonDamage::TooLong(limit)));
        }
        // A bracket of the wrong kind belongs to something around the value.
        let is_mismatched =
            matches!(first, b'{' | b'[') && self.text()[len - 1] != closer_of(first);
        if (len == 0 || is_mismatched || balance.may_be_inside_out)
            && let Err(invalid) = syntax::whole(&self.text()[..len])
        {
            return Err(self.invalid(invalid));
        }
        Ok(len)
    }

    /// Fails if the unfinished value that starts here has a mistake, to name its true line.
    #[cold]
    fn check_start(&self) -> Result<(), ReadError> {
        let text = if self.is_confined { &[] } else { self.text() };
        match syntax::value(text, 0, 0) {
            Err(invalid) if !invalid.may_be_cut(text) => Err(self.invalid(invalid)),
            _ => Ok(()),
        }
    }

    #[cold]
    pub fn mistake(&self, mistake: JsonMistake) -> ReadError {
        self.invalid(Invalid { mistake, at: 0 })
    }

    #[cold]
    fn invalid(&self, invalid: Invalid) -> ReadError {
        let Invalid { mistake, at } = invalid.named(self.text());
        self.damage(at, JsonDamage::Invalid(mistake))
    }

    /// The error for damage this far ahead.
    #[cold]
    pub fn damage(&self, ahead: usize, damage: JsonDamage) -> ReadError {
        // A confined cursor's errors are never shown.
        let before = if self.is_confined { 0 } else { self.at + ahead };
        let line = self.input.line + self.layout.eol().count(&self.input.pending()[..before]);
        ReadError::Json { line, damage }
    }
}
