//! Small steps over a value's bytes, shared by the parsers.

/// C's `isspace`, which PostgreSQL uses. Unlike Rust's, it includes the vertical tab.
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The value without the blanks around it.
#[inline]
pub fn trim(value: &[u8]) -> &[u8] {
    let mut cursor = Cursor(value);
    cursor.skip_blanks();
    let end = cursor.0.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1);
    &cursor.0[..end]
}

/// Whether `word` is one of `words`, in any case.
pub fn is_any_of(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

/// The value of a run of digits, or `u32::MAX` if it is larger.
pub fn saturating_number(digits: &[u8]) -> u32 {
    digits
        .iter()
        .fold(0, |sum: u32, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}

/// The part of a value that is still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn peek(&self) -> Option<u8> {
        self.0.first().copied()
    }

    pub fn at_digit(&self) -> bool {
        self.0.first().is_some_and(u8::is_ascii_digit)
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        self.eat_if(|next| next == byte).is_some()
    }

    #[inline]
    pub fn eat_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let (&next, rest) = self.0.split_first().filter(|(next, _)| wanted(**next))?;
        self.0 = rest;
        Some(next)
    }

    /// Takes `word` if it comes next, in any case.
    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        match self.0.split_at_checked(word.len()) {
            Some((next, rest)) if next.eq_ignore_ascii_case(word.as_bytes()) => {
                self.0 = rest;
                true
            }
            _ => false,
        }
    }

    /// Takes an optional sign, and says whether it was a minus.
    #[inline]
    pub fn sign(&mut self) -> bool {
        self.eat_if(|byte| matches!(byte, b'+' | b'-')) == Some(b'-')
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let end = self.0.iter().position(|&byte| !wanted(byte)).unwrap_or(self.0.len());
        let (taken, rest) = self.0.split_at(end);
        self.0 = rest;
        taken
    }

    /// Says whether there were any.
    #[inline]
    pub fn skip_blanks(&mut self) -> bool {
        !self.take_while(is_blank).is_empty()
    }

    #[inline]
    pub fn digits(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    /// Takes a number of `fewest` to `most` digits, where `most` is at most 9.
    #[inline]
    pub fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let (mut number, mut count) = (0, 0);
        while count < most
            && let Some(digit) = self.eat_if(|byte| byte.is_ascii_digit())
        {
            number = number * 10 + u32::from(digit - b'0');
            count += 1;
        }
        (count >= fewest).then_some(number)
    }

    /// What was taken since the cursor was at `start`.
    pub fn since(&self, start: Cursor<'a>) -> &'a [u8] {
        &start.0[..start.0.len() - self.0.len()]
    }
}
