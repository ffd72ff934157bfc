//! The formats, and what the reader must know of each.

use crate::{Dialect, FixedLayout, JsonLayout, LineEnd, RegexLayout, WidthUnit, delimited};

/// How bytes form records and fields.
#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    /// CSV or PostgreSQL's TEXT.
    Delimited(Dialect),
    /// Fields at fixed positions.
    Fixed(FixedLayout),
    /// Lines that a regular expression takes apart.
    Regex(RegexLayout),
    /// JSON objects, of which certain values are the fields.
    Json(JsonLayout),
}

impl Format {
    /// What ends a line.
    pub fn eol(&self) -> &LineEnd {
        match self {
            Self::Delimited(Dialect { eol, .. })
            | Self::Fixed(FixedLayout { eol, .. })
            | Self::Regex(RegexLayout { eol, .. }) => eol,
            Self::Json(layout) => layout.eol(),
        }
    }

    /// The null marker, or nothing if there is none.
    pub fn null(&self) -> &[u8] {
        match self {
            Self::Delimited(dialect) => &dialect.null,
            Self::Fixed(FixedLayout { null, .. }) | Self::Regex(RegexLayout { null, .. }) => {
                null.as_deref().unwrap_or_default()
            }
            Self::Json(_) => b"",
        }
    }

    /// The bytes that give the text its structure, by name. Those not in use are empty.
    pub(crate) fn separators(&self) -> [(&'static str, &[u8]); 4] {
        let [delimiter, quote, escape] = match self {
            Self::Delimited(d) => [&d.delimiter, d.quote.as_slice(), d.escape.as_slice()],
            _ => [&[][..]; 3],
        };
        [
            ("line end", self.eol().bytes()),
            ("delimiter", delimiter),
            ("quote", quote),
            ("escape", escape),
        ]
    }

    /// The separators that can be longer than a byte.
    pub(crate) fn long_separators_mut(&mut self) -> impl Iterator<Item = &mut Vec<u8>> {
        let (delimiter, eol) = match self {
            Self::Delimited(Dialect { delimiter, eol, .. }) => (Some(delimiter), Some(eol)),
            Self::Fixed(FixedLayout { eol, .. }) | Self::Regex(RegexLayout { eol, .. }) => {
                (None, Some(eol))
            }
            Self::Json(_) => (None, None),
        };
        delimiter.into_iter().chain(if let Some(LineEnd::Exact(bytes)) = eol {
            Some(bytes)
        } else {
            None
        })
    }

    /// The length of every record, if records have no line end.
    pub(crate) fn fixed_length(&self) -> Option<(usize, WidthUnit)> {
        match self {
            Self::Fixed(layout) => Some((layout.record_length?, layout.unit)),
            _ => None,
        }
    }

    /// The number of line ends in `text`, which starts at a record.
    pub(crate) fn count_lines(&self, text: &[u8]) -> u64 {
        match self {
            Self::Delimited(dialect) => delimited::count_lines(dialect, text),
            _ => self.eol().count(text),
        }
    }
}
