//! The record, kept in the target database, of which streams of a load committed.
//!
//! An entry is committed before the gate. Each stream adds its mark inside its own transaction,
//! and the mark's foreign key holds a lock on the entry until that transaction ends.

use std::ops::Range;

use super::transaction::LAST_CRASH;
use crate::catalog::{Table, list, select, select_one};
use crate::{Connection, Error, quote_identifier, quote_literal};

const FORMAT_VERSION: u32 = 1;

/// Whole records of one source, by byte offset in its decompressed and decoded content.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceRange {
    /// The source's place in the load.
    pub source: usize,
    pub bytes: Range<u64>,
}

/// What a later run needs in order to know that it is the same load.
#[derive(Clone, Debug)]
pub struct Entry {
    pub table_oid: u32,
    pub table_name: String,
    pub started_at: String,
    /// The files that hold the table's rows, which TRUNCATE and rewrites replace.
    pub storage: String,
    /// The options that decide which rows the sources give.
    pub options: String,
    /// A line for each source: its fingerprint, a space and its name.
    pub sources: String,
    /// Whether each stream took the rows of certain keys, and not ranges of the sources.
    pub routed: bool,
}

/// A load of which only some streams committed.
#[derive(Debug)]
pub struct Split {
    pub id: i64,
    pub entry: Entry,
    pub streams: usize,
    /// The streams that committed, and the ranges that they loaded.
    pub committed: Vec<usize>,
    pub loaded: Vec<SourceRange>,
}

/// The journal's two tables in one schema.
pub struct Journal {
    schema: String,
    entries: String,
    marks: String,
    exists: bool,
    usable: bool,
}

impl Journal {
    pub fn find(connection: &mut Connection, schema: &str) -> Result<Journal, Error> {
        let schema = quote_identifier(schema);
        let namespace = format!("to_regnamespace({})", quote_literal(&schema));
        let privileges = ["SELECT", "INSERT", "UPDATE", "DELETE"]
            .map(|privilege| format!("has_table_privilege(oid, '{privilege}')"))
            .join(" AND ");
        // A cluster is loaded on one stream, which needs no journal.
        let (exists, usable) = if connection.dialect().is_cluster() {
            (false, false)
        } else {
            let row = select_one(
            connection,
            &format!(
                "SELECT count(*) = 2, CASE
                   WHEN {namespace} IS NULL THEN has_database_privilege(current_database(), 'CREATE')
                   WHEN NOT has_schema_privilege({namespace}, 'USAGE') THEN false
                   WHEN count(*) = 0 THEN has_schema_privilege({namespace}, 'CREATE')
                   ELSE bool_and({privileges}) END
                 FROM pg_class
                 WHERE relname IN ('load_journal', 'load_journal_marks') AND relnamespace = {namespace}"
            ),
        )?;
            (row.flag(0), row.flag(1))
        };
        Ok(Journal {
            entries: format!("{schema}.load_journal"),
            marks: format!("{schema}.load_journal_marks"),
            schema,
            exists,
            usable,
        })
    }

    /// Whether the role may keep the journal, or create it.
    pub fn is_usable(&self) -> bool {
        self.usable
    }

    /// Creates the journal if it is missing. `connection` is outside any transaction.
    pub fn create(&self, connection: &mut Connection) -> Result<(), Error> {
        if self.exists {
            return Ok(());
        }
        let Journal { schema, entries, marks, .. } = self;
        let name = quote_literal(schema);
        // Even IF NOT EXISTS needs the right to create schemas.
        let is_new =
            select_one(connection, &format!("SELECT to_regnamespace({name}) IS NULL"))?.flag(0);
        let create_schema =
            if is_new { format!("CREATE SCHEMA IF NOT EXISTS {schema};") } else { String::new() };
        connection.execute(&format!(
            "SELECT pg_advisory_xact_lock(hashtext({name})); {create_schema}
             CREATE TABLE IF NOT EXISTS {entries} (
               id bigint PRIMARY KEY, format_version integer NOT NULL, started_at timestamptz NOT NULL,
               table_oid oid NOT NULL, table_name text NOT NULL, storage text NOT NULL,
               options text NOT NULL, sources text NOT NULL, streams integer NOT NULL,
               routed boolean NOT NULL);
             CREATE TABLE IF NOT EXISTS {marks} (
               load_id bigint REFERENCES {entries} ON DELETE CASCADE, stream integer,
               ranges bigint[] NOT NULL, PRIMARY KEY (load_id, stream))"
        ))?;
        Ok(())
    }

    /// The split loads into the table. Entries of finished loads are cleared away, and those of
    /// running ones left alone. `connection` is outside any transaction.
    pub fn splits(
        &self,
        connection: &mut Connection,
        table_sql: &str,
    ) -> Result<Vec<Split>, Error> {
        if !(self.exists && self.usable) {
            return Ok(Vec::new());
        }
        let name = quote_literal(table_sql);
        let sql = format!(
            "SELECT id, format_version, table_oid, table_name, to_json(started_at) #>> '{{}}',
                    storage, options, sources, streams, routed
             FROM {} WHERE CASE WHEN table_name = {name} OR table_oid = {name}::regclass
                                THEN pg_try_advisory_xact_lock_shared(id) END
             ORDER BY started_at",
            self.entries
        );
        let mut splits = Vec::new();
        for row in select(connection, &sql)? {
            let id = row.parse(0)?;
            if row.parse::<u32>(1)? > FORMAT_VERSION {
                return Err(Error::Protocol(format!(
                    "{} holds an entry for this table from a newer Longshore; upgrade to load it",
                    self.entries
                )));
            }
            let streams: usize = row.parse(8)?;
            if self.settle(connection, id)?.is_some_and(|marks| marks > 0 && marks < streams) {
                let entry = Entry {
                    table_oid: row.parse(2)?,
                    table_name: row.text(3).into(),
                    started_at: row.text(4).into(),
                    storage: row.text(5).into(),
                    options: row.text(6).into(),
                    sources: row.text(7).into(),
                    routed: row.flag(9),
                };
                let marks = select(
                    connection,
                    &format!("SELECT stream FROM {} WHERE load_id = {id}", self.marks),
                )?;
                let committed = marks.iter().map(|mark| mark.parse(0)).collect::<Result<_, _>>()?;
                splits.push(Split {
                    id,
                    entry,
                    streams,
                    committed,
                    loaded: self.ranges(connection, id)?,
                });
            }
        }
        Ok(splits)
    }

    /// Removes the entry, and says whether it was there. Inside a transaction, this makes a
    /// second run wait for the first.
    pub fn forget(&self, connection: &mut Connection, id: i64) -> Result<bool, Error> {
        Ok(!select(connection, &format!("{} RETURNING id", self.forget_sql(id)))?.is_empty())
    }

    pub fn forget_sql(&self, id: i64) -> String {
        format!("DELETE FROM {} WHERE id = {id}", self.entries)
    }

    pub(super) fn record(
        &self,
        keeper: &mut Connection,
        id: i64,
        entry: &Entry,
        streams: usize,
    ) -> Result<(), Error> {
        let sql = format!(
            "INSERT INTO {} (id, format_version, table_oid, streams, routed, started_at, table_name, storage, options, sources)
             VALUES ({id}, {FORMAT_VERSION}, {}, {streams}, {}, $1, $2, $3, $4, $5)",
            self.entries, entry.table_oid, entry.routed
        );
        let Entry { started_at, table_name, storage, options, sources, .. } = entry;
        keeper.query(&sql, &[started_at, table_name, storage, options, sources]).map(drop)
    }

    /// The ranges are stored flat, as source, start and end.
    pub(super) fn mark_sql(&self, id: i64, stream: usize, ranges: &[SourceRange]) -> String {
        let numbers = ranges
            .iter()
            .flat_map(|range| [range.source as u64, range.bytes.start, range.bytes.end]);
        format!("INSERT INTO {} VALUES ({id}, {stream}, '{{{}}}')", self.marks, list(numbers))
    }

    pub(super) fn count_marks_sql(&self, id: i64) -> String {
        format!("SELECT count(*) FROM {} WHERE load_id = {id}", self.marks)
    }

    /// Waits for the load's streams to end, and counts those that committed. An entry with all
    /// or none is cleared away. `None` means that it already was.
    pub(super) fn settle(
        &self,
        connection: &mut Connection,
        id: i64,
    ) -> Result<Option<usize>, Error> {
        let count = self.count_marks_sql(id);
        let outcomes = connection.execute(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT id FROM {} WHERE id = {id} FOR UPDATE; {count};
             {} AND ({count}) IN (0, streams); COMMIT",
            self.entries,
            self.forget_sql(id)
        ))?;
        match (outcomes[1].rows.first(), outcomes[2].rows.first()) {
            (Some(_), Some(marks)) => marks.parse(0).map(Some),
            _ => Ok(None),
        }
    }

    fn ranges(&self, connection: &mut Connection, id: i64) -> Result<Vec<SourceRange>, Error> {
        let sql = format!("SELECT unnest(ranges) FROM {} WHERE load_id = {id}", self.marks);
        let rows = select(connection, &sql)?;
        rows.chunks_exact(3)
            .map(|range| {
                Ok(SourceRange {
                    source: range[0].parse(0)?,
                    bytes: range[1].parse(0)?..range[2].parse(0)?,
                })
            })
            .collect()
    }
}

impl Table {
    /// Words that name the table's storage. A crash empties an unlogged table in place, so the
    /// last crash is part of its word.
    pub fn storage(&self, connection: &mut Connection) -> Result<String, Error> {
        let sql = format!(
            "SELECT string_agg(concat_ws(':', oid, relfilenode, CASE WHEN relpersistence = 'u' THEN {LAST_CRASH} END), ' ')
             FROM pg_class WHERE oid IN ({})",
            list(&self.family)
        );
        Ok(select_one(connection, &sql)?.text(0).into())
    }
}
