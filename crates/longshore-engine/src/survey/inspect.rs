//! What a file looks like, and what `--create` would make of it. It needs no database.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use clap::Args;
use longshore_postgres::Dialect;
use longshore_postgres::catalog::{ColumnType, TableName};
use longshore_storage::{OpenOptions, Selection, Source};

use super::tape::Tape;
use super::{Glance, Survey, naming};
use crate::head::{self, FormatOptions};
use crate::job::{
    ConverterOptions, DefinitionOptions, DialectOptions, Job, RunOptions, ToleranceOptions,
    ValueOptions,
};
use crate::mapping::{self, Mapping};
use crate::{Control, Error, Reject};

/// The bytes of text that are read, unless all are asked for.
const GLANCE: u64 = 8_000_000;

#[derive(Args, Clone, Debug, Default)]
pub struct InspectJob {
    /// A file or named pipe; - is standard input
    #[arg(value_name = "FILE")]
    pub source: String,

    /// The table's name in the DDL [default: from the file's name]
    #[arg(long, short, value_name = "TABLE")]
    pub table: Option<String>,

    /// Show this many rows [default: 10]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    pub rows: Option<u16>,

    /// Read the whole file, as load --create does, and not only its first 8 MB
    #[arg(long)]
    pub whole: bool,

    /// Take fields missing from the end of a row as NULL
    #[arg(long)]
    pub fill_missing_fields: bool,

    /// Drop fields past the last column
    #[arg(long)]
    pub ignore_extra_data: bool,

    #[command(flatten, next_help_heading = "Dialect")]
    pub dialect: DialectOptions,

    #[command(flatten, next_help_heading = "Values")]
    pub values: ValueOptions,

    #[command(flatten, next_help_heading = "Converters")]
    pub converters: ConverterOptions,

    #[command(flatten, next_help_heading = "New tables")]
    pub definition: DefinitionOptions,
}

/// What was found. Its texts come from the file, so they may hold any character.
#[derive(Debug, Default)]
pub struct Inspection {
    pub source: String,
    /// As stored; a pipe has none.
    pub size: Option<u64>,
    pub compression: Option<String>,
    pub encoding: String,
    pub format: String,
    /// Where the header is, unless the format has none.
    pub header: Option<String>,
    /// The bytes of text that were read, if that was not all.
    pub stopped_after: Option<u64>,
    pub good_rows: u64,
    pub bad_rows: u64,
    /// The name and type of each column that a field fills.
    pub columns: Vec<(String, String)>,
    /// The first good rows' fields as the file has them. `None` is NULL.
    pub rows: Vec<Vec<Option<String>>>,
    pub first_rejects: Vec<Reject>,
    pub remarks: Vec<String>,
    /// Why a load would stop at the file's start.
    pub obstacle: Option<String>,
    pub statements: Vec<String>,
}

pub fn inspect(options: &InspectJob) -> Result<Inspection, Error> {
    let job = Arc::new(options.job());
    let format_options = Arc::new(FormatOptions::new(&job.dialect)?);
    let spelling = mapping::spelling(&job.values)?;
    job.definition.check(true)?;
    let source = one_source(&options.source)?;
    let table = options.table.clone().unwrap_or_else(|| table_after(&source));
    let table: TableName = table.parse().map_err(|how| Error::Usage(format!("--table: {how}")))?;

    // Values outside JSON's root may come last.
    let needs_all =
        options.whole || (job.dialect.json_root.is_some() && !job.values.path.is_empty());
    let tape =
        (!source.is_rereadable() && !needs_all).then(|| source.open(&OpenOptions::default()));
    let mut survey = Survey {
        job: &job,
        options: &format_options,
        spelling: &spelling,
        control: &Control::default(),
        declared: job.values.types.iter().map(|it| ColumnType::assumed(&it.value)).collect(),
        existing: None,
        sources: [source].into(),
        glance: Some(Glance {
            limit: if options.whole { u64::MAX } else { GLANCE },
            tape: tape.transpose()?.map(Tape::of),
        }),
    };
    survey.spool_pipes()?;
    let mut inspection = survey.describe_start()?;
    let proposal = survey.propose(&table)?;
    inspection.statements =
        proposal.definition.statements(Dialect::Postgres, &HashSet::new()).map_err(Error::Usage)?;
    inspection.remarks = proposal.remarks;
    for (column, _) in &proposal.computed {
        inspection
            .remarks
            .push(format!("{column} will have the type that the server gives its expression"));
    }
    if job.definition.distributed_by.is_some() || job.definition.storage.is_some() {
        inspection.remarks.push("PostgreSQL has no distribution or storage to choose".into());
    }

    let mapping = Mapping::new(
        &job,
        proposal.definition.as_table(),
        &spelling,
        &survey.declared,
        Vec::new(),
        &[],
    )?;
    let (mapping, source) = (Arc::new(mapping), &survey.sources[0]);
    survey.try_rows(&mapping, options.rows.unwrap_or(10).into(), &mut inspection)?;
    if inspection.obstacle.is_none() {
        let started = survey.starter(&mapping).start_opened(source, survey.open(source)?, None);
        inspection.obstacle = started.err().map(|error| error.to_string());
    }
    Ok(inspection)
}

impl InspectJob {
    fn job(&self) -> Job {
        Job {
            dialect: self.dialect.clone(),
            values: self.values.clone(),
            converters: self.converters.clone(),
            definition: self.definition.clone(),
            tolerance: ToleranceOptions {
                fill_missing_fields: self.fill_missing_fields,
                ignore_extra_data: self.ignore_extra_data,
                ..ToleranceOptions::default()
            },
            // One thread always finds the same value to blame for a column of text.
            run: RunOptions { threads: (!self.whole).then_some(1), ..RunOptions::default() },
            ..Job::default()
        }
    }
}

fn one_source(name: &str) -> Result<Source, Error> {
    match &longshore_serve::find(&[name.to_owned()], &Selection::default(), None)?[..] {
        [source] => Ok(source.clone()),
        many => Err(Error::Usage(format!("{name} is {} files; name one", many.len()))),
    }
}

fn table_after(source: &Source) -> String {
    let file = Path::new(source.name()).file_prefix().unwrap_or_default();
    let name = naming::usable(&file.to_string_lossy());
    if name.is_empty() { "new_table".into() } else { name }
}

impl Survey<'_> {
    fn describe_start(&self) -> Result<Inspection, Error> {
        let source = &self.sources[0];
        let (opening, fields) = self.outline(source, &self.known_names()?)?;
        let encoding = opening.input.decoding().encoding.map(|it| it.name());
        let encoding = encoding.filter(|name| *name != "UTF8").unwrap_or("UTF-8");
        let mark = if opening.input.mark().is_empty() { "" } else { " with a byte-order mark" };
        let doubt = fields.as_ref().and_then(|fields| fields.doubt);
        Ok(Inspection {
            source: source.name().into(),
            size: source.size(),
            encoding: format!("{encoding}{mark}"),
            format: head::describe(&opening.choice.format),
            header: fields.map(|fields| match fields.header {
                Some(row) => {
                    let assumed = if doubt.is_some() { " (assumed)" } else { "" };
                    format!("line {}{assumed}", opening.skipped + row as u64 + 1)
                }
                None => "none".into(),
            }),
            obstacle: doubt.map(|doubt| format!("{}: {doubt}", source.name())),
            compression: opening.compression,
            ..Inspection::default()
        })
    }
}
