//! Finding the rows that break a key when rows may refer to later ones.
//!
//! The server names no row for such an error, and halving the statement would cut rows off
//! from their parents.

use super::refusal::ServerRefusal;
use super::statement::STAGE;
use crate::catalog::{Constraint, ConstraintKind, ForeignKey, Table, UniqueKey, list, select};
use crate::{Connection, Error, ServerError, quote_identifier};

/// Of the rows sent by [`Route::Stage`](super::Route::Stage), those without a parent in the
/// database or among the rest, by their index. `violation` is the error that the server gave.
pub fn find_orphans(
    connection: &mut Connection,
    table: &Table,
    violation: &ServerRefusal,
) -> Result<Vec<(u64, ServerRefusal)>, Error> {
    let staged = format!("SELECT attname FROM pg_attribute WHERE attrelid = '{STAGE}'::regclass");
    let staged: Vec<String> =
        select(connection, &staged)?.iter().map(|row| row.text(0).into()).collect();
    let mut searches = Vec::new();
    for constraint in table.constraints.iter().filter(|constraint| !constraint.columns.is_empty()) {
        let ConstraintKind::ForeignKey(key) = &constraint.kind else { continue };
        let columns: Vec<_> =
            constraint.columns.iter().map(|&i| table.columns[i].name.clone()).collect();
        let parents = key.parent_columns(connection)?;
        let needed = columns.iter().chain(parents.iter().filter(|_| key.to_itself));
        if needed.into_iter().all(|name| staged.contains(name)) {
            searches.push(Search {
                constraint,
                key,
                columns: quoted(&columns),
                parents: quoted(&parents),
            });
        }
    }
    connection.execute(&format!("ANALYZE {STAGE}"))?;

    // Removing an orphan orphans its children, so repeat until none is left.
    let mut orphans = Vec::new();
    loop {
        let before = orphans.len();
        for search in &searches {
            for row in select(connection, &search.sql())? {
                let detail = format!(
                    "Key ({})={} is not present in table {}.",
                    list(&search.columns),
                    row.text(1),
                    search.key.parent_sql
                );
                let error = ServerError {
                    message: format!(
                        "the row violates foreign key constraint \"{}\"",
                        search.constraint.name
                    ),
                    detail: Some(detail),
                    constraint: Some(search.constraint.name.clone()),
                    ..(*violation.error).clone()
                };
                orphans.push((
                    row.parse(0)?,
                    ServerRefusal {
                        error: Box::new(error),
                        row: None,
                        column: None,
                        reading_a_value: false,
                    },
                ));
            }
        }
        if orphans.len() == before {
            return Ok(orphans);
        }
    }
}

/// Of the staged rows, those that repeat an earlier one's key in the index that `violation` names.
pub fn find_repeats(
    connection: &mut Connection,
    table: &Table,
    violation: &ServerRefusal,
) -> Result<Vec<(u64, ServerRefusal)>, Error> {
    let keys = table.unique_keys(connection)?;
    let is_violated = |key: &&UniqueKey| Some(&key.name) == violation.error.constraint.as_ref();
    let Some(key) = keys.iter().find(is_violated).filter(|key| !key.columns.is_empty()) else {
        return Ok(Vec::new());
    };
    let columns =
        list(key.columns.iter().map(|&column| quote_identifier(&table.columns[column].name)));
    let sql = format!(
        "SELECT longshore_row - 1
         FROM (SELECT longshore_row, row_number() OVER (PARTITION BY {columns} ORDER BY longshore_row)
               FROM {STAGE} WHERE ROW({columns}) IS NOT NULL) ranked WHERE row_number > 1"
    );
    let mut refusal = violation.clone();
    refusal.error.detail = None;
    select(connection, &sql)?.iter().map(|row| Ok((row.parse(0)?, refusal.clone()))).collect()
}

struct Search<'a> {
    constraint: &'a Constraint,
    key: &'a ForeignKey,
    columns: Vec<String>,
    parents: Vec<String>,
}

impl Search<'_> {
    fn sql(&self) -> String {
        let of = |alias: &str, names: &[String]| {
            list(names.iter().map(|name| format!("{alias}.{name}")))
        };
        let (child, parent) = (of("child", &self.columns), of("parent", &self.parents));
        let lacks_parent = |source: &str| {
            format!("NOT EXISTS (SELECT FROM {source} parent WHERE ({parent}) = ({child}))")
        };
        let among_the_rest = if self.key.to_itself { lacks_parent(STAGE) } else { "true".into() };
        format!(
            "DELETE FROM {STAGE} child WHERE ROW({child}) IS NOT NULL AND {} AND {among_the_rest}
             RETURNING longshore_row - 1, ROW({child})",
            lacks_parent(&self.key.parent_sql)
        )
    }
}

fn quoted(names: &[String]) -> Vec<String> {
    names.iter().map(|name| quote_identifier(name)).collect()
}
