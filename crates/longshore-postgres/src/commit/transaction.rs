//! A stream's transaction, and finding out how it ended when the reply is lost.

use std::time::{Duration, Instant};

use crate::catalog::select_one;
use crate::{Connection, Error, Opener, Stop};

/// How long a restarting server is waited for before the outcome is called unknown.
const RECONNECT_FOR: Duration = Duration::from_secs(30);

/// Changes when the server recovers from a crash, which discards its statistics.
pub(super) const LAST_CRASH: &str = "extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time())";

/// A commit that did not simply succeed.
#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    /// Nothing was committed.
    #[error(transparent)]
    RolledBack(#[from] Error),
    #[error(
        "only {committed} of {streams} streams committed, so the table holds part of the load ({cause})"
    )]
    Split { committed: usize, streams: usize, cause: Error },
    #[error("it is not known whether the load committed ({cause}). {check}")]
    Unknown { cause: Error, check: String },
}

/// An open transaction.
#[derive(Clone, Debug)]
pub struct Transaction {
    pub(super) xid: u64,
    pub(super) pid: i32,
    server_life: String,
}

impl Transaction {
    /// Constraints are made immediate so that each statement's rows get their verdict from it.
    pub fn begin(connection: &mut Connection) -> Result<Transaction, Error> {
        let settings = connection.dialect().phrases().load_settings;
        let row = select_one(
            connection,
            &format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; {settings}
                 SELECT CASE WHEN NOT pg_is_in_recovery() THEN txid_current() ELSE 0 END,
                        pg_backend_pid(), {}",
                server_life()
            ),
        )?;
        Ok(Transaction { xid: row.parse(0)?, pid: row.parse(1)?, server_life: row.text(2).into() })
    }

    /// Commits. From here on the connection no longer heeds a stop: the outcome must be learnt.
    pub fn commit(&self, connection: &mut Connection) -> Result<(), CommitError> {
        // A connection that is already gone is a plain failure, and must not look like a lost reply.
        connection.execute("SET LOCAL statement_timeout = 0")?;
        let cause = match commit_and_wait(connection) {
            Ok(()) => return Ok(()),
            Err(refused @ Error::Server(_)) => return Err(refused.into()),
            Err(lost) => lost,
        };
        // Segments may commit before their coordinator does, so its word would prove nothing.
        if connection.dialect().is_cluster() {
            let check = "The table holds all of its rows or none. Look for the rows before running \
                         the command again";
            return Err(CommitError::Unknown { cause, check: check.into() });
        }
        match ask_again(&connection.opener(), |connection| self.has_committed(connection)) {
            Ok(Some(true)) => Ok(()),
            Ok(Some(false)) => Err(cause.into()),
            Ok(None) | Err(_) => Err(CommitError::Unknown {
                cause,
                check: format!(
                    "The table holds all of its rows or none. Run SELECT txid_status({}) and look for \
                     the rows before running the command again",
                    self.xid
                ),
            }),
        }
    }

    /// Ends the transaction's backend if it still runs, and says how the transaction ended.
    /// After a crash its number may have been given out again, so "committed" proves nothing.
    pub(super) fn has_committed(&self, connection: &mut Connection) -> Result<Option<bool>, Error> {
        let Transaction { xid, pid, .. } = self;
        let sql = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
             WHERE pid = {pid} AND backend_xid::text = ({xid} % 4294967296)::text;
             SELECT CASE WHEN {xid} < txid_current() THEN txid_status({xid}) ELSE 'aborted' END, {}",
            server_life()
        );
        let deadline = Instant::now() + RECONNECT_FOR;
        while Instant::now() < deadline {
            let row = select_one(connection, &sql)?;
            match (row.text(0), row.text(1) == self.server_life) {
                ("aborted", _) | ("in progress", false) => return Ok(Some(false)),
                ("committed", true) => return Ok(Some(true)),
                ("in progress", true) => std::thread::sleep(Duration::from_millis(20)),
                _ => break,
            }
        }
        Ok(None)
    }
}

fn server_life() -> String {
    format!("concat(extract(epoch FROM pg_postmaster_start_time()), ' ', {LAST_CRASH})")
}

pub(super) fn commit_and_wait(connection: &mut Connection) -> Result<(), Error> {
    connection.set_stop(Stop::default());
    match connection.execute("COMMIT")?.last() {
        Some(outcome) if outcome.tag == "COMMIT" => Ok(()),
        _ => Err(Error::Protocol("the server answered COMMIT with a rollback".into())),
    }
}

/// Runs `ask` on a new connection, trying again while the server restarts.
pub(super) fn ask_again<T>(
    opener: &Opener,
    mut ask: impl FnMut(&mut Connection) -> Result<T, Error>,
) -> Result<T, Error> {
    let deadline = Instant::now() + RECONNECT_FOR;
    loop {
        let connection = opener.open(Stop::default(), Duration::from_secs(5));
        match connection.and_then(|mut connection| ask(&mut connection)) {
            Err(_) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(200)),
            answer => return answer,
        }
    }
}
