//! One connection's staged rows, on their way into the table.

use std::ops::RangeInclusive;

use super::sql::{CONFLICTS, Statements};
use super::stage::STAGE;
use super::{Counts, OnConflict};
use crate::catalog::{TableKind, list, select, select_one};
use crate::write::ServerRefusal;
use crate::{Connection, Error};

/// Rows that a later one of the same key overrules, each with that one's place.
const SUPERSEDED: &str = "pg_temp.longshore_superseded";

pub struct Changer<'a> {
    connection: &'a mut Connection,
    statements: &'a Statements<'a>,
    superseded: u64,
}

impl<'a> Changer<'a> {
    /// Readies a stage that has all its rows.
    pub fn new(
        connection: &'a mut Connection,
        statements: &'a Statements,
    ) -> Result<Changer<'a>, Error> {
        let mut changer = Changer { connection, statements, superseded: 0 };
        let (change, key) = (statements.change, statements.key("source"));
        changer.connection.execute(
            "SELECT set_config(name, '64MB', true) FROM pg_settings WHERE name = 'work_mem' AND setting::int < 65536",
        )?;
        let among_its_key = |function: &str| {
            format!(
                "(SELECT longshore_place, {function} OVER (PARTITION BY {key} ORDER BY longshore_place)
                  FROM {STAGE} source WHERE ROW({key}) IS NOT NULL) ranked(place, value)"
            )
        };
        if change.last_wins() {
            let outcomes = changer.connection.execute(&format!(
                "CREATE TEMP TABLE {SUPERSEDED} (place bigint PRIMARY KEY, earlier {STAGE}) ON COMMIT DROP;
                 WITH moved AS (DELETE FROM {STAGE} earlier USING {} WHERE longshore_place = ranked.place AND ranked.value IS NOT NULL
                                RETURNING ranked.value, earlier.*::{STAGE})
                 INSERT INTO {SUPERSEDED} TABLE moved",
                among_its_key("lead(longshore_place)")
            ))?;
            changer.superseded = outcomes.last().and_then(|outcome| outcome.count()).unwrap_or(0);
        } else if statements.has_waves() {
            changer.connection.execute(&format!(
                "UPDATE {STAGE} SET longshore_wave = ranked.value FROM {} WHERE longshore_place = ranked.place AND ranked.value > 1;
                 CREATE INDEX ON {STAGE} (longshore_wave, longshore_place)",
                among_its_key("row_number()")
            ))?;
        }
        if change.on_conflict() == OnConflict::Reject {
            changer.connection.execute(&format!(
                "CREATE TEMP TABLE {CONFLICTS} (place bigint PRIMARY KEY) ON COMMIT DROP"
            ))?;
        }
        let names = change
            .key
            .iter()
            .map(|&column| crate::quote_identifier(&statements.table.columns[column].name));
        let analyzed =
            list(names.chain(
                ["longshore_place", "longshore_wave", "longshore_operation"].map(String::from),
            ));
        changer.connection.execute(&format!(
            "CREATE UNIQUE INDEX ON {STAGE} (longshore_place); ANALYZE {STAGE} ({analyzed})"
        ))?;
        Ok(changer)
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
        let sql = self.statements.for_range(*places.start(), *places.end());
        let outcomes = match self
            .connection
            .execute(&format!("SAVEPOINT longshore_change; {sql}; RELEASE longshore_change"))
        {
            Ok(outcomes) => outcomes,
            Err(Error::Server(error)) => {
                let refusal = ServerRefusal::new(*error, "").map_err(Error::Server)?;
                self.connection
                    .execute("ROLLBACK TO longshore_change; RELEASE longshore_change")?;
                return Ok(Err(refusal));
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
            || !refusal.error.constraint.iter().any(is_own)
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
            "WITH back AS (INSERT INTO {STAGE} SELECT (earlier).* FROM {SUPERSEDED} WHERE place = {refused}
                           RETURNING longshore_place)
             SELECT max(longshore_place) FROM back"
        );
        let row = select_one(self.connection, &sql)?;
        let place = row.get(0).map(|_| row.parse(0)).transpose()?;
        self.superseded -= u64::from(place.is_some());
        Ok(place)
    }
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
