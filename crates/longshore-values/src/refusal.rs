//! Why a value was not encoded, and what helps.

use std::fmt;

use crate::scan::{is_any_of, trim};

/// Why a value has no binary form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declined {
    /// Only the server can tell what it means: send it as text.
    AskServer,
    /// It is a bad value.
    Refused(Refusal),
}

impl From<Refusal> for Declined {
    fn from(refusal: Refusal) -> Declined {
        Declined::Refused(refusal)
    }
}

/// What is wrong with a value. It displays as the cause.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("not {0}")]
    Not(Expected, Option<Hint>),
    #[error("out of range for a whole number of {bits} bits")]
    IntegerRange { bits: u8 },
    #[error("out of range for a floating-point number of {bits} bits")]
    FloatRange { bits: u8 },
    #[error("too large for numeric({precision},{scale})")]
    NumericRange { precision: u16, scale: i16 },
    #[error("the thousands separator does not part groups of three digits")]
    Grouping,
    #[error("has a point, but the decimal mark is a comma")]
    DecimalPoint,
    #[error("longer than {0} character{plural}", plural = if *.0 == 1 { "" } else { "s" })]
    TooLong(u32),
    #[error("larger than 1 GB, the most that PostgreSQL stores in a value")]
    TooLarge,
    #[error("has \\u0000, which jsonb cannot store")]
    JsonNul,
    #[error("no such date")]
    NoSuchDate,
    #[error("no such time of day")]
    NoSuchTime,
    #[error("the time zone offset is out of range")]
    NoSuchOffset,
    #[error("ambiguous date: the order of day, month and year is not known")]
    FieldOrder,
}

/// What a value should have been.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    Boolean,
    WholeNumber,
    Number,
    Date,
    Time,
    Timestamp,
    /// A value in the pattern of `--date-format`.
    DatePattern,
    /// A value in the pattern of `--time-format`.
    TimePattern,
    /// A value in the pattern of `--timestamp-format`.
    TimestampPattern,
    Uuid,
    Bytea,
    Json,
    EnumLabel,
}

/// What a malformed value looks like instead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    Empty,
    NullMarker,
    /// `1,5`
    DecimalComma,
    /// `1,234.5`
    Thousands,
    /// `1.234,5`
    DecimalCommaAndThousands,
    /// `1,234`
    DecimalCommaOrThousands,
}

impl Refusal {
    /// What to do about it, where a flag helps.
    pub fn remedy(&self) -> Option<&'static str> {
        use Expected::*;
        Some(match self {
            Refusal::Not(_, Some(hint)) => hint.remedy(),
            Refusal::FieldOrder | Refusal::Not(Date, _) => {
                "give the pattern with --date-format, such as DD/MM/YYYY or MM/DD/YYYY"
            }
            Refusal::Not(Timestamp, _) => {
                "give the pattern with --timestamp-format, or the date's with --date-format"
            }
            Refusal::Not(Time, _) => "give the pattern with --time-format, such as HH24.MI.SS",
            Refusal::Not(DatePattern, _) => "correct the value or --date-format",
            Refusal::Not(TimePattern, _) => "correct the value or --time-format",
            Refusal::Not(TimestampPattern, _) => "correct the value or --timestamp-format",
            Refusal::Grouping => "correct the value or --thousands-separator",
            Refusal::DecimalPoint => {
                "if points part thousands, add --thousands-separator '.'; else drop --decimal-comma"
            }
            _ => return None,
        })
    }
}

impl Expected {
    /// The refusal of a malformed `value`, noting whether it looks like a missing one.
    #[cold]
    pub(crate) fn refuse(self, value: &[u8]) -> Refusal {
        const NULL_MARKERS: &[&str] = &[
            "null", "(null)", "<null>", "\\n", "n/a", "#n/a", "na", "nan", "nat", "nil", "none",
            "-", "?",
        ];
        let hint = match trim(value) {
            [] => Some(Hint::Empty),
            word => is_any_of(word, NULL_MARKERS).then_some(Hint::NullMarker),
        };
        Refusal::Not(self, hint)
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Expected::Boolean => "a boolean (true, false, yes, no, on, off, 1 or 0)",
            Expected::WholeNumber => "a whole number",
            Expected::Number => "a number",
            Expected::Date => "a date",
            Expected::Time => "a time of day",
            Expected::Timestamp => "a timestamp",
            Expected::DatePattern => "a date in the given pattern",
            Expected::TimePattern => "a time in the given pattern",
            Expected::TimestampPattern => "a timestamp in the given pattern",
            Expected::Uuid => "a UUID",
            Expected::Bytea => "bytea in hex (\\x00ff) or escape form",
            Expected::Json => "valid JSON",
            Expected::EnumLabel => "one of the enum's labels",
        })
    }
}

impl Hint {
    fn remedy(self) -> &'static str {
        match self {
            Hint::Empty => "if it stands for NULL, say so with --null or, if quoted, --force-null",
            Hint::NullMarker => "if it stands for NULL, say so with --null",
            Hint::DecimalComma => "if the comma is a decimal mark, add --decimal-comma",
            Hint::Thousands => "if its digits are grouped, add --thousands-separator",
            Hint::DecimalCommaAndThousands => {
                "numbers like 1.234,5 need --decimal-comma and --thousands-separator"
            }
            Hint::DecimalCommaOrThousands => {
                "say what the comma means with --decimal-comma or --thousands-separator ','"
            }
        }
    }
}
