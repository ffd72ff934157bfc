//! Character sets other than UTF-8, and the repair of illegal characters.
//!
//! Text is decoded before anything looks for separators, so a trail byte is never taken for one.
//! A broken character becomes one byte that is invalid in UTF-8, and so flaws its record like any
//! other. The source's own bytes travel with each chunk, for rejects and for byte widths.

mod catalog;
mod codec;
mod encoder;
mod original;
mod transcoder;

use std::fmt;

use catalog::{Definition, Endian, Scheme};
pub(crate) use codec::Point;
pub(crate) use encoder::Encoder;
pub(crate) use original::{Cursor, Original};
pub(crate) use transcoder::Transcoder;

use crate::{DialectError, Format, ReadError};

/// A character set. Its bytes mean what they mean to PostgreSQL, which is not always what they
/// mean to a web browser: LATIN1 is ISO 8859-1, and GBK is not GB18030.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoding(usize);

impl Encoding {
    /// The encoding with this PostgreSQL or IANA name. Case and punctuation do not matter.
    pub fn named(name: &str) -> Result<Encoding, DialectError> {
        let key = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let wanted = key(name);
        catalog::ALL
            .iter()
            .position(|definition| definition.names.split(' ').any(|name| key(name) == wanted))
            .map(Encoding)
            .ok_or_else(|| DialectError::UnknownEncoding(name.to_owned()))
    }

    /// Every supported encoding.
    pub fn all() -> impl Iterator<Item = Encoding> {
        (0..catalog::ALL.len()).map(Encoding)
    }

    /// PostgreSQL's name for it, or else IANA's.
    pub fn name(self) -> &'static str {
        self.definition().names.split(' ').next().unwrap_or_default()
    }

    fn definition(self) -> &'static Definition {
        &catalog::ALL[self.0]
    }

    /// The Unicode encoding that has this scheme.
    fn unicode(scheme: Scheme) -> Encoding {
        let found = Self::all().find(|encoding| encoding.definition().scheme == scheme);
        found.expect("the catalog has every Unicode scheme")
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How a source's bytes become text. The default is UTF-8.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decoding {
    /// `None` is UTF-8, or UTF-16 if the source starts with its byte-order mark.
    pub encoding: Option<Encoding>,
    /// Reads NUL as a space, and as `?` both a byte that starts no character and a character that
    /// Unicode lacks, instead of flawing the record.
    pub replace_illegal: bool,
}

impl Decoding {
    /// Refuses a format whose separators could be lost or made by decoding.
    pub fn check(&self, format: &Format) -> Result<(), DialectError> {
        for (name, bytes) in format.separators() {
            let is_lost = self.replace_illegal && bytes.contains(&0);
            if self.changes_bytes() && (is_lost || str::from_utf8(bytes).is_err()) {
                return Err(DialectError::NotACharacter(name));
            }
        }
        let is_replacement =
            |bytes: &[u8]| !bytes.is_empty() && bytes.iter().all(|byte| b" ?".contains(byte));
        let mut settings = format.separators().into_iter().chain([("null marker", format.null())]);
        match settings.find(|(_, bytes)| self.replace_illegal && is_replacement(bytes)) {
            Some((name, _)) => Err(DialectError::LooksLikeReplacement(name)),
            None => Ok(()),
        }
    }

    pub(crate) fn changes_bytes(&self) -> bool {
        self.replace_illegal || self.encoding.is_some_and(|e| e.definition().scheme != Scheme::Utf8)
    }

    /// The byte-order mark in the `first` three bytes of a source, and the decoding that follows
    /// from it, which names its encoding.
    pub(crate) fn settle(&self, first: &[u8]) -> Result<(&'static [u8], Decoding), ReadError> {
        const MARKS: [(&[u8], Scheme); 3] = [
            (b"\xEF\xBB\xBF", Scheme::Utf8),
            (b"\xFF\xFE", Scheme::Utf16(Some(Endian::Little))),
            (b"\xFE\xFF", Scheme::Utf16(Some(Endian::Big))),
        ];
        let marked = MARKS.into_iter().find(|(mark, _)| first.starts_with(mark));
        let (mark, encoding) = match (marked, self.encoding) {
            (Some((mark, scheme)), None) => (mark, Encoding::unicode(scheme)),
            (Some((mark, scheme)), Some(given)) => match (scheme, given.definition().scheme) {
                (Scheme::Utf8, Scheme::Utf8) | (Scheme::Utf16(_), Scheme::Utf16(_)) => {
                    (mark, Encoding::unicode(scheme))
                }
                _ => return Err(ReadError::WrongMark { marked: Encoding::unicode(scheme), given }),
            },
            (None, Some(given))
                if given.definition().scheme == Scheme::Utf16(None) && !first.is_empty() =>
            {
                return Err(ReadError::NoByteOrder);
            }
            (None, given) => (&[][..], given.unwrap_or(Encoding::unicode(Scheme::Utf8))),
        };
        Ok((mark, Decoding { encoding: Some(encoding), ..*self }))
    }
}
