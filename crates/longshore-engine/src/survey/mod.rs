//! Learning what columns the sources need, without a table: their names, then their types.

mod columns;
mod inspect;
mod keys;
pub(crate) mod naming;
mod outline;
mod scan;
mod tape;
mod trial;

use std::sync::Arc;

use longshore_postgres::catalog::{ColumnType, Table};
use longshore_storage::{OpenOptions, Opened, Source};
use longshore_values::Spelling;

use crate::convert::{Layout, Recipe};
use crate::head::{FormatOptions, Guess, Rest, Starter};
use crate::job::Job;
use crate::mapping::{Mapping, Names};
use crate::{Control, Error};
pub(crate) use columns::Proposal;
pub use inspect::{InspectJob, Inspection, inspect};
use tape::Tape;

/// A job's sources, and how much of them to read.
pub(crate) struct Survey<'a> {
    pub job: &'a Arc<Job>,
    pub options: &'a Arc<FormatOptions>,
    pub spelling: &'a Spelling,
    pub control: &'a Control,
    /// The type for each of the job's `--type` options, in order.
    pub declared: Vec<ColumnType>,
    /// The table, if columns are to be added to one.
    pub existing: Option<&'a Table>,
    /// Pipes are replaced by their spools when they are first needed.
    pub sources: Arc<[Source]>,
    /// Set to look at the start of one source only, and to carry on where a load would stop.
    pub glance: Option<Glance>,
}

pub(crate) struct Glance {
    /// The bytes of text after which reading stops.
    limit: u64,
    /// The start of a pipe that is not spooled.
    tape: Option<Tape>,
}

impl Survey<'_> {
    fn open_options(&self) -> OpenOptions {
        OpenOptions {
            pipe_timeout: self.job.files.pipe_timeout,
            progress: self.control.progress.bytes.clone(),
            fingerprint: false,
        }
    }

    fn spool_pipes(&mut self) -> Result<(), Error> {
        let is_taped = self.glance.as_ref().is_some_and(|glance| glance.tape.is_some());
        if !is_taped && !self.sources.iter().all(Source::is_rereadable) {
            let (sources, options) = (self.sources.clone(), self.open_options());
            let spool = move || sources.iter().map(|source| Ok(source.spool(&options)?)).collect();
            self.sources = self.control.interruptibly(spool)?;
        }
        Ok(())
    }

    fn open(&self, source: &Source) -> Result<Opened, Error> {
        match self.glance.as_ref().and_then(|glance| glance.tape.as_ref()) {
            Some(tape) => Ok(tape.play()),
            None => Ok(source.open(&self.open_options())?),
        }
    }

    fn guess<'a>(&'a self, known: &'a Names) -> Guess<'a> {
        Guess { dialect: &self.job.dialect, known, is_listed: self.job.values.columns.is_some() }
    }

    /// It tells the user nothing, since the load that follows does.
    fn starter(&self, mapping: &Arc<Mapping>) -> Starter {
        Starter {
            job: self.job.clone(),
            options: self.options.clone(),
            mapping: mapping.clone(),
            open: OpenOptions::default(),
            control: Control::default(),
        }
    }

    /// Reads a source up to its first row, with the header where its outline has it.
    fn start(&self, source: &Source, mapping: &Arc<Mapping>) -> Result<(Arc<Layout>, Rest), Error> {
        let known = self.known_names()?;
        let started = self.starter(mapping).start_opened(
            source,
            self.open(source)?,
            Some(&self.guess(&known)),
        )?;
        let recipe = Recipe {
            mapping: mapping.clone(),
            route: longshore_postgres::write::Route::Copy,
            text_only: false,
            parallel: false,
            staging: None,
            defaults: Default::default(),
            fill_missing_fields: self.job.tolerance.fill_missing_fields,
            ignore_extra_data: self.job.tolerance.ignore_extra_data,
            keep_empty_rows: self.job.dialect.keep_empty_rows,
            null: self.job.dialect.null.clone(),
        };
        Ok((Arc::new(Layout::new(started.head, Arc::new(recipe))?), started.rest))
    }
}
