//! Everything that is learnt inside the leader's transaction before rows move.

use std::collections::HashMap;
use std::sync::Arc;

use longshore_postgres::Connection;
use longshore_postgres::catalog::{self, ColumnDefault, ServerFacts, Table, TableKind};
use longshore_postgres::write::Route;
use longshore_storage::{OpenOptions, Source};
use longshore_values::{Spelling, Type};

use super::{Load, actions, create};
use crate::Error;
use crate::convert::Recipe;
use crate::head::{self, FieldUse, Head, Started, Starter};
use crate::job::{Method, Mode};
use crate::mapping::{Fill, Mapping};
use crate::plan::{self, OneStream, Plan, Situation};

pub(super) struct Prepared {
    pub plan: Plan,
    pub server: ServerFacts,
    /// The job's sources, with pipes spooled where they must be read again.
    pub sources: Arc<[Source]>,
    pub first: Option<Started>,
    pub starter: Starter,
    /// Whether the table was created or truncated.
    pub is_fresh: bool,
    pub was_emptied: bool,
    defaults: HashMap<usize, ColumnDefault>,
}

impl Prepared {
    pub fn new(
        load: &Load,
        leader: &mut Connection,
        narrowed: Option<OneStream>,
    ) -> Result<Prepared, Error> {
        let job = &load.job;
        let server = ServerFacts::read(leader)?;
        let readied = actions::before_rows(load, leader)?;
        let table = Table::describe(leader, &readied.table, !job.run.dry_run)?;
        if let Some(resume) = &load.resume {
            resume.claim(leader, &load.journal, &table)?;
        }
        let mapping = Arc::new(bind(load, leader, table)?);
        let situation = Situation {
            table: &mapping.table,
            server: &server,
            sources: &load.sources,
            narrowed: narrowed
                .or(readied.one_stream)
                .or(load.resume.as_ref().map(|_| OneStream::Resuming)),
            journal_is_usable: load.journal.is_usable(),
            computes: mapping.computes(),
            change: mapping.change.as_ref(),
            is_routable: mapping.routing_key().is_some(),
        };
        let mut plan = Plan::new(job, situation)?;
        if job.run.dry_run {
            plan.table = load.found.clone().unwrap_or_else(|| load.name.to_string());
        }

        let open = OpenOptions {
            pipe_timeout: job.files.pipe_timeout,
            progress: load.control.progress.bytes.clone(),
            fingerprint: plan.streams > 1 && !job.run.dry_run,
        };
        let starter = Starter {
            job: job.clone(),
            options: load.options.clone(),
            mapping,
            open,
            control: load.control.clone(),
        };
        let may_look_outside = job.dialect.json_root.is_some() && !job.values.path.is_empty();
        let read_again =
            may_look_outside || job.rows.changes_rows() || (plan.one_statement && !job.run.dry_run);
        let read_again = read_again || job.run.method == Some(Method::Gpfdist);
        let (sources, first) = start_first(&readied.sources, &starter, read_again)?;
        let mut prepared = Prepared {
            plan,
            server,
            sources,
            first,
            starter,
            is_fresh: readied.is_fresh,
            was_emptied: readied.was_emptied,
            defaults: HashMap::new(),
        };
        if let Some(head) = prepared.first.as_ref().map(|first| first.head.clone()) {
            prepared.plan_fields(&head, leader)?;
        }
        Ok(prepared)
    }

    pub fn table(&self) -> &Table {
        &self.starter.mapping.table
    }

    /// Whether the table can be truncated once more, unnoticed, for COPY FREEZE.
    pub fn freezes(&self) -> bool {
        let table = self.table();
        self.is_fresh
            && table.kind == TableKind::Plain
            && !table.dialect.is_cluster()
            && !table.traits.truncate_triggers
    }

    /// The way that the plan's method takes when statements may be many.
    pub fn route(&self) -> Route {
        if self.plan.method == Method::Insert { Route::Insert } else { Route::Copy }
    }

    pub fn recipe(&self, route: Route, text_only: bool) -> Arc<Recipe> {
        let job = &self.starter.job;
        Arc::new(Recipe {
            mapping: self.starter.mapping.clone(),
            route,
            // A coordinator passes text on unparsed, and its version's own rules then read it.
            text_only: text_only || self.server.dialect.is_cluster(),
            parallel: self.plan.streams > 1 && !job.run.dry_run,
            staging: None,
            defaults: self.defaults.clone(),
            fill_missing_fields: job.tolerance.fill_missing_fields,
            ignore_extra_data: job.tolerance.ignore_extra_data,
            keep_empty_rows: job.dialect.keep_empty_rows,
            null: job.dialect.null.clone(),
        })
    }

    /// Completes the plan with what the first source's fields show.
    fn plan_fields(&mut self, head: &Head, leader: &mut Connection) -> Result<(), Error> {
        let mapping = self.starter.mapping.clone();
        let table = &mapping.table;
        let defaulted = head.defaulted(&mapping);
        let name = |target: usize| mapping.targets[target].name.clone();
        self.plan.format = head::describe(&head.format);
        self.plan.omitted = defaulted.iter().copied().map(name).collect();
        self.plan.fields = (head.fields.iter())
            .map(
                |field| {
                    if let FieldUse::Target(target) = field { name(*target) } else { "-".into() }
                },
            )
            .collect();

        if matches!(self.starter.job.rows.mode(), Mode::Update | Mode::Apply) {
            return Ok(());
        }
        let needs_a_value = |&&column: &&usize| {
            mapping.targets[column].not_null
                && mapping.change.as_ref().is_none_or(|change| !change.last_wins())
                && !table.columns[column].may_have_default
                && head.field_of(column).is_none()
        };
        if let Some(&column) = defaulted.iter().find(needs_a_value) {
            return Err(Error::Table(format!(
                "column {} is NOT NULL and has no default, but {} has no field for it; add the field, or pass --constant",
                name(column),
                self.sources[0].name()
            )));
        }

        // Any keyed record may lack any key.
        let has_field = |column: &usize| mapping.targets[*column].fill == Fill::Field;
        let wanted = match (head.is_keyed(), self.plan.streams > 1) {
            (true, _) => (0..table.columns.len()).filter(has_field).collect(),
            (false, true) => defaulted.clone(),
            (false, false) => Vec::new(),
        };
        for column in wanted {
            let default = table.default_of(leader, column)?;
            if default == ColumnDefault::Ordered && defaulted.contains(&column) {
                self.plan.narrow(OneStream::OrderedDefault(name(column)));
            }
            self.defaults.insert(column, default);
        }
        Ok(())
    }
}

fn bind(load: &Load, leader: &mut Connection, table: Table) -> Result<Mapping, Error> {
    let job = &load.job;
    let declared = create::declared_types(job, leader)?;
    let mut types = table.columns.iter().map(|column| &column.ty).chain(&declared);
    let needs_zone = types.any(|ty| matches!(ty.values, Type::Timestamptz(_)));
    let spelling = Spelling {
        zone: Arc::new(catalog::session_zone(leader, needs_zone && plan::is_large(&load.sources))?),
        // The server parses JSON anyway, so checking it twice pays only when rows may be bad.
        check_json: job.reject_limit() > 0 || job.run.dry_run,
        server_datestyle: job.compatibility.server_datestyle,
        ..load.spelling.clone()
    };
    let unique_keys = if job.rows.changes_rows() { table.unique_keys(leader)? } else { Vec::new() };
    let omits_serials = job.compatibility.omit_serial_columns;
    let serials = if omits_serials { table.serial_columns(leader)? } else { Vec::new() };
    Mapping::new(job, table, &spelling, &declared, unique_keys, &serials)
}

/// Reads the first source up to its first row.
fn start_first(
    sources: &Arc<[Source]>,
    starter: &Starter,
    read_again: bool,
) -> Result<(Arc<[Source]>, Option<Started>), Error> {
    let has_pipes = sources.iter().any(|source| !source.is_rereadable());
    let (mut sources, own_starter) = (sources.clone(), starter.clone());
    let start = move || {
        if has_pipes && read_again {
            let options = OpenOptions { progress: Arc::default(), ..own_starter.open.clone() };
            let spool = |source: &Source| {
                if source.is_rereadable() { Ok(source.clone()) } else { source.spool(&options) }
            };
            sources = sources.iter().map(spool).collect::<Result<_, _>>()?;
        }
        let first = sources.first().map(|source| own_starter.start(source)).transpose()?;
        Ok((sources, first))
    };
    starter.control.interruptibly(start)
}
