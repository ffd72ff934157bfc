//! Deciding how a job's rows will move.

use std::fmt;

use longshore_postgres::catalog::{ServerFacts, Table, TableKind};
use longshore_postgres::change::{Action, Change};
use longshore_storage::Source;

use crate::Error;
use crate::job::{Job, Method, RejectLimit};

/// Below this size, more connections and the journal cost more than they save.
const SMALL_LOAD: u64 = 4 << 20;

/// A guess at what compressed files expand to, only for telling small loads from large.
const EXPANSION: u64 = 4;

/// How a job will run. `--dry-run` prints it.
#[derive(Clone, Debug)]
pub struct Plan {
    pub table: String,
    /// The product and its version.
    pub server: String,
    pub files: usize,
    /// The sources' stored size, unless one is a pipe.
    pub bytes: Option<u64>,
    /// Never [`Method::Auto`].
    pub method: Method,
    pub streams: usize,
    /// Why there is only one stream.
    pub one_stream: Option<OneStream>,
    /// Whether all rows go in a single statement, because the table can tell the difference.
    pub one_statement: bool,
    /// What rows do, in words, unless they are just added.
    pub change: Option<String>,
    pub threads: usize,
    pub reject_limit: RejectLimit,
    /// The first source's format, and what its fields go to.
    pub format: String,
    pub fields: Vec<String>,
    /// The columns that take their defaults.
    pub omitted: Vec<String>,
}

/// A reason why several streams would change the result, could not be recovered, or do not pay.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum OneStream {
    #[error("--streams 1 was given")]
    Requested,
    #[error("the load is small")]
    Small,
    #[error("the table is new")]
    NewTable,
    #[error("the table gains columns")]
    NewColumns,
    #[error("the table is emptied first")]
    Emptied,
    #[error("SQL runs before or after the rows")]
    UserSql,
    #[error("the table has triggers")]
    Triggers,
    #[error("the table has rules")]
    Rules,
    #[error("the target is a view")]
    View,
    #[error("rows go to a foreign table")]
    Foreign,
    #[error("the table is temporary")]
    Temporary,
    #[error("the table has a foreign key to itself")]
    SelfReference,
    #[error("the default of column {0} may number rows in the order of the file")]
    OrderedDefault(String),
    #[error("an expression may depend on the order of the rows or on the transaction")]
    Expressions,
    #[error("{0} cannot be read again")]
    Pipe(String),
    #[error("the server is of the Greenplum family")]
    Greenplum,
    #[error("the role may not keep the journal (see --state-schema)")]
    NoJournal,
    #[error("too few connections are free")]
    TooFewConnections,
    #[error(
        "streams were waiting for each other or for another writer, as when a unique key is repeated"
    )]
    Entangled,
    #[error("changes are applied in order")]
    InOrder,
    #[error(
        "rows can be shared by key only if it is the table's sole unique index, of a plain type"
    )]
    Unroutable,
    #[error("a key is written in a way that only the server can read")]
    OddKey,
    #[error("it completes an earlier load")]
    Resuming,
}

/// What planning looks at besides the job.
pub(crate) struct Situation<'a> {
    pub table: &'a Table,
    pub server: &'a ServerFacts,
    pub sources: &'a [Source],
    pub journal_is_usable: bool,
    /// What the table actions, or an earlier attempt, showed.
    pub narrowed: Option<OneStream>,
    /// Whether the server computes some column from the fields.
    pub computes: bool,
    pub change: Option<&'a Change>,
    /// Whether rows can be shared among streams by key.
    pub is_routable: bool,
}

impl Plan {
    pub(crate) fn new(job: &Job, situation: Situation) -> Result<Plan, Error> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let size = expected_size(situation.sources);
        let one_stream = one_stream(job, &situation, size);
        let by_size = size.map_or(usize::MAX, |size| (size / (SMALL_LOAD / 2)) as usize);
        let streams = job.run.streams.map_or(cores.min(by_size).clamp(2, 4), usize::from);
        let batches =
            size.map_or(usize::MAX, |size| (size as usize).div_ceil(job.batch_size()).max(1));
        let Situation { table, sources, .. } = situation;
        Ok(Plan {
            method: method(job, &situation)?,
            table: table.sql.clone(),
            server: situation.server.product.clone(),
            files: sources.len(),
            bytes: sources.iter().map(Source::size).sum(),
            streams: if one_stream.is_some() { 1 } else { streams },
            one_stream,
            one_statement: situation.change.is_none()
                && (table.traits.statement_triggers || table.references_itself()),
            change: situation.change.map(|change| describe_change(job, change, table)),
            threads: job
                .run
                .threads
                .map_or(cores.min(16).min(batches.max(sources.len())), usize::from),
            reject_limit: RejectLimit(job.reject_limit()),
            format: String::new(),
            fields: Vec::new(),
            omitted: Vec::new(),
        })
    }

    /// Goes down to one stream, keeping an earlier reason.
    pub(crate) fn narrow(&mut self, reason: OneStream) {
        self.streams = 1;
        self.one_stream.get_or_insert(reason);
    }
}

/// Whether the sources are worth work that takes a fixed time.
pub(crate) fn is_large(sources: &[Source]) -> bool {
    expected_size(sources).is_none_or(|size| size >= SMALL_LOAD)
}

/// Roughly how many bytes the sources hold, unless one is a pipe.
pub(crate) fn expected_size(sources: &[Source]) -> Option<u64> {
    let size =
        |source: &Source| Some(source.size()? * if source.is_compressed() { EXPANSION } else { 1 });
    sources.iter().map(size).sum()
}

fn describe_change(job: &Job, change: &Change, table: &Table) -> String {
    let mut words = format!("{:?}", job.rows.mode());
    words.extend(job.rows.on_conflict.map(|policy| format!(", on conflict {policy:?}")));
    let key: Vec<_> =
        change.key.iter().map(|&column| table.columns[column].name.as_str()).collect();
    let by = if key.is_empty() { "every unique index".into() } else { key.join(", ") };
    format!("{}, by {by}", words.to_lowercase())
}

/// How rows would be sent through the connection. Whether segments pull them is decided later.
fn method(job: &Job, situation: &Situation) -> Result<Method, Error> {
    let table = situation.table;
    // A change's rows are sent to a stage, and not to the table.
    let is_direct = situation.change.is_none();
    let needs_insert = [
        (is_direct && table.kind == TableKind::View, "the target is a view"),
        (is_direct && table.traits.row_security, "row-level security applies to the table"),
        (is_direct && table.traits.rules, "the table has rules, which COPY ignores"),
        (
            is_direct && table.traits.row_triggers && table.dialect.is_cluster(),
            "a cluster's COPY counts the rows that triggers drop",
        ),
        (situation.computes, "the server must evaluate --expression or --type"),
    ];
    let needs_insert = needs_insert.iter().find(|(applies, _)| *applies).map(|(_, why)| why);
    match (job.run.method.unwrap_or_default(), needs_insert) {
        (Method::Copy, Some(why)) => {
            Err(Error::Usage(format!("--method copy cannot be used: {why}. Leave --method out")))
        }
        (method, _) if !table.dialect.is_cluster() && (job.direct || method == Method::Gpfdist) => {
            let flag = if job.direct { "--direct" } else { "--method gpfdist" };
            let server = &situation.server.product;
            Err(Error::Usage(format!(
                "{flag} needs a Greenplum-family cluster, and this server is {server}. Leave it out"
            )))
        }
        (Method::Insert, _) | (_, Some(_)) => Ok(Method::Insert),
        (_, None) => Ok(Method::Copy),
    }
}

fn one_stream(job: &Job, situation: &Situation, size: Option<u64>) -> Option<OneStream> {
    let Situation { table, sources, .. } = situation;
    let traits = &table.traits;
    let pipe = sources.iter().find(|source| !source.is_rereadable());
    let reasons = [
        (job.run.streams == Some(1)).then_some(OneStream::Requested),
        situation.narrowed.clone(),
        (traits.row_triggers || traits.statement_triggers).then_some(OneStream::Triggers),
        (traits.change_hooks && situation.change.is_some()).then_some(OneStream::Triggers),
        traits.rules.then_some(OneStream::Rules),
        (table.kind == TableKind::View).then_some(OneStream::View),
        traits.foreign.then_some(OneStream::Foreign),
        traits.temporary.then_some(OneStream::Temporary),
        table.references_itself().then_some(OneStream::SelfReference),
        situation.change.and_then(|change| match change.action {
            Action::Apply(_) => Some(OneStream::InOrder),
            _ if change.condition.is_some() => Some(OneStream::Expressions),
            _ => (!situation.is_routable).then_some(OneStream::Unroutable),
        }),
        (!job.converters.expression.is_empty()).then_some(OneStream::Expressions),
        pipe.map(|source| OneStream::Pipe(source.name().into())),
        situation.server.dialect.is_cluster().then_some(OneStream::Greenplum),
        (sources.is_empty()
            || job.run.streams.is_none() && size.is_some_and(|size| size < SMALL_LOAD))
        .then_some(OneStream::Small),
        (!situation.journal_is_usable).then_some(OneStream::NoJournal),
    ];
    reasons.into_iter().flatten().next()
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Table:        {} on {}", self.table, self.server)?;
        match self.bytes {
            Some(bytes) => writeln!(f, "Sources:      {}, {bytes} bytes", self.files)?,
            None => writeln!(f, "Sources:      {}, size unknown", self.files)?,
        }
        if self.files > 0 {
            writeln!(f, "Format:       {}", self.format)?;
            writeln!(f, "Fields:       {}", self.fields.join(", "))?;
        }
        if !self.omitted.is_empty() {
            writeln!(f, "Defaults:     {}", self.omitted.join(", "))?;
        }
        if let Some(change) = &self.change {
            writeln!(f, "Rows:         {change}")?;
        }
        let statements = if self.one_statement { ", in one statement" } else { "" };
        writeln!(f, "Method:       {}{statements}", self.method)?;
        match &self.one_stream {
            Some(reason) => writeln!(f, "Streams:      1, because {reason}")?,
            None => writeln!(f, "Streams:      {}, committed as one", self.streams)?,
        }
        writeln!(f, "Threads:      {}", self.threads)?;
        write!(f, "Reject limit: {}", self.reject_limit)
    }
}
