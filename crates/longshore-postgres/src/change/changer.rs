//! One connection's staged rows, on their way into the table.

use std::ops::RangeInclusive;

use super::cluster::ClusterSteps;
use super::sql::{CONFLICTS, REPEATS, Statements, between};
use super::stage::STAGE;
use super::{Action, Counts, OnConflict};
use crate::catalog::{TableKind, list, select, select_one};
use crate::write::ServerRefusal;
use crate::{Connection, Error, Outcome, ServerError};

/// Rows that a later one of the same key overrules, each with that one's place.
const SUPERSEDED: &str = "pg_temp.longshore_superseded";

const UNDO: &str = "ROLLBACK TO longshore_change; RELEASE longshore_change";

pub struct Changer<'a> {
    connection: &'a mut Connection,
    statements: &'a Statements<'a>,
    superseded: u64,
    is_indexed: bool,
}

impl<'a> Changer<'a> {
    /// Readies a stage that has all its rows.
    pub fn new(
        connection: &'a mut Connection,
        statements: &'a Statements,
    ) -> Result<Changer<'a>, Error> {
        let mut changer = Changer { connection, statements, superseded: 0, is_indexed: false };
        let (change, key) = (statements.change, statements.key("source"));
        let (is_cluster, heap) = (changer.is_cluster(), statements.table.dialect.heap());
        if !is_cluster {
            changer.connection.execute(
                "SELECT set_config(name, '64MB', true) FROM pg_settings WHERE name = 'work_mem' AND setting::int < 65536",
            )?;
        }
        let among_its_key = |function: &str| {
            format!(
                "(SELECT longshore_place, {function} OVER (PARTITION BY {key} ORDER BY longshore_place)
                  FROM {STAGE} source WHERE ROW({key}) IS NOT NULL) ranked(place, value)"
            )
        };
        if change.last_wins() {
            changer.superseded = count(
                changer.connection,
                &format!(
                    "CREATE TEMP TABLE longshore_repeats ON COMMIT DROP AS SELECT * FROM {} WHERE value IS NOT NULL",
                    among_its_key("lead(longshore_place)")
                ),
            )?;
        } else if statements.has_waves() {
            changer.connection.execute(&format!(
                "CREATE TEMP TABLE longshore_repeats ON COMMIT DROP AS SELECT * FROM {} WHERE value > 1",
                among_its_key("row_number()")
            ))?;
        } else if !is_cluster || matches!(change.action, Action::Apply(_)) {
            changer.index_places()?;
        }
        if changer.superseded > 0 {
            let repeated = format!("{REPEATS} repeat WHERE longshore_place = repeat.place");
            let (delete, moved) = (
                format!("DELETE FROM {STAGE} earlier USING {repeated}"),
                format!("repeat.value, earlier.*::{STAGE}"),
            );
            let set_aside = match is_cluster {
                true => format!(
                    "INSERT INTO {SUPERSEDED} SELECT {moved} FROM {STAGE} earlier, {repeated}; {delete}"
                ),
                false => format!(
                    "WITH moved AS ({delete} RETURNING {moved}) INSERT INTO {SUPERSEDED} TABLE moved"
                ),
            };
            changer.connection.execute(&format!(
                "CREATE TEMP TABLE {SUPERSEDED} (place bigint PRIMARY KEY, earlier {STAGE}){heap} ON COMMIT DROP;
                 ANALYZE {REPEATS}; {set_aside}"
            ))?;
        }
        if change.on_conflict() == OnConflict::Reject {
            changer.connection.execute(&format!(
                "CREATE TEMP TABLE {CONFLICTS} (place bigint PRIMARY KEY){heap} ON COMMIT DROP"
            ))?;
        }
        Ok(changer)
    }

    /// Changes the table by all rows or none. Call it before anything else.
    pub fn attempt_all(&mut self) -> Result<Result<Counts, ServerRefusal>, Error> {
        let statements = self.statements;
        if let Some(upsert) = statements.upsert() {
            // UPDATE reaches the tables that inherit from this one, and ON CONFLICT does not.
            let children = format!(
                "SELECT FROM pg_inherits WHERE inhparent = {} LIMIT 1",
                statements.table.oid
            );
            if select(self.connection, &children)?.is_empty()
                && let Some(counts) = self.try_shortcut(&upsert)?
            {
                return Ok(Ok(counts));
            }
        }
        let names = statements.key_columns().iter().map(|&column| statements.name(column));
        let labels = ["longshore_place", "longshore_operation"].map(String::from);
        self.connection.execute(&format!("ANALYZE {STAGE} ({})", list(names.chain(labels))))?;
        if let Some(sql) = statements.insert_firsts()
            && let Some(counts) = self.try_shortcut(&sql)?
        {
            return Ok(Ok(counts));
        }
        if statements.has_waves() {
            self.connection.execute(&format!(
                "ANALYZE {REPEATS};
                 UPDATE {STAGE} SET longshore_wave = repeat.value FROM {REPEATS} repeat WHERE longshore_place = repeat.place;
                 CREATE INDEX ON {STAGE} (longshore_wave) WHERE longshore_wave > 1;
                 ANALYZE {STAGE} (longshore_wave)"
            ))?;
        }
        self.attempt(0..=i64::MAX as u64)
    }

    /// The counts, or `None` if the long way may still succeed or find the rows to blame.
    fn try_shortcut(&mut self, sql: &str) -> Result<Option<Counts>, Error> {
        match self.run(sql)? {
            Ok(counts) => Ok(Some(counts)),
            Err(error) if matches!(error.code.get(..2), Some("22" | "23" | "42" | "54" | "P0")) => {
                Ok(None)
            }
            // A timeout, a deadlock or a full disk would only come again.
            Err(error) => Err(Error::Server(error)),
        }
    }

    fn index_places(&mut self) -> Result<(), Error> {
        if !std::mem::replace(&mut self.is_indexed, true) {
            // On a cluster, a unique index must hold the distribution key.
            let unique = if self.is_cluster() { "" } else { "UNIQUE" };
            self.connection
                .execute(&format!("CREATE {unique} INDEX ON {STAGE} (longshore_place)"))?;
        }
        Ok(())
    }

    fn is_cluster(&self) -> bool {
        self.statements.table.dialect.is_cluster()
    }

    /// The rows that are left out because a later one has the same key.
    pub fn superseded(&self) -> u64 {
        self.superseded
    }

    /// Changes the table by the rows at these places, all or none of them.
    pub fn attempt(
        &mut self,
        places: RangeInclusive<u64>,
    ) -> Result<Result<Counts, ServerRefusal>, Error> {
        let (first, last) = places.into_inner();
        let outcome = match self.is_cluster() {
            true => self.run_on_cluster(&between(first, last))?,
            false => self.run(&self.statements.for_range(first, last))?,
        };
        let error = match outcome {
            Ok(counts) => return Ok(Ok(counts)),
            Err(error) => error,
        };
        let mut refusal = ServerRefusal::new(*error, "").map_err(Error::Server)?;
        if self.is_cluster() {
            refusal.forget_segment();
        }
        Ok(Err(refusal))
    }

    fn run_on_cluster(&mut self, filter: &str) -> Result<Result<Counts, Box<ServerError>>, Error> {
        self.connection.execute("SAVEPOINT longshore_change")?;
        let steps = ClusterSteps {
            connection: self.connection,
            statements: self.statements,
            counts: Counts::default(),
        };
        match steps.run(filter) {
            Ok(counts) => self.connection.execute("RELEASE longshore_change").map(|_| Ok(counts)),
            Err(Error::Server(error)) => self.connection.execute(UNDO).map(|_| Err(error)),
            Err(other) => Err(other),
        }
    }

    /// Runs a statement that gives counts, and undoes it if the server refuses it.
    fn run(&mut self, sql: &str) -> Result<Result<Counts, Box<ServerError>>, Error> {
        let script = format!("SAVEPOINT longshore_change; {sql}; RELEASE longshore_change");
        let outcomes = match self.connection.execute(&script) {
            Ok(outcomes) => outcomes,
            Err(Error::Server(error)) => {
                self.connection.execute(UNDO)?;
                return Ok(Err(error));
            }
            Err(other) => return Err(other),
        };
        let array =
            outcomes.iter().find_map(|outcome| outcome.rows.first()).map_or("", |row| row.text(0));
        let counts: Vec<u64> =
            array.split(['{', ',', '}']).filter_map(|count| count.parse().ok()).collect();
        let [inserted, updated, deleted, effective, conflicts] = counts[..] else {
            return Err(Error::Protocol(format!("a change gave the counts {array:?}")));
        };
        Ok(Ok(Counts { inserted, updated, deleted, effective, conflicts }))
    }

    /// The next places that hold rows, in order.
    pub fn places_from(&mut self, first: u64) -> Result<Vec<u64>, Error> {
        self.index_places()?;
        let sql = format!(
            "SELECT longshore_place FROM {STAGE} WHERE longshore_place >= {first} ORDER BY 1 LIMIT 32768"
        );
        select(self.connection, &sql)?.iter().map(|row| row.parse(0)).collect()
    }

    /// Whether a refusal is a conflict that [`OnConflict::Skip`] covers, though ON CONFLICT cannot:
    /// that of an insert, on one of the table's own indexes.
    pub fn is_skippable(&mut self, place: u64, refusal: &ServerRefusal) -> Result<bool, Error> {
        let change = self.statements.change;
        let is_own = |name: &String| {
            self.statements.table.kind != TableKind::Plain
                || change.unique_keys.iter().any(|key| key.name == *name)
        };
        if change.on_conflict() != OnConflict::Skip
            || !refusal.is_conflict()
            || !(self.is_cluster() || refusal.error.constraint.iter().any(is_own))
        {
            return Ok(false);
        }
        let sql = format!(
            "SELECT longshore_operation = 'I' FROM {STAGE} WHERE longshore_place = {place}"
        );
        Ok(select_one(self.connection, &sql)?.flag(0))
    }

    /// Brings back the row that a refused one superseded, and returns its place.
    pub fn reinstate(&mut self, refused: u64) -> Result<Option<u64>, Error> {
        if self.superseded == 0 {
            return Ok(None);
        }
        let sql = format!(
            "INSERT INTO {STAGE} SELECT (earlier).* FROM {SUPERSEDED} WHERE place = {refused}
             RETURNING longshore_place"
        );
        let place = select(self.connection, &sql)?.first().map(|row| row.parse(0)).transpose()?;
        self.superseded -= u64::from(place.is_some());
        Ok(place)
    }
}

/// How many rows the last statement handled.
pub(super) fn count(connection: &mut Connection, sql: &str) -> Result<u64, Error> {
    Ok(connection.execute(sql)?.last().and_then(Outcome::count).unwrap_or(0))
}

/// The places in this range of the rows that [`OnConflict::Reject`] set aside.
pub fn conflicts_among(
    connection: &mut Connection,
    places: RangeInclusive<u64>,
) -> Result<Vec<u64>, Error> {
    let sql = format!(
        "SELECT place FROM {CONFLICTS} WHERE place BETWEEN {} AND {}",
        places.start(),
        places.end()
    );
    select(connection, &sql)?.iter().map(|row| row.parse(0)).collect()
}
