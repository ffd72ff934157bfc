//! Accounting for every record, in source order whatever order the streams finish in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use longshore_postgres::write::ServerRefusal;

use crate::Error;
use crate::control::Progress;
use crate::convert::Batch;
use crate::head::Head;
use crate::job::Job;
use crate::rejects::{Reject, Rejects};

const MOST_UNMATCHED_KEYS: usize = 100;

/// Where a stream reports what became of each batch.
pub(crate) trait Account: Sync {
    /// Counts bad rows as soon as they are found, before their batch is settled.
    fn notice(&self, bad_rows: usize);

    /// Whether more bad rows were noticed than may pass, so that reading on is pointless.
    fn is_over_limit(&self) -> bool;

    /// Takes a batch whose rows all have their verdict; `refused` is in rising order.
    fn settle(&self, batch: &mut Batch, refused: Vec<(usize, ServerRefusal)>) -> Result<(), Error>;
}

#[derive(Debug, Default)]
pub(crate) struct Totals {
    pub pieces: u64,
    pub read: u64,
    pub sent: u64,
    pub skipped: u64,
    pub rejected: u64,
    /// Some of the JSON keys that no column takes.
    pub unmatched_keys: BTreeSet<String>,
}

impl Totals {
    pub fn note_unmatched_keys(&mut self, batch: &Batch) {
        if self.unmatched_keys.len() < MOST_UNMATCHED_KEYS {
            let keys = batch.piece.layout.unmatched_keys();
            self.unmatched_keys.extend(keys.iter().map(ToString::to_string));
        }
    }
}

pub(crate) struct Ledger<'a> {
    limit: u64,
    excuses_conflicts: bool,
    only_malformed: bool,
    initial_limit: u64,
    noticed: AtomicU64,
    has_failed: AtomicBool,
    progress: &'a Progress,
    books: Mutex<Books<'a>>,
}

struct Books<'a> {
    totals: Totals,
    /// Batches that were settled before an earlier one.
    early: BTreeMap<u64, Settled>,
    rejects: &'a mut Rejects,
    /// The rejects that count towards the limit.
    counted: u64,
    failure: Option<Error>,
}

struct Settled {
    read: u64,
    sent: u64,
    skipped: u64,
    head: Arc<Head>,
    rejects: Vec<Reject>,
}

impl<'a> Ledger<'a> {
    pub fn new(job: &Job, rejects: &'a mut Rejects, progress: &'a Progress) -> Ledger<'a> {
        let books = Books {
            totals: Totals::default(),
            early: BTreeMap::new(),
            rejects,
            counted: 0,
            failure: None,
        };
        Ledger {
            limit: job.reject_limit(),
            excuses_conflicts: job.excuses_conflicts(),
            only_malformed: job.compatibility.reject_only_malformed,
            initial_limit: job.compatibility.initial_reject_limit.map_or(u64::MAX, u64::from),
            noticed: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            progress,
            books: Mutex::new(books),
        }
    }

    /// The totals, and the error if they hold too many rejects.
    pub fn close(self) -> (Totals, Result<(), Error>) {
        let books = self.books.into_inner().expect("no stream panicked");
        (books.totals, books.failure.map_or(Ok(()), Err))
    }

    /// Why the job cannot go on after this reject, which is in the books already.
    fn failure(&self, books: &Books, reject: Reject) -> Option<Error> {
        if self.only_malformed && reject.is_well_formed && !self.excuses(&reject) {
            Some(Error::RowRefused(reject.into()))
        } else if books.counted > self.limit {
            Some(Error::TooManyRejects { reject: reject.into(), limit: self.limit })
        } else if books.totals.sent == 0 && books.counted >= self.initial_limit {
            Some(Error::BadStart { reject: reject.into(), rows: books.counted })
        } else {
            None
        }
    }

    fn excuses(&self, reject: &Reject) -> bool {
        self.excuses_conflicts && reject.is_conflict
    }
}

impl Account for Ledger<'_> {
    fn notice(&self, bad_rows: usize) {
        self.noticed.fetch_add(bad_rows as u64, Ordering::Relaxed);
        self.progress.rejects.fetch_add(bad_rows as u64, Ordering::Relaxed);
    }

    fn is_over_limit(&self) -> bool {
        self.noticed.load(Ordering::Relaxed) > self.limit || self.has_failed.load(Ordering::Relaxed)
    }

    fn settle(&self, batch: &mut Batch, refused: Vec<(usize, ServerRefusal)>) -> Result<(), Error> {
        let sent = (batch.rows.len() - refused.len()) as u64;
        batch.refuse(refused);
        self.progress.rows.fetch_add(sent, Ordering::Relaxed);
        let settled = Settled {
            read: batch.read,
            sent,
            skipped: batch.skipped,
            head: batch.piece.layout.head.clone(),
            rejects: std::mem::take(&mut batch.rejects),
        };
        let books = &mut *self.books.lock().expect("no stream panicked");
        books.totals.note_unmatched_keys(batch);
        books.early.insert(batch.piece.number, settled);
        while books.failure.is_none()
            && let Some(settled) = books.early.remove(&books.totals.pieces)
        {
            books.totals.pieces += 1;
            books.totals.read += settled.read;
            books.totals.sent += settled.sent;
            books.totals.skipped += settled.skipped;
            for reject in settled.rejects {
                books.rejects.save(&settled.head, &reject)?;
                books.totals.rejected += 1;
                books.counted += u64::from(!self.excuses(&reject));
                books.failure = self.failure(books, reject);
                if books.failure.is_some() {
                    self.has_failed.store(true, Ordering::Relaxed);
                    break;
                }
            }
        }
        Ok(())
    }
}
