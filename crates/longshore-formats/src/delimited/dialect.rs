//! The settings of CSV and TEXT, and which of them can go together.

use memchr::memmem;

use crate::records::is_text;
use crate::{DialectError, LineEnd};

/// How a field protects separators inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// With quotes, as in RFC 4180. A quote opens only at a field's start.
    Csv,
    /// With quotes, as in PostgreSQL's COPY. A quote opens anywhere in a field.
    PostgresCsv,
    /// With escapes, as in PostgreSQL's COPY.
    Text,
}

/// The settings of a delimited file.
#[derive(Clone, Debug, PartialEq)]
pub struct Dialect {
    /// CSV or TEXT.
    pub style: Style,
    /// What separates fields, of any length, matched from left to right.
    pub delimiter: Vec<u8>,
    /// CSV only. `None` turns quoting off.
    pub quote: Option<u8>,
    /// In CSV it acts only inside quotes, and `None` means the quote. In TEXT `None` turns
    /// escapes off.
    pub escape: Option<u8>,
    /// The unquoted field that means NULL.
    pub null: Vec<u8>,
    /// What ends a record.
    pub eol: LineEnd,
}

impl Dialect {
    /// Commas, double quotes, and an empty field for NULL.
    pub fn csv() -> Self {
        Dialect {
            style: Style::Csv,
            delimiter: b",".to_vec(),
            quote: Some(b'"'),
            escape: None,
            null: Vec::new(),
            eol: LineEnd::Lf,
        }
    }

    /// Tabs, backslash escapes, and `\N` for NULL.
    pub fn text() -> Self {
        Dialect {
            style: Style::Text,
            delimiter: b"\t".to_vec(),
            quote: None,
            escape: Some(b'\\'),
            null: b"\\N".to_vec(),
            eol: LineEnd::Lf,
        }
    }

    /// Refuses settings under which a file could be read in two ways.
    pub fn check(&self) -> Result<(), DialectError> {
        let escape = self.distinct_escape();
        let delimiter = ("delimiter", self.delimiter.as_slice());
        let quote = ("quote", self.quote.as_slice());
        let escape = ("escape", escape.as_slice());
        let null = ("null marker", self.null.as_slice());
        let line_ends: &[&[u8]] = match &self.eol {
            LineEnd::Lf | LineEnd::Cr => &[b"\n", b"\r"],
            LineEnd::Exact(bytes) => &[bytes],
        };
        if self.style == Style::Text && self.quote.is_some() {
            return Err(DialectError::QuoteInText);
        }
        if !is_text(&self.null) {
            return Err(DialectError::NullNotText);
        }
        for eol in line_ends.iter().map(|&bytes| ("line end", bytes)) {
            for separator @ (name, bytes) in [delimiter, eol] {
                let first = bytes.first().ok_or(DialectError::Empty(name))?;
                if self.text_escape().is_some() && matches!(first, b'a'..=b'z' | b'0'..=b'9' | b'.')
                {
                    return Err(DialectError::LooksLikeEscape(name));
                }
                apart(separator, quote)?;
                apart(separator, escape)?;
                apart(null, separator)?;
            }
            apart(delimiter, eol)?;
            apart(eol, delimiter)?;
        }
        apart(null, quote)
    }

    /// The escape, if it has an effect that doubling the quote does not describe.
    pub(crate) fn distinct_escape(&self) -> Option<u8> {
        let is_distinct = |&escape: &u8| self.quote.is_some_and(|quote| quote != escape);
        self.escape.filter(|escape| self.style == Style::Text || is_distinct(escape))
    }

    /// The escape, if it acts outside quotes.
    pub(crate) fn text_escape(&self) -> Option<u8> {
        self.escape.filter(|_| self.style == Style::Text)
    }

    /// Whether everything that splits fields is made of whole UTF-8 characters.
    pub(crate) fn splits_between_characters(&self) -> bool {
        [&self.delimiter, self.eol.bytes(), self.quote.as_slice(), self.escape.as_slice()]
            .iter()
            .all(|bytes| str::from_utf8(bytes).is_ok())
    }
}

type Setting<'a> = (&'static str, &'a [u8]);

fn apart((outer, haystack): Setting, (inner, needle): Setting) -> Result<(), DialectError> {
    if !needle.is_empty() && memmem::find(haystack, needle).is_some() {
        return Err(DialectError::Holds { outer, inner });
    }
    Ok(())
}
