//! The escapes in strings whose syntax has been checked.

use std::borrow::Cow;

use memchr::memchr;

/// An escape that spells nothing that PostgreSQL can store.
#[derive(Clone, Copy, Debug)]
pub(super) enum Illegal {
    Nul,
    LoneSurrogate,
}

impl Illegal {
    fn replacement(self) -> char {
        match self {
            Self::Nul => ' ',
            Self::LoneSurrogate => '?',
        }
    }
}

/// Appends the text between a string's quotes, unescaped. Returns the first illegal escape, all
/// of which are replaced.
pub(super) fn unescape(mut text: &[u8], out: &mut Vec<u8>) -> Option<Illegal> {
    let mut illegal = None;
    while let Some(at) = memchr(b'\\', text) {
        out.extend_from_slice(&text[..at]);
        let (len, character) = read_escape(&text[at..]);
        illegal = illegal.or(character.err());
        match character.unwrap_or_else(Illegal::replacement) {
            ascii @ '\0'..='\x7f' => out.push(ascii as u8),
            other => out.extend_from_slice(other.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        text = &text[at + len..];
    }
    out.extend_from_slice(text);
    illegal
}

/// Appends JSON text as it is, but for its illegal escapes.
pub(super) fn replace_illegal(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr(b'\\', text) {
        let (len, character) = read_escape(&text[at..]);
        out.extend_from_slice(&text[..if character.is_ok() { at + len } else { at }]);
        out.extend(character.err().map(|illegal| illegal.replacement() as u8));
        text = &text[at + len..];
    }
    out.extend_from_slice(text);
}

/// What a key, given with its quotes, says.
pub(super) fn key_text(key: &[u8]) -> Cow<'_, str> {
    let inner = &key[1..key.len() - 1];
    if !inner.contains(&b'\\') {
        return String::from_utf8_lossy(inner);
    }
    let mut text = Vec::new();
    unescape(inner, &mut text);
    String::from_utf8_lossy(&text).into_owned().into()
}

/// The length and meaning of the escape that `text` starts with.
#[inline]
fn read_escape(text: &[u8]) -> (usize, Result<char, Illegal>) {
    let character = match text[1] {
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => {
            let units = text.as_chunks().0.iter().map_while(code_unit);
            return match char::decode_utf16(units).next() {
                Some(Ok('\0')) => (6, Err(Illegal::Nul)),
                Some(Ok(character)) => (6 * character.len_utf16(), Ok(character)),
                _ => (6, Err(Illegal::LoneSurrogate)),
            };
        }
        itself => char::from(itself),
    };
    (2, Ok(character))
}

#[inline]
fn code_unit(escape: &[u8; 6]) -> Option<u16> {
    let value = |digit: u8| u16::from((digit & 0xF) + 9 * (digit >> 6));
    let digits = escape.strip_prefix(b"\\u")?;
    Some(digits.iter().fold(0, |unit, &digit| unit << 4 | value(digit)))
}
