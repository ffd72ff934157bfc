//! What to take from JSON records, and how to write it.

use super::JsonPath;
use crate::LineEnd;

/// Where the records are, and the fields that each one yields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JsonLayout {
    /// Every record has exactly these fields, in this order.
    pub fields: Vec<JsonField>,
    /// The array of records, or the single record, in each document. Its keys must match exactly.
    pub root: Option<JsonPath>,
    /// Whether a CR alone ends a line too.
    pub cr_ends_lines: bool,
    /// Whether `\u0000` becomes a space and half a surrogate pair `?`, instead of a flaw.
    pub replace_illegal: bool,
}

impl JsonLayout {
    pub(crate) fn eol(&self) -> &'static LineEnd {
        if self.cr_ends_lines { &LineEnd::Cr } else { &LineEnd::Lf }
    }
}

/// One wanted value. A missing key gives an absent field, and `null` a null one.
#[derive(Clone, Debug, PartialEq)]
pub struct JsonField {
    /// Where it is in a record. A key that is spelled exactly so is preferred to one that is only
    /// the same after [`fold_name`](super::fold_name).
    pub path: JsonPath,
    /// How it is written.
    pub rendering: JsonRendering,
}

/// How a value becomes a field's text. Only an unescaped string is
/// [`Quoted`](crate::FieldKind::Quoted).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonRendering {
    /// A string is unescaped. Anything else stays as written.
    Scalar,
    /// Like `Scalar`, but a number that is exactly whole, such as `1.0` or `1e3`, is plain digits.
    Integer,
    /// As written, so a string keeps its quotes.
    Json,
    /// An array becomes a PostgreSQL array literal, and a string is taken to be one.
    PgArray { element: JsonElement, delimiter: u8 },
}

/// How an array's elements are written; see [`JsonRendering`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonElement {
    /// An inner array is a further dimension.
    Scalar,
    /// An inner array is a further dimension.
    Integer,
    /// An inner array is one element.
    Json,
}
