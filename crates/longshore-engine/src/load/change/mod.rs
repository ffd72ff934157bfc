//! A load whose rows update, merge, apply or resolve conflicts.
//!
//! Each stream reads all the sources and stages the rows of its own lane of keys, then moves
//! them into the table. If any row proved bad on the way, the sources are read once more, so
//! that the rejects are saved byte for byte and in source order.

mod mover;
mod tally;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use longshore_postgres::catalog::{ColumnDefault, TableKind};
use longshore_postgres::change::{Action, Change, Counts, Stage, Statements, conflicts_among};
use longshore_postgres::write::ServerRefusal;
use longshore_postgres::{Connection, ServerError, Stop};
use longshore_storage::OpenOptions;

use super::crew::Crew;
use super::passes::{Passes, Sent, duty};
use crate::convert::{Lanes, Recipe, Seen, Staging};
use crate::feed::{Feed, Reading};
use crate::head::{Starter, count};
use crate::ledger::Totals;
use crate::mapping::Mapping;
use crate::stream::{Delivery, Duty, Purpose, Stream};
use crate::{Error, OneStream};
use mover::Moved;
use tally::{Refusals, Tally};

/// The connections that change the table.
pub(super) struct Team<'a> {
    pub leader: &'a mut Connection,
    pub crew: Option<&'a mut Crew>,
}

impl Team<'_> {
    fn each<T: Send>(
        &mut self,
        stop: &Stop,
        work: impl Fn(usize, &mut Connection, &Stop) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        match &mut self.crew {
            Some(crew) => crew.together(self.leader, stop, work),
            None => Ok(vec![work(0, self.leader, stop)?]),
        }
    }

    fn connections(&mut self) -> impl Iterator<Item = &mut Connection> {
        [&mut *self.leader]
            .into_iter()
            .chain(self.crew.iter_mut().flat_map(|crew| &mut crew.followers))
    }
}

impl Passes<'_> {
    pub(super) fn change_rows(&mut self, mut team: Team) -> Result<Sent, Error> {
        let (job, mapping) = (&self.load.job, self.prepared.starter.mapping.clone());
        let change = mapping.change.as_ref().expect("the job changes rows");
        let staging = Staging {
            stage: Arc::new(Stage::describe(team.leader, &mapping.table, change)?),
            lanes: self.load.resume.as_ref().and_then(|resume| resume.missing_lanes()),
            seen: Arc::default(),
        };
        let (mut sent, mut refusals) = self.stage(&mut team, &staging)?;

        let seen = staging.seen.lock().expect("no thread panicked").take();
        let mut moved = Moved::default();
        if job.run.dry_run {
            self.load
                .control
                .note("a dry run leaves unchecked: constraints, triggers, and which rows match");
        } else if let Some(seen) = seen.filter(|_| sent.totals.rejected <= job.reject_limit()) {
            moved = self.move_in(&mut team, &staging.stage, &seen, sent.totals.rejected)?;
        }
        let set_aside = moved.refusals.len() as u64 + moved.counts.conflicts;
        let rejected = sent.totals.rejected + set_aside;
        refusals.append(&mut moved.refusals);
        if rejected > 0 {
            let has_conflicts = moved.counts.conflicts > 0;
            sent.totals = self.save_rejects(&mut team, &staging, refusals, has_conflicts)?;
            if sent.totals.rejected != rejected {
                return Err(Error::Miscount(format!(
                    "{rejected} rows were bad, and {} saved",
                    sent.totals.rejected
                )));
            }
        }
        if !job.run.dry_run {
            self.account_for_idle_rows(&mapping, &sent.totals, &moved)?;
        }
        Ok(Sent { changed: Some(moved.counts), ..sent })
    }

    /// Copies each lane's rows to its connection's stage.
    fn stage(&mut self, team: &mut Team, staging: &Staging) -> Result<(Sent, Refusals), Error> {
        let count = self.prepared.plan.streams;
        let lanes = |lane: usize| {
            team.crew.as_ref().map(|_| Lanes { count, chosen: 1 << lane }).or(staging.lanes)
        };
        let stagings: Vec<_> = (0..team.crew.as_ref().map_or(1, |_| count))
            .map(|lane| Staging { lanes: lanes(lane), ..staging.clone() })
            .collect();
        let threads = self.prepared.plan.threads.div_ceil(stagings.len());
        let feeds: Vec<_> =
            stagings.into_iter().map(|staging| self.staging_feed(staging, threads)).collect();

        let (load, prepared) = (self.load, &*self.prepared);
        let noticed = &AtomicU64::new(0);
        let tallies: Vec<_> = feeds.iter().map(|_| Tally::new(load, noticed)).collect();
        let duties: Vec<_> = feeds
            .iter()
            .zip(&tallies)
            .map(|(feed, tally)| duty(load, prepared, feed, tally, Purpose::Load))
            .collect();
        let deliveries = team.each(&load.control.stop, |lane, connection, stop| {
            staging.stage.create(connection)?;
            let stored = Stream::run(connection, Duty { stop, ..duties[lane] })?.stored;
            Ok(Delivery { stored, ranges: Vec::new() })
        })?;

        let (totals, refusals) = Tally::sum(tallies);
        let stored: u64 = deliveries.iter().map(|delivery| delivery.stored).sum();
        let mut sent =
            Sent { totals, pieces_cut: 0, deliveries, fingerprints: Vec::new(), changed: None };
        if sent.totals.rejected <= load.job.reject_limit() {
            if stored != sent.totals.sent {
                return Err(Error::Miscount(format!(
                    "{} rows were sent, and {stored} staged",
                    sent.totals.sent
                )));
            }
            let summary = feeds[0].summary()?;
            (sent.pieces_cut, sent.fingerprints) = (summary.pieces, summary.fingerprints.clone());
            self.report.rows_read = sent.totals.read + summary.skipped;
            self.report.rows_skipped = sent.totals.skipped + summary.skipped;
        }
        Ok((sent, refusals))
    }

    /// Only the first feed shows progress and takes fingerprints.
    fn staging_feed(&mut self, staging: Staging, threads: usize) -> Feed {
        let prepared = &mut *self.prepared;
        let first = prepared.first.take();
        let open =
            if first.is_some() { prepared.starter.open.clone() } else { OpenOptions::default() };
        let recipe = Recipe {
            parallel: false,
            staging: Some(staging),
            ..(*prepared.recipe(prepared.route(), false)).clone()
        };
        let reading = Reading {
            sources: prepared.sources.clone(),
            first,
            starter: Starter { open, ..prepared.starter.clone() },
            recipe: Arc::new(recipe),
            loaded: Arc::default(),
        };
        Feed::start(reading, threads, 1)
    }

    fn move_in(
        &mut self,
        team: &mut Team,
        stage: &Stage,
        seen: &Seen,
        noticed: u64,
    ) -> Result<Moved, Error> {
        let (job, table) = (&self.load.job, self.prepared.table());
        let change = self.prepared.starter.mapping.change.as_ref().expect("the job changes rows");
        let is_parallel = team.crew.is_some();
        let (mut pinned, mut numbers_rows) = (HashMap::new(), false);
        let inserts = change.action != Action::Update;
        for column in (0..table.columns.len()).filter(|&column| inserts && !seen.always.has(column))
        {
            let name = &table.columns[column].name;
            match table.default_of(team.leader, column)? {
                _ if table.columns[column].generated => {}
                ColumnDefault::Ordered if is_parallel => {
                    return Err(Error::NeedsOneStream(OneStream::OrderedDefault(name.clone())));
                }
                ColumnDefault::Ordered
                    if table.kind == TableKind::View && seen.ever.has(column) =>
                {
                    return Err(Error::Table(format!(
                        "some rows lack {name}, and a view's default for it is not known; give it in all rows or in none"
                    )));
                }
                ColumnDefault::Ordered => numbers_rows = true,
                ColumnDefault::PerTransaction(value) => drop(pinned.insert(column, value)),
                _ => {}
            }
        }
        let statements = Statements {
            table,
            change,
            stage,
            ever_given: &seen.ever,
            always_given: &seen.always,
            pinned: &pinned,
            numbers_rows,
        };
        if change.action == Action::Update && !statements.updates_anything() {
            return Err(Error::Table(
                "the source gives no column to update besides the key".into(),
            ));
        }
        // Without an index to stop it, another writer could add a key between the look and the insert.
        if !is_parallel && !change.key.is_empty() && table.can_be_locked() {
            team.leader.execute(&format!("LOCK {} IN SHARE ROW EXCLUSIVE MODE", table.sql))?;
        }
        let lanes = team.each(&self.load.control.stop, |_, connection, _| {
            mover::run(connection, &statements, job, is_parallel, noticed)
        })?;
        let mut moved = lanes.into_iter().fold(Moved::default(), Moved::join);
        moved.uses_every_row = matches!(change.action, Action::Merge | Action::Insert(_))
            && change.last_wins()
            && change.condition.is_none()
            && statements.updates_anything();
        Ok(moved)
    }

    /// Reads the sources again, against a ledger that learns each row's verdict.
    fn save_rejects(
        &mut self,
        team: &mut Team,
        staging: &Staging,
        mut refusals: Refusals,
        has_conflicts: bool,
    ) -> Result<Totals, Error> {
        let mapping = self.prepared.starter.mapping.clone();
        let conflict = conflict(mapping.change.as_ref().expect("the job changes rows"), &mapping);
        let feed = self.staging_feed(staging.clone(), self.prepared.plan.threads);
        self.load.control.progress.forget_rows();
        let excuses_conflicts = self.load.job.excuses_conflicts();
        let sent = self.accounted(&feed, Purpose::Load, |duty| {
            while let Some(mut batch) = duty.feed.next(duty.stop, || Ok(()))? {
                let mut refused: Vec<_> =
                    refusals.extract_if(batch.places(), |_, _| true).collect();
                for connection in team.connections().filter(|_| has_conflicts) {
                    let places = conflicts_among(connection, batch.places())?;
                    refused.extend(places.into_iter().map(|place| (place, conflict.clone())));
                }
                refused.sort_by_key(|(place, _)| *place);
                let refused: Vec<_> = refused
                    .into_iter()
                    .filter_map(|(place, why)| Some((batch.row_at(place)?, why)))
                    .collect();
                let counted =
                    refused.iter().filter(|(_, why)| !(excuses_conflicts && why.is_conflict()));
                duty.account.notice(batch.rejects.len() + counted.count());
                duty.account.settle(&mut batch, refused)?;
                duty.feed.recycle(batch);
                if duty.account.is_over_limit() {
                    break;
                }
            }
            Ok(Vec::new())
        })?;
        Ok(sent.totals)
    }

    /// Rule 1: a row that changed nothing was skipped, unless every row should have had an effect.
    fn account_for_idle_rows(
        &mut self,
        mapping: &Mapping,
        totals: &Totals,
        moved: &Moved,
    ) -> Result<(), Error> {
        let Counts { inserted, updated, deleted, effective, .. } = moved.counts;
        let idle = totals.sent.checked_sub(effective);
        let skipped = if moved.uses_every_row { Some(moved.superseded) } else { idle };
        let is_intercepted =
            mapping.change.as_ref().is_some_and(|change| change.is_intercepted(&mapping.table));
        let Some(skipped) = skipped.filter(|_| skipped == idle || is_intercepted) else {
            return Err(Error::Miscount(format!(
                "{} were staged, and the server counted {:?}",
                count(totals.sent, "row"),
                moved.counts
            )));
        };
        let (used, changed) = (totals.sent - skipped, inserted + updated + deleted);
        self.report.rows_skipped += skipped;
        self.report.rows_diverted = used as i64 - changed as i64;
        if used != changed {
            let why = match changed > used {
                true => "some keys match several rows",
                false => "triggers or row-level security made the difference",
            };
            self.load
                .control
                .note(&format!("{} changed {changed} of the table's; {why}", count(used, "row")));
        }
        Ok(())
    }
}

/// Why a row that was set aside as a conflict is bad.
fn conflict(change: &Change, mapping: &Mapping) -> ServerRefusal {
    let key = change
        .sole_key()
        .map(|key| &key.columns)
        .or(change.unique_keys.is_empty().then_some(&change.key));
    let names = key.map(|key| {
        key.iter().map(|&column| mapping.targets[column].name.as_str()).collect::<Vec<_>>()
    });
    let error = ServerError {
        code: "23505".into(),
        message: "duplicate key: a row in the table, or an earlier one in the source, has it"
            .into(),
        ..ServerError::default()
    };
    let column = names.map(|names| names.join(", "));
    ServerRefusal { error: error.into(), row: None, column, reading_a_value: false }
}
