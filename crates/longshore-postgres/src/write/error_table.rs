//! The table that `--error-table` names.

use std::io::BufRead;

use super::rows::{RowFormat, Rows};
use crate::catalog::{TableName, select_one};
use crate::{Connection, Error, quote_literal};

const COLUMNS: &str = "nodeid, begintime, filename, rownum, rawrecord, detail";
const DESCRIPTION: &str = "Rows rejected by Longshore; format version 1";

/// One rejected record.
pub struct ErrorRow<'a> {
    pub filename: &'a str,
    pub line: u64,
    pub record: &'a [u8],
    pub detail: &'a str,
}

/// An error table, and the start time that one load's rows in it share.
#[derive(Clone)]
pub struct ErrorTable {
    sql: String,
    begintime: String,
    /// Characters outside ASCII are escaped, because the database's encoding may lack them.
    ascii_only: bool,
}

impl ErrorTable {
    /// Creates the table if it is missing and checks that it can take rows. Call it outside the
    /// load's transaction: the table must outlast a failure.
    pub fn prepare(
        connection: &mut Connection,
        name: &TableName,
        begintime: &str,
    ) -> Result<ErrorTable, Error> {
        let sql = match name.find(connection)? {
            Some(sql) => sql,
            None => {
                let sql = name.sql();
                connection.execute(&format!(
                    "SELECT pg_advisory_xact_lock(hashtext({}));
                     CREATE TABLE IF NOT EXISTS {sql} (nodeid integer, begintime timestamptz,
                       filename varchar, rownum bigint, rawrecord text, detail text);
                     COMMENT ON TABLE {sql} IS '{DESCRIPTION}'",
                    quote_literal(&sql)
                ))?;
                sql
            }
        };
        let trial =
            format!("EXPLAIN INSERT INTO {sql} ({COLUMNS}) VALUES (0, now(), '', 0, '', '')");
        select_one(connection, &trial)?;
        let ascii_only =
            !matches!(connection.parameter("server_encoding"), Some("UTF8" | "SQL_ASCII"));
        Ok(ErrorTable { sql, begintime: begintime.into(), ascii_only })
    }

    /// Appends the row's COPY TEXT line to `out`. Bytes that text cannot hold are written `\xNN`.
    pub fn encode(&self, row: &ErrorRow, out: &mut Vec<u8>) {
        let line = row.line.to_string();
        let mut rows = Rows::default();
        let fields = [b"0", self.begintime.as_bytes(), row.filename.as_bytes(), line.as_bytes()];
        for field in fields.into_iter().chain([row.record, row.detail.as_bytes()]) {
            rows.text_field(RowFormat::Text, self.storable(field).as_bytes());
        }
        rows.end_row(RowFormat::Text);
        out.extend_from_slice(rows.slice(0..1));
    }

    fn storable(&self, bytes: &[u8]) -> String {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '\0' => text.push_str("\\x00"),
                    _ if self.ascii_only && !character.is_ascii() => {
                        text.extend(character.escape_unicode())
                    }
                    _ => text.push(character),
                }
            }
            text.extend(chunk.invalid().escape_ascii().map(char::from));
        }
        text
    }

    /// Stores lines made by [`encode`](Self::encode), in the connection's transaction if it has one.
    pub fn store(&self, connection: &mut Connection, mut lines: impl BufRead) -> Result<(), Error> {
        connection.send_simple(&format!("COPY {} ({COLUMNS}) FROM STDIN", self.sql))?;
        loop {
            match lines.fill_buf() {
                Ok([]) => break connection.send_copy_done()?,
                Ok(bytes) => {
                    let length = bytes.len();
                    connection.send_copy_data(bytes)?;
                    lines.consume(length);
                }
                Err(error) => break connection.send_copy_fail(&error.to_string())?,
            }
        }
        connection.reply()?.into_result().map(drop)
    }

    /// Removes rows that the first run of a resumed load had already stored.
    pub fn remove_repeats(&self, connection: &mut Connection) -> Result<(), Error> {
        let sql = format!(
            "DELETE FROM {0} again USING {0} first
             WHERE again.begintime = $1 AND first.begintime = $1 AND again.ctid > first.ctid
               AND again.filename = first.filename AND again.rownum = first.rownum",
            self.sql
        );
        connection.query(&sql, &[&self.begintime]).map(drop)
    }
}
