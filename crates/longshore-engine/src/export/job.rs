//! An export, as a front door describes it. Each field is a flag, and its comment the help text.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::job::{ClusterOptions, Position, WidthUnitName};

/// Everything that says what to export, where to, and how.
#[derive(Args, Clone, Default)]
pub struct ExportJob {
    /// A file, a named pipe, - for standard output, or folders (ending in /) to share the rows
    #[arg(value_name = "DEST", required = true)]
    pub destinations: Vec<String>,

    /// The table or view to export: name, schema.name or '"Exact Name"'
    #[arg(long, short, value_name = "TABLE", required_unless_present = "query")]
    pub table: Option<String>,

    /// The query whose rows to export; it runs in a read-only transaction
    #[arg(long, value_name = "SQL", allow_hyphen_values = true, conflicts_with = "table")]
    pub query: Option<String>,

    /// A postgresql:// URL, key=value string or database name [default: libpq's PG* variables,
    /// .pgpass and service file]
    #[arg(long, short, value_name = "URL")]
    pub db: Option<String>,

    #[command(flatten, next_help_heading = "Rows")]
    pub rows: RowOptions,

    #[command(flatten, next_help_heading = "Dialect")]
    pub dialect: WritingOptions,

    #[command(flatten, next_help_heading = "Files")]
    pub files: FileOptions,

    #[command(flatten, next_help_heading = "Clusters")]
    pub cluster: ClusterOptions,

    #[command(flatten, next_help_heading = "Run")]
    pub run: ExportRunOptions,
}

/// Which rows and columns, in what order.
#[derive(Args, Clone, Debug, Default)]
pub struct RowOptions {
    /// The table's columns to export, in this order [default: all but the generated ones]
    #[arg(long, value_name = "A,B", conflicts_with = "query")]
    pub columns: Option<String>,

    /// Sort the rows, as after SQL's ORDER BY: 'region, id DESC' [default: no order]
    #[arg(long, value_name = "SQL")]
    pub order_by: Option<String>,

    /// Export only this page of the sorted rows, counting from 1 [default: 1]
    #[arg(long, value_name = "N", requires = "page_size", value_parser = clap::value_parser!(u32).range(1..))]
    pub page: Option<u32>,

    /// Rows on a page
    #[arg(long, value_name = "N", requires = "order_by", value_parser = clap::value_parser!(u32).range(1..))]
    pub page_size: Option<u32>,
}

/// How rows become bytes. The options that `load` also has mean the same there.
#[derive(Args, Clone, Debug, Default)]
pub struct WritingOptions {
    /// The files' format [default: by the extension, else csv]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub format: Option<ExportFormat>,

    /// Between fields; any length, written as is, as \t or \x01, or as %01 [default: a comma; a
    /// tab in TEXT and .tsv]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub delimiter: Option<String>,

    /// CSV's quote character, or "off" [default: "]
    #[arg(long, value_name = "CHAR")]
    pub quote: Option<String>,

    /// CSV: quote every value but NULL
    #[arg(long)]
    pub force_quote: bool,

    /// The escape character, or "off" [default: the quote in CSV, a backslash in TEXT]
    #[arg(long, value_name = "CHAR")]
    pub escape: Option<String>,

    /// What is written for NULL [default: nothing; \N in TEXT]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Option<String>,

    /// The line end, written like a delimiter or as lf, crlf or cr [default: lf]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub eol: Option<String>,

    /// Start each file with the columns' names [default: only in CSV]
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,

    /// Write only the rows
    #[arg(long)]
    pub no_header: bool,

    /// Start each file with the first line of this UTF-8 file
    #[arg(long, value_name = "FILE", conflicts_with = "no_header")]
    pub header_file: Option<PathBuf>,

    /// The files' character set, by its PostgreSQL or IANA name [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,

    /// Start each file with a byte-order mark, by which Excel knows UTF-8
    #[arg(long)]
    pub bom: bool,

    /// Fixed width: the fields' consecutive widths, such as 2,9,4
    #[arg(long, value_name = "N,N", value_delimiter = ',', conflicts_with = "positions")]
    pub widths: Vec<u32>,

    /// Fixed width: each field's offset, from 0, and length, such as 0:2,5:9
    #[arg(long, value_name = "OFFSET:LENGTH", value_delimiter = ',')]
    pub positions: Vec<Position>,

    /// Fixed width: what widths count [default: char]
    #[arg(long, value_name = "UNIT", ignore_case = true)]
    pub width_unit: Option<WidthUnitName>,

    /// Fixed width: pad records to this length, and write no line end
    #[arg(long, value_name = "N", conflicts_with = "eol")]
    pub record_length: Option<u32>,

    /// Fixed width: the side of its field that a value is on [default: numbers right, the rest left]
    #[arg(long, value_name = "SIDE", ignore_case = true)]
    pub align: Option<Side>,

    /// JSON: one array, or an object a line [default: an array in a .json file, else lines]
    #[arg(long, value_name = "LAYOUT", ignore_case = true)]
    pub json_layout: Option<JsonLayoutName>,

    /// Write values that will load back as NULL or without their outer spaces, instead of failing
    #[arg(long)]
    pub allow_lossy: bool,
}

/// What the files are called, and what comes with them.
#[derive(Args, Clone, Debug, Default)]
pub struct FileOptions {
    /// How the files are compressed [default: by the extension]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub compression: Option<CompressionName>,

    /// As in the program of that name [default: gzip 6, zstd 2, bzip2 9, xz 6]
    #[arg(long, value_name = "N")]
    pub compression_level: Option<u32>,

    /// Write numbered parts of at most this size before compression, such as 500MB
    #[arg(long, value_name = "SIZE", value_parser = split_size)]
    pub split_size: Option<u64>,

    /// What the names of the files in a folder start with [default: the table's name, or "query"]
    #[arg(long, value_name = "NAME")]
    pub prefix: Option<String>,

    /// Replace an earlier export to the same place, with all of its parts
    #[arg(long)]
    pub overwrite: bool,

    /// Write FILE.md5 beside each file, as md5sum does
    #[arg(long)]
    pub md5: bool,

    /// Write this empty file when all the others are in place
    #[arg(long, value_name = "FILE")]
    pub success_marker: Option<PathBuf>,
}

/// How the rows move.
#[derive(Args, Clone, Debug, Default)]
pub struct ExportRunOptions {
    /// Connections that read a table side by side [default: one a core, from 2 to 4; 1 for small
    /// tables]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    pub streams: Option<u16>,

    /// Threads that compress [default: one a core, up to 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,

    /// How rows are fetched [default: auto]
    #[arg(long, value_name = "METHOD", ignore_case = true)]
    pub method: Option<ExportMethod>,
}

/// How rows are fetched.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum ExportMethod {
    /// copy, or gpfdist for a large table on a large cluster
    #[default]
    Auto,
    /// COPY
    Copy,
    /// A Greenplum-family cluster's segments send a table's rows to this process
    Gpfdist,
}

/// A format that can be written.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum ExportFormat {
    /// RFC 4180, with any delimiter
    Csv,
    /// PostgreSQL's COPY text, with backslash escapes
    Text,
    /// Fixed-width fields
    Fixed,
    /// An object for each row
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum JsonLayoutName {
    Lines,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum CompressionName {
    None,
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

/// A bare number is refused: meant as megabytes and read as bytes, it would make a file a row.
fn split_size(written: &str) -> Result<u64, &'static str> {
    let has_unit = written.trim_end().ends_with(char::is_alphabetic);
    let size = parse_size::parse_size(written.trim()).ok().filter(|&size| has_unit && size > 0);
    size.ok_or("give a size with its unit, such as 500MB or 2GiB")
}
