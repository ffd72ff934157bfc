//! What can be wrong with a single record.

use std::fmt;

use crate::{JsonFlaw, MAX_FIELDS, MAX_RECORD_BYTES};

/// Why a record is bad. It displays as the cause. Fields count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// Bytes that are no character in the source's encoding.
    InvalidBytes { field: Option<usize> },
    /// A NUL byte, which PostgreSQL cannot store in text.
    Nul { field: Option<usize> },
    /// A carriage return that is neither quoted, escaped nor part of the line end.
    StrayCarriageReturn { field: Option<usize> },
    /// A quoted field goes on after its closing quote.
    TextAfterQuote { field: usize },
    /// A sample ends inside quotes. In a whole input this is a [`ReadError`](crate::ReadError).
    UnclosedQuote { field: usize },
    /// Octal or hexadecimal escapes spell NUL or something other than UTF-8.
    EscapesNotText { field: usize },
    /// The input ends right after an escape character.
    DanglingEscape { field: usize },
    /// TEXT's `\.` with something else on its line.
    MisplacedEndMarker { field: usize },
    /// TEXT's `\.` alone on a line: no row, and no reason to stop reading.
    EndMarker,
    /// A fixed-width record ends before this field does. It still has all its fields.
    ShortLine { field: usize },
    /// A position in bytes falls inside a character.
    SplitCharacter { field: usize },
    /// A record of fixed length starts with a line end.
    UnexpectedLineEnd,
    /// The pattern does not match the line, which is then the only field.
    NoMatch,
    /// More than [`MAX_FIELDS`] fields.
    TooManyFields,
    /// Far more than [`MAX_RECORD_BYTES`], in a chunk that no [`Input`](crate::Input) cut.
    TooLong,
    /// Something that only JSON can have.
    Json(JsonFlaw),
}

impl Flaw {
    /// The field at fault, if it is one field's.
    pub fn field(&self) -> Option<usize> {
        match *self {
            Self::InvalidBytes { field }
            | Self::Nul { field }
            | Self::StrayCarriageReturn { field } => field,
            Self::TextAfterQuote { field }
            | Self::UnclosedQuote { field }
            | Self::EscapesNotText { field }
            | Self::DanglingEscape { field }
            | Self::ShortLine { field }
            | Self::SplitCharacter { field }
            | Self::MisplacedEndMarker { field } => Some(field),
            Self::EndMarker
            | Self::UnexpectedLineEnd
            | Self::NoMatch
            | Self::TooManyFields
            | Self::TooLong => None,
            Self::Json(flaw) => flaw.field(),
        }
    }

    /// The flaw to report of two: the first, unless only the second is about bytes that are not
    /// text, since the wrong encoding causes other flaws.
    pub(crate) fn graver(first: Option<Flaw>, second: Option<Flaw>) -> Option<Flaw> {
        let not_text = |flaw| {
            matches!(
                flaw,
                Some(Self::InvalidBytes { .. } | Self::Nul { .. } | Self::EscapesNotText { .. })
            )
        };
        if not_text(second) && !not_text(first) { second } else { first.or(second) }
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> Option<&'static str> {
        Some(match self {
            Self::InvalidBytes { .. } => {
                "name the file's encoding with --encoding, or pass --replace-illegal-chars"
            }
            Self::Nul { .. } => {
                "pass --replace-illegal-chars to load it as a space, or --encoding if the file \
                 is UTF-16"
            }
            Self::StrayCarriageReturn { .. } => {
                "quote or escape it, or name the file's line end with --eol"
            }
            Self::TextAfterQuote { .. } => {
                "double each quote inside a quoted field, or set --quote and --escape to match \
                 the file"
            }
            Self::UnclosedQuote { .. } => "close the quote, or set --quote to match the file",
            Self::EscapesNotText { .. }
            | Self::DanglingEscape { .. }
            | Self::MisplacedEndMarker { .. } => {
                "double the escape character, or turn --escape off if it is data in this file"
            }
            Self::TooManyFields | Self::TooLong => "check --format, --delimiter and --eol",
            Self::Json(flaw) => flaw.remedy(),
            Self::ShortLine { .. } => {
                "check --widths and --width-unit, or pass --fill-missing-fields if trailing spaces were stripped"
            }
            Self::SplitCharacter { .. } => "check --widths, --width-unit and --encoding",
            Self::UnexpectedLineEnd => {
                "if each record has a line of its own, give no record length"
            }
            Self::NoMatch => "widen --pattern, or set such lines aside with --reject-limit",
            Self::EndMarker => return None,
        })
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InvalidBytes { .. } => {
                "bytes that are not valid in the file's encoding (UTF-8 by default)"
            }
            Self::Nul { .. } => "a NUL byte, which PostgreSQL cannot store in text",
            Self::StrayCarriageReturn { .. } => "a carriage return in the middle of a line",
            Self::TextAfterQuote { .. } => "text after the closing quote",
            Self::UnclosedQuote { .. } => "a quote that is not closed",
            Self::EscapesNotText { .. } => "escapes that spell NUL or invalid UTF-8",
            Self::DanglingEscape { .. } => "an escape character with nothing after it",
            Self::MisplacedEndMarker { .. } => "the end marker \\. is not alone on its line",
            Self::EndMarker => "the end marker \\.",
            Self::ShortLine { .. } => "the line is shorter than the layout",
            Self::SplitCharacter { .. } => "a field starts or ends in the middle of a character",
            Self::UnexpectedLineEnd => "a record of fixed length starts with a line end",
            Self::NoMatch => "the line does not match the pattern",
            Self::TooManyFields => return write!(f, "more than {MAX_FIELDS} fields"),
            Self::TooLong => return write!(f, "a record of more than {MAX_RECORD_BYTES} bytes"),
            Self::Json(flaw) => return flaw.fmt(f),
        })
    }
}
