//! A tolerant load into a table that may refuse rows.
//!
//! One refusal aborts the segments' statement, so they first pull the rows into stages, with
//! their numbers. Ranges of numbers then move into the table until the bad rows are isolated.

use std::collections::BTreeMap;
use std::ops::Range;

use longshore_postgres::Connection;
use longshore_postgres::external::NumberedStage;
use longshore_postgres::write::{Route, ServerRefusal};

use crate::Error;
use crate::load::passes::{Passes, Sent, server_error};
use crate::stream::isolate::{Isolator, Trial};
use crate::stream::pull::Puller;
use crate::stream::{Delivery, Purpose};

/// What became of the staged rows.
#[derive(Default)]
struct Verdicts {
    stored: u64,
    refused: BTreeMap<u64, ServerRefusal>,
}

struct Mover<'a> {
    connection: &'a mut Connection,
    stage: &'a NumberedStage,
    verdicts: &'a mut Verdicts,
    limit: u64,
}

impl Passes<'_> {
    pub(super) fn through_stages(
        &mut self,
        leader: &mut Connection,
        puller: &Puller,
    ) -> Result<Sent, Error> {
        let mut verdicts = Verdicts::default();
        let feed = self.feed(Route::Copy, true);
        let outcome = self.accounted(&feed, Purpose::Load, |duty| {
            let mut stages = Vec::new();
            let staged = puller.send(leader, duty, Some(&mut stages))?.stored;
            let ends = stages.iter().skip(1).map(|next| next.first_row).chain([staged]);
            for (stage, end) in stages.iter().zip(ends) {
                let (verdicts, limit) = (&mut verdicts, duty.reject_limit);
                Mover { connection: leader, stage, verdicts, limit }.run(end)?;
            }
            Ok(vec![Delivery { stored: verdicts.stored, ranges: Vec::new() }])
        });
        drop(feed);
        match outcome {
            Err(failure @ (Error::Database(_) | Error::Stopped)) => Err(failure),
            _ if verdicts.refused.is_empty() => outcome,
            _ => self.account_again(verdicts),
        }
    }

    /// Reads the sources once more, so that all rejects are saved byte for byte and in order.
    fn account_again(&mut self, mut verdicts: Verdicts) -> Result<Sent, Error> {
        self.forget_pass()?;
        let feed = self.feed(Route::Copy, true);
        self.accounted(&feed, Purpose::Load, |duty| {
            let mut first = 0;
            while !duty.account.is_over_limit()
                && let Some(mut batch) = duty.feed.next(duty.stop, || Ok(()))?
            {
                let end = first + batch.rows.len() as u64;
                let refused: Vec<_> = (verdicts.refused.extract_if(first..end, |_, _| true))
                    .map(|(number, refusal)| ((number - first) as usize, refusal))
                    .collect();
                duty.account.notice(batch.rejects.len() + refused.len());
                duty.account.settle(&mut batch, refused)?;
                duty.feed.recycle(batch);
                first = end;
            }
            Ok(vec![Delivery { stored: verdicts.stored, ranges: Vec::new() }])
        })
    }
}

impl Mover<'_> {
    fn run(&mut self, end: u64) -> Result<(), Error> {
        let rows = self.stage.first_row as usize..end as usize;
        if self.is_over_limit() || self.attempt(rows.clone())?.is_none() {
            return Ok(());
        }
        // What fails without any row is no row's fault.
        if let Some(refusal) = self.attempt(rows.end..rows.end)? {
            return Err(server_error(&refusal));
        }
        self.stage.index(self.connection)?;
        Isolator::new().run(self, rows)
    }
}

impl Trial for Mover<'_> {
    fn attempt(&mut self, rows: Range<usize>) -> Result<Option<ServerRefusal>, Error> {
        let inserted = self.stage.insert(self.connection, rows.start as u64..rows.end as u64)?;
        Ok(inserted.map(|count| self.verdicts.stored += count).err())
    }

    fn refuse(&mut self, row: usize, refusal: ServerRefusal) -> Result<(), Error> {
        self.verdicts.refused.insert(row as u64, refusal.brief());
        Ok(())
    }

    fn is_over_limit(&self) -> bool {
        self.verdicts.refused.len() as u64 > self.limit
    }
}
