//! Numbered rows that wait on the segments, so that a refusal need not fetch them again.

use std::ops::Range;
use std::sync::Arc;

use super::{ExternalTable, inserted};
use crate::write::{ServerRefusal, Statement};
use crate::{Connection, Error};

/// A temporary table for the rows of one statement. It goes with the transaction.
pub struct NumberedStage {
    sql: String,
    statement: Arc<Statement>,
    pub first_row: u64,
}

impl NumberedStage {
    pub fn new(statement: &Arc<Statement>, first_row: u64) -> NumberedStage {
        let sql = format!("pg_temp.longshore_from_{first_row}");
        NumberedStage { sql, statement: statement.clone(), first_row }
    }

    /// The script that makes it, and fills it from a location that offers numbered rows.
    pub fn pull(&self, table: &ExternalTable, location: &str) -> String {
        let definitions = format!("longshore_row bigint, {}", self.statement.shape.definitions);
        format!(
            "CREATE TEMP TABLE {} ({definitions}) WITH (appendonly = false)
               ON COMMIT DROP DISTRIBUTED RANDOMLY; {}",
            self.sql,
            table.script(
                &definitions,
                &format!("INSERT INTO {} SELECT * FROM", self.sql),
                location
            )
        )
    }

    /// Makes short ranges cheap to move.
    pub fn index(&self, connection: &mut Connection) -> Result<(), Error> {
        let sql =
            format!("CREATE INDEX ON {0} (longshore_row); ANALYZE {0} (longshore_row)", self.sql);
        connection.execute(&sql).map(drop)
    }

    /// Inserts the rows with these numbers and gives the server's count, or inserts none.
    pub fn insert(
        &self,
        connection: &mut Connection,
        rows: Range<u64>,
    ) -> Result<Result<u64, ServerRefusal>, Error> {
        let sql = format!(
            "SAVEPOINT longshore_range;
             {} {} AS source WHERE longshore_row >= {} AND longshore_row < {};
             RELEASE longshore_range",
            self.statement.shape.insert_from, self.sql, rows.start, rows.end
        );
        match connection.execute(&sql) {
            Ok(outcomes) => Ok(Ok(inserted(&outcomes))),
            Err(Error::Server(error)) => {
                let mut refusal = ServerRefusal::new(*error, "").map_err(Error::Server)?;
                refusal.forget_segment();
                connection.execute("ROLLBACK TO longshore_range; RELEASE longshore_range")?;
                Ok(Err(refusal))
            }
            Err(other) => Err(other),
        }
    }
}
