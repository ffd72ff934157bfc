//! Files on other hosts, which the segments read and parse themselves.

use super::{ExternalTable, inserted};
use crate::catalog::{Table, list, select};
use crate::{Connection, Error, Row, quote_identifier, quote_literal};

/// The SQLSTATE of a segment that has reached its reject limit.
const LIMIT_REACHED: &str = "40M00";

/// How the segments are to parse.
pub struct FileFormat {
    /// CSV has one, and TEXT has none.
    pub quote: Option<String>,
    pub delimiter: String,
    /// In TEXT, `None` turns escapes off.
    pub escape: Option<String>,
    pub null: String,
    /// `LF`, `CR` or `CRLF`, unless the segments are to detect it.
    pub newline: Option<&'static str>,
    pub encoding: String,
    pub has_header: bool,
    pub fills_missing_fields: bool,
    /// Indexes into the table's columns.
    pub never_null: Vec<usize>,
}

/// A load of whole files in one statement.
pub struct DirectRead<'a> {
    pub external: &'a ExternalTable,
    pub table: &'a Table,
    /// The column that each field goes to; `None` skips the field.
    pub columns: &'a [Option<usize>],
    pub locations: &'a [String],
    pub format: &'a FileFormat,
    pub reject_limit: u64,
}

/// A row that a segment could not parse.
pub struct LoggedError {
    pub file: String,
    /// 0 if the file's server did not say.
    pub line: u64,
    pub message: String,
    /// In the file's encoding, without the line end.
    pub record: Vec<u8>,
}

impl DirectRead<'_> {
    /// Inserts the good rows, or with `only_counts` just parses them, and passes on the bad ones
    /// by file and line. It gives the number of good rows, unless a segment gave up because it
    /// alone had more bad ones than the limit.
    pub fn run<E: From<Error>>(
        &self,
        connection: &mut Connection,
        only_counts: bool,
        mut each_bad: impl FnMut(LoggedError) -> Result<(), E>,
    ) -> Result<Option<u64>, E> {
        let name = &self.external.sql;
        connection.execute(&format!(
            "SET LOCAL gp_initial_bad_row_limit = 0; {}; SAVEPOINT longshore_direct",
            self.definition()
        ))?;
        let loaded = list(self.columns.iter().flatten().map(|&column| self.name(column)));
        let good = match only_counts {
            true => select(connection, &format!("SELECT count(*) FROM {name}"))
                .and_then(|rows| rows[0].parse(0)),
            false => connection
                .execute(&format!(
                    "INSERT INTO {} ({loaded}) {} SELECT {loaded} FROM {name}",
                    self.table.sql,
                    self.table.dialect.phrases().overriding
                ))
                .map(|outcomes| inserted(&outcomes)),
        };
        if matches!(good, Err(Error::Server(_))) {
            connection.execute("ROLLBACK TO longshore_direct")?;
        }
        let good = match good {
            Err(error) if error.code() == Some(LIMIT_REACHED) => Ok(None),
            other => other.map(Some),
        };
        let gathered = if good.is_ok() { self.gather(connection, &mut each_bad) } else { Ok(()) };
        // The log is files on the segments, which a rollback would leave there.
        let dropped = connection.execute(&format!(
            "SELECT gp_truncate_error_log({}); {}",
            quote_literal(name),
            self.external.drop()
        ));
        let good = good?;
        gathered?;
        dropped?;
        Ok(good)
    }

    fn gather<E: From<Error>>(
        &self,
        connection: &mut Connection,
        each_bad: &mut impl FnMut(LoggedError) -> Result<(), E>,
    ) -> Result<(), E> {
        connection.execute(&format!(
            "DECLARE longshore_log CURSOR FOR
             SELECT filename, coalesce(linenum, 0), errmsg,
                    encode(coalesce(rawbytes, convert_to(rawdata, {})), 'hex')
             FROM gp_read_error_log({}) ORDER BY filename COLLATE \"C\", linenum",
            quote_literal(&self.format.encoding),
            quote_literal(&self.external.sql)
        ))?;
        let mut outcome = Ok(());
        while outcome.is_ok()
            && let rows @ [_, ..] = &select(connection, "FETCH 1000 FROM longshore_log")?[..]
        {
            outcome = rows.iter().try_for_each(|row| each_bad(LoggedError::of(row)?));
        }
        connection.execute("CLOSE longshore_log")?;
        outcome
    }

    fn definition(&self) -> String {
        let field = |(place, column): (usize, &Option<usize>)| match *column {
            Some(column) => format!("{} {}", self.name(column), self.table.columns[column].ty.sql),
            None => format!("longshore_skipped_{place} text"),
        };
        let format = self.format;
        let escape = format.escape.as_deref().or(format.quote.as_deref()).unwrap_or("OFF");
        let settings = [
            ("DELIMITER", Some(&*format.delimiter)),
            ("NULL", Some(&*format.null)),
            ("QUOTE", format.quote.as_deref()),
            ("ESCAPE", Some(escape)),
            ("NEWLINE", format.newline),
        ];
        let never_null = list(format.never_null.iter().map(|&column| self.name(column)));
        let options: Vec<_> = (settings.iter())
            .filter_map(|(name, value)| Some(format!("{name} {}", quote_literal((*value)?))))
            .chain(format.has_header.then(|| "HEADER".into()))
            .chain(format.fills_missing_fields.then(|| "FILL MISSING FIELDS".into()))
            .chain((!never_null.is_empty()).then(|| format!("FORCE NOT NULL {never_null}")))
            .collect();
        // A segment gives up on reaching its limit, which cannot be below 2.
        let clauses = format!(
            "FORMAT '{}' ({}) ENCODING {} LOG ERRORS SEGMENT REJECT LIMIT {} ROWS",
            if format.quote.is_some() { "CSV" } else { "TEXT" },
            options.join(" "),
            quote_literal(&format.encoding),
            self.reject_limit.saturating_add(1).clamp(2, i32::MAX as u64)
        );
        let fields = list(self.columns.iter().enumerate().map(field));
        self.external.create(&fields, self.locations, &clauses)
    }

    fn name(&self, column: usize) -> String {
        quote_identifier(&self.table.columns[column].name)
    }
}

impl LoggedError {
    fn of(row: &Row) -> Result<LoggedError, Error> {
        let hex = row.text(3);
        let byte = |at: usize| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        let record: Option<_> = (0..hex.len()).step_by(2).map(byte).collect();
        Ok(LoggedError {
            file: row.text(0).into(),
            line: row.parse(1)?,
            message: row.text(2).into(),
            record: record.ok_or_else(|| Error::Protocol("a logged row is not in hex".into()))?,
        })
    }
}
