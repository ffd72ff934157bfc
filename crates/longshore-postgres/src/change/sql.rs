//! The statements that move staged rows into the table.
//!
//! Each takes the staged rows that pass a filter, and gives one row of [`Counts`](super::Counts).

use std::collections::HashMap;

use super::stage::STAGE;
use super::{Action, Change, Given, OnConflict, Stage};
use crate::catalog::{Table, TableKind, list};
use crate::{quote_identifier, quote_literal};

pub(super) const CONFLICTS: &str = "pg_temp.longshore_conflicts";

/// The places of the rows that share their key, each with what its window function gave.
pub(super) const REPEATS: &str = "pg_temp.longshore_repeats";

/// The filter for the staged rows in a range of places.
pub(super) fn between(first: u64, last: u64) -> String {
    format!("source.longshore_place BETWEEN {first} AND {last}")
}

/// What the statements are made from.
pub struct Statements<'a> {
    pub table: &'a Table,
    pub change: &'a Change,
    pub stage: &'a Stage,
    /// The columns that some staged row gives, and those that all do.
    pub ever_given: &'a Given,
    pub always_given: &'a Given,
    /// Values that stand in for defaults, so that all streams use the same.
    pub pinned: &'a HashMap<usize, Option<String>>,
    /// Whether new rows take a default that may depend on their order.
    pub numbers_rows: bool,
}

impl Statements<'_> {
    /// The statement for the rows in a range of places.
    pub(super) fn for_range(&self, first: u64, last: u64) -> String {
        let filter = between(first, last);
        match self.change.action {
            _ if self.has_steps() => self.in_steps(&filter),
            Action::Update => self.update(&filter),
            _ => self.insert(&filter),
        }
    }

    /// Whether a row may depend on an earlier one of its key in a way that no index resolves.
    pub(super) fn has_steps(&self) -> bool {
        let change = self.change;
        matches!(change.action, Action::Apply(_))
            || (!change.last_wins()
                && !self.key_columns().is_empty()
                && !self.table.dialect.is_cluster())
    }

    /// Whether rows of different keys are independent, so that a step can be a wave: the first
    /// row of every key, then the second. Otherwise each row is a step.
    pub(super) fn has_waves(&self) -> bool {
        self.has_steps() && self.keys_are_independent()
    }

    fn keys_are_independent(&self) -> bool {
        let change = self.change;
        (change.unique_keys.is_empty() || change.sole_key().is_some())
            && !change.is_intercepted(self.table)
            && !self.table.references_itself()
            // Segments draw numbers in no order anyway.
            && (!self.numbers_rows || self.table.dialect.is_cluster())
    }

    /// A join on the only unique key finds conflicts faster than the index does row by row.
    pub(super) fn key_columns(&self) -> &[usize] {
        match self.change.sole_key() {
            Some(key) if self.change.key.is_empty() && self.keys_are_independent() => &key.columns,
            _ => &self.change.key,
        }
    }

    /// The whole merge as INSERT … ON CONFLICT, if that does the same where it succeeds. It is
    /// faster, but checks each row as a new one first.
    pub(super) fn upsert(&self) -> Option<String> {
        let change = self.change;
        let is_same = change.last_wins()
            && !self.table.dialect.is_cluster()
            && change.action != Action::Update
            && change.condition.is_none()
            && change.sole_key().is_some_and(|key| !key.is_deferrable)
            && self.table.kind == TableKind::Plain
            && self.keys_are_independent()
            && self.ever_given == self.always_given
            && self.updates_anything();
        let set =
            self.updated_columns().map(|column| format!("{0} = excluded.{0}", self.name(column)));
        is_same.then(|| {
            // An updated row keeps the lock that ON CONFLICT took, and a new one has none.
            format!(
                "WITH written AS ({} ON CONFLICT ({}) DO UPDATE SET {} RETURNING xmax = 0 AS is_new)
                 SELECT ARRAY[count(*) FILTER (WHERE is_new), count(*) FILTER (WHERE NOT is_new), 0, count(*), 0]
                 FROM written",
                self.insert_from(&format!("{STAGE} source")),
                list(change.key.iter().map(|&column| self.name(column))),
                list(set)
            )
        })
    }

    /// All of a skip or a reject without waves, which is the same unless a first row is bad.
    pub(super) fn insert_firsts(&self) -> Option<String> {
        let Action::Insert(policy) = self.change.action else { return None };
        let (save, conflicts) = match policy {
            OnConflict::Reject => (
                format!("INSERT INTO {CONFLICTS} SELECT DISTINCT place FROM {REPEATS};"),
                format!("(SELECT count(*) FROM {CONFLICTS})"),
            ),
            _ => (String::new(), "0".into()),
        };
        let firsts = format!(
            "{STAGE} source WHERE NOT EXISTS (SELECT FROM {REPEATS} repeat WHERE repeat.place = source.longshore_place)"
        );
        self.has_waves().then(|| {
            format!(
                "INSERT INTO {REPEATS} SELECT longshore_place FROM {STAGE} source WHERE {};
                 ANALYZE {REPEATS}; {save}
                 WITH inserted AS ({} RETURNING 1)
                 SELECT ARRAY[count(*), 0, 0, count(*), {conflicts}] FROM inserted",
                self.has_match(),
                self.insert_from(&firsts)
            )
        })
    }

    pub fn updates_anything(&self) -> bool {
        self.updated_columns().next().is_some()
    }

    pub(super) fn key(&self, alias: &str) -> String {
        list(self.key_columns().iter().map(|&column| format!("{alias}.{}", self.name(column))))
    }

    fn in_steps(&self, range: &str) -> String {
        let (step, plans) = match self.has_waves() {
            true => ("longshore_wave", "force_custom_plan"),
            false => ("longshore_place", "force_generic_plan"),
        };
        let filter = format!(
            "source.{step} = longshore_step AND source.longshore_operation = longshore_kind{}",
            if self.has_waves() { format!(" AND {range}") } else { String::new() }
        );
        let run = |statement: String| {
            let sums = (1..=5).map(|at| format!("longshore_all[{at}] + longshore_one[{at}]"));
            format!("{statement} INTO longshore_one; longshore_all := ARRAY[{}];", list(sums))
        };
        let insert = match self.change.on_conflict() {
            OnConflict::Skip | OnConflict::Reject if self.has_waves() => {
                run(self.weed(&filter))
                    + &run(self.insert_all(&format!("{STAGE} source WHERE {filter}"), ""))
            }
            _ => run(self.insert(&filter)),
        };
        let others = match self.change.action {
            Action::Apply(_) => {
                format!(
                    "WHEN 'U' THEN {} WHEN 'D' THEN {}",
                    run(self.update(&filter)),
                    run(self.delete(&filter))
                )
            }
            _ => String::new(),
        };
        let block = format!(
            "DECLARE
               longshore_step bigint; longshore_kind text; longshore_one bigint[]; longshore_all bigint[] := '{{0,0,0,0,0}}';
             BEGIN
               FOR longshore_step, longshore_kind IN
                 SELECT DISTINCT {step}, longshore_operation FROM {STAGE} source WHERE {range} ORDER BY 1, 2
               LOOP
                 CASE longshore_kind WHEN 'I' THEN {insert} {others} END CASE;
               END LOOP;
               PERFORM set_config('longshore.counts', longshore_all::text, true);
             END"
        );
        format!(
            "SET LOCAL plan_cache_mode = {plans}; DO {}; SELECT current_setting('longshore.counts')",
            quote_literal(&block)
        )
    }

    /// Takes the rows whose key the table has off the stage.
    fn weed(&self, filter: &str) -> String {
        let taken = format!(
            "DELETE FROM {STAGE} source WHERE {filter} AND {} RETURNING longshore_place",
            self.has_match()
        );
        let conflicts = match self.change.on_conflict() {
            OnConflict::Reject => format!("INSERT INTO {CONFLICTS} TABLE taken RETURNING 1"),
            _ => "SELECT WHERE false".into(),
        };
        format!(
            "WITH taken AS ({taken}), conflicts AS ({conflicts}) SELECT ARRAY[0, 0, 0, 0, count(*)] FROM conflicts"
        )
    }

    fn insert_all(&self, source: &str, on_conflict: &str) -> String {
        format!(
            "WITH inserted AS ({} {on_conflict} RETURNING 1)
             SELECT ARRAY[count(*), 0, 0, count(*), 0] FROM inserted",
            self.insert_from(source)
        )
    }

    fn delete(&self, filter: &str) -> String {
        format!(
            "WITH deleted AS (DELETE FROM {} target USING {STAGE} source WHERE {filter} AND {}
                              RETURNING source.longshore_place)
             SELECT ARRAY[0, 0, count(*), count(DISTINCT longshore_place), 0] FROM deleted",
            self.table.sql,
            self.matches()
        )
    }

    fn update(&self, filter: &str) -> String {
        format!(
            "WITH {} SELECT ARRAY[0, count(*), 0, count(DISTINCT longshore_place), 0] FROM updated",
            self.updated(filter)
        )
    }

    fn insert(&self, filter: &str) -> String {
        let policy = self.change.on_conflict();
        let is_new = format!("NOT {}", self.has_match());
        let staged = |test: &str| {
            format!(
                "(SELECT * FROM {STAGE} source WHERE {filter} AND {test} ORDER BY longshore_place OFFSET 0) source"
            )
        };
        let unmatched = staged(if self.key_columns().is_empty() { "true" } else { &is_new });
        // Nothing can stand in for a deferrable index, so its conflicts come as errors.
        let has_arbiters = !self.change.unique_keys.is_empty()
            && !self.change.unique_keys.iter().any(|key| key.is_deferrable);
        let do_nothing = if has_arbiters { "ON CONFLICT DO NOTHING" } else { "" };
        match policy {
            OnConflict::Error => self.insert_all(&staged("true"), ""),
            OnConflict::Skip => self.insert_all(&unmatched, do_nothing),
            // RETURNING cannot see the source, but it is evaluated before the next row is read.
            OnConflict::Reject => format!(
                "WITH inserted AS (
                   {} WHERE set_config('longshore.place', source.longshore_place::text, true) IS NOT NULL
                   {do_nothing} RETURNING current_setting('longshore.place')::bigint AS longshore_place),
                 conflicts AS (
                   INSERT INTO {CONFLICTS} SELECT longshore_place FROM {STAGE} source WHERE {filter}
                   EXCEPT ALL TABLE inserted RETURNING 1)
                 SELECT ARRAY[count(*), 0, 0, count(*), (SELECT count(*) FROM conflicts)] FROM inserted",
                self.insert_from(&unmatched)
            ),
            OnConflict::Overwrite => {
                format!(
                    "WITH {}, inserted AS ({} RETURNING 1)
                     SELECT ARRAY[new, old, 0, new + used, 0]
                     FROM (SELECT count(*), count(DISTINCT longshore_place) FROM updated) u(old, used),
                          LATERAL (SELECT count(*) FROM inserted WHERE u.old >= 0) i(new)",
                    self.updated(filter),
                    self.insert_from(&unmatched)
                )
            }
        }
    }

    /// The WITH query that updates the matched rows and gives their sources' places.
    fn updated(&self, filter: &str) -> String {
        let assignments = self.assignments();
        if assignments.is_empty() {
            return "updated AS (SELECT 0::bigint AS longshore_place WHERE false)".into();
        }
        format!(
            "updated AS (UPDATE {} target SET {} FROM {STAGE} source WHERE {filter} AND {} AND ({}\n)
                         RETURNING source.longshore_place)",
            self.table.sql,
            list(assignments),
            self.matches(),
            self.change.condition.as_deref().unwrap_or("true")
        )
    }

    fn updated_columns(&self) -> impl Iterator<Item = usize> {
        let change = self.change;
        (0..self.table.columns.len()).filter(|column| {
            self.ever_given.has(*column)
                && !change.key.contains(column)
                && change.updated.as_ref().is_none_or(|chosen| chosen.contains(column))
        })
    }

    pub(super) fn assignments(&self) -> Vec<String> {
        let assignment = |column: usize| {
            let name = self.name(column);
            format!("{name} = {}", self.value(column, &format!("target.{name}")))
        };
        self.updated_columns().map(assignment).collect()
    }

    pub(super) fn insert_from(&self, source: &str) -> String {
        let is_set =
            |column: &usize| self.ever_given.has(*column) || self.pinned.contains_key(column);
        let columns = || (0..self.table.columns.len()).filter(is_set);
        let value = |column: usize| match self.pinned.get(&column) {
            Some(pinned) => {
                self.value(column, &pinned.as_deref().map_or("NULL".into(), quote_literal))
            }
            None => {
                let default = &self.stage.defaults[column];
                match default.as_str() {
                    "NULL" => format!("source.{}", self.name(column)),
                    _ => self.value(
                        column,
                        &format!("({default})::{}", self.table.columns[column].ty.unmodified_sql),
                    ),
                }
            }
        };
        format!(
            "INSERT INTO {} ({}) {} SELECT {} FROM {source}",
            self.table.sql,
            list(columns().map(|column| self.name(column))),
            self.table.dialect.phrases().overriding,
            list(columns().map(value))
        )
    }

    /// A column's staged value, or `otherwise` in the rows that do not give it.
    fn value(&self, column: usize, otherwise: &str) -> String {
        let value = format!("source.{}", self.name(column));
        match self.always_given.has(column) {
            true => value,
            false => format!(
                "CASE get_bit(source.longshore_given, {column}) WHEN 1 THEN {value} ELSE {otherwise} END"
            ),
        }
    }

    pub(super) fn has_match(&self) -> String {
        format!("EXISTS (SELECT FROM {} target WHERE {})", self.table.sql, self.matches())
    }

    pub(super) fn matches(&self) -> String {
        format!("({}) = ({})", self.key("target"), self.key("source"))
    }

    pub(super) fn name(&self, column: usize) -> String {
        quote_identifier(&self.table.columns[column].name)
    }
}
