//! Errors that fail a job, where a [`Flaw`](crate::Flaw) costs one record.

use std::io;

use crate::JsonDamage;

use crate::{Encoding, MAX_FIELDS, MAX_FIXED_WIDTH};

/// Why a source cannot be read any further.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The reader failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A quote was still open at the end of the input or at the record limit.
    #[error(
        "the quote that opens on line {line} is not closed; close it, check that the file is \
         complete, or set --quote and --escape to match the file"
    )]
    UnclosedQuote { line: u64 },
    /// No line end came within `limit` bytes.
    #[error(
        "the record that starts on line {line} is longer than the limit of {limit} bytes; \
         check --format and --eol"
    )]
    RecordTooLong { line: u64, limit: usize },
    /// Records of a fixed length turn out to have line ends, which would shift every later one.
    #[error("its records have line ends; leave out --record-length, or count the line end in it")]
    HasLineEnds,
    /// JSON is damaged, cut off, or not laid out as the format says.
    #[error("line {line}: {damage}")]
    Json { line: u64, damage: JsonDamage },
    /// The byte-order mark contradicts the encoding that was given.
    #[error(
        "the file starts with the byte-order mark of {marked}, but the encoding given is {given}; \
         leave out --encoding"
    )]
    WrongMark { marked: Encoding, given: Encoding },
    /// UTF-16 without a byte-order mark.
    #[error("the file has no byte-order mark; pass --encoding UTF-16LE or --encoding UTF-16BE")]
    NoByteOrder,
    /// The format cannot be read.
    #[error(transparent)]
    Dialect(#[from] DialectError),
}

/// Why a format's settings cannot work. Settings are named as a message would name them.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DialectError {
    /// A separator has no bytes.
    #[error("the {0} is empty; give at least one character")]
    Empty(&'static str),
    /// One setting contains another.
    #[error("the {outer} holds the {inner}, so the two cannot be told apart; change one of them")]
    Holds { outer: &'static str, inner: &'static str },
    /// A TEXT separator starts with a character that has a meaning after the escape.
    #[error(
        "in TEXT the {0} cannot start with a lower-case letter, a digit or a dot, which have a \
         meaning after the escape; turn --escape off or use --format csv"
    )]
    LooksLikeEscape(&'static str),
    /// A quote was given for TEXT.
    #[error("TEXT has no quoting; leave out --quote or use --format csv")]
    QuoteInText,
    /// The null marker could never be a field.
    #[error("the null marker must be UTF-8 text without NUL; change --null")]
    NullNotText,
    /// `\x` lacks its digits.
    #[error("\\x needs two hexadecimal digits, as in \\x01; write \\\\x for a backslash and an x")]
    BadHexEscape,
    /// No encoding has this name.
    #[error("the encoding \"{0}\" is not known; use one of {names}", names = encoding_names())]
    UnknownEncoding(String),
    /// A separator would not survive decoding.
    #[error(
        "the {0} is not a character that is left after decoding; write it as a character (a quote \
         or escape must be ASCII), or leave out --encoding and --replace-illegal-chars"
    )]
    NotACharacter(&'static str),
    /// A repair could make a separator or a null.
    #[error(
        "the {0} cannot be a space or ?, which illegal characters become; change it, or leave out \
         --replace-illegal-chars"
    )]
    LooksLikeReplacement(&'static str),
    /// A fixed layout has no fields, or too many.
    #[error("a fixed layout needs at least one field and fewer than {MAX_FIELDS}; check --widths")]
    FieldCount,
    /// A fixed field, counted from 0, is empty.
    #[error("field {} has no width; give it at least 1 in --widths", .field + 1)]
    NoWidth { field: usize },
    /// The fields do not fit in the record length.
    #[error("the fields end at {width}, past the record length of {length}; correct one of them")]
    RecordTooShort { length: usize, width: usize },
    /// A fixed layout passes [`MAX_FIXED_WIDTH`].
    #[error("a fixed record can be at most {MAX_FIXED_WIDTH} wide; check --widths")]
    TooWide,
    /// The pattern is not a regular expression. The text shows where.
    #[error("{0}")]
    BadPattern(String),
    /// The pattern's automaton would be huge.
    #[error("the pattern is too big; use smaller counts in {{}}, or * and + instead")]
    PatternTooBig,
    /// The pattern would give no fields.
    #[error("the pattern has no groups; put each field in parentheses")]
    NoGroups,
    /// A delimiter pattern matches the empty string.
    #[error("the delimiter pattern can match no characters at all; use + instead of *")]
    MatchesNothing,
}

fn encoding_names() -> String {
    Encoding::all().map(Encoding::name).collect::<Vec<_>>().join(", ")
}
