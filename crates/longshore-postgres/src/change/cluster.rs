//! Moving staged rows into a cluster's table.
//!
//! Greenplum 6 has no ON CONFLICT, a statement may write only once, and append-optimized tables
//! return no rows. So each step is a statement of its own, counted by its command tag.

use super::sql::{CONFLICTS, Statements};
use super::stage::STAGE;
use super::{Action, Counts, OnConflict};
use crate::catalog::{TableKind, list, select, select_one};
use crate::{Connection, Error};

pub(super) struct ClusterSteps<'a> {
    pub connection: &'a mut Connection,
    pub statements: &'a Statements<'a>,
    pub counts: Counts,
}

impl ClusterSteps<'_> {
    /// Changes the table by the staged rows that pass the filter.
    pub fn run(mut self, filter: &str) -> Result<Counts, Error> {
        match self.statements.change.action {
            Action::Update => self.update(filter),
            Action::Apply(_) => self.apply(filter),
            Action::Insert(OnConflict::Skip | OnConflict::Reject) => self.insert_in_rounds(filter),
            Action::Insert(_) | Action::Merge => self.insert(filter),
        }?;
        Ok(self.counts)
    }

    fn apply(&mut self, filter: &str) -> Result<(), Error> {
        let step = if self.statements.has_waves() { "longshore_wave" } else { "longshore_place" };
        let mut after = -1;
        loop {
            let sql = format!(
                "SELECT {step}, string_agg(DISTINCT longshore_operation, '') FROM {STAGE} source
                 WHERE {filter} AND {step} > {after} GROUP BY 1 ORDER BY 1 LIMIT 32768"
            );
            let steps = select(self.connection, &sql)?;
            for row in &steps {
                after = row.parse::<i64>(0)?;
                for operation in row.text(1).chars() {
                    let filter = format!(
                        "{filter} AND source.{step} = {after} AND source.longshore_operation = '{operation}'"
                    );
                    match operation {
                        'U' => self.update(&filter),
                        'D' => self.delete(&filter),
                        _ => self.insert(&filter),
                    }?;
                }
            }
            if steps.len() < 32768 {
                return Ok(());
            }
        }
    }

    /// Rows of which no two share a key.
    fn insert(&mut self, filter: &str) -> Result<(), Error> {
        match self.statements.change.on_conflict() {
            OnConflict::Error => {}
            OnConflict::Skip | OnConflict::Reject => self.weed(filter)?,
            OnConflict::Overwrite => {
                self.update(filter)?;
                return self.add(&format!("{filter} AND NOT {}", self.statements.has_match()));
            }
        }
        self.add(filter)
    }

    /// A row that comes first in each of its keys is added, and the others wait for the next
    /// round. That gives what adding them one by one would.
    fn insert_in_rounds(&mut self, filter: &str) -> Result<(), Error> {
        let repeats: Vec<_> = (self.conflict_keys().iter())
            .map(|key| {
                let key = self.columns("source", key);
                format!(
                    "ROW({key}) IS NOT NULL
                     AND row_number() OVER (PARTITION BY {key} ORDER BY longshore_place) > 1"
                )
            })
            .collect();
        if repeats.is_empty() {
            return self.add(filter);
        }
        for round in 1.. {
            let filter = format!("{filter} AND source.longshore_wave = {round}");
            self.weed(&filter)?;
            let waiting = self.count(&format!(
                "UPDATE {STAGE} SET longshore_wave = {round} + 1
                 FROM (SELECT longshore_place, {} FROM {STAGE} source WHERE {filter})
                   ranked(longshore_ranked, longshore_waits)
                 WHERE longshore_waits AND longshore_place = longshore_ranked",
                repeats.join(" OR ")
            ))?;
            self.add(&filter)?;
            if waiting == 0 {
                break;
            }
        }
        Ok(())
    }

    /// The keys on which a join finds conflicts. Those of other indexes come as errors.
    fn conflict_keys(&self) -> Vec<Vec<usize>> {
        let Statements { change, table, .. } = self.statements;
        // A trigger may change a row's key before the index sees it.
        let indexes = change.unique_keys.iter().filter(|_| !table.rewrites_rows());
        let others = indexes.filter(|key| !key.is_on(&change.key)).map(|key| &key.columns);
        [&change.key].into_iter().chain(others).filter(|key| !key.is_empty()).cloned().collect()
    }

    /// Takes the rows whose key the table has off the stage.
    fn weed(&mut self, filter: &str) -> Result<(), Error> {
        for key in self.conflict_keys() {
            let taken = format!(
                "FROM {STAGE} source WHERE {filter} AND EXISTS (SELECT 1 FROM {} target WHERE ({}) = ({}))",
                self.statements.table.sql,
                self.columns("target", &key),
                self.columns("source", &key)
            );
            if self.statements.change.on_conflict() == OnConflict::Reject {
                let conflicts =
                    self.count(&format!("INSERT INTO {CONFLICTS} SELECT longshore_place {taken}"))?;
                self.counts.conflicts += conflicts;
                if conflicts == 0 {
                    continue;
                }
            }
            self.count(&format!("DELETE {taken}"))?;
        }
        Ok(())
    }

    fn add(&mut self, filter: &str) -> Result<(), Error> {
        let sql = self.statements.insert_from(&format!("{STAGE} source WHERE {filter}"));
        let inserted = self.count(&sql)?;
        self.counts.inserted += inserted;
        self.counts.effective += inserted;
        Ok(())
    }

    fn update(&mut self, filter: &str) -> Result<(), Error> {
        let statements = self.statements;
        if !statements.updates_anything() {
            return Ok(());
        }
        let condition = statements.change.condition.as_deref().unwrap_or("true");
        let test = format!("{} AND ({condition}\n)", statements.matches());
        let set = list(statements.assignments());
        let verb = format!("UPDATE {} target SET {set} FROM", statements.table.sql);
        self.counts.updated += self.change_matches(&verb, filter, &test)?;
        Ok(())
    }

    fn delete(&mut self, filter: &str) -> Result<(), Error> {
        let verb = format!("DELETE FROM {} target USING", self.statements.table.sql);
        self.counts.deleted += self.change_matches(&verb, filter, &self.statements.matches())?;
        Ok(())
    }

    /// Runs an UPDATE or DELETE, and returns how many of the table's rows it changed.
    fn change_matches(&mut self, verb: &str, filter: &str, test: &str) -> Result<u64, Error> {
        let Statements { change, table, .. } = self.statements;
        // Greenplum 6 keeps a key unique only within each partition.
        let matches_once = table.kind == TableKind::Plain
            && !table.traits.has_children
            && change.unique_keys.iter().any(|key| key.is_on(&change.key));
        let mut matching = u64::MAX;
        if !matches_once {
            let sql = format!(
                "SELECT count(DISTINCT source.longshore_place) FROM {STAGE} source, {} target
                 WHERE {filter} AND {test}",
                table.sql
            );
            matching = select_one(self.connection, &sql)?.parse(0)?;
        }
        let changed = self.count(&format!("{verb} {STAGE} source WHERE {filter} AND {test}"))?;
        self.counts.effective += changed.min(matching);
        Ok(changed)
    }

    fn columns(&self, alias: &str, key: &[usize]) -> String {
        list(key.iter().map(|&column| format!("{alias}.{}", self.statements.name(column))))
    }

    fn count(&mut self, sql: &str) -> Result<u64, Error> {
        super::changer::count(self.connection, sql)
    }
}
