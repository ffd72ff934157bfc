//! The ways of taking the sources through the streams.

use longshore_postgres::catalog::ConstraintKind;
use longshore_postgres::change::Counts;
use longshore_postgres::write::{Route, ServerRefusal, find_orphans, find_repeats};
use longshore_postgres::{self as postgres, Connection};
use longshore_storage::Fingerprint;

use super::Load;
use super::crew::Crew;
use super::prepare::Prepared;
use crate::feed::{Feed, Reading};
use crate::job::Method;
use crate::ledger::{Account, Ledger, Totals};
use crate::rejects::Rejects;
use crate::stream::whole::{self, Findings, KnownBad, Refused};
use crate::stream::{Delivery, Duty, Purpose, Rehearsal, Stream};
use crate::{Error, Report};

/// The result of a pass that reached the end of the sources within the reject limit.
pub(super) struct Sent {
    pub totals: Totals,
    pub pieces_cut: u64,
    /// The leader's first.
    pub deliveries: Vec<Delivery>,
    pub fingerprints: Vec<Fingerprint>,
    /// What the rows did, unless they were just added.
    pub changed: Option<Counts>,
}

pub(super) struct Passes<'a> {
    pub load: &'a Load<'a>,
    pub prepared: &'a mut Prepared,
    pub rejects: &'a mut Rejects,
    pub report: &'a mut Report,
}

impl Passes<'_> {
    pub fn alone(&mut self, leader: &mut Connection) -> Result<Sent, Error> {
        let feed = self.feed(self.prepared.route(), false);
        let table = self.prepared.freezes().then(|| self.prepared.table().sql.clone());
        self.accounted(&feed, Purpose::Load, |duty| {
            let freezes = table.as_deref().filter(|_| !duty.keeps_progress);
            Ok(vec![Stream::run(leader, Duty { freezes, ..duty })?])
        })
    }

    /// Checks the rows on the client and against a stand-in for the table.
    pub fn rehearse(&mut self, leader: &mut Connection) -> Result<Sent, Error> {
        let table = self.prepared.table();
        let has_checks = table
            .constraints
            .iter()
            .any(|constraint| matches!(constraint.kind, ConstraintKind::Check { .. }));
        let (rehearsal, unchecked) = match self.prepared.server.can_make_temporary_tables {
            false => (
                Rehearsal::Nothing,
                "constraints, triggers and the values that only the server reads, as the role may not make a temporary table",
            ),
            true if has_checks || leader.parameter("server_encoding") != Some("UTF8") => {
                (Rehearsal::Everything, UNREHEARSED)
            }
            true => (Rehearsal::WhatTheClientCannotJudge, UNREHEARSED),
        };
        self.load.control.note(&format!("a dry run leaves unchecked: {unchecked}"));
        let feed = self.feed(Route::Rehearsal, false);
        self.accounted(&feed, Purpose::Rehearse(rehearsal), |duty| {
            Ok(vec![Stream::run(leader, duty)?])
        })
    }

    pub fn side_by_side(
        &mut self,
        leader: &mut Connection,
        crew: &mut Crew,
    ) -> Result<Sent, Error> {
        let feed = self.feed(self.prepared.route(), false);
        self.accounted(&feed, Purpose::Load, |duty| {
            crew.together(leader, duty.stop, |_, connection, stop| {
                Stream::run(connection, Duty { stop, ..duty })
            })
        })
    }

    /// Tries the whole load as one statement. When the server refuses it, finds the rows to
    /// blame and tries again without them.
    pub fn in_one_statement(&mut self, leader: &mut Connection) -> Result<Sent, Error> {
        let route = if self.prepared.plan.method == Method::Insert {
            Route::StagedInsert
        } else {
            Route::Copy
        };
        let (mut bad, mut has_probed) = (KnownBad::default(), false);
        loop {
            let mut refused = None;
            let feed = self.feed(route, true);
            let outcome = self.accounted(&feed, Purpose::Load, |duty| {
                let delivery = whole::send(leader, duty, &bad)?;
                delivery
                    .map(|delivery| vec![delivery])
                    .map_err(|why| server_error(&refused.insert(why).refusal))
            });
            let Some(Refused { place, refusal }) = refused else { return outcome };
            drop(feed);
            self.forget_pass()?;

            let (known, limit) = (bad.len(), self.load.job.reject_limit());
            if !std::mem::replace(&mut has_probed, true) && (limit > 0 || place.is_none()) {
                bad = self.probe(leader)?;
            }
            if bad.len() == known {
                match place {
                    Some(place) => bad.add_sent([(place, refusal.clone())]),
                    None if refusal.is_foreign_key_violation() || refusal.is_conflict() => {
                        self.add_key_breakers(leader, &refusal, &mut bad)?
                    }
                    None => {}
                }
            }
            if bad.len() == known {
                return Err(server_error(&refusal));
            }
        }
    }

    /// Finds the rows that are bad by themselves, by loading in many statements and undoing it.
    fn probe(&mut self, leader: &mut Connection) -> Result<KnownBad, Error> {
        let findings = Findings::new(self.load.job.reject_limit());
        let purpose =
            Purpose::Probe { excuses_foreign_keys: self.prepared.table().references_itself() };
        let feed = self.feed(self.prepared.route(), false);
        undone(leader, |leader| {
            Stream::run(leader, duty(self.load, self.prepared, &feed, &findings, purpose))
        })?;
        Ok(findings.into_bad())
    }

    fn add_key_breakers(
        &mut self,
        leader: &mut Connection,
        violation: &ServerRefusal,
        bad: &mut KnownBad,
    ) -> Result<(), Error> {
        let (feed, findings) = (self.feed(Route::Stage, true), Findings::new(u64::MAX));
        let orphans = undone(leader, |leader| {
            whole::send(
                leader,
                duty(self.load, self.prepared, &feed, &findings, Purpose::Load),
                bad,
            )?
            .map_err(|why| server_error(&why.refusal))?;
            let find = if violation.is_conflict() { find_repeats } else { find_orphans };
            Ok(find(leader, self.prepared.table(), violation)?)
        });
        let mut orphans = orphans.map_err(|error| match error {
            // The search needs rights that the load does not; the violation is still the cause.
            Error::Database(postgres::Error::Server(_)) => server_error(violation),
            other => other,
        })?;
        orphans.sort_by_key(|(place, _)| *place);
        bad.add_sent(orphans);
        Ok(())
    }

    /// Forgets the rejects of a pass whose rows did not stay.
    pub fn forget_pass(&mut self) -> Result<(), Error> {
        self.report.rows_rejected = 0;
        self.load.control.progress.restart();
        self.rejects.discard()
    }

    pub fn feed(&mut self, route: Route, text_only: bool) -> Feed {
        let prepared = &mut *self.prepared;
        let first = prepared.first.take();
        if first.is_none() {
            self.load.control.progress.restart();
        }
        let reading = Reading {
            sources: prepared.sources.clone(),
            first,
            starter: prepared.starter.clone(),
            recipe: prepared.recipe(route, text_only),
            loaded: self.load.resume.as_ref().map(|resume| resume.loaded()).unwrap_or_default(),
        };
        Feed::start(reading, prepared.plan.threads, prepared.plan.streams)
    }

    /// Runs streams against a ledger, and puts the counts in the report however they end.
    pub fn accounted(
        &mut self,
        feed: &Feed,
        purpose: Purpose,
        streams: impl FnOnce(Duty) -> Result<Vec<Delivery>, Error>,
    ) -> Result<Sent, Error> {
        let control = self.load.control;
        let ledger = Ledger::new(&self.load.job, self.rejects, &control.progress);
        let deliveries = streams(duty(self.load, self.prepared, feed, &ledger, purpose));
        let (totals, within_limit) = ledger.close();
        let report = &mut *self.report;
        (report.rows_read, report.rows_skipped, report.rows_rejected) =
            (totals.read, totals.skipped, totals.rejected);
        let deliveries = match (deliveries, within_limit) {
            (Err(Error::Source { .. }), Err(earlier)) | (Ok(_), Err(earlier)) => {
                return Err(earlier);
            }
            (deliveries, _) => deliveries?,
        };
        let summary = feed.summary()?;
        report.rows_read += summary.skipped;
        report.rows_skipped += summary.skipped;
        Ok(Sent {
            totals,
            pieces_cut: summary.pieces,
            deliveries,
            fingerprints: summary.fingerprints.clone(),
            changed: None,
        })
    }
}

const UNREHEARSED: &str = "unique and foreign keys, partitions, triggers and expressions";

pub(super) fn duty<'d>(
    load: &'d Load,
    prepared: &Prepared,
    feed: &'d Feed,
    account: &'d dyn Account,
    purpose: Purpose,
) -> Duty<'d> {
    let reject_limit = load.job.reject_limit();
    // A plain COPY names its bad row, or fails the same way without the rows before it.
    // A cluster names no row, so a repeated key is found only while the earlier rows are there.
    let table = prepared.table();
    let is_plain_copy = prepared.route() == Route::Copy
        && !table.rewrites_rows()
        && !(table.dialect.is_cluster() && (table.traits.indexed || table.traits.has_children));
    Duty {
        feed,
        account,
        stop: &load.control.stop,
        batch_size: load.job.batch_size(),
        reject_limit,
        keeps_progress: reject_limit > 0 || !is_plain_copy || purpose != Purpose::Load,
        purpose,
        freezes: None,
        puller: load.puller.get().filter(|_| prepared.plan.method == Method::Gpfdist),
    }
}

/// Runs `work`, then undoes what it wrote.
fn undone<T>(
    leader: &mut Connection,
    work: impl FnOnce(&mut Connection) -> Result<T, Error>,
) -> Result<T, Error> {
    leader.execute("SAVEPOINT longshore_trial")?;
    let result = work(leader)?;
    leader.execute("ROLLBACK TO longshore_trial; RELEASE longshore_trial")?;
    Ok(result)
}

pub(super) fn server_error(refusal: &ServerRefusal) -> Error {
    postgres::Error::Server(refusal.error.clone()).into()
}
