//! The options that say how a source's bytes divide into records and fields.

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::syntax::Position;

/// Each option overrides what would be detected.
#[derive(Args, Clone, Debug, Default, Serialize)]
pub struct DialectOptions {
    /// The sources' format [default: by the extension, else csv]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub format: Option<FormatName>,

    /// Between fields; any length, written as is, as \t or \x01, or as %01 [default: detected]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub delimiter: Option<String>,

    /// CSV's quote character, or "off" [default: "]
    #[arg(long, value_name = "CHAR")]
    pub quote: Option<String>,

    /// Where CSV's quotes count [default: rfc4180]
    #[arg(long, value_name = "RULE", ignore_case = true)]
    pub quoting: Option<Quoting>,

    /// The escape character, or "off" [default: the quote in CSV, a backslash in TEXT]
    #[arg(long, value_name = "CHAR")]
    pub escape: Option<String>,

    /// The unquoted field that means NULL [default: empty in CSV, \N in TEXT]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Option<String>,

    /// The line end, written like a delimiter or as lf, crlf or cr [default: detected]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub eol: Option<String>,

    /// The first row is a header, even if it does not name the columns
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,

    /// The first row is data
    #[arg(long)]
    pub no_header: bool,

    /// Drop the first record of each file, whatever it holds, and look for no header
    #[arg(long, conflicts_with_all = ["header", "no_header"])]
    pub skip_header: bool,

    /// Skip this many lines at the start of each file
    #[arg(long, value_name = "N")]
    pub skip_lines: Option<u64>,

    /// Load rows of empty cells as NULLs instead of skipping them
    #[arg(long)]
    pub keep_empty_rows: bool,

    /// The sources' character set, by its PostgreSQL or IANA name [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,

    /// Load NUL as a space, and each byte that is not a character as ?
    #[arg(long)]
    pub replace_illegal_chars: bool,

    /// Fixed width: the fields' consecutive widths, such as 2,9,4
    #[arg(long, value_name = "N,N", value_delimiter = ',', conflicts_with = "positions")]
    pub widths: Vec<u32>,

    /// Fixed width: each field's offset, from 0, and length, such as 0:2,5:9
    #[arg(long, value_name = "OFFSET:LENGTH", value_delimiter = ',')]
    pub positions: Vec<Position>,

    /// Fixed width: what widths count [default: char]
    #[arg(long, value_name = "UNIT", ignore_case = true)]
    pub width_unit: Option<WidthUnitName>,

    /// Fixed width: the length of records that have no line end
    #[arg(long, value_name = "N", conflicts_with = "eol")]
    pub record_length: Option<u32>,

    /// JSON: the dotted path of the array of records, such as hits.hits
    #[arg(long, value_name = "PATH")]
    pub json_root: Option<String>,

    /// Regex: the expression whose groups, numbered or named, are a line's fields
    #[arg(
        long,
        value_name = "REGEX",
        allow_hyphen_values = true,
        conflicts_with = "delimiter_pattern"
    )]
    pub pattern: Option<String>,

    /// Regex: the expression that matches between fields
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub delimiter_pattern: Option<String>,
}

/// A source format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FormatName {
    /// RFC 4180, with any delimiter
    Csv,
    /// PostgreSQL's COPY text, with backslash escapes
    Text,
    /// Fixed-width fields
    Fixed,
    /// One object, one a line, objects back to back, or an array
    Json,
    /// Lines split by a regular expression
    Regex,
}

/// Where CSV's quotes count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Quoting {
    /// Only at the start of a field
    Rfc4180,
    /// Anywhere in a field, as in COPY; blank lines and empty rows are then not skipped
    Postgres,
}

/// What a fixed width counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum WidthUnitName {
    Char,
    Byte,
}
