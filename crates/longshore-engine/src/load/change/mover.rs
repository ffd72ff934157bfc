//! Moving one lane's staged rows into the table, and setting aside those that it refuses.

use std::ops::{Range, RangeInclusive};

use longshore_postgres::Connection;
use longshore_postgres::change::{Action, Changer, Counts, Statements};
use longshore_postgres::write::ServerRefusal;

use super::tally::Refusals;
use crate::job::Job;
use crate::load::passes::server_error;
use crate::stream::isolate::{Isolator, Trial};
use crate::{Error, OneStream};

const NO_PLACES: RangeInclusive<u64> = i64::MAX as u64..=i64::MAX as u64;

#[derive(Default)]
pub(super) struct Moved {
    pub counts: Counts,
    pub refusals: Refusals,
    pub superseded: u64,
    /// Whether each row that is neither refused nor superseded should change the table.
    pub uses_every_row: bool,
}

impl Moved {
    pub fn join(mut self, mut other: Moved) -> Moved {
        self.counts += other.counts;
        self.refusals.append(&mut other.refusals);
        self.superseded += other.superseded;
        self
    }
}

struct Mover<'a> {
    changer: Changer<'a>,
    statements: &'a Statements<'a>,
    job: &'a Job,
    is_parallel: bool,
    /// The places of the rows that the isolator is at.
    page: Vec<u64>,
    /// Rows whose parent may be among the later ones.
    orphans: Option<Vec<u64>>,
    /// The bad rows that count towards the limit, here and while staging.
    counted: u64,
    moved: Moved,
}

/// `noticed` counts the bad rows found while staging.
pub(super) fn run(
    connection: &mut Connection,
    statements: &Statements,
    job: &Job,
    is_parallel: bool,
    noticed: u64,
) -> Result<Moved, Error> {
    let is_in_order = matches!(statements.change.action, Action::Apply(_));
    let mut mover = Mover {
        changer: Changer::new(connection, statements)?,
        statements,
        job,
        is_parallel,
        page: Vec::new(),
        orphans: (statements.table.references_itself() && !is_in_order).then(Vec::new),
        counted: noticed,
        moved: Moved::default(),
    };
    let outcome = mover.changer.attempt_all()?;
    if mover.judge(outcome)?.is_some() {
        // What fails without any row is no row's fault.
        if let Some(refusal) = mover.change(NO_PLACES)? {
            return Err(server_error(&refusal));
        }
        mover.isolate()?;
    }
    Ok(Moved { superseded: mover.changer.superseded(), ..mover.moved })
}

impl Mover<'_> {
    fn change(&mut self, places: RangeInclusive<u64>) -> Result<Option<ServerRefusal>, Error> {
        let outcome = self.changer.attempt(places)?;
        self.judge(outcome)
    }

    fn judge(
        &mut self,
        outcome: Result<Counts, ServerRefusal>,
    ) -> Result<Option<ServerRefusal>, Error> {
        match outcome {
            Ok(counts) => self.moved.counts += counts,
            // Lanes have different keys, so another writer has added this one. A lock keeps it out.
            Err(refusal)
                if refusal.is_conflict()
                    && self.is_parallel
                    && self.statements.change.last_wins() =>
            {
                return Err(Error::NeedsOneStream(OneStream::Entangled));
            }
            Err(refusal) => return Ok(Some(refusal)),
        }
        Ok(None)
    }

    fn isolate(&mut self) -> Result<(), Error> {
        let (mut isolator, mut first) = (Isolator::new(), 0);
        while !self.is_over_limit() {
            self.page = self.changer.places_from(first)?;
            let Some(last) = self.page.last() else { break };
            first = last + 1;
            isolator.run(self, 0..self.page.len())?;
        }

        // Chains of references run forwards or backwards, so the tries do too.
        let mut waiting = usize::MAX;
        while let Some(orphans) = self.orphans.take() {
            let has_progressed = orphans.len() < std::mem::replace(&mut waiting, orphans.len());
            self.orphans = has_progressed.then(Vec::new);
            for place in orphans.into_iter().rev() {
                if let Some(refusal) = self.change(place..=place)? {
                    self.set_aside(place, refusal)?;
                }
            }
        }
        Ok(())
    }

    /// The row that a refused one superseded takes its turn.
    fn set_aside(&mut self, mut place: u64, mut refusal: ServerRefusal) -> Result<(), Error> {
        loop {
            if let Some(orphans) =
                self.orphans.as_mut().filter(|_| refusal.is_foreign_key_violation())
            {
                orphans.push(place);
                return Ok(());
            }
            if self.changer.is_skippable(place, &refusal)? {
                return Ok(());
            }
            self.counted += u64::from(!(refusal.is_conflict() && self.job.excuses_conflicts()));
            self.moved.refusals.insert(place, refusal.brief());
            let Some(earlier) = self.changer.reinstate(place)? else { return Ok(()) };
            let Some(again) = self.change(earlier..=earlier)? else { return Ok(()) };
            (place, refusal) = (earlier, again);
        }
    }
}

impl Trial for Mover<'_> {
    fn attempt(&mut self, rows: Range<usize>) -> Result<Option<ServerRefusal>, Error> {
        self.change(self.page[rows.start]..=self.page[rows.end - 1])
    }

    fn refuse(&mut self, row: usize, refusal: ServerRefusal) -> Result<(), Error> {
        self.set_aside(self.page[row], refusal)
    }

    fn is_over_limit(&self) -> bool {
        self.counted > self.job.reject_limit()
    }
}
