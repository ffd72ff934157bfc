//! Sending all rows in a single statement, for tables that can tell the difference.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use longshore_postgres::Connection;
use longshore_postgres::write::{ServerRefusal, Verdict, Writer};

use super::{Delivery, Duty};
use crate::Error;
use crate::convert::Batch;
use crate::ledger::Account;

/// Rows known to be bad, by their place among all the rows that the client accepts.
#[derive(Clone, Default)]
pub(crate) struct KnownBad(BTreeMap<u64, ServerRefusal>);

impl KnownBad {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Adds rows given by their rising places among those that were sent.
    pub fn add_sent(&mut self, sent: impl IntoIterator<Item = (u64, ServerRefusal)>) {
        let known: Vec<u64> = self.0.keys().copied().collect();
        let mut left_out = 0;
        for (place, refusal) in sent {
            while known.get(left_out).is_some_and(|&bad| bad <= place + left_out as u64) {
                left_out += 1;
            }
            self.0.insert(place + left_out as u64, refusal);
        }
    }
}

/// The statement was refused.
pub(crate) struct Refused {
    /// The row's place among those sent, if the server said.
    pub place: Option<u64>,
    pub refusal: ServerRefusal,
}

/// Sends every row but the known bad ones. Batches are settled as they go, on trust.
pub(crate) fn send(
    connection: &mut Connection,
    duty: Duty,
    bad: &KnownBad,
) -> Result<Result<Delivery, Refused>, Error> {
    let mut writer = Writer::new(connection, false)?;
    let mut delivery = Delivery::default();
    let (mut first_row, mut sent) = (0, 0);
    // The rows sent before the open statement. Only a source with other columns starts another.
    let mut open: Option<u64> = None;
    let refused = |refusal: ServerRefusal, before: u64| Refused {
        place: refusal.row.map(|row| before + row as u64),
        refusal,
    };
    loop {
        let mut batch = duty.feed.next(duty.stop, || Ok(writer.flush()?))?;
        let mut left_out = Vec::new();
        if let Some(batch) = &batch {
            let rows = bad.0.range(first_row..first_row + batch.rows.len() as u64);
            left_out.extend(
                rows.map(|(place, refusal)| ((place - first_row) as usize, refusal.clone())),
            );
            duty.account.notice(batch.rejects.len() + left_out.len());
        }
        let runs =
            batch.iter().flat_map(|batch| batch.runs.iter().map(move |run| Some((batch, run))));
        for next in runs.chain(batch.is_none().then_some(None)) {
            if next.is_none_or(|(_, run)| !writer.continues(&run.statement))
                && let Some(before) = open.take()
            {
                match writer.wait()? {
                    Verdict::Accepted(stored) => delivery.stored += stored,
                    Verdict::Refused(refusal) => return Ok(Err(refused(refusal, before))),
                }
            }
            let Some((batch, run)) = next else { return Ok(Ok(delivery)) };
            if open.is_none() {
                writer.begin(&run.statement)?;
                open = Some(sent);
            }
            let gaps = left_out.iter().map(|(row, _)| *row).filter(|row| run.rows.contains(row));
            let mut start = run.rows.start;
            for end in gaps.chain([run.rows.end]) {
                writer.send(&batch.rows, start..end)?;
                sent += (end - start) as u64;
                start = end + 1;
            }
        }
        if let Some(mut batch) = batch.take() {
            first_row += batch.rows.len() as u64;
            duty.account.settle(&mut batch, left_out)?;
            duty.feed.recycle(batch);
        }
        if let (Some(Verdict::Refused(refusal)), Some(before)) = (writer.poll()?, open) {
            return Ok(Err(refused(refusal, before)));
        }
        if duty.account.is_over_limit() {
            return Ok(Ok(delivery));
        }
    }
}

/// The account of a trial pass, which only collects the server's refusals.
pub(crate) struct Findings {
    limit: u64,
    noticed: AtomicU64,
    /// The rows settled so far, and the bad ones among them.
    found: Mutex<(u64, KnownBad)>,
}

impl Findings {
    pub fn new(limit: u64) -> Findings {
        Findings { limit, noticed: AtomicU64::new(0), found: Mutex::default() }
    }

    pub fn into_bad(self) -> KnownBad {
        self.found.into_inner().expect("no stream panicked").1
    }
}

impl Account for Findings {
    fn notice(&self, bad_rows: usize) {
        self.noticed.fetch_add(bad_rows as u64, Ordering::Relaxed);
    }

    fn is_over_limit(&self) -> bool {
        self.noticed.load(Ordering::Relaxed) > self.limit
    }

    fn settle(&self, batch: &mut Batch, refused: Vec<(usize, ServerRefusal)>) -> Result<(), Error> {
        let (rows, bad) = &mut *self.found.lock().expect("no stream panicked");
        bad.0.extend(refused.into_iter().map(|(row, refusal)| (*rows + row as u64, refusal)));
        *rows += batch.rows.len() as u64;
        Ok(())
    }
}
