//! A load, as a front door describes it.
//!
//! Each option is defined once, here: its field is the flag and the job-file key, and its
//! comment is the help text and the reference page.

mod cluster;
mod compatibility;
mod definition;
mod dialect;
mod fields;
mod rows;
mod sources;
pub(crate) mod syntax;
mod table;
mod transform;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;

pub use cluster::{ClusterOptions, Ports};
pub use compatibility::CompatibilityOptions;
pub use definition::{DefinitionOptions, StorageName};
pub use dialect::{DialectOptions, FormatName, Quoting, WidthUnitName};
pub use fields::{Converter, ConverterOptions, ValueOptions};
pub use rows::{ConflictPolicy, Mode, RowOptions};
pub use sources::{FilterOptions, MarkerOptions, SourceOptions};
pub(crate) use syntax::names;
pub use syntax::{ForColumn, Position, RejectLimit, Shard, duration as parse_duration};
pub use table::TableOptions;
pub use transform::TransformOptions;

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

    #[command(flatten, next_help_heading = "Rows")]
    pub rows: RowOptions,

    #[command(flatten, next_help_heading = "Table")]
    pub actions: TableOptions,

    #[command(flatten, next_help_heading = "New tables")]
    pub definition: DefinitionOptions,

    #[command(flatten, next_help_heading = "Sources")]
    pub files: SourceOptions,

    #[command(flatten, next_help_heading = "Transforms")]
    pub transform_options: TransformOptions,

    #[command(flatten, next_help_heading = "Clusters")]
    pub cluster: ClusterOptions,

    /// Have the segments read and parse gpfdist:// sources themselves, by Greenplum's rules
    #[arg(long, help_heading = "Clusters")]
    pub direct: bool,

    #[command(flatten, next_help_heading = "Run")]
    pub run: RunOptions,

    #[command(flatten, next_help_heading = "Other tools' rules")]
    pub compatibility: CompatibilityOptions,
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
    /// copy; gpfdist for a large load into a large cluster; insert where the table needs it
    #[default]
    Auto,
    /// COPY, in binary where the client can encode the values
    Copy,
    /// A Greenplum-family cluster's segments pull checked rows from this process
    Gpfdist,
    /// Batched prepared statements, for views, rules and row-level security
    Insert,
}

impl Job {
    pub(crate) fn reject_limit(&self) -> u64 {
        self.tolerance.reject_limit.map_or(0, |limit| limit.0)
    }

    /// Whether conflicts are set aside without counting towards a limit.
    pub(crate) fn excuses_conflicts(&self) -> bool {
        self.rows.policy() == ConflictPolicy::Reject && self.tolerance.reject_limit.is_none()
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
            to_value(&self.rows),
            to_value(&self.compatibility),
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
