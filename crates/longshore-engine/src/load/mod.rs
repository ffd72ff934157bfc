//! A load from start to finish: finding the sources, attempting it, and tidying up after it.

mod actions;
mod attempt;
mod change;
mod create;
mod crew;
mod passes;
mod prepare;
mod pull;
mod resume;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use longshore_postgres::catalog::TableName;
use longshore_postgres::commit::Journal;
use longshore_postgres::write::ErrorTable;
use longshore_postgres::{Config, Connection, Opener, Stop};
use longshore_storage::{self as storage, Source};
use longshore_values::Spelling;

use crate::head::FormatOptions;
use crate::job::Job;
use crate::rejects::{Destination, Rejects};
use crate::{Control, Error, Report, mapping};
use attempt::{Attempt, Lessons};
use resume::Resume;

/// Runs a load. Unless the report's status says otherwise, it changed all or nothing.
pub fn load(job: &Job, control: &Control) -> Report {
    Report { dry_run: job.run.dry_run, ..Report::of(control, |report| run(job, control, report)) }
}

/// What stays the same when a load starts again.
struct Load<'a> {
    job: Arc<Job>,
    control: &'a Control,
    options: Arc<FormatOptions>,
    spelling: Spelling,
    sources: Arc<[Source]>,
    name: TableName,
    /// The table's qualified and quoted name, if it existed at the start.
    found: Option<String>,
    database: String,
    journal: Journal,
    started_at: String,
    resume: Option<Resume>,
    /// The split loads whose rows go when the table is emptied.
    void_splits: Vec<i64>,
    /// The server that a cluster's segments pull the rows from.
    puller: std::sync::OnceLock<crate::stream::pull::Puller>,
}

fn run(job: &Job, control: &Control, report: &mut Report) -> Result<(), Error> {
    let table_name = |flag: &str, name: &str| {
        name.parse::<TableName>().map_err(|how| Error::Usage(format!("{flag}: {how}")))
    };
    let name = table_name("--table", &job.table)?;
    let error_table = job
        .tolerance
        .error_table
        .as_deref()
        .map(|name| table_name("--error-table", name))
        .transpose()?;
    job.rows.check(job.actions.may_create())?;
    let options = Arc::new(FormatOptions::new(&job.dialect)?);
    let spelling = mapping::spelling(&job.values)?;
    job.definition.check(job.actions.may_create())?;
    let config = Config::resolve(job.db.as_deref())?;

    let sources = find_sources(job, control)?;
    report.files = sources.len();
    let given = job.tolerance.rejects.as_deref();
    let destination = Destination::new(given, &job.table, &sources)?;

    let mut connection = Connection::open(&config, control.stop.clone())?;
    let options = match job.compatibility.server_encoding {
        true => Arc::new(options.in_server_encoding(connection.parameter("server_encoding"))?),
        false => options,
    };
    let found = name.find(&mut connection)?;
    let journal =
        Journal::find(&mut connection, job.run.state_schema.as_deref().unwrap_or("longshore"))?;
    let splits = match found.as_ref().filter(|_| !job.run.dry_run) {
        Some(table) => journal.splits(&mut connection, table)?,
        None => Vec::new(),
    };
    let (resume, void_splits) = match job.actions.empties() {
        true => (None, splits.iter().map(|split| split.id).collect()),
        false => (Resume::find(splits, &journal, job, &sources, control)?, Vec::new()),
    };
    let started_at = resume
        .as_ref()
        .map_or_else(|| jiff::Timestamp::now().to_string(), |resume| resume.started_at().into());
    let error_table = error_table.filter(|_| !job.run.dry_run);
    let error_table = error_table
        .map(|name| ErrorTable::prepare(&mut connection, &name, &started_at))
        .transpose()?;
    let mut rejects =
        Rejects::new((given.is_some() || !job.run.dry_run).then_some(destination), error_table);

    let sources = sources.into();
    let load = Load {
        job: Arc::new(job.clone()),
        control,
        options,
        spelling,
        sources,
        name,
        found,
        database: config.database().into(),
        void_splits,
        puller: Default::default(),
        journal,
        started_at,
        resume,
    };
    let opener = connection.opener();
    let outcome = load.attempt_until_done(connection, &mut rejects, report);
    report.first_rejects = rejects.first.clone();
    if let Err(error) = outcome {
        if let Err(unsaved) = load.keep_rejects(&error, &mut rejects, &opener, report) {
            control.note(&unsaved.to_string());
        }
        return Err(match &load.resume {
            Some(resume) => resume.still_split(error),
            None => error,
        });
    }
    if job.run.dry_run { Ok(()) } else { load.tidy_up() }
}

fn find_sources(job: &Job, control: &Control) -> Result<Vec<Source>, Error> {
    let files = &job.files;
    files.markers.await_start(control)?;
    if job.direct {
        return pull::direct::check(job).map(|()| Vec::new());
    }
    let selection = files.selection(Destination::own_files(job.tolerance.rejects.as_deref()));
    let found = longshore_serve::find(&job.sources, &selection, files.gpfdists_certs.as_deref());
    let mut sources = found.map_err(|error| match error {
        storage::Error::BadPattern { .. } => Error::Usage(error.to_string()),
        storage::Error::NoMatch { .. } => Error::NoFiles(error),
        other => other.into(),
    })?;
    pass_over_checksums(job, &mut sources, control);
    let sources = job.transform_options.apply(sources)?;
    if let Some(pipe) = sources.iter().find(|source| !source.is_file())
        && (files.remove_sources || files.archive.is_some())
    {
        return Err(Error::Usage(format!(
            "{} is not a file, so it cannot be removed or archived",
            pipe.name()
        )));
    }
    let total: Option<u64> = sources.iter().map(Source::size).sum();
    control.progress.total_bytes.store(total.unwrap_or(0), Ordering::Relaxed);
    Ok(sources)
}

/// Leaves out each `NAME.md5` that a wildcard or a folder found beside `NAME`.
fn pass_over_checksums(job: &Job, sources: &mut Vec<Source>, control: &Control) {
    let names: HashSet<String> = sources.iter().map(|source| source.name().into()).collect();
    sources.retain(|source| {
        let is_checksum = source.name().strip_suffix(".md5").is_some_and(|of| names.contains(of))
            && !job.sources.iter().any(|named| named == source.name());
        if is_checksum {
            control.note_on(source.name(), "a checksum file; those are not loaded or checked");
        }
        !is_checksum
    });
}

impl Load<'_> {
    fn attempt_until_done(
        &self,
        connection: Connection,
        rejects: &mut Rejects,
        report: &mut Report,
    ) -> Result<(), Error> {
        let mut attempt = Attempt::new(self, connection, Lessons::default());
        loop {
            let mut lessons = attempt.lessons.clone();
            match attempt.run(rejects, report) {
                Err(Error::NeedsOneStream(reason)) if lessons.one_stream.is_none() => {
                    self.control.note(&format!("starting again on one stream, because {reason}"));
                    lessons.one_stream = Some(reason);
                }
                Err(Error::NeedsIndexes(_)) if !lessons.keeps_indexes => {
                    self.control.note("an index refused the rows; starting again to find which");
                    lessons.keeps_indexes = true;
                }
                outcome => return outcome,
            }
            self.control.progress.restart();
            rejects.discard()?;
            attempt = Attempt::new(self, attempt.into_spare_connection()?, lessons);
        }
    }

    /// Keeps the rejects of a load that failed. Its connections are closed by now.
    fn keep_rejects(
        &self,
        error: &Error,
        rejects: &mut Rejects,
        opener: &Opener,
        report: &mut Report,
    ) -> Result<(), Error> {
        if report.rows_rejected > 0
            && report.rejects_files.is_empty()
            && !matches!(error, Error::Rejects(_))
        {
            report.rejects_files = rejects.finish_files(self.control)?;
        }
        // Where the leader may have committed, the error table's rows went with it.
        if !rejects.has_table_rows() || matches!(error, Error::Stopped | Error::Attention(_)) {
            return Ok(());
        }
        // The server may need a moment to free the connection that was just closed.
        let open = || opener.open(Stop::default(), Duration::from_secs(10));
        let mut connection = open().or_else(|_| {
            std::thread::sleep(Duration::from_millis(500));
            open()
        });
        let stored = connection.as_mut().map_err(|error| error.clone().into());
        let stored =
            stored.and_then(|connection| rejects.store_in_table(connection, self.resume.is_some()));
        stored.map_err(|error| Error::Rejects(format!("--error-table: {error}")))
    }

    /// What follows the commit. The marker comes last, so that it vouches for all the rest.
    fn tidy_up(&self) -> Result<(), Error> {
        let files = &self.job.files;
        let dispose = |source: &Source| match &files.archive {
            Some(folder) => source.archive(folder).map(drop),
            None if files.remove_sources => source.remove(),
            None => Ok(()),
        };
        let failures: Vec<_> =
            self.sources.iter().filter_map(|source| dispose(source).err()).collect();
        let failure = match (failures.first(), &files.markers.success_marker) {
            (Some(first), _) if failures.len() > 1 => {
                format!("{first} (and {} more)", failures.len() - 1)
            }
            (Some(only), _) => only.to_string(),
            (None, Some(marker)) if let Err(error) = storage::write_marker(marker) => {
                error.to_string()
            }
            (None, _) => return Ok(()),
        };
        Err(Error::Attention(format!(
            "the rows are loaded and committed, but: {failure}.\nFinish that by hand; running the command again would load the rows twice."
        )))
    }
}
