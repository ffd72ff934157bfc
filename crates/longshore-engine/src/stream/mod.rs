//! One connection's share of a load.
//!
//! Batches go out in long statements, without waiting for the server, and are held until their
//! statement is accepted. When one is refused, everything held is sent again by
//! [`isolate`](isolate::Isolator), which sets the bad rows aside; then streaming goes on.

pub(crate) mod isolate;
pub(crate) mod pull;
mod resend;
pub(crate) mod whole;

use std::collections::VecDeque;

use longshore_postgres::commit::SourceRange;
use longshore_postgres::write::{RowFormat, ServerRefusal, Verdict, Writer};
use longshore_postgres::{Connection, Stop};

use crate::Error;
use crate::convert::Batch;
use crate::feed::Feed;
use crate::ledger::Account;
use isolate::{Isolator, Trial};
use pull::Puller;
use resend::Resend;

/// A statement ends when its batches hold this many times the batch size: about 9 MB, of which
/// 4 MB is source text. Two statements' worth may be held.
const STATEMENT_BATCHES: usize = 36;

/// What all streams of a pass share.
#[derive(Clone, Copy)]
pub(crate) struct Duty<'a> {
    pub feed: &'a Feed,
    pub account: &'a dyn Account,
    pub stop: &'a Stop,
    pub batch_size: usize,
    pub reject_limit: u64,
    /// Whether accepted statements must outlast a later refusal.
    pub keeps_progress: bool,
    pub purpose: Purpose,
    /// The table, if it is empty and its rows can be written frozen.
    pub freezes: Option<&'a str>,
    /// Set when a cluster's segments fetch the rows.
    pub puller: Option<&'a Puller>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Load,
    /// Finding bad rows for a load that is one statement, where a missing parent may come later.
    Probe {
        excuses_foreign_keys: bool,
    },
    /// A dry run, which sends only what the server could say more about.
    Rehearse(Rehearsal),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rehearsal {
    Everything,
    WhatTheClientCannotJudge,
    Nothing,
}

/// What a stream did.
#[derive(Default)]
pub(crate) struct Delivery {
    /// Rows by the server's count.
    pub stored: u64,
    pub ranges: Vec<SourceRange>,
}

struct Held {
    batch: Batch,
    /// How many of its runs have their verdict.
    judged: usize,
    refused: Vec<(usize, ServerRefusal)>,
    memory: usize,
}

pub(crate) struct Stream<'a> {
    duty: Duty<'a>,
    writer: Writer<'a>,
    isolator: Isolator,
    refusals: u64,
    held: VecDeque<Held>,
    held_memory: usize,
    /// For each statement that awaits its verdict, the number of runs in it.
    statements: VecDeque<usize>,
    open_memory: usize,
    delivery: Delivery,
}

impl<'a> Stream<'a> {
    pub fn run(connection: &'a mut Connection, duty: Duty<'a>) -> Result<Delivery, Error> {
        if let Some(puller) = duty.puller {
            return puller.send(connection, duty, None);
        }
        let mut stream = Stream {
            writer: Writer::new(connection, duty.keeps_progress)?,
            isolator: Isolator::new(),
            refusals: 0,
            duty,
            held: VecDeque::new(),
            held_memory: 0,
            statements: VecDeque::new(),
            open_memory: 0,
            delivery: Delivery::default(),
        };
        duty.freezes.map_or(Ok(()), |table| stream.writer.freeze(table))?;
        while !duty.account.is_over_limit()
            && let Some(batch) = duty.feed.next(duty.stop, || stream.idle())?
        {
            stream.send(batch)?;
            stream.poll()?;
            while stream.held_memory > 2 * stream.statement_memory() {
                stream.wait()?;
            }
        }
        while !stream.held.is_empty() {
            stream.wait()?;
        }
        Ok(stream.delivery)
    }

    fn statement_memory(&self) -> usize {
        // Past the default size, larger batches need no longer statements.
        (STATEMENT_BATCHES * self.duty.batch_size.min(256 << 10)).max(self.duty.batch_size)
    }

    fn send(&mut self, mut batch: Batch) -> Result<(), Error> {
        self.duty.account.notice(batch.rejects.len());
        match self.duty.purpose {
            Purpose::Rehearse(Rehearsal::Nothing) => batch.runs.clear(),
            Purpose::Rehearse(Rehearsal::WhatTheClientCannotJudge)
                if !batch.piece.layout.has_server_checks() =>
            {
                batch.runs.retain(|run| run.statement.format != RowFormat::Binary);
            }
            _ => {}
        }
        for run in &batch.runs {
            if !self.writer.continues(&run.statement) || self.open_memory >= self.statement_memory()
            {
                self.writer.begin(&run.statement)?;
                self.statements.push_back(0);
                self.open_memory = 0;
            }
            self.writer.send(&batch.rows, run.rows.clone())?;
            *self.statements.back_mut().expect("a statement was begun") += 1;
        }
        let memory = batch.memory();
        self.open_memory += memory;
        self.held_memory += memory;
        self.held.push_back(Held { batch, judged: 0, refused: Vec::new(), memory });
        self.settle()
    }

    /// While the source is silent, rows already sent get their verdicts.
    fn idle(&mut self) -> Result<(), Error> {
        self.writer.flush()?;
        self.poll()
    }

    fn poll(&mut self) -> Result<(), Error> {
        while let Some(verdict) = self.writer.poll()? {
            self.take(verdict)?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<(), Error> {
        let verdict = self.writer.wait()?;
        self.take(verdict)
    }

    fn take(&mut self, verdict: Verdict) -> Result<(), Error> {
        let mut runs = self.statements.pop_front().expect("each verdict has its statement");
        match verdict {
            Verdict::Accepted(stored) => {
                self.delivery.stored += stored;
                for held in &mut self.held {
                    let judged = runs.min(held.batch.runs.len() - held.judged);
                    held.judged += judged;
                    runs -= judged;
                }
            }
            Verdict::Refused(refusal) => {
                self.statements.clear();
                self.recover(refusal)?;
            }
        }
        self.settle()
    }

    /// Gives every held row its verdict, after the oldest statement was refused.
    fn recover(&mut self, refusal: ServerRefusal) -> Result<(), Error> {
        // Without kept progress, earlier rows are gone and the job has failed. The refusal may
        // have been about one of them, so it may not happen again, and is then taken as it came.
        let has_failed = !self.writer.keeps_progress();
        self.writer.keep_progress();
        let mut rows_before_culprit = refusal.row.filter(|_| has_failed);
        let mut found = false;
        for held in &mut self.held {
            for run in &held.batch.runs[held.judged..] {
                let culprit = rows_before_culprit
                    .filter(|&before| before < run.rows.len())
                    .map(|before| run.rows.start + before);
                rows_before_culprit =
                    rows_before_culprit.and_then(|before| before.checked_sub(run.rows.len()));
                let rows = run.rows.start..culprit.unwrap_or(run.rows.end);
                let mut resend = Resend {
                    duty: self.duty,
                    writer: &mut self.writer,
                    statement: &run.statement,
                    rows: &held.batch.rows,
                    refused: &mut held.refused,
                    refusals: &mut self.refusals,
                    stored: &mut self.delivery.stored,
                };
                self.isolator.run(&mut resend, rows)?;
                if let Some(row) = culprit {
                    resend.refuse(row, refusal.clone())?;
                }
            }
            held.judged = held.batch.runs.len();
            found |= !held.refused.is_empty();
        }
        if has_failed && !found {
            return Err(longshore_postgres::Error::Server(refusal.error).into());
        }
        Ok(())
    }

    /// Reports the oldest batches, as far as they have their verdicts.
    fn settle(&mut self) -> Result<(), Error> {
        while let Some(mut held) =
            self.held.pop_front_if(|held| held.judged == held.batch.runs.len())
        {
            self.held_memory -= held.memory;
            self.duty.account.settle(&mut held.batch, held.refused)?;
            let range = held.batch.source_range();
            match self.delivery.ranges.last_mut() {
                Some(last)
                    if last.source == range.source && last.bytes.end == range.bytes.start =>
                {
                    last.bytes.end = range.bytes.end;
                }
                _ => self.delivery.ranges.push(range),
            }
            self.duty.feed.recycle(held.batch);
        }
        Ok(())
    }
}
