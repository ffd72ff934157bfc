//! Setting aside exactly the rows that the server refuses.
//!
//! A row is refused only when it fails as the first of a statement, after every row before it
//! has its verdict. So the result is that of inserting the rows one by one, in order.

use std::ops::Range;
use std::sync::Arc;

use longshore_postgres::write::{Rows, ServerRefusal, Statement, Verdict, Writer};

use super::{Duty, Purpose};
use crate::Error;

pub(super) struct Isolator<'a> {
    duty: Duty<'a>,
    /// Rows to try at once. It follows the distance between bad rows.
    window: usize,
    since_refusal: usize,
    refusals: u64,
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

impl<'a> Isolator<'a> {
    pub fn new(duty: Duty<'a>) -> Isolator<'a> {
        Isolator { duty, window: 1024, since_refusal: 0, refusals: 0 }
    }

    /// Sends the rows, adding the bad ones to `refused`. Returns the server's count of the rest.
    pub fn send(
        &mut self,
        writer: &mut Writer,
        statement: &Arc<Statement>,
        rows: &Rows,
        range: Range<usize>,
        refused: &mut Vec<(usize, ServerRefusal)>,
    ) -> Result<u64, Error> {
        let (mut at, mut ahead, mut stored) = (range.start, Ahead::Unknown, 0);
        // Past the limit the job has failed, and later rows no longer matter.
        while at < range.end && self.refusals <= self.duty.reject_limit {
            let count = match ahead {
                Ahead::Blamed(row) if row >= at => (row - at).max(1),
                Ahead::BadBefore(end) if end > at => ((end - at) / 2).max(1),
                _ => {
                    ahead = Ahead::Unknown;
                    self.window.min(range.end - at)
                }
            };
            writer.begin(statement)?;
            writer.send(rows, at..at + count)?;
            let verdict = match writer.wait()? {
                Verdict::Refused(refusal) if self.excuses(&refusal) => Verdict::Accepted(0),
                verdict => verdict,
            };
            match verdict {
                Verdict::Accepted(counted) => {
                    stored += counted;
                    at += count;
                    self.since_refusal += count;
                    if matches!(ahead, Ahead::Unknown) && count == self.window {
                        self.window *= 2;
                    }
                }
                Verdict::Refused(refusal) if count == 1 || refusal.row == Some(0) => {
                    // Rows before a bad one are written twice, and halving writes them more often.
                    let share = if refusal.row.is_some() { 2 } else { 4 };
                    self.window = (std::mem::take(&mut self.since_refusal) / share).max(1);
                    self.refuse(at, refusal, refused);
                    (at, ahead) = (at + 1, Ahead::Unknown);
                }
                Verdict::Refused(refusal) => {
                    ahead = match refusal.row {
                        Some(row) if row < count => Ahead::Blamed(at + row),
                        _ => Ahead::BadBefore(at + count),
                    };
                }
            }
        }
        Ok(stored)
    }

    pub fn refuse(
        &mut self,
        row: usize,
        refusal: ServerRefusal,
        refused: &mut Vec<(usize, ServerRefusal)>,
    ) {
        self.refusals += 1;
        self.duty.account.notice(1);
        refused.push((row, refusal));
    }

    fn excuses(&self, refusal: &ServerRefusal) -> bool {
        self.duty.purpose == Purpose::Probe { excuses_foreign_keys: true }
            && refusal.is_foreign_key_violation()
    }
}
