//! The account of one lane while it is staged. Its rejects are only counted.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use longshore_postgres::write::ServerRefusal;

use crate::Error;
use crate::convert::Batch;
use crate::ledger::{Account, Totals};
use crate::load::Load;

/// The rows that the server refused, by place.
pub(super) type Refusals = BTreeMap<u64, ServerRefusal>;

pub(super) struct Tally<'a> {
    load: &'a Load<'a>,
    /// The bad rows of all lanes.
    noticed: &'a AtomicU64,
    books: Mutex<(Totals, Refusals)>,
}

impl<'a> Tally<'a> {
    pub fn new(load: &'a Load, noticed: &'a AtomicU64) -> Tally<'a> {
        Tally { load, noticed, books: Mutex::default() }
    }

    /// Every lane sees every piece, and only its own records in it.
    pub fn sum(lanes: Vec<Tally>) -> (Totals, Refusals) {
        let (mut all, mut refusals) =
            (Totals { pieces: u64::MAX, ..Totals::default() }, Refusals::new());
        for lane in lanes {
            let (mut totals, mut refused) = lane.books.into_inner().expect("no stream panicked");
            all.pieces = all.pieces.min(totals.pieces);
            all.read += totals.read;
            all.sent += totals.sent;
            all.skipped += totals.skipped;
            all.rejected += totals.rejected;
            all.unmatched_keys.append(&mut totals.unmatched_keys);
            refusals.append(&mut refused);
        }
        (all, refusals)
    }
}

impl Account for Tally<'_> {
    fn notice(&self, bad_rows: usize) {
        self.noticed.fetch_add(bad_rows as u64, Relaxed);
        self.load.control.progress.rejects.fetch_add(bad_rows as u64, Relaxed);
    }

    fn is_over_limit(&self) -> bool {
        self.noticed.load(Relaxed) > self.load.job.reject_limit()
    }

    fn settle(&self, batch: &mut Batch, refused: Vec<(usize, ServerRefusal)>) -> Result<(), Error> {
        let (totals, refusals) = &mut *self.books.lock().expect("no stream panicked");
        let sent = (batch.rows.len() - refused.len()) as u64;
        self.load.control.progress.rows.fetch_add(sent, Relaxed);
        totals.pieces += 1;
        totals.read += batch.read;
        totals.sent += sent;
        totals.skipped += batch.skipped;
        totals.rejected += (batch.rejects.len() + refused.len()) as u64;
        totals.note_unmatched_keys(batch);
        refusals.extend(
            refused.into_iter().map(|(row, refusal)| (batch.place_of(row), refusal.brief())),
        );
        Ok(())
    }
}
