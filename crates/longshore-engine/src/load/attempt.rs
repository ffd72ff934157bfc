//! One try at a load: its transactions, from their start to their commit.

use longshore_postgres::change::Counts;
use longshore_postgres::commit::{Entry, Gate, Transaction};
use longshore_postgres::reload::{Kept, SuspendedIndexes};
use longshore_postgres::write::blames_a_row;
use longshore_postgres::{self as postgres, Connection};
use longshore_storage::Source;

use super::change::Team;
use super::crew::Crew;
use super::passes::{Passes, Sent};
use super::prepare::Prepared;
use super::{Load, actions, pull, resume};
use crate::head::count;
use crate::job::{Method, Mode};
use crate::plan::{self, OneStream};
use crate::rejects::Rejects;
use crate::{Error, Event, Report};

pub(super) struct Attempt<'a> {
    load: &'a Load<'a>,
    leader: Connection,
    crew: Option<Crew>,
    pub lessons: Lessons,
}

/// What earlier attempts showed.
#[derive(Clone, Default)]
pub(super) struct Lessons {
    pub one_stream: Option<OneStream>,
    pub keeps_indexes: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(load: &'a Load<'a>, leader: Connection, lessons: Lessons) -> Attempt<'a> {
        Attempt { load, leader, crew: None, lessons }
    }

    /// Dropping the attempt rolls back whatever this did not commit.
    pub fn run(&mut self, rejects: &mut Rejects, report: &mut Report) -> Result<(), Error> {
        let Load { job, control, .. } = self.load;
        let transaction = Transaction::begin(&mut self.leader)?;
        let mut prepared =
            Prepared::new(self.load, &mut self.leader, self.lessons.one_stream.clone())?;
        if prepared.plan.streams > 1 && !job.run.dry_run {
            self.gather_crew(&mut prepared, &transaction)?;
        }
        let pushing = prepared.plan.method;
        let mut puller = None;
        if job.direct {
            pull::direct::complete_plan(&mut prepared.plan, job, &self.load.options)?;
        } else if let Some(chosen) = pull::choose(self.load, &prepared, &mut self.leader)? {
            prepared.plan.method = Method::Gpfdist;
            puller = (!job.run.dry_run).then(|| self.load.puller.get_or_init(|| chosen));
        }
        report.follow(&prepared.plan);
        control.tell(Event::Planned(&prepared.plan));
        if job.run.dry_run {
            prepared.plan.method = pushing;
        }
        if self.load.resume.is_some() {
            control.note("completing an earlier load, of which only part was committed");
        }

        let indexes = self.suspend_indexes(&prepared)?;
        let mut passes = Passes { load: self.load, prepared: &mut prepared, rejects, report };
        let sent = match &mut self.crew {
            _ if job.direct => passes.direct(&mut self.leader),
            _ if let Some(puller) = puller => passes.pulled(&mut self.leader, puller, pushing),
            crew if job.rows.changes_rows() => {
                passes.change_rows(Team { leader: &mut self.leader, crew: crew.as_mut() })
            }
            _ if job.run.dry_run => passes.rehearse(&mut self.leader),
            Some(crew) => passes.side_by_side(&mut self.leader, crew),
            None if passes.prepared.plan.one_statement => passes.in_one_statement(&mut self.leader),
            None => passes.alone(&mut self.leader),
        }?;
        if !sent.totals.unmatched_keys.is_empty() {
            let keys = Vec::from_iter(sent.totals.unmatched_keys.iter().map(String::as_str));
            control.note(&format!(
                "these keys match no column and are not loaded: {}",
                keys.join(", ")
            ));
        }
        let counts = self.check_counts(&prepared, &sent, report)?;
        let adds_nothing = sent.totals.sent == 0
            || (!job.run.dry_run && sent.changed.is_some_and(|_| counts.inserted == 0));
        if prepared.was_emptied && adds_nothing && !job.actions.allow_empty {
            return Err(Error::Table(format!(
                "no row would be loaded, which would leave {} empty; if that is meant, pass --allow-empty",
                prepared.plan.table
            )));
        }
        if !job.run.dry_run {
            self.finish_table(&prepared, indexes)?;
        }
        report.rejects_files = rejects.finish_files(control)?;
        if !job.run.dry_run {
            prepared.sources.iter().try_for_each(Source::check_unchanged)?;
            rejects.store_in_table(&mut self.leader, self.load.resume.is_some())?;
            self.commit(&transaction, &prepared, &sent)?;
            (report.rows_inserted, report.rows_updated, report.rows_deleted) =
                (counts.inserted, counts.updated, counts.deleted);
        }
        Ok(())
    }

    /// A connection for the next attempt, so that it need not find a free one.
    pub fn into_spare_connection(mut self) -> Result<Connection, Error> {
        match self.crew {
            Some(crew) => Ok(crew.keeper),
            None => Ok(self.leader.execute("ROLLBACK").map(|_| self.leader)?),
        }
    }

    /// A large load into a fresh table is faster with its indexes built afterwards.
    fn suspend_indexes(&mut self, prepared: &Prepared) -> Result<SuspendedIndexes, Error> {
        let Load { job, sources, .. } = self.load;
        let table = prepared.table();
        // Triggers may query the table.
        let has_triggers = table.traits.row_triggers || table.traits.statement_triggers;
        let pays = prepared.is_fresh && plan::is_large(&prepared.sources) && !has_triggers;
        if !pays || job.rows.mode() != Mode::Insert || job.run.dry_run {
            return Ok(SuspendedIndexes::default());
        }
        let kept = if self.lessons.keeps_indexes || !sources.iter().all(Source::is_rereadable) {
            Kept::AllThatMayRefuse
        } else if job.reject_limit() > 0 || job.rows.changes_rows() {
            Kept::Unique
        } else {
            Kept::None
        };
        Ok(SuspendedIndexes::suspend(&mut self.leader, table, kept)?)
    }

    fn finish_table(
        &mut self,
        prepared: &Prepared,
        indexes: SuspendedIndexes,
    ) -> Result<(), Error> {
        let (Load { job, journal, sources, .. }, leader) = (self.load, &mut self.leader);
        indexes.restore(leader).map_err(|error| match error.server_error() {
            Some(refusal)
                if blames_a_row(refusal, false) && sources.iter().all(Source::is_rereadable) =>
            {
                Error::NeedsIndexes(error)
            }
            _ => error.into(),
        })?;
        if (prepared.is_fresh || prepared.was_emptied) && plan::is_large(&prepared.sources) {
            leader.execute(&format!("ANALYZE {}", prepared.table().sql))?;
        }
        for split in &self.load.void_splits {
            journal.forget(leader, *split)?;
        }
        actions::user_sql(leader, "--after-sql", &job.actions.after_sql)
    }

    fn gather_crew(&mut self, prepared: &mut Prepared, leader: &Transaction) -> Result<(), Error> {
        let Load { control, journal, .. } = self.load;
        let plan = &mut prepared.plan;
        let Some(mut crew) =
            Crew::gather(&self.leader.opener(), leader, plan.streams - 1, &control.stop)?
        else {
            plan.narrow(OneStream::TooFewConnections);
            return Ok(());
        };
        match journal.create(&mut crew.keeper) {
            Ok(()) => {
                plan.streams = 1 + crew.followers.len();
                self.crew = Some(crew);
            }
            Err(postgres::Error::Server(_)) => plan.narrow(OneStream::NoJournal),
            Err(other) => return Err(other.into()),
        }
        Ok(())
    }

    /// Rule 1. Returns the server's counts of the rows.
    fn check_counts(
        &self,
        prepared: &Prepared,
        sent: &Sent,
        report: &mut Report,
    ) -> Result<Counts, Error> {
        let (totals, stored) =
            (&sent.totals, sent.deliveries.iter().map(|delivery| delivery.stored).sum::<u64>());
        if totals.pieces != sent.pieces_cut
            || totals.read != totals.sent + totals.rejected + totals.skipped
        {
            return Err(Error::Miscount(format!(
                "{} batches were cut, and the ledger has {totals:?}",
                sent.pieces_cut
            )));
        }
        if let Some(changed) = sent.changed {
            return Ok(changed);
        }
        if stored != totals.sent && !self.load.job.run.dry_run {
            let counts =
                format!("{} were sent and the server counted {stored}", count(totals.sent, "row"));
            if !prepared.table().rewrites_rows() {
                return Err(Error::Miscount(counts));
            }
            report.rows_diverted = totals.sent as i64 - stored as i64;
            self.load
                .control
                .note(&format!("{counts}; the table's triggers or rules made the difference"));
        }
        Ok(Counts { inserted: stored, ..Counts::default() })
    }

    fn commit(
        &mut self,
        transaction: &Transaction,
        prepared: &Prepared,
        sent: &Sent,
    ) -> Result<(), Error> {
        let Some(crew) = &mut self.crew else { return Ok(transaction.commit(&mut self.leader)?) };
        let table = prepared.table();
        let entry = Entry {
            table_oid: table.oid,
            table_name: table.sql.clone(),
            started_at: self.load.started_at.clone(),
            storage: table.storage(&mut self.leader)?,
            options: self.load.job.reading_options(),
            sources: resume::list_sources(&prepared.sources, &sent.fingerprints),
            routed: sent.changed.is_some(),
        };
        let gate = Gate::close(&mut self.leader, transaction)?;
        let connections = [&mut self.leader].into_iter().chain(&mut crew.followers);
        let mut streams: Vec<_> =
            connections.zip(sent.deliveries.iter().map(|delivery| &delivery.ranges[..])).collect();
        Ok(gate.commit(&mut streams, &mut crew.keeper, &self.load.journal, &entry)?)
    }
}
