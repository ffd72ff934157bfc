//! JSON's grammar. Each function takes the place of something's first byte, checks all of it
//! except that it is UTF-8, and returns the place just past it.

use super::{JsonMistake, MAX_JSON_DEPTH};

/// A mistake and its place in the text.
#[derive(Clone, Copy, Debug)]
pub(super) struct Invalid {
    pub mistake: JsonMistake,
    pub at: usize,
}

impl Invalid {
    /// The same, but named for what was written, if it is a habit from other languages.
    #[cold]
    pub fn named(self, text: &[u8]) -> Invalid {
        use JsonMistake::*;
        let (before, rest) = text.split_at(self.at.min(text.len()));
        let mistake = match (self.mistake, rest) {
            (Key | Value, [b'}' | b']', ..]) if before.trim_ascii_end().ends_with(b",") => {
                TrailingComma
            }
            (_, [b'/', b'/' | b'*', ..]) => Comment,
            (Value | Number, _) if rest.starts_with(b"NaN") || rest.starts_with(b"Inf") => {
                BareFloat
            }
            (other, _) => other,
        };
        Invalid { mistake, ..self }
    }

    /// Whether it may be only that `text` stops short, perhaps within a word or an escape.
    pub fn may_be_cut(self, text: &[u8]) -> bool {
        const LONGEST_TOKEN: usize = 6;
        self.at + LONGEST_TOKEN >= text.len()
    }
}

pub(super) type Checked<T> = Result<T, Invalid>;

#[cold]
pub(super) fn invalid<T>(mistake: JsonMistake, at: usize) -> Checked<T> {
    Err(Invalid { mistake, at })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A number that is only a sign and digits.
    Integer,
    /// A string without escapes.
    String,
    /// A number with a fraction or an exponent.
    Decimal,
    EscapedString,
    Null,
    Boolean,
    Array,
    Object,
}

/// The byte at `at`, or past the end NUL, which is valid nowhere.
#[inline(always)]
pub(super) fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

#[inline(always)]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

#[inline(always)]
pub(super) fn skip_space(text: &[u8], mut at: usize) -> usize {
    while is_space(byte(text, at)) {
        at += 1;
    }
    at
}

/// Any value, inside `depth` arrays and objects.
#[inline(always)]
pub(super) fn value(text: &[u8], at: usize, depth: usize) -> Checked<(usize, Kind)> {
    match byte(text, at) {
        b'"' => string(text, at),
        b'0'..=b'9' => number(text, at),
        b'-' => number(text, at + 1),
        b'{' => Ok((container(text, at, depth)?, Kind::Object)),
        b'[' => Ok((container(text, at, depth)?, Kind::Array)),
        _ => match text.get(at..).unwrap_or_default() {
            [b'n', b'u', b'l', b'l', ..] => Ok((at + 4, Kind::Null)),
            [b't', b'r', b'u', b'e', ..] => Ok((at + 4, Kind::Boolean)),
            [b'f', b'a', b'l', b's', b'e', ..] => Ok((at + 5, Kind::Boolean)),
            _ => invalid(JsonMistake::Value, at),
        },
    }
}

/// Text that is one value, and perhaps white space after it.
pub(super) fn whole(text: &[u8]) -> Checked<Kind> {
    let (end, kind) = value(text, 0, 0)?;
    match skip_space(text, end) {
        end if end < text.len() => invalid(JsonMistake::TextAfter, end),
        _ => Ok(kind),
    }
}

/// The first byte from `at` that `stops`, or the end.
#[inline(always)]
fn find(text: &[u8], mut at: usize, stops: impl Fn(u8) -> bool) -> usize {
    // Written so, it compiles to one vector comparison on any architecture.
    while let Some(bytes) = text.get(at..at + 16) {
        let mut marks = [0; 16];
        for (mark, &byte) in marks.iter_mut().zip(bytes) {
            *mark = if stops(byte) { 0xFF } else { 0 };
        }
        let marks = u128::from_le_bytes(marks);
        if marks != 0 {
            return at + marks.trailing_zeros() as usize / 8;
        }
        at += 16;
    }
    (at..text.len()).find(|&at| stops(text[at])).unwrap_or(text.len())
}

#[inline(always)]
pub(super) fn string(text: &[u8], mut at: usize) -> Checked<(usize, Kind)> {
    let mut kind = Kind::String;
    at += 1;
    loop {
        at = find(text, at, |byte| (byte == b'"') | (byte == b'\\') | (byte < b' '));
        if byte(text, at) == b'"' {
            return Ok((at + 1, kind));
        }
        (at, kind) = (escape(text, at)?, Kind::EscapedString);
    }
}

fn escape(text: &[u8], at: usize) -> Checked<usize> {
    match &text[at..] {
        [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Ok(at + 2),
        [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => {
            Ok(at + 6)
        }
        [b'\\', ..] => invalid(JsonMistake::Escape, at),
        [] | [b'\n' | b'\r', ..] => invalid(JsonMistake::UnclosedString, at),
        _ => invalid(JsonMistake::ControlCharacter, at),
    }
}

/// A number, from its first digit.
#[inline(always)]
fn number(text: &[u8], at: usize) -> Checked<(usize, Kind)> {
    let (mut end, mut kind) = (digits(text, at)?, Kind::Integer);
    if (byte(text, at) == b'0') & (end > at + 1) {
        return invalid(JsonMistake::Number, at);
    }
    if byte(text, end) == b'.' {
        (end, kind) = (digits(text, end + 1)?, Kind::Decimal);
    }
    if matches!(byte(text, end), b'e' | b'E') {
        let sign = usize::from(matches!(byte(text, end + 1), b'+' | b'-'));
        (end, kind) = (digits(text, end + 1 + sign)?, Kind::Decimal);
    }
    Ok((end, kind))
}

/// One digit or more.
#[inline(always)]
fn digits(text: &[u8], at: usize) -> Checked<usize> {
    let end = find(text, at, |byte| !byte.is_ascii_digit());
    if end > at { Ok(end) } else { invalid(JsonMistake::Number, at) }
}

/// What comes between one item of an array or object and the next.
pub(super) enum Next {
    /// The place of the next key or element.
    Item(usize),
    /// The place just past the closing bracket.
    End(usize),
}

/// Goes on from just past an item, or from the opening bracket if `is_first`.
#[inline(always)]
pub(super) fn next(text: &[u8], at: usize, is_first: bool, closer: u8) -> Checked<Next> {
    let at = skip_space(text, at + usize::from(is_first));
    match byte(text, at) {
        byte if byte == closer => Ok(Next::End(at + 1)),
        _ if is_first => Ok(Next::Item(at)),
        b',' => Ok(Next::Item(skip_space(text, at + 1))),
        _ => invalid(missing_comma(closer), at),
    }
}

pub(super) fn missing_comma(closer: u8) -> JsonMistake {
    if closer == b'}' { JsonMistake::CommaOrBrace } else { JsonMistake::CommaOrBracket }
}

/// The bracket that closes `{` or `[`.
#[inline(always)]
pub(super) fn closer_of(opener: u8) -> u8 {
    opener + 2
}

/// A key and its colon. Returns the end of the key and the place of its value.
#[inline(always)]
pub(super) fn key(text: &[u8], at: usize) -> Checked<(usize, usize)> {
    if byte(text, at) != b'"' {
        return invalid(JsonMistake::Key, at);
    }
    let (end, _) = string(text, at)?;
    match skip_space(text, end) {
        colon if byte(text, colon) == b':' => Ok((end, skip_space(text, colon + 1))),
        other => invalid(JsonMistake::Colon, other),
    }
}

/// An array or an object. The limit on depth bounds the recursion.
#[inline(never)]
fn container(text: &[u8], mut at: usize, depth: usize) -> Checked<usize> {
    if depth >= MAX_JSON_DEPTH {
        return invalid(JsonMistake::TooDeep, at);
    }
    let (closer, mut is_first) = (closer_of(text[at]), true);
    loop {
        at = match next(text, at, is_first, closer)? {
            Next::End(end) => return Ok(end),
            Next::Item(at) if closer == b'}' => key(text, at)?.1,
            Next::Item(at) => at,
        };
        (at, is_first) = (value(text, at, depth + 1)?.0, false);
    }
}
