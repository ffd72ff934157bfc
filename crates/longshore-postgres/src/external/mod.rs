//! External tables, through which a cluster's segments move rows past their coordinator.
//!
//! Each is made and dropped inside the job's transaction, so none can be left behind.

mod direct;
mod stage;

use std::io::Write;
use std::ops::Range;
use std::time::Duration;

pub use direct::{DirectRead, FileFormat, LoggedError};
pub use stage::NumberedStage;

use crate::catalog::{TableName, list, select_one};
use crate::write::{Rows, Statement};
use crate::{Connection, Error, Outcome, ServerError, quote_literal};

/// The rows that the engine encodes, whatever the database's own encoding.
const CHECKED_ROWS: &str = "FORMAT 'TEXT' (NEWLINE 'LF') ENCODING 'UTF8'";

/// What a statement's rows hold, and how they get from any relation to their table.
#[derive(Debug, PartialEq)]
pub(crate) struct Shape {
    /// Each field's name and type.
    pub definitions: String,
    /// It lacks only the relation, which it calls `source`.
    pub insert_from: String,
}

/// The cluster behind a connection.
pub struct Cluster {
    /// Without mirrors.
    pub segments: u32,
    /// The name by which the segments know the coordinator's machine.
    pub coordinator: String,
    session: u32,
}

/// The name that a job's external tables have, one after another.
pub struct ExternalTable {
    pub(crate) sql: String,
    is_temporary: bool,
}

impl Cluster {
    pub fn read(connection: &mut Connection) -> Result<Cluster, Error> {
        let row = select_one(
            connection,
            "SELECT count(*) - 1, max(CASE content WHEN -1 THEN address END), pg_backend_pid()
             FROM gp_segment_configuration WHERE role = 'p'",
        )?;
        let coordinator = row.text(1).into();
        Ok(Cluster { segments: row.parse(0)?, coordinator, session: row.parse(2)? })
    }
}

impl ExternalTable {
    /// Without a schema it is temporary.
    pub fn new(cluster: &Cluster, schema: Option<&str>) -> Result<ExternalTable, Error> {
        let name = format!("{}.longshore_{}", schema.unwrap_or("pg_temp"), cluster.session);
        let name: TableName = name.parse().map_err(|_| {
            Error::Settings(r#"--staging-schema: write a schema as name or "Exact Name""#.into())
        })?;
        Ok(ExternalTable { sql: name.sql(), is_temporary: schema.is_none() })
    }

    /// Has the segments read a location that holds no rows, and changes nothing.
    pub fn probe(
        &self,
        connection: &mut Connection,
        location: &str,
        patience: Duration,
    ) -> Result<Result<(), Box<ServerError>>, Error> {
        let outcome = connection.execute(&format!(
            "SAVEPOINT longshore_probe; {}",
            self.create("nothing text", &[location], CHECKED_ROWS)
        ));
        // A time limit applies from the next query on.
        let limit = format!("SET LOCAL statement_timeout = {}", patience.as_millis());
        let outcome = outcome
            .and_then(|_| connection.execute(&limit))
            .and_then(|_| connection.execute(&format!("SELECT count(*) FROM {}", self.sql)));
        let outcome = match outcome {
            Ok(_) => Ok(()),
            Err(Error::Server(error)) => Err(error),
            Err(other) => return Err(other),
        };
        connection.execute("ROLLBACK TO longshore_probe; RELEASE longshore_probe")?;
        Ok(outcome)
    }

    /// The script that takes a statement's rows from a location to their table.
    pub fn pull(&self, statement: &Statement, location: &str) -> String {
        let Shape { definitions, insert_from } = &statement.shape;
        self.script(definitions, insert_from, location)
    }

    fn script(&self, definitions: &str, insert_from: &str, location: &str) -> String {
        let create = self.create(definitions, &[location], CHECKED_ROWS);
        format!("{create}; {insert_from} {} AS source; {}", self.sql, self.drop())
    }

    fn create(&self, definitions: &str, locations: &[impl AsRef<str>], format: &str) -> String {
        format!("CREATE READABLE {} {format}", self.declaration(definitions, locations))
    }

    /// Its rows are COPY's text.
    pub(crate) fn create_writable(&self, definitions: &str, location: &str) -> String {
        let declaration = self.declaration(definitions, &[location]);
        format!("CREATE WRITABLE {declaration} FORMAT 'TEXT' ENCODING 'UTF8'")
    }

    fn declaration(&self, definitions: &str, locations: &[impl AsRef<str>]) -> String {
        format!(
            "EXTERNAL {}TABLE {} ({definitions}) LOCATION ({})",
            if self.is_temporary { "TEMP " } else { "" },
            self.sql,
            list(locations.iter().map(|location| quote_literal(location.as_ref())))
        )
    }

    fn drop(&self) -> String {
        format!("DROP EXTERNAL TABLE {}", self.sql)
    }
}

/// Some rows as the segments read them. With a number for the first, each starts with its own.
pub fn block(rows: &Rows, range: Range<usize>, first_number: Option<u64>) -> Vec<u8> {
    let bytes = rows.slice(range.clone());
    let Some(first_number) = first_number else { return bytes.to_vec() };
    let mut block = Vec::with_capacity(bytes.len() + 12 * range.len());
    for (row, number) in range.zip(first_number..) {
        write!(block, "{number}\t").expect("a vector takes any bytes");
        block.extend_from_slice(rows.slice(row..row + 1));
    }
    block
}

/// The rows that a script's INSERT added, by the server's count.
pub fn inserted(outcomes: &[Outcome]) -> u64 {
    let inserts = outcomes.iter().filter(|outcome| outcome.tag.starts_with("INSERT"));
    inserts.filter_map(Outcome::count).sum()
}

/// Whether the error tells of connections, resources, rivals or an operator, and so not of a row.
pub fn is_breakdown(error: &ServerError) -> bool {
    ["08", "40", "53", "55", "57", "58"].iter().any(|class| error.code.starts_with(class))
}
