//! Types that are words or text: the character types, booleans, enums and JSON.

use serde::de::IgnoredAny;

use crate::copy::LARGEST_FIELD;
use crate::scan::trim;
use crate::{Expected, Refusal};

/// Refuses a value that no column can hold.
#[inline]
pub fn check_size(value: &[u8]) -> Result<(), Refusal> {
    if value.len() <= LARGEST_FIELD { Ok(()) } else { Err(Refusal::TooLarge) }
}

/// Refuses text of more than `limit` characters. The server drops excess spaces by itself.
#[inline(always)]
pub fn check_length(value: &[u8], limit: u32) -> Result<(), Refusal> {
    if value.len() <= limit as usize { Ok(()) } else { count_characters(value, limit) }
}

#[inline(never)]
fn count_characters(value: &[u8], limit: u32) -> Result<(), Refusal> {
    check_size(value)?;
    let end = value.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
    let characters = value[..end].iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
    if characters <= limit as usize { Ok(()) } else { Err(Refusal::TooLong(limit)) }
}

/// Reads a boolean: any beginning of one of the server's words that fits only one meaning.
pub fn boolean(value: &[u8]) -> Result<bool, Refusal> {
    let word = trim(value);
    let (whole, meaning): (&[u8], _) = match word {
        [b't' | b'T', ..] => (b"true", true),
        [b'f' | b'F', ..] => (b"false", false),
        [b'y' | b'Y', ..] => (b"yes", true),
        [b'n' | b'N', ..] => (b"no", false),
        [b'o' | b'O', b'n' | b'N'] => (b"on", true),
        [b'o' | b'O', _, ..] => (b"off", false),
        b"1" => (b"1", true),
        b"0" => (b"0", false),
        _ => return Err(Expected::Boolean.refuse(value)),
    };
    match whole.get(..word.len()) {
        Some(beginning) if beginning.eq_ignore_ascii_case(word) => Ok(meaning),
        _ => Err(Expected::Boolean.refuse(value)),
    }
}

/// An enum's labels, sorted for searching.
#[derive(Clone, Debug)]
pub struct Labels(Vec<String>);

impl Labels {
    pub fn new(labels: &[String]) -> Labels {
        let mut labels = labels.to_vec();
        labels.sort_unstable();
        Labels(labels)
    }

    pub fn check(&self, value: &[u8]) -> Result<(), Refusal> {
        match self.0.binary_search_by(|label| label.as_bytes().cmp(value)) {
            Ok(_) => Ok(()),
            Err(_) => Err(Expected::EnumLabel.refuse(value)),
        }
    }
}

/// A json or jsonb column.
#[derive(Clone, Copy, Debug)]
pub struct Json {
    pub jsonb: bool,
    pub check_syntax: bool,
}

impl Json {
    pub fn check(self, value: &[u8]) -> Result<(), Refusal> {
        check_size(value)?;
        if !self.check_syntax {
            return Ok(());
        }
        // Like the server's json type, skipping checks neither number ranges nor surrogate pairs.
        serde_json::from_slice::<IgnoredAny>(value).map_err(|_| Expected::Json.refuse(value))?;
        if self.jsonb && has_nul_escape(value) { Err(Refusal::JsonNul) } else { Ok(()) }
    }

    /// What precedes the text in the binary form: jsonb's version number.
    pub fn prefix(self) -> &'static [u8] {
        if self.jsonb { &[1] } else { &[] }
    }
}

fn has_nul_escape(mut json: &[u8]) -> bool {
    while let Some(at) = memchr::memchr(b'\\', json) {
        if json[at..].starts_with(b"\\u0000") {
            return true;
        }
        json = json.get(at + 2..).unwrap_or_default();
    }
    false
}
