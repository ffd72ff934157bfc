//! A load, as a front door describes it.
//!
//! Each option is defined once, here: its field is the flag and the job-file key, and its
//! comment is the help text and the reference page.

mod dialect;
mod fields;
pub(crate) mod syntax;

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::{Args, ValueEnum};
use longshore_storage::Selection;
use serde::Serialize;

pub use dialect::{DialectOptions, FormatName, WidthUnitName};
pub use fields::{Converter, ConverterOptions, ValueOptions};
pub(crate) use syntax::names;
pub use syntax::{ForColumn, Position, RejectLimit, Shard};

/// Everything that says what to load, where to, and how.
#[derive(Args, Clone, Default)]
pub struct Job {
    /// Files, wildcards, folders or named pipes; - is standard input
    #[arg(value_name = "SOURCE", required = true)]
    pub sources: Vec<String>,

    /// The table or view to load: name, schema.name or '"Exact Name"'
    #[arg(long, short, value_name = "TABLE")]
    pub table: String,

    /// A postgresql:// URL, key=value string or database name [default: libpq's PG* variables,
    /// .pgpass and service file]
    #[arg(long, short, value_name = "URL")]
    pub db: Option<String>,

    #[command(flatten, next_help_heading = "Dialect")]
    pub dialect: DialectOptions,

    #[command(flatten, next_help_heading = "Values")]
    pub values: ValueOptions,

    #[command(flatten, next_help_heading = "Converters")]
    pub converters: ConverterOptions,

    #[command(flatten, next_help_heading = "Bad rows")]
    pub tolerance: ToleranceOptions,

    #[command(flatten, next_help_heading = "Sources")]
    pub files: SourceOptions,

    #[command(flatten, next_help_heading = "Run")]
    pub run: RunOptions,
}

/// What happens to rows that cannot be loaded.
#[derive(Args, Clone, Debug, Default)]
pub struct ToleranceOptions {
    /// Let this many bad rows pass, or "unlimited"; one more fails the job [default: 0]
    #[arg(long, value_name = "N")]
    pub reject_limit: Option<RejectLimit>,

    /// Save rejected records here, with the reasons in FILE.reasons.jsonl [default: a new file
    /// in ./longshore-rejects]
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,

    /// Also save rejected records in this table, which is created if missing
    #[arg(long, value_name = "TABLE")]
    pub error_table: Option<String>,

    /// Load fields missing from the end of a row as NULL
    #[arg(long)]
    pub fill_missing_fields: bool,

    /// Drop fields past the last column, and those under a header name that the table lacks
    #[arg(long)]
    pub ignore_extra_data: bool,
}

/// Which files are read, when, and what becomes of them.
#[derive(Args, Clone, Debug, Default)]
pub struct SourceOptions {
    /// Read the subfolders of a folder too
    #[arg(long)]
    pub recursive: bool,

    /// Read only files that match this wildcard; may be repeated
    #[arg(long, value_name = "WILDCARD")]
    pub include: Vec<String>,

    /// Leave out files that match this wildcard; may be repeated
    #[arg(long, value_name = "WILDCARD")]
    pub exclude: Vec<String>,

    /// Read only files whose name matches this regular expression
    #[arg(long, value_name = "REGEX")]
    pub name_regex: Option<String>,

    /// Read only files modified since then: 2025-03-01, 2025-03-01T06:00Z or an age such as 24h
    #[arg(long, value_name = "TIME", value_parser = syntax::moment)]
    pub modified_after: Option<SystemTime>,

    /// Read only files modified before then
    #[arg(long, value_name = "TIME", value_parser = syntax::moment)]
    pub modified_before: Option<SystemTime>,

    /// Succeed with no rows when no file matches
    #[arg(long)]
    pub allow_no_files: bool,

    /// Load only one part of each file: 3-1 is the first of three
    #[arg(long, value_name = "COUNT-NUMBER")]
    pub shard: Option<Shard>,

    /// Fail when a pipe has no writer, or is silent, for this long [default: wait]
    #[arg(long, value_name = "DURATION", value_parser = syntax::duration)]
    pub pipe_timeout: Option<Duration>,

    /// Start only when this file exists; it is never loaded or moved
    #[arg(long, value_name = "FILE")]
    pub start_marker: Option<PathBuf>,

    /// How long to wait for the start marker, such as 90s or 2h [default: 0s]
    #[arg(long, value_name = "DURATION", value_parser = syntax::duration, requires = "start_marker")]
    pub marker_wait: Option<Duration>,

    /// Write this empty file after the commit
    #[arg(long, value_name = "FILE")]
    pub success_marker: Option<PathBuf>,

    /// Remove the source files after the commit
    #[arg(long, conflicts_with_all = ["archive", "shard"])]
    pub remove_sources: bool,

    /// Move the source files to this folder after the commit
    #[arg(long, value_name = "FOLDER", conflicts_with = "shard")]
    pub archive: Option<PathBuf>,

    /// Files that the caller writes, which a wildcard or folder must not pick up.
    #[arg(skip)]
    pub own_files: Vec<PathBuf>,
}

/// How the rows move.
#[derive(Args, Clone, Debug, Default)]
pub struct RunOptions {
    /// Connections that load side by side [default: one a core, from 2 to 4; 1 for small files]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    pub streams: Option<u16>,

    /// Threads that parse and convert [default: one a core, up to 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,

    /// How rows are sent [default: auto]
    #[arg(long, value_name = "METHOD", ignore_case = true)]
    pub method: Option<Method>,

    /// Source bytes in a batch, up to 64MiB [default: 256KiB]
    #[arg(long, value_name = "SIZE", value_parser = syntax::batch_size)]
    pub batch_size: Option<usize>,

    /// The schema that holds the journal of parallel loads [default: longshore]
    #[arg(long, value_name = "SCHEMA")]
    pub state_schema: Option<String>,

    /// Print the plan and check the rows, changing nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// How rows are sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// copy, or insert where the table needs it
    #[default]
    Auto,
    /// COPY, in binary where the client can encode the values
    Copy,
    /// Batched prepared statements, for views, rules and row-level security
    Insert,
}

impl Job {
    pub(crate) fn reject_limit(&self) -> u64 {
        self.tolerance.reject_limit.map_or(0, |limit| limit.0)
    }

    pub(crate) fn batch_size(&self) -> usize {
        self.run.batch_size.unwrap_or(256 << 10)
    }

    /// The options that decide which rows the sources give, without those left at their
    /// defaults, so that a release with more options still reads the journal alike.
    pub(crate) fn reading_options(&self) -> String {
        use serde_json::{Value, json, to_value};
        let shape = json!({
            "fill_missing_fields": self.tolerance.fill_missing_fields,
            "ignore_extra_data": self.tolerance.ignore_extra_data,
            "shard": self.files.shard,
        });
        let groups = [
            to_value(&self.dialect),
            to_value(&self.values),
            to_value(&self.converters),
            Ok(shape),
        ];
        let options = groups.into_iter().flat_map(|group| match group {
            Ok(Value::Object(options)) => options,
            _ => unreachable!("option groups are plain structs"),
        });
        let given =
            options.filter(|(_, value)| ![json!(null), json!(false), json!([])].contains(value));
        json!(given.collect::<std::collections::BTreeMap<_, _>>()).to_string()
    }
}

impl SourceOptions {
    pub(crate) fn selection(&self, rejects: Vec<PathBuf>) -> Selection {
        let markers = [&self.start_marker, &self.success_marker, &self.archive];
        Selection {
            recursive: self.recursive,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            name_regex: self.name_regex.clone(),
            modified_after: self.modified_after,
            modified_before: self.modified_before,
            never: markers
                .into_iter()
                .flatten()
                .chain(&self.own_files)
                .cloned()
                .chain(rejects)
                .collect(),
            allow_none: self.allow_no_files,
        }
    }
}
