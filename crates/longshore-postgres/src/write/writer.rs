//! Statements of rows, sent without waiting for the verdicts on earlier ones.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use longshore_values::copy;

use super::refusal::ServerRefusal;
use super::rows::{RowFormat, Rows};
use super::statement::{Insert, Sql, Statement};
use crate::{Connection, Error, Reply};

const SAVEPOINT: &str = "SAVEPOINT longshore_rows";
const RELEASE: &str = "RELEASE longshore_rows";
const ROLLBACK: &str = "ROLLBACK TO longshore_rows";

/// Parameters in one prepared INSERT: enough to spread its cost, few enough to parse quickly.
const PARAMETERS: usize = 1024;

/// The server's answer to one statement.
#[derive(Debug)]
pub enum Verdict {
    /// The number of rows that the server counted.
    Accepted(u64),
    Refused(ServerRefusal),
}

/// Writes rows inside the connection's open transaction.
pub struct Writer<'a> {
    connection: &'a mut Connection,
    keeps_progress: bool,
    freezes: bool,
    open: Option<Arc<Statement>>,
    /// Rows that the prepared INSERT now takes.
    prepared_rows: usize,
    awaited: VecDeque<Arc<Statement>>,
}

impl<'a> Writer<'a> {
    /// With `keeps_progress`, a refusal undoes only its own statement. Without, it undoes all
    /// that this writer wrote, and the transaction needs one subtransaction instead of many,
    /// which would slow every other session's snapshots.
    pub fn new(connection: &'a mut Connection, keeps_progress: bool) -> Result<Writer<'a>, Error> {
        connection.execute(SAVEPOINT)?;
        Ok(Writer {
            connection,
            keeps_progress,
            freezes: false,
            open: None,
            prepared_rows: 0,
            awaited: VecDeque::new(),
        })
    }

    /// Makes plain COPYs into the empty table write frozen rows, until progress is kept. The
    /// server allows that only in the very subtransaction that truncated the table.
    pub fn freeze(&mut self, empty_table: &str) -> Result<(), Error> {
        self.freezes = true;
        self.connection.execute(&format!("TRUNCATE ONLY {empty_table}")).map(drop)
    }

    /// Whether rows for `statement` would join the one being sent.
    pub fn continues(&self, statement: &Arc<Statement>) -> bool {
        self.open.as_ref().is_some_and(|open| Arc::ptr_eq(open, statement) || open == statement)
    }

    /// Ends the statement being sent and begins another, which earns one verdict.
    pub fn begin(&mut self, statement: &Arc<Statement>) -> Result<(), Error> {
        self.end()?;
        if let Sql::Copy { script, keeps_rows } = &statement.sql {
            // After an error the server skips the rest of the script.
            self.connection.send_simple(&match (keeps_rows, self.keeps_progress) {
                (false, _) => format!("{script}; {ROLLBACK}"),
                (true, true) => format!("{script}; {RELEASE}; {SAVEPOINT}"),
                (true, false) if self.freezes => {
                    format!("{}, FREEZE)", &script[..script.len() - 1])
                }
                (true, false) => script.clone(),
            })?;
            if statement.format == RowFormat::Binary {
                self.connection.send_copy_data(copy::BINARY_HEADER)?;
            }
        }
        self.prepared_rows = 0;
        self.open = Some(statement.clone());
        self.awaited.push_back(statement.clone());
        Ok(())
    }

    /// Adds rows to the statement being sent.
    pub fn send(&mut self, rows: &Rows, range: Range<usize>) -> Result<(), Error> {
        let statement = self.open.clone().expect("a statement was begun");
        match &statement.sql {
            Sql::Copy { .. } => self.connection.send_copy_data(rows.slice(range)),
            Sql::Insert(insert) => self.send_inserts(insert, rows, range),
        }
    }

    fn send_inserts(
        &mut self,
        insert: &Insert,
        rows: &Rows,
        range: Range<usize>,
    ) -> Result<(), Error> {
        let most = (PARAMETERS / insert.fields()).max(1);
        for first in range.clone().step_by(most) {
            let count = most.min(range.end - first);
            if count != self.prepared_rows {
                self.connection.send_parse("", &insert.sql(count))?;
                self.prepared_rows = count;
            }
            let parameters = (count * insert.fields()) as u16;
            self.connection.send_execute("", parameters, &[rows.slice(first..first + count)])?;
        }
        Ok(())
    }

    /// Ends the statement being sent, if there is one.
    pub fn end(&mut self) -> Result<(), Error> {
        let Some(statement) = self.open.take() else { return Ok(()) };
        if matches!(statement.sql, Sql::Copy { .. }) {
            if statement.format == RowFormat::Binary {
                self.connection.send_copy_data(copy::BINARY_TRAILER)?;
            }
            return self.connection.send_copy_done();
        }
        if self.keeps_progress {
            for sql in [RELEASE, SAVEPOINT] {
                self.connection.send_parse("", sql)?;
                self.connection.send_execute("", 0, &[])?;
            }
        }
        self.connection.send_sync()
    }

    /// Sends what is buffered, for when no more rows are at hand.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.connection.flush()
    }

    /// The verdict on the oldest statement, if it has come. A COPY may be refused while it is
    /// still being sent.
    pub fn poll(&mut self) -> Result<Option<Verdict>, Error> {
        self.connection.try_reply()?.map(|reply| self.judge(reply)).transpose()
    }

    /// Waits for the verdict on the oldest statement, ending it if it is still being sent.
    pub fn wait(&mut self) -> Result<Verdict, Error> {
        if self.awaited.len() == 1 {
            self.end()?;
        }
        let reply = self.connection.reply()?;
        self.judge(reply)
    }

    /// After a refusal every later statement is void: they are discarded, and the
    /// transaction is made usable again.
    fn judge(&mut self, reply: Reply) -> Result<Verdict, Error> {
        let Some(statement) = self.awaited.pop_front() else {
            return Err(Error::Protocol("a reply came that no statement asked for".into()));
        };
        let Some(error) = reply.error else {
            let counted = |verb: &str| -> Option<u64> {
                let outcomes =
                    reply.outcomes.iter().filter(|outcome| outcome.tag.starts_with(verb));
                outcomes.filter_map(|outcome| outcome.count()).reduce(|a, b| a + b)
            };
            return Ok(Verdict::Accepted(counted("INSERT").or(counted("COPY")).unwrap_or(0)));
        };
        let mut refusal = ServerRefusal::new(error, &statement.relation).map_err(Error::Server)?;
        // Older servers do not say that they were reading a parameter, so the kind of error must.
        refusal.reading_a_value |= self.connection.version() < 130_000
            && matches!(
                refusal.error.code.as_str(),
                "22P02" | "22007" | "22008" | "22009" | "22015"
            );
        if self.connection.dialect().is_cluster() {
            refusal.forget_segment();
        }
        self.end()?;
        self.connection.send_simple(ROLLBACK)?;
        for _ in self.awaited.drain(..) {
            self.connection.reply()?;
        }
        self.connection.reply()?.into_result()?;
        Ok(Verdict::Refused(refusal))
    }

    /// From now on a refusal undoes only its own statement.
    pub fn keep_progress(&mut self) {
        self.keeps_progress = true;
    }

    pub fn keeps_progress(&self) -> bool {
        self.keeps_progress
    }
}
