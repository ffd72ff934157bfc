//! The statements that move staged rows into the table.
//!
//! Each takes the staged rows that pass a filter, and gives one row of [`Counts`](super::Counts).

use std::collections::HashMap;

use super::stage::STAGE;
use super::{Action, Change, Given, OnConflict, Stage};
use crate::catalog::{Table, list};
use crate::{quote_identifier, quote_literal};

pub(super) const CONFLICTS: &str = "pg_temp.longshore_conflicts";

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
}

impl Statements<'_> {
    /// The statement for the rows in a range of places.
    pub(super) fn for_range(&self, first: u64, last: u64) -> String {
        let filter = format!("source.longshore_place BETWEEN {first} AND {last}");
        match self.change.action {
            _ if self.has_steps() => self.in_steps(&filter),
            Action::Update => self.update(&filter),
            _ => self.insert(&filter),
        }
    }

    /// Whether a row may depend on an earlier one of its key in a way that no index resolves.
    pub(super) fn has_steps(&self) -> bool {
        let change = self.change;
        matches!(change.action, Action::Apply(_)) || (!change.last_wins() && !change.key.is_empty())
    }

    /// Whether rows of different keys are independent, so that a step can be a wave: the first
    /// row of every key, then the second. Otherwise each row is a step.
    pub(super) fn has_waves(&self) -> bool {
        let change = self.change;
        self.has_steps()
            && (change.unique_keys.is_empty() || change.sole_key().is_some())
            && !change.is_intercepted(self.table)
            && !self.table.references_itself()
            && self.table.columns.iter().enumerate().all(|(index, column)| {
                !column.may_have_default
                    || self.always_given.has(index)
                    || self.pinned.contains_key(&index)
            })
    }

    pub fn updates_anything(&self) -> bool {
        !self.assignments().is_empty()
    }

    pub(super) fn key(&self, alias: &str) -> String {
        list(self.change.key.iter().map(|&column| format!("{alias}.{}", self.name(column))))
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
        let others = match self.change.action {
            Action::Apply(_) => format!(
                "WHEN 'U' THEN {} INTO longshore_one; WHEN 'D' THEN {} INTO longshore_one;",
                self.update(&filter),
                self.delete(&filter)
            ),
            _ => String::new(),
        };
        let block = format!(
            "DECLARE
               longshore_step bigint; longshore_kind text; longshore_one bigint[]; longshore_all bigint[] := '{{0,0,0,0,0}}';
             BEGIN
               FOR longshore_step, longshore_kind IN
                 SELECT DISTINCT {step}, longshore_operation FROM {STAGE} source WHERE {range} ORDER BY 1, 2
               LOOP
                 CASE longshore_kind WHEN 'I' THEN {} INTO longshore_one; {others} END CASE;
                 longshore_all := ARRAY[{}];
               END LOOP;
               PERFORM set_config('longshore.counts', longshore_all::text, true);
             END",
            self.insert(&filter),
            list((1..=5).map(|at| format!("longshore_all[{at}] + longshore_one[{at}]")))
        );
        format!(
            "SET LOCAL plan_cache_mode = {plans}; DO {}; SELECT current_setting('longshore.counts')",
            quote_literal(&block)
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
        let is_new =
            format!("NOT EXISTS (SELECT FROM {} target WHERE {})", self.table.sql, self.matches());
        let staged = |test: &str| {
            format!(
                "(SELECT * FROM {STAGE} source WHERE {filter} AND {test} ORDER BY longshore_place OFFSET 0) source"
            )
        };
        let unmatched = staged(if self.change.key.is_empty() { "true" } else { &is_new });
        // Nothing can stand in for a deferrable index, so its conflicts come as errors.
        let has_arbiters = !self.change.unique_keys.is_empty()
            && !self.change.unique_keys.iter().any(|key| key.is_deferrable);
        let do_nothing = if has_arbiters { "ON CONFLICT DO NOTHING" } else { "" };
        let plainly = |source: &str, on_conflict: &str| {
            format!(
                "WITH inserted AS ({} {on_conflict} RETURNING 1)
                 SELECT ARRAY[count(*), 0, 0, count(*), 0] FROM inserted",
                self.insert_from(source)
            )
        };
        match policy {
            OnConflict::Error => plainly(&staged("true"), ""),
            OnConflict::Skip => plainly(&unmatched, do_nothing),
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
                // Where every match is updated, that spares a second look at the table.
                let updates_all = self.updates_anything()
                    && self.change.condition.is_none()
                    && !self.change.is_intercepted(self.table);
                let not_updated =
                    "NOT EXISTS (SELECT FROM updated WHERE updated.longshore_place = source.longshore_place)";
                format!(
                    "WITH {}, inserted AS ({} RETURNING 1)
                     SELECT ARRAY[new, old, 0, new + used, 0]
                     FROM (SELECT count(*), count(DISTINCT longshore_place) FROM updated) u(old, used),
                          LATERAL (SELECT count(*) FROM inserted WHERE u.old >= 0) i(new)",
                    self.updated(filter),
                    self.insert_from(&if updates_all { staged(not_updated) } else { unmatched })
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

    fn assignments(&self) -> Vec<String> {
        let change = self.change;
        let is_updated = |column: &usize| {
            self.ever_given.has(*column)
                && !change.key.contains(column)
                && change.updated.as_ref().is_none_or(|chosen| chosen.contains(column))
        };
        let assignment = |column: usize| {
            let name = self.name(column);
            format!("{name} = {}", self.value(column, &format!("target.{name}")))
        };
        (0..self.table.columns.len()).filter(is_updated).map(assignment).collect()
    }

    fn insert_from(&self, source: &str) -> String {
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
            "INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {source}",
            self.table.sql,
            list(columns().map(|column| self.name(column))),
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

    fn matches(&self) -> String {
        format!("({}) = ({})", self.key("target"), self.key("source"))
    }

    fn name(&self, column: usize) -> String {
        quote_identifier(&self.table.columns[column].name)
    }
}
