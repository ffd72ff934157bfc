//! Naming bad rows and keeping them (rule 7).

mod files;

use std::fmt;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use longshore_postgres::Connection;
use longshore_postgres::write::{ErrorRow, ErrorTable};
use serde::Serialize;

use crate::head::Head;
use crate::{Control, Error};
pub(crate) use files::Destination;
use files::RejectFiles;

/// Rejects that a report holds for showing.
const SHOWN: usize = 5;

/// A bad row. It displays as its message and serializes to its line of the reasons file.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Reject {
    #[serde(serialize_with = "as_text")]
    pub file: Arc<str>,
    /// Where the record starts, from 1.
    pub line: u64,
    pub column: Option<String>,
    /// The value at fault, quoted and perhaps shortened.
    pub value: Option<String>,
    pub cause: String,
    pub remedy: String,
    /// The record exactly as the source had it.
    #[serde(skip)]
    pub record: Vec<u8>,
    #[serde(skip)]
    pub(crate) lacks_line_end: bool,
    #[serde(skip)]
    pub(crate) is_conflict: bool,
    /// Whether it could be read, and then failed a constraint, a trigger or an expression.
    #[serde(skip)]
    pub(crate) is_well_formed: bool,
    /// In its chunk, which orders records that share a line.
    #[serde(skip)]
    pub(crate) position: usize,
}

fn as_text<S: serde::Serializer>(text: &Arc<str>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

impl Reject {
    /// The column, the value and the cause.
    pub fn reason(&self) -> String {
        let column = self.column.as_ref().map(|column| format!("column {column}"));
        let value = self.value.as_ref().map(|value| format!("value {value}"));
        let place = [column, value].into_iter().flatten().collect::<Vec<_>>().join(", ");
        if place.is_empty() { self.cause.clone() } else { format!("{place}: {}", self.cause) }
    }
}

impl fmt::Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let between = if self.column.is_some() || self.value.is_some() { ',' } else { ':' };
        write!(
            f,
            "{}, line {}{between} {}\n  Remedy: {}.",
            self.file,
            self.line,
            self.reason(),
            self.remedy.trim_end_matches('.')
        )
    }
}

/// A value for a message: quoted, shortened, and without characters that a terminal would obey.
pub(crate) fn excerpt(value: &[u8]) -> String {
    const MOST: usize = 80;
    let shown = &value[..value.len().min(4 * MOST)];
    let mut characters = shown.utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(|character| match character.is_control() {
            true => character.escape_default().to_string(),
            false => character.to_string(),
        });
        valid.chain(chunk.invalid().iter().map(|byte| byte.escape_ascii().to_string()))
    });
    let text: String = characters.by_ref().take(MOST).collect();
    format!("\"{text}{}\"", if characters.next().is_some() { "…" } else { "" })
}

/// Everywhere that a job's rejects go.
pub(crate) struct Rejects {
    files: Option<RejectFiles>,
    table: Option<ErrorTable>,
    /// The error table's rows wait here, since the load's connections are busy.
    spool: Option<BufWriter<File>>,
    pub first: Vec<Reject>,
}

impl Rejects {
    pub fn new(destination: Option<Destination>, table: Option<ErrorTable>) -> Rejects {
        Rejects { files: destination.map(RejectFiles::new), table, spool: None, first: Vec::new() }
    }

    pub fn save(&mut self, head: &Arc<Head>, reject: &Reject) -> Result<(), Error> {
        if self.first.len() < SHOWN {
            self.first.push(Reject { record: Vec::new(), ..reject.clone() });
        }
        if let Some(files) = &mut self.files {
            files.save(head, reject).map_err(cannot_save)?;
        }
        if let Some(table) = &self.table {
            let record = match reject.lacks_line_end {
                true => &reject.record[..],
                false => reject.record.strip_suffix(&head.line_end[..]).unwrap_or(&reject.record),
            };
            let record = record.strip_suffix(b"\r").unwrap_or(record);
            let mut line = Vec::new();
            table.encode(
                &ErrorRow {
                    filename: &reject.file,
                    line: reject.line,
                    record,
                    detail: &reject.reason(),
                },
                &mut line,
            );
            let spool = match &mut self.spool {
                Some(spool) => spool,
                none => none.insert(BufWriter::new(tempfile::tempfile().map_err(cannot_save)?)),
            };
            spool.write_all(&line).map_err(cannot_save)?;
        }
        Ok(())
    }

    /// Forgets what was saved, for a pass that starts again.
    pub fn discard(&mut self) -> Result<(), Error> {
        self.spool = None;
        self.first.clear();
        self.files.as_mut().map_or(Ok(()), RejectFiles::discard).map_err(cannot_save)
    }

    /// Puts the files on disk, and returns those that hold records.
    pub fn finish_files(&mut self, control: &Control) -> Result<Vec<PathBuf>, Error> {
        self.files
            .as_mut()
            .map_or(Ok(Vec::new()), |files| files.finish(control))
            .map_err(cannot_save)
    }

    pub fn has_table_rows(&self) -> bool {
        self.spool.is_some()
    }

    /// Writes the error table's rows, in the connection's transaction if it has one.
    pub fn store_in_table(
        &mut self,
        connection: &mut Connection,
        resumed: bool,
    ) -> Result<(), Error> {
        let (Some(table), Some(spool)) = (&self.table, &mut self.spool) else { return Ok(()) };
        spool.rewind().map_err(cannot_save)?;
        table.store(connection, BufReader::with_capacity(1 << 16, spool.get_ref()))?;
        if resumed {
            table.remove_repeats(connection)?;
        }
        Ok(())
    }
}

fn cannot_save(error: impl ToString) -> Error {
    Error::Rejects(error.to_string())
}
