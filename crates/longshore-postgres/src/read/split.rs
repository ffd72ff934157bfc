//! Dividing a table by page numbers among connections that share one snapshot.

use std::thread;
use std::time::Duration;

use super::select::Select;
use super::{MAY_IDLE, SETTINGS};
use crate::catalog::select_one;
use crate::{Connection, Error, quote_literal};

/// Below this, opening more connections takes longer than they save.
const SMALL_TABLE: u64 = 4 << 20;

/// Pieces are handed out as streams come free, so that bloat or wide rows in one part of the table
/// do not leave one stream with all the work.
const PIECES_PER_STREAM: u64 = 16;

/// A pooler with no free server makes a new transaction wait instead of refusing it.
const PATIENCE: Duration = Duration::from_secs(3);

/// Why several streams would change the result, cannot be had, or do not pay.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum OneStream {
    #[error("--streams 1 was given")]
    Requested,
    #[error("a query cannot be divided")]
    Query,
    #[error("the rows are ordered")]
    Ordered,
    #[error("the table is small")]
    Small,
    #[error("a cluster's segments already read side by side, on one snapshot")]
    Cluster,
    #[error("only PostgreSQL 14 and later can read part of a table")]
    OldServer,
    #[error("the rows are not all in this server's heap tables")]
    NotHeap,
    #[error("the role may read only some of the columns")]
    ColumnPrivileges,
    #[error("row-level security may judge rows differently in each session")]
    RowSecurity,
    #[error("more connections could not be opened, or would have waited for a lock")]
    NoFollowers,
}

/// Connections that hold the snapshot and the locks, and the queries that they are to share.
type Crew = (Vec<Connection>, Vec<String>);

/// `leader` holds the locks. It is not needed afterwards if there is a crew.
pub(super) fn split(
    leader: &mut Connection,
    select: &Select,
    wanted: Option<usize>,
) -> Result<Result<Crew, OneStream>, Error> {
    let is_small = |bytes| wanted.is_none() && bytes < SMALL_TABLE;
    let table = match &select.table {
        _ if wanted == Some(1) => return Ok(Err(OneStream::Requested)),
        None => return Ok(Err(OneStream::Query)),
        _ if select.is_ordered => return Ok(Err(OneStream::Ordered)),
        _ if leader.dialect().is_cluster() => return Ok(Err(OneStream::Cluster)),
        _ if leader.version() < 140_000 => return Ok(Err(OneStream::OldServer)),
        Some(table) if table.row_security => return Ok(Err(OneStream::RowSecurity)),
        Some(table) if table.lone_bytes.is_some_and(is_small) => return Ok(Err(OneStream::Small)),
        Some(table) => &table.regclass,
    };
    // One statement, so that the list of partitions is the snapshot's.
    let row = select_one(
        leader,
        &format!(
            "WITH RECURSIVE family(oid) AS (
               SELECT {table}::oid
               UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
             SELECT bool_and(relkind = 'p' OR amname IS NOT DISTINCT FROM 'heap'),
                    has_table_privilege({table}, 'SELECT'), sum(bytes),
                    max(bytes) / current_setting('block_size')::int,
                    count(*) > 1 OR bool_or(relkind = 'p'), array_agg(c.oid), pg_export_snapshot()
             FROM family JOIN pg_class c USING (oid) LEFT JOIN pg_am am ON am.oid = relam,
                  pg_relation_size(c.oid) bytes"
        ),
    )?;
    let (bytes, pages): (u64, u64) = (row.parse(2)?, row.parse(3)?);
    match (row.flag(0), row.flag(1)) {
        (false, _) => return Ok(Err(OneStream::NotHeap)),
        (_, false) => return Ok(Err(OneStream::ColumnPrivileges)),
        _ if is_small(bytes) => return Ok(Err(OneStream::Small)),
        _ => {}
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let followers = gather(leader, wanted.unwrap_or(cores.clamp(2, 4)), row.text(6), select);
    if followers.len() < 2 {
        return Ok(Err(OneStream::NoFollowers));
    }
    leader.execute("ROLLBACK")?;

    // The locks do not keep out a new partition, which only the later pieces would see.
    let members = match row.flag(4) {
        true => format!(" AND tableoid = ANY ({}::oid[])", quote_literal(row.text(5))),
        false => String::new(),
    };
    let streams = followers.len() as u64;
    let count = (bytes / SMALL_TABLE).clamp(streams, streams * PIECES_PER_STREAM).min(pages.max(1));
    let piece = |number: u64| {
        let from = pages * number / count;
        let to = if number + 1 < count { pages * (number + 1) / count } else { u32::MAX.into() };
        format!("{} WHERE ctid >= '({from},0)' AND ctid < '({to},0)'{members}", select.sql)
    };
    Ok(Ok((followers, (0..count).map(piece).collect())))
}

/// As many followers as can join at once.
fn gather(leader: &Connection, wanted: usize, snapshot: &str, select: &Select) -> Vec<Connection> {
    // Someone waiting for an exclusive lock is behind the leader, and a follower would be behind
    // them, with no deadlock that the server could see. So a follower does not wait.
    let begin = format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT {}; {SETTINGS};
         {MAY_IDLE}; SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0;
         SET LOCAL jit = off; SET LOCAL lock_timeout = 1; {}; SET LOCAL lock_timeout TO DEFAULT",
        quote_literal(snapshot),
        select.probe()
    );
    let (opener, stop) = (leader.opener(), leader.stop());
    let join = || {
        let mut follower = opener.open(stop.clone(), PATIENCE).ok()?;
        follower.execute_within(&begin, PATIENCE).ok().map(|_| follower)
    };
    thread::scope(|scope| {
        let joining: Vec<_> = (0..wanted).map(|_| scope.spawn(join)).collect();
        joining
            .into_iter()
            .filter_map(|thread| thread.join().expect("no follower panics"))
            .collect()
    })
}
