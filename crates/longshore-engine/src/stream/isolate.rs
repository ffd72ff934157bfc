//! Finding exactly the rows that the server refuses.
//!
//! A row is refused only when it fails as the first of a statement, after every row before it
//! has its verdict. So the result is that of writing the rows one by one, in order.

use std::ops::Range;

use longshore_postgres::write::ServerRefusal;

use crate::Error;

/// Rows that can be written a range at a time.
pub(crate) trait Trial {
    /// Writes all of these rows, or none and says why.
    fn attempt(&mut self, rows: Range<usize>) -> Result<Option<ServerRefusal>, Error>;

    fn refuse(&mut self, row: usize, refusal: ServerRefusal) -> Result<(), Error>;

    /// Whether the job has failed, so that later rows no longer matter.
    fn is_over_limit(&self) -> bool;
}

pub(crate) struct Isolator {
    /// Rows to try at once. It follows the distance between bad rows.
    window: usize,
    since_refusal: usize,
}

/// What is known about the rows ahead.
#[derive(Clone, Copy)]
enum Ahead {
    Unknown,
    /// The server blamed this row.
    Blamed(usize),
    /// A row before this one is bad, and the server did not say which.
    BadBefore(usize),
}

impl Isolator {
    pub fn new() -> Isolator {
        Isolator { window: 1024, since_refusal: 0 }
    }

    pub fn run(&mut self, trial: &mut impl Trial, range: Range<usize>) -> Result<(), Error> {
        let (mut at, mut ahead) = (range.start, Ahead::Unknown);
        while at < range.end && !trial.is_over_limit() {
            let count = match ahead {
                Ahead::Blamed(row) if row >= at => (row - at).max(1),
                Ahead::BadBefore(end) if end > at => ((end - at) / 2).max(1),
                _ => {
                    ahead = Ahead::Unknown;
                    self.window.min(range.end - at)
                }
            };
            match trial.attempt(at..at + count)? {
                None => {
                    at += count;
                    self.since_refusal += count;
                    if matches!(ahead, Ahead::Unknown) && count == self.window {
                        self.window *= 2;
                    }
                }
                Some(refusal) if count == 1 || refusal.row == Some(0) => {
                    // Rows before a bad one are written twice, and halving writes them more often.
                    let share = if refusal.row.is_some() { 2 } else { 4 };
                    self.window = (std::mem::take(&mut self.since_refusal) / share).max(1);
                    trial.refuse(at, refusal)?;
                    (at, ahead) = (at + 1, Ahead::Unknown);
                }
                Some(refusal) => {
                    ahead = match refusal.row {
                        Some(row) if row < count => Ahead::Blamed(at + row),
                        _ => Ahead::BadBefore(at + count),
                    };
                }
            }
        }
        Ok(())
    }
}
