//! What can be wrong with a JSON record, and with the text around the records.

use std::fmt;

use super::{JsonPath, MAX_JSON_DEPTH};
use crate::Flaw;

/// How text breaks JSON's grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonMistake {
    #[error("expected a value")]
    Value,
    #[error("expected a key in double quotes")]
    Key,
    #[error("expected a colon after the key")]
    Colon,
    #[error("expected a comma or }}")]
    CommaOrBrace,
    #[error("expected a comma or ]")]
    CommaOrBracket,
    #[error("a malformed number")]
    Number,
    #[error("a backslash that starts no JSON escape")]
    Escape,
    #[error("a tab or another control character in a string")]
    ControlCharacter,
    #[error("a string that is not closed on its line")]
    UnclosedString,
    #[error("text after the end of the value")]
    TextAfter,
    #[error("a comma before the closing bracket")]
    TrailingComma,
    #[error("a comment, which JSON does not allow")]
    Comment,
    #[error("NaN or Infinity without quotes")]
    BareFloat,
    #[error("more than {MAX_JSON_DEPTH} levels of nesting")]
    TooDeep,
}

/// Why a JSON record is bad. It displays as the cause. Fields count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonFlaw {
    /// It is not JSON from byte `at` of the record on, counting from 0.
    Invalid { mistake: JsonMistake, at: u32 },
    /// It is some other JSON value.
    NotAnObject,
    /// An object has two keys for the field, or for an object on the way to it.
    RepeatedKey { field: usize },
    /// A string has `\u0000`.
    NulEscape { field: usize },
    /// A string has half a surrogate pair.
    LoneSurrogate { field: usize },
    /// An array field has a number, a boolean or an object.
    NotAnArray { field: usize },
    /// An array field has a shape that PostgreSQL's arrays cannot take.
    IrregularArray { field: usize },
}

impl JsonFlaw {
    pub(crate) fn field(&self) -> Option<usize> {
        match *self {
            Self::Invalid { .. } | Self::NotAnObject => None,
            Self::RepeatedKey { field }
            | Self::NulEscape { field }
            | Self::LoneSurrogate { field }
            | Self::NotAnArray { field }
            | Self::IrregularArray { field } => Some(field),
        }
    }

    pub(crate) fn remedy(&self) -> &'static str {
        match self {
            Self::Invalid { mistake: JsonMistake::TooDeep, .. } => "flatten the record",
            Self::Invalid { .. } => "correct the record",
            Self::NotAnObject => "write each record as {\"column\": value, ...}",
            Self::RepeatedKey { .. } => "remove one of them",
            Self::NulEscape { .. } => "pass --replace-illegal-chars to load it as a space",
            Self::LoneSurrogate { .. } => "pass --replace-illegal-chars to load it as ?",
            Self::NotAnArray { .. } => "put the value in [ ]",
            Self::IrregularArray { .. } => "load it into a jsonb or text column instead",
        }
    }
}

impl From<JsonFlaw> for Flaw {
    fn from(flaw: JsonFlaw) -> Flaw {
        Flaw::Json(flaw)
    }
}

impl fmt::Display for JsonFlaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Invalid { mistake, at } => {
                return write!(f, "invalid JSON at byte {} of the record: {mistake}", at + 1);
            }
            Self::NotAnObject => "a record that is not a JSON object",
            Self::RepeatedKey { .. } => "a key that is repeated in one object",
            Self::NulEscape { .. } => "\\u0000, which PostgreSQL cannot store in text",
            Self::LoneSurrogate { .. } => "a \\u escape that is half of a surrogate pair",
            Self::NotAnArray { .. } => "a value that is not an array, for an array column",
            Self::IrregularArray { .. } => {
                "inner arrays that are empty, uneven or more than 6 deep, which a PostgreSQL array \
                 cannot hold"
            }
        })
    }
}

/// Why JSON cannot be read any further.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum JsonDamage {
    /// A mistake outside the records, or one that hides where a record ends.
    #[error("the JSON is damaged: {0}; mend the file or get a new copy")]
    Invalid(JsonMistake),
    /// The input ends inside an array, an object or a string.
    #[error("the JSON ends before it is complete; check that the file was not cut off")]
    CutOff,
    /// A record has no end within this many bytes.
    #[error(
        "a value is longer than the limit of {0} bytes; if it holds the records, name their \
         array with --json-root"
    )]
    TooLong(usize),
    /// The document has no `missing`, which is the root or on the way to it, but has `keys` there.
    #[error("the document has no {missing}{}; check --json-root", only(keys))]
    NoRoot { missing: JsonPath, keys: Vec<String> },
    /// The root is a string, a number, a boolean or null.
    #[error("{0} is neither an array nor an object; check --json-root")]
    ScalarRoot(JsonPath),
    /// The root, or a value outside it, is there twice.
    #[error("the document has {0} twice; remove one of them")]
    Repeated(JsonPath),
    /// Documents back to back disagree on a value outside the root.
    #[error("{0} is not the same as in the first document; put each document in its own file")]
    Differs(JsonPath),
    /// A value outside the root cannot be a field.
    #[error("{path} has {flaw}; {}", flaw.remedy().unwrap_or_default())]
    Flawed { path: JsonPath, flaw: Flaw },
}

fn only(keys: &[String]) -> String {
    if keys.is_empty() { String::new() } else { format!(" (the keys there: {})", keys.join(", ")) }
}
