//! What is done to the table before and after its rows, in the leader's transaction.

use std::sync::Arc;

use longshore_postgres::catalog::TableName;
use longshore_postgres::{self as postgres, Connection, reload};
use longshore_storage::Source;

use super::{Load, create};
use crate::Error;
use crate::plan::OneStream;

/// What a dry run creates or alters in place of the table.
const STAND_IN: &str = "pg_temp.longshore_new";

/// A table that is ready for rows.
pub(super) struct Readied {
    /// Qualified and quoted.
    pub table: String,
    /// The job's sources, with pipes spooled if they have been read.
    pub sources: Arc<[Source]>,
    /// Whether it was created or truncated.
    pub is_fresh: bool,
    /// Whether rows that it had are gone.
    pub was_emptied: bool,
    /// Why other connections cannot help to fill it.
    pub one_stream: Option<OneStream>,
}

pub(super) fn before_rows(load: &Load, leader: &mut Connection) -> Result<Readied, Error> {
    let (actions, dry_run) = (&load.job.actions, load.job.run.dry_run);
    let mut found = load.found.clone();
    let alters = actions.may_create() || actions.empties() || actions.add_columns;
    if !dry_run && (alters || !actions.before_sql.is_empty() || load.job.rows.changes_rows()) {
        reload::take_turn(leader, &found.unwrap_or_else(|| load.name.bare()))?;
        user_sql(leader, "--before-sql", &actions.before_sql)?;
        found = load.name.find(leader)?;
    }

    let mut sources = load.sources.clone();
    let was_emptied = found.is_some() && actions.empties();
    let (table, is_new) = match found {
        Some(table) if actions.create => {
            return Err(Error::Table(format!(
                "{table} exists; pass --create-if-missing to add rows to it, or --recreate to replace it"
            )));
        }
        Some(table) if !actions.recreate => (table, false),
        None if !actions.may_create() => {
            return Err(Error::Table(format!(
                "there is no table {} in database {}; check --table and --db, or pass --create",
                load.name, load.database
            )));
        }
        old => (replace(load, leader, old, &mut sources)?, true),
    };
    let mut readied = Readied {
        table,
        sources,
        is_fresh: is_new || actions.truncate,
        was_emptied,
        one_stream: [
            (is_new, OneStream::NewTable),
            (was_emptied, OneStream::Emptied),
            (!actions.before_sql.is_empty() || !actions.after_sql.is_empty(), OneStream::UserSql),
        ]
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason)),
    };
    if !is_new {
        alter(load, leader, &mut readied)?;
    }
    Ok(readied)
}

/// Creates the table, in place of the `old` one.
fn replace(
    load: &Load,
    leader: &mut Connection,
    old: Option<String>,
    sources: &mut Arc<[Source]>,
) -> Result<String, Error> {
    let parse = |name: &str| name.parse::<TableName>().map_err(Error::Table);
    let name = match old {
        _ if load.job.run.dry_run => parse(STAND_IN)?,
        Some(old) => {
            leader
                .execute(&format!("DROP TABLE {old}"))
                .map_err(|error| refused("--recreate", error))?;
            parse(&old)?
        }
        None => load.name.clone(),
    };
    create::create_table(load, leader, &name, sources)?;
    name.find(leader)?
        .ok_or_else(|| Error::Table(format!("{name} was created and cannot be found")))
}

fn alter(load: &Load, leader: &mut Connection, readied: &mut Readied) -> Result<(), Error> {
    let (actions, table) = (&load.job.actions, &mut readied.table);
    if load.job.run.dry_run {
        if actions.add_columns {
            leader.execute(&format!("CREATE TABLE {STAND_IN} (LIKE {table} INCLUDING ALL)"))?;
            *table = STAND_IN.into();
        }
    } else if actions.truncate {
        leader
            .execute(&format!("TRUNCATE {table}"))
            .map_err(|error| refused("--truncate", error))?;
    } else if actions.clear {
        reload::clear(leader, table).map_err(|error| refused("--clear", error))?.map_err(
            |child| {
                Error::Table(format!(
                    "--clear would also delete or change rows of {child}, which refer to {table}; \
                 deal with them in --before-sql, or pass --mode merge instead"
                ))
            },
        )?;
    }
    if actions.add_columns && create::add_columns(load, leader, table, &mut readied.sources)? {
        readied.one_stream.get_or_insert(OneStream::NewColumns);
    }
    Ok(())
}

pub(super) fn user_sql(
    leader: &mut Connection,
    flag: &str,
    scripts: &[String],
) -> Result<(), Error> {
    let mut run = |sql: &String| reload::run_user_sql(leader, sql);
    scripts.iter().try_for_each(&mut run).map_err(|error| refused(flag, error))
}

fn refused(flag: &str, error: postgres::Error) -> Error {
    let postgres::Error::Server(mut error) = error else { return error.into() };
    if !flag.ends_with("-sql") && error.hint.as_ref().is_some_and(|hint| hint.contains("CASCADE")) {
        error.hint =
            Some("nothing cascades; deal with them in --before-sql, or keep the table".into());
    }
    Error::Table(format!("{flag}: {error}"))
}
