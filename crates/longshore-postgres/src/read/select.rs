//! What to read, and the query that reads it.

use crate::catalog::{list, select};
use crate::dialect::Phrases;
use crate::{Connection, Error, quote_identifier, quote_literal};

/// The rows that are wanted.
#[derive(Clone, Debug)]
pub struct Selection {
    pub origin: Origin,
    pub order: Option<Order>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// Anything that `SELECT` reads, with its partitions or children.
    Table {
        /// As [`TableName::find`](crate::catalog::TableName::find) gives it.
        sql: String,
        /// Exact names, or else in any case. None means all but the generated ones, as in COPY.
        columns: Vec<String>,
    },
    /// The user's own SQL.
    Query(String),
}

#[derive(Clone, Debug)]
pub struct Order {
    /// The user's own SQL, to follow `ORDER BY`.
    pub by: String,
    pub page: Option<Page>,
}

#[derive(Clone, Copy, Debug)]
pub struct Page {
    /// From 1.
    pub number: u32,
    pub size: u32,
}

pub(super) struct Select {
    /// One whole statement, which is safe to put in brackets on lines of its own.
    pub sql: String,
    pub is_ordered: bool,
    pub table: Option<TableFacts>,
}

pub(super) struct TableFacts {
    /// An expression for its oid.
    pub regclass: String,
    pub left_out: Vec<String>,
    pub row_security: bool,
    /// Its own size, if it has storage and no children.
    pub lone_bytes: Option<u64>,
}

impl Select {
    pub fn new(connection: &mut Connection, selection: &Selection) -> Result<Select, Error> {
        let (columns, from, table) = match &selection.origin {
            Origin::Table { sql, columns } => {
                let (columns, facts) = describe(connection, sql, columns)?;
                (columns, sql.clone(), Some(facts))
            }
            Origin::Query(query) => {
                let query = without_semicolon(query);
                let from = format!("(\n{query}\n) query");
                check_statement(connection, query)?;
                check_statement(connection, &format!("SELECT FROM {from}")).map_err(not_a_query)?;
                if selection.order.is_none() {
                    return Ok(Select { sql: query.into(), is_ordered: false, table: None });
                }
                ("query.*".into(), from, None)
            }
        };
        let mut sql = format!("SELECT {columns} FROM {from}");
        if let Some(Order { by, page }) = &selection.order {
            sql += &format!(" ORDER BY {}\n", without_semicolon(by));
            if let Some(Page { number, size }) = *page {
                // Rows that tie could otherwise be on two pages, or on none.
                let skipped = u64::from(number - 1) * u64::from(size);
                sql +=
                    &format!(r#", ROW({columns})::text COLLATE "C" LIMIT {size} OFFSET {skipped}"#);
            }
            check_statement(connection, &sql)?;
        }
        Ok(Select { sql, is_ordered: selection.order.is_some(), table })
    }

    /// A query that describes the columns and takes the locks, on partitions too. Unlike `LOCK`,
    /// it suits every kind of relation and needs no more rights than the reading does.
    pub fn probe(&self) -> String {
        format!("SELECT * FROM (\n{}\n) probe LIMIT 0", self.sql)
    }
}

/// The select list, and what else the catalog says.
fn describe(
    connection: &mut Connection,
    table: &str,
    wanted: &[String],
) -> Result<(String, TableFacts), Error> {
    let regclass = format!("{}::regclass", quote_literal(table));
    // Parsing takes the table's lock, so its columns cannot change once they are listed.
    check_statement(connection, &format!("SELECT FROM {table}"))?;
    let dialect = connection.dialect();
    let Phrases { is_generated, has_row_security, .. } = dialect.phrases();
    // A cluster is read on one stream, whatever the size.
    let size = if dialect.is_cluster() { "NULL::bigint" } else { "pg_relation_size(oid)" };
    let rows = select(
        connection,
        &format!(
            "SELECT attname, {is_generated},
                    (SELECT {has_row_security} FROM pg_class WHERE oid = {regclass}),
                    (SELECT {size} FROM pg_class
                     WHERE oid = {regclass} AND relkind IN ('r', 'm') AND NOT relhassubclass)
             FROM pg_attribute WHERE attrelid = {regclass} AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum"
        ),
    )?;
    let names = || rows.iter().map(|row| row.text(0));
    let find = |name: &String| {
        let in_any_case = || names().find(|known| known.to_lowercase() == name.to_lowercase());
        names().find(|known| known == name).or_else(in_any_case).ok_or_else(|| {
            Error::Settings(format!("{table} has no column {name:?}, only {}", list(names())))
        })
    };
    let with_generated =
        |is| rows.iter().filter(move |row| row.flag(1) == is).map(|row| row.text(0));
    let (columns, left_out): (Vec<_>, _) = match wanted {
        [] => (with_generated(false).collect(), with_generated(true).map(String::from).collect()),
        _ => (wanted.iter().map(find).collect::<Result<_, _>>()?, Vec::new()),
    };
    let facts = TableFacts {
        regclass,
        left_out,
        row_security: rows.first().is_some_and(|row| row.flag(2)),
        lone_bytes: rows.first().and_then(|row| row.parse(3).ok()),
    };
    Ok((list(columns.into_iter().map(quote_identifier)), facts))
}

/// Has the server parse the text by itself, which fails for several statements or part of one.
fn check_statement(connection: &mut Connection, sql: &str) -> Result<(), Error> {
    connection.send_parse("", sql)?;
    connection.send_sync()?;
    connection.reply()?.into_result().map(drop)
}

/// A sound statement that cannot stand in a FROM clause is not one that only reads.
fn not_a_query(error: Error) -> Error {
    match error.code() {
        Some("42601" | "0A000") => {
            Error::Settings("--query takes a SELECT, VALUES or TABLE that only reads".into())
        }
        _ => error,
    }
}

/// The text without a final semicolon and any line comments after it.
fn without_semicolon(sql: &str) -> &str {
    // A quote shows that the semicolon may be inside a string.
    let is_comment = |line: &str| line.starts_with("--") && !line.contains(['\'', '"', '$']);
    let ends_it = |&at: &usize| {
        let after = sql[at..].trim_start_matches([';', ' ', '\t', '\r', '\n']);
        after.lines().map(str::trim).all(|line| line.is_empty() || is_comment(line))
    };
    sql.match_indices(';').map(|(at, _)| at).find(ends_it).map_or(sql, |at| &sql[..at])
}

#[cfg(test)]
mod tests {
    use super::without_semicolon;

    #[test]
    fn only_a_final_semicolon_goes() {
        assert_eq!(without_semicolon("select 1 ;; \r\n"), "select 1 ");
        assert_eq!(without_semicolon("select ';'; -- one; two\n\n-- three"), "select ';'");
        for kept in ["select 'a; -- b'", "select 1; select 2", "select ';\n-- x\n'"] {
            assert_eq!(without_semicolon(kept), kept);
        }
    }
}
