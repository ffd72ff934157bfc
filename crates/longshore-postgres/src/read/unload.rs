//! Having a cluster's segments send a table's rows themselves, through a writable external table.

use super::Reader;
use crate::catalog::{list, select_one};
use crate::external::{ExternalTable, inserted};
use crate::{Connection, Error, ServerError};

/// A statement that is sending rows. It is never committed.
pub struct Unload {
    connection: Connection,
    is_running: bool,
}

impl Reader {
    /// The connection, if segments could send these rows: a cluster's table, in no order.
    pub fn unloadable(&mut self) -> Option<&mut Connection> {
        self.may_unload.then_some(&mut self.connection)
    }

    /// The size of the table and its partitions, as stored.
    pub fn stored_bytes(&mut self) -> Result<u64, Error> {
        let Some(table) = &self.select.table else { return Ok(0) };
        let sql = format!(
            "WITH RECURSIVE family(oid) AS (
               SELECT {}::oid
               UNION ALL SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
             SELECT coalesce(sum(pg_relation_size(oid)), 0) FROM family",
            table.regclass
        );
        select_one(&mut self.connection, &sql)?.parse(0)
    }

    /// Makes the external table, unless the server refuses.
    pub fn prepare_unload(
        &mut self,
        table: &ExternalTable,
        location: &str,
    ) -> Result<Result<(), Box<ServerError>>, Error> {
        let names = list(self.type_oids.iter().map(|oid| format!("format_type({oid}, -1)")));
        let names = select_one(&mut self.connection, &format!("SELECT {names}"))?;
        let columns = list((0..self.columns.len()).map(|it| format!("c{it} {}", names.text(it))));
        // Each buffer costs a request, and the usual one holds only 64 kB.
        let sql = format!(
            "SAVEPOINT longshore_unload; SET LOCAL writable_external_table_bufsize = 1024; {}",
            table.create_writable(&columns, location)
        );
        match self.connection.execute(&sql) {
            Err(Error::Server(refusal)) => {
                self.connection.execute("ROLLBACK TO longshore_unload").map(|_| Err(refusal))
            }
            outcome => outcome.map(|_| Ok(())),
        }
    }

    /// Starts the one statement, and so the one snapshot, that gives all the rows.
    pub fn unload(mut self, table: &ExternalTable) -> Result<Unload, Error> {
        let sql = format!("INSERT INTO {} {}; ROLLBACK", table.sql, self.select.sql);
        self.connection.send_simple(&sql)?;
        self.connection.flush()?;
        Ok(Unload { connection: self.connection, is_running: true })
    }
}

impl Unload {
    /// The server's count of the rows, once all have been taken.
    pub fn poll(&mut self) -> Result<Option<u64>, Error> {
        let Some(reply) = self.connection.try_reply()? else { return Ok(None) };
        self.is_running = false;
        Ok(Some(inserted(&reply.into_result()?)))
    }
}

/// Segments would otherwise try for minutes to reach a server that has gone.
impl Drop for Unload {
    fn drop(&mut self) {
        if self.is_running {
            self.connection.cancel();
        }
    }
}
