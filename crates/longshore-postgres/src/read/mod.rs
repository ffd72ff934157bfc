//! Reading a table or a query as COPY's text, on one stream or on several that share a snapshot.
//!
//! Text, because the server prints it with less work than it takes to send binary or CSV.
//!
//! The first connection works in READ COMMITTED. One statement takes every lock, and only a later
//! one takes the snapshot, so a reload that commits during the wait for a lock is seen whole.

mod floats;
mod select;
mod split;
mod unload;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use longshore_values::Type;

pub use floats::ShortFloats;
pub use select::{Order, Origin, Page, Selection};
pub use split::OneStream;
pub use unload::Unload;

use crate::catalog::{ColumnType, resolve_types};
use crate::{Connection, CopyRows, Dialect, Error};
use select::Select;

/// Values are printed so that any server reads them back the same. `DateStyle` keeps its field
/// order and `TimeZone` stays, as they decide what the user's own SQL means. `lc_monetary` stays
/// because it decides where a stored amount has its decimal point.
const SETTINGS: &str = "
    SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL bytea_output = hex;
    SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off";

/// A slow destination keeps a session waiting. PostgreSQL 9.4 has no such limit to lift.
const MAY_IDLE: &str = "SET LOCAL idle_in_transaction_session_timeout = 0";

/// A column of the rows that are read.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub ty: Type,
}

/// A selection whose tables are locked against changes to their definition, and not yet read.
pub struct Reader {
    connection: Connection,
    select: Select,
    columns: Vec<Column>,
    type_oids: Vec<u32>,
    may_unload: bool,
}

/// One connection's share of the rows.
pub struct Stream {
    connection: Connection,
    /// The queries that no stream has taken yet.
    pieces: Arc<Mutex<VecDeque<String>>>,
}

impl Reader {
    /// Begins a transaction that is never committed, and waits for the locks.
    pub fn open(mut connection: Connection, selection: &Selection) -> Result<Reader, Error> {
        let may_idle = if connection.dialect() == Dialect::Greenplum6 { "" } else { MAY_IDLE };
        // An external table counts as a change, so this can be read-only only once none is needed.
        let may_unload = connection.dialect().is_cluster()
            && matches!(selection, Selection { origin: Origin::Table { .. }, order: None });
        let access = if may_unload { "" } else { "READ ONLY" };
        connection.execute(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED {access}; {SETTINGS}; {may_idle}"
        ))?;
        let select = Select::new(&mut connection, selection)?;
        let described = connection.execute(&select.probe())?.pop();
        let described = described.ok_or_else(|| Error::Protocol("no description".into()))?;
        let unresolved = |&(oid, modifier)| ColumnType::unresolved(oid, modifier, "", "");
        let mut types: Vec<_> = described.types.iter().map(unresolved).collect();
        resolve_types(&mut connection, types.iter_mut().collect())?;
        let column = |(name, ty): (String, ColumnType)| Column { name, ty: ty.values };
        let columns = described.names.into_iter().zip(types).map(column).collect();
        let type_oids = described.types.iter().map(|(oid, _)| *oid).collect();
        Ok(Reader { connection, select, columns, type_oids, may_unload })
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// What the rows must pass through, if the server prints their floats with needless digits.
    pub fn short_floats(&self) -> Option<ShortFloats> {
        ShortFloats::new(&self.columns).filter(|_| self.connection.version() < 120_000)
    }

    /// The table's generated columns that were not asked for.
    pub fn left_out(&self) -> &[String] {
        self.select.table.as_ref().map_or(&[], |table| &table.left_out)
    }

    /// Whether policies may hide some of the table's rows from this role.
    pub fn has_row_security(&self) -> bool {
        self.select.table.as_ref().is_some_and(|table| table.row_security)
    }

    /// Streams that together give each row once, and the reason if there is only one. Without a
    /// number, the table's size and this machine's cores decide.
    pub fn into_streams(
        mut self,
        wanted: Option<usize>,
    ) -> Result<(Vec<Stream>, Option<OneStream>), Error> {
        if self.may_unload {
            self.connection.execute("SET TRANSACTION READ ONLY")?;
        }
        let (connections, pieces, reason) =
            match split::split(&mut self.connection, &self.select, wanted)? {
                Ok((followers, pieces)) => (followers, pieces, None),
                Err(reason) => (vec![self.connection], vec![self.select.sql], Some(reason)),
            };
        let pieces = Arc::new(Mutex::new(VecDeque::from(pieces)));
        let stream = |connection| Stream { connection, pieces: pieces.clone() };
        Ok((connections.into_iter().map(stream).collect(), reason))
    }
}

impl Stream {
    /// Passes on rows until none is left, and returns the server's count of them.
    pub fn read<E: From<Error>>(
        mut self,
        mut each: impl FnMut(CopyRows) -> Result<(), E>,
    ) -> Result<u64, E> {
        let next_piece = || self.pieces.lock().expect("no stream panics here").pop_front();
        let mut count = 0;
        while let Some(piece) = next_piece() {
            let mut copy = self.connection.copy_out(&format!("COPY (\n{piece}\n) TO STDOUT"))?;
            while let Some(rows) = copy.next_rows()? {
                each(rows)?;
            }
            count += copy.finish()?;
        }
        // Every row has arrived. This only spares the server's log, and a pooler its connection.
        let _ = self.connection.execute("ROLLBACK");
        Ok(count)
    }
}
