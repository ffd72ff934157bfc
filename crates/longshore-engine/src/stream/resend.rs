//! Sending held rows again, a statement at a time, for the isolator.

use std::ops::Range;
use std::sync::Arc;

use longshore_postgres::write::{Rows, ServerRefusal, Statement, Verdict, Writer};

use super::isolate::Trial;
use super::{Duty, Purpose};
use crate::Error;

pub(super) struct Resend<'a, 'stream> {
    pub duty: Duty<'a>,
    pub writer: &'a mut Writer<'stream>,
    pub statement: &'a Arc<Statement>,
    pub rows: &'a Rows,
    pub refused: &'a mut Vec<(usize, ServerRefusal)>,
    /// The stream's counts of the rows that the server refused and took.
    pub refusals: &'a mut u64,
    pub stored: &'a mut u64,
}

impl Trial for Resend<'_, '_> {
    fn attempt(&mut self, rows: Range<usize>) -> Result<Option<ServerRefusal>, Error> {
        self.writer.begin(self.statement)?;
        self.writer.send(self.rows, rows)?;
        let excuses_foreign_keys =
            self.duty.purpose == Purpose::Probe { excuses_foreign_keys: true };
        match self.writer.wait()? {
            Verdict::Accepted(counted) => *self.stored += counted,
            Verdict::Refused(refusal)
                if excuses_foreign_keys && refusal.is_foreign_key_violation() => {}
            Verdict::Refused(refusal) => return Ok(Some(refusal)),
        }
        Ok(None)
    }

    fn refuse(&mut self, row: usize, refusal: ServerRefusal) -> Result<(), Error> {
        *self.refusals += 1;
        self.duty.account.notice(1);
        self.refused.push((row, refusal));
        Ok(())
    }

    fn is_over_limit(&self) -> bool {
        *self.refusals > self.duty.reject_limit
    }
}
