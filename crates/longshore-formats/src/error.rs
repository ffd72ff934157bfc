//! Errors that fail a job, where a [`Flaw`](crate::Flaw) costs one record.

use std::io;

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
}
