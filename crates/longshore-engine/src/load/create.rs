//! Creating the table, or adding columns to it, from what the sources hold.

use std::collections::HashSet;
use std::sync::Arc;

use longshore_postgres::catalog::{ColumnType, Table, TableName};
use longshore_postgres::define::{Distribution, NewColumn};
use longshore_postgres::{self as postgres, Connection, Dialect, quote_identifier};
use longshore_storage::Source;

use super::Load;
use crate::Error;
use crate::job::Job;
use crate::survey::{Proposal, Survey};

const UNKNOWN: u32 = 705;

/// Creates the table in the leader's transaction. A dry run gives the name of a temporary one.
/// Pipes among the `sources` that had to be read are replaced by their spools.
pub(super) fn create_table(
    load: &Load,
    leader: &mut Connection,
    name: &TableName,
    sources: &mut Arc<[Source]>,
) -> Result<(), Error> {
    let mut proposal = propose(load, leader, None, sources)?;
    let definition = &mut proposal.definition;
    let dialect = leader.dialect();
    if dialect == Dialect::Greenplum6
        && definition.storage.is_some()
        && load.job.definition.primary_key.is_none()
        && !definition.primary_key.is_empty()
    {
        // --key only suggests a primary key, which such a table cannot have.
        let key = std::mem::take(&mut definition.primary_key);
        definition.distribution.get_or_insert(Distribution::By(key));
    }
    if load.job.run.dry_run {
        let statements = definition.statements(dialect, &HashSet::new()).map_err(Error::Usage)?;
        load.control.note(&format!("{};", statements.join(";\n")));
        // Greenplum 6 cannot partition a temporary table.
        definition.partitioning.take_if(|_| dialect == Dialect::Greenplum6);
    } else {
        load.control.note(&format!("new table {}: {}", load.name, list(&definition.columns)));
    }
    proposal.remarks.iter().for_each(|remark| load.control.note(remark));
    if !dialect.is_cluster() && (definition.distribution.is_some() || definition.storage.is_some())
    {
        load.control.note("--distributed-by and --storage are not applied on this server");
    }

    (definition.schema, definition.name) = (name.schema(), name.bare());
    let statements =
        definition.statements(dialect, &definition.taken_names(leader)?).map_err(Error::Usage)?;
    let created = leader.execute(&statements.join(";\n"));
    let failure = format!("cannot create {}", load.name);
    created.map_err(|error| refused(&failure, error, Error::Table))?;
    match definition.kept_open_ends(leader)? {
        true => Ok(()),
        false => Err(Error::Table(format!(
            "{failure}: a partition with an open end would overlap another"
        ))),
    }
}

/// Adds the fields that the table lacks, and says whether there were any. `table` is quoted SQL.
pub(super) fn add_columns(
    load: &Load,
    leader: &mut Connection,
    table: &str,
    sources: &mut Arc<[Source]>,
) -> Result<bool, Error> {
    let existing = Table::describe(leader, table, false)?;
    let Proposal { definition, remarks, .. } = propose(load, leader, Some(&existing), sources)?;
    if definition.columns.is_empty() {
        return Ok(false);
    }
    load.control.note(&format!("new columns in {}: {}", load.name, list(&definition.columns)));
    remarks.iter().for_each(|remark| load.control.note(remark));
    let additions: Vec<_> =
        definition.columns.iter().map(|column| format!("ADD COLUMN {}", column.sql())).collect();
    let altered = leader.execute(&format!("ALTER TABLE {table} {}", additions.join(", ")));
    altered.map(|_| true).map_err(|error| refused("--add-columns", error, Error::Table))
}

/// The type that each of the job's `--type` options names, in order.
pub(super) fn declared_types(job: &Job, leader: &mut Connection) -> Result<Vec<ColumnType>, Error> {
    let declared = job.values.types.iter().map(|setting| {
        ColumnType::named(leader, &setting.value)
            .map_err(|error| refused(&format!("--type {:?}", setting.value), error, Error::Usage))
    });
    declared.collect()
}

fn propose(
    load: &Load,
    leader: &mut Connection,
    existing: Option<&Table>,
    sources: &mut Arc<[Source]>,
) -> Result<Proposal, Error> {
    let mut survey = Survey {
        job: &load.job,
        options: &load.options,
        spelling: &load.spelling,
        control: load.control,
        declared: declared_types(&load.job, leader)?,
        existing,
        sources: sources.clone(),
        glance: None,
    };
    let mut proposal = survey.propose(&load.name)?;
    *sources = survey.sources;
    load.control.progress.restart();

    let columns = &mut proposal.definition.columns;
    let old = existing.iter().flat_map(|table| &table.columns).map(|it| (&it.name, &it.ty));
    let fields = old.chain(columns.iter().map(|column| (&column.name, &column.ty)));
    let fields: Vec<_> = fields
        .map(|(name, ty)| format!("NULL::{} AS {}", ty.sql, quote_identifier(name)))
        .collect();
    for (name, sql) in &proposal.computed {
        let ty = type_of(leader, sql, &fields.join(", "))
            .map_err(|error| refused(&format!("--expression for {name}"), error, Error::Usage))?;
        columns.iter_mut().filter(|column| column.name == *name).for_each(|it| it.ty = ty.clone());
    }
    Ok(proposal)
}

/// The type of an expression over these fields, which is not evaluated.
fn type_of(
    leader: &mut Connection,
    sql: &str,
    fields: &str,
) -> Result<ColumnType, postgres::Error> {
    let described =
        leader.execute(&format!("SELECT ({sql}\n) FROM (SELECT {fields}) fields LIMIT 0"))?;
    // Greenplum 6 leaves a bare literal's type unknown.
    let mut types = described.iter().flat_map(|outcome| &outcome.types);
    let Some((oid, modifier)) = types.find(|(oid, _)| *oid != UNKNOWN) else {
        return Ok(ColumnType::text());
    };
    let named = leader.execute(&format!("SELECT format_type({oid}, {modifier})"))?;
    ColumnType::named(leader, named[0].rows[0].text(0))
}

fn list(columns: &[NewColumn]) -> String {
    columns.iter().map(NewColumn::sql).collect::<Vec<_>>().join(", ")
}

/// The server's refusal as an error of this `kind`.
fn refused(what: &str, error: postgres::Error, kind: fn(String) -> Error) -> Error {
    match error {
        postgres::Error::Server(refusal) => kind(format!("{what}: {refusal}")),
        other => other.into(),
    }
}
