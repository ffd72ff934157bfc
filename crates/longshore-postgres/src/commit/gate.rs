//! Committing several connections as one, without prepared transactions.
//!
//! Each follower's COMMIT is already at the server, queued behind the leader's advisory lock
//! and conditional on the leader's fate, when the leader commits. So the client may die at any
//! moment: before the leader's commit everything rolls back, and after it everything commits.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::journal::{Entry, Journal, SourceRange};
use super::transaction::{CommitError, Transaction, ask_again, commit_and_wait};
use crate::catalog::{list, select_one};
use crate::{Connection, Error, Stop};

/// The leader's lock, whose key is also the load's id in the journal.
pub struct Gate {
    key: i64,
    leader: Transaction,
}

impl Gate {
    /// Takes a fresh lock in the leader's transaction.
    pub fn close(connection: &mut Connection, leader: &Transaction) -> Result<Gate, Error> {
        let key = (RandomState::new().hash_one(leader.xid) >> 1) as i64;
        connection.execute(&format!("SELECT pg_advisory_xact_lock({key})"))?;
        Ok(Gate { key, leader: leader.clone() })
    }

    /// Commits the streams, leader first, each with the source ranges that it loaded.
    /// `keeper` is a connection outside any transaction, for the journal.
    pub fn commit(
        &self,
        streams: &mut [(&mut Connection, &[SourceRange])],
        keeper: &mut Connection,
        journal: &Journal,
        entry: &Entry,
    ) -> Result<(), CommitError> {
        let count = streams.len();
        journal.record(keeper, self.key, entry, count)?;
        // After a failure the entry has no marks, and the next load clears it away. Doing so
        // here would wait for the followers that still hold it.
        self.line_up(streams, journal)?;

        let mut failure = commit_and_wait(streams[0].0).err();
        if failure.is_none() {
            for (follower, _) in &mut streams[1..] {
                follower.set_stop(Stop::default());
                failure = failure.or(follower.reply().and_then(|reply| reply.into_result()).err());
            }
        }
        let Some(cause) = failure else {
            keeper.set_stop(Stop::default());
            // A fully marked entry is only cleared away later, so failing here is harmless.
            let _ = journal.forget(keeper, self.key);
            return Ok(());
        };
        let committed = ask_again(&keeper.opener(), |connection| {
            let leader_committed = self.leader.has_committed(connection)?;
            let marks = journal.settle(connection, self.key)?;
            // Another job clears an entry away only when all or none of its streams committed.
            Ok(marks.or(leader_committed.map(|committed| if committed { count } else { 0 })))
        });
        match committed {
            Ok(Some(0)) => Err(cause.into()),
            Ok(Some(committed)) if committed == count => Ok(()),
            Ok(Some(committed)) => Err(CommitError::Split { committed, streams: count, cause }),
            Ok(None) | Err(_) => Err(CommitError::Unknown {
                cause,
                check: format!(
                    "When the server is back, run {}. If it gives {count} the load is complete; \
                     otherwise run the same command again to load exactly what is missing",
                    journal.count_marks_sql(self.key)
                ),
            }),
        }
    }

    /// Marks each stream's ranges, and returns once the server holds every follower's commit.
    fn line_up(
        &self,
        streams: &mut [(&mut Connection, &[SourceRange])],
        journal: &Journal,
    ) -> Result<(), Error> {
        let Gate { key, leader } = self;
        for (number, (connection, ranges)) in streams.iter_mut().enumerate() {
            let mark = journal.mark_sql(*key, number, ranges);
            connection
                .send_simple(&format!("{}; {mark}", outlast_the_client(connection.version())))?;
            connection.flush()?;
        }
        for (connection, _) in streams.iter_mut() {
            connection.reply()?.into_result()?;
        }
        let ((leading, _), followers) = streams.split_first_mut().expect("a load has a leader");
        // The cast fails, and so skips COMMIT, unless the leader committed.
        let wait_then_commit = format!(
            "SELECT pg_advisory_xact_lock_shared({key});
             SELECT (CASE txid_status({}) WHEN 'committed' THEN '1' ELSE 'the load was rolled back' END)::int;
             COMMIT",
            leader.xid
        );
        for (follower, _) in followers.iter_mut() {
            follower.send_simple(&wait_then_commit)?;
            follower.flush()?;
        }
        let waiting = format!(
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted
               AND classid = {} AND objid = {} AND objsubid = 1",
            key >> 32,
            key & 0xFFFF_FFFF
        );
        loop {
            let all_wait = select_one(leading, &waiting)?.parse::<usize>(0)? == followers.len();
            for (follower, _) in followers.iter_mut() {
                if let Some(reply) = follower.try_reply()? {
                    reply.into_result()?;
                    return Err(Error::Protocol("a stream passed the commit gate early".into()));
                }
            }
            if all_wait {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Turns off whatever could end a waiting follower: timeouts, and noticing that the client is gone.
fn outlast_the_client(version: u32) -> String {
    let settings = [
        (0, "statement_timeout = 0"),
        (0, "lock_timeout = 0"),
        (0, "client_min_messages = error"),
        (140_000, "client_connection_check_interval = 0"),
        (170_000, "transaction_timeout = 0"),
    ];
    let known = settings.iter().filter(|(since, _)| version >= *since);
    known.map(|(_, setting)| format!("SET LOCAL {setting}")).collect::<Vec<_>>().join("; ")
}

/// What keeps streams from going on.
#[derive(Clone, Copy, PartialEq)]
pub enum Blockage {
    None,
    /// One waits for the end of another, directly or behind other sessions. That end comes only
    /// with the commit, and the server sees no deadlock.
    EachOther,
    /// One waits for a row that another session holds. If that is a stream of a second load, it
    /// may in turn be kept open by one that waits for this load.
    OthersRow,
}

pub fn blockage(keeper: &mut Connection, streams: &[Transaction]) -> Result<Blockage, Error> {
    let pids = list(streams.iter().map(|stream| stream.pid));
    // Locks for extending a file, or on an index page, are brief.
    let sql = format!(
        "SET LOCAL jit = off;
         WITH RECURSIVE waits AS (
           SELECT pid, locktype FROM pg_locks
           WHERE pid IN ({pids}) AND NOT granted AND locktype NOT IN ('extend', 'page', 'spectoken')),
         blocker(pid) AS (
           SELECT unnest(pg_blocking_pids(pid)) FROM waits
           UNION SELECT unnest(pg_blocking_pids(pid)) FROM blocker)
         SELECT EXISTS (SELECT FROM blocker WHERE pid IN ({pids})),
                EXISTS (SELECT FROM waits WHERE locktype IN ('transactionid', 'tuple'))"
    );
    let row = select_one(keeper, &sql)?;
    Ok(match (row.flag(0), row.flag(1)) {
        (true, _) => Blockage::EachOther,
        (_, true) => Blockage::OthersRow,
        _ => Blockage::None,
    })
}
