//! What a column takes when a load gives it no value.

use super::table::{Table, TableKind};
use super::{select, select_one};
use crate::{Connection, Error, quote_identifier};

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnDefault {
    /// The same in every transaction. `None` is NULL.
    Constant(Option<String>),
    /// One value for a whole transaction, such as `now()`: this transaction's.
    PerTransaction(Option<String>),
    /// A new value for each row, whatever the order, such as a random UUID.
    PerRow,
    /// A sequence, or something that may hide one.
    Ordered,
}

/// What the functions in an expression tree are like, and whether it draws on a sequence.
const VOLATILITY: &str = r"
    SELECT bool_or(provolatile = 'v') AS volatile, bool_or(provolatile = 's') AS stable,
           bool_or(provolatile = 'v' AND proname !~ '^(random|gen_random_uuid|uuid_generate_v4|uuidv4|clock_timestamp)$')
             AS ordered
    FROM regexp_matches(tree::text, ':(?:op)?funcid (\d+)', 'g') called
    JOIN pg_proc ON pg_proc.oid = called[1]::oid";

impl Table {
    /// The default of a column, evaluated in the connection's transaction where it has one value.
    pub fn default_of(
        &self,
        connection: &mut Connection,
        column: usize,
    ) -> Result<ColumnDefault, Error> {
        let column = &self.columns[column];
        if !column.may_have_default {
            return Ok(ColumnDefault::Constant(None));
        }
        if matches!(self.kind, TableKind::View | TableKind::Foreign) {
            return Ok(ColumnDefault::Ordered);
        }
        let is_identity = self.dialect.phrases().is_identity;
        let sql = format!(
            "SELECT pg_get_expr(tree, attrelid), {is_identity} OR ordered, volatile,
                    stable OR tree::text ~ 'SQLVALUEFUNCTION|COERCEVIAIO',
                    has_column_privilege(attrelid, attnum, 'INSERT')
             FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
             LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,
             LATERAL (SELECT coalesce(adbin, typdefaultbin) AS tree) expression, LATERAL ({VOLATILITY}) functions
             WHERE attrelid = {} AND attnum = {}",
            self.oid, column.number
        );
        let row = select_one(connection, &sql)?;
        let (ordered, volatile, stable, may_insert) =
            (row.flag(1), row.flag(2), row.flag(3), row.flag(4));
        let expression = match row.get(0) {
            _ if ordered || (stable && !may_insert) => return Ok(ColumnDefault::Ordered),
            _ if volatile || !may_insert => return Ok(ColumnDefault::PerRow),
            None => return Ok(ColumnDefault::Constant(None)),
            Some(expression) => expression,
        };
        // The value returns as text, so it is printed in a form that loses nothing.
        let sql = format!(
            "SAVEPOINT longshore_default; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3;
             SELECT ({expression})::{} AS {}",
            column.ty.unmodified_sql,
            quote_identifier(&column.name)
        );
        let evaluated = select(connection, &sql);
        connection.execute("ROLLBACK TO longshore_default; RELEASE longshore_default")?;
        Ok(match evaluated {
            Ok(rows) => {
                let value = rows.first().and_then(|row| row.get(0)).map(str::to_owned);
                if stable {
                    ColumnDefault::PerTransaction(value)
                } else {
                    ColumnDefault::Constant(value)
                }
            }
            // Left to the server, it fails again if a row needs it.
            Err(Error::Server(_)) => ColumnDefault::Ordered,
            Err(other) => return Err(other),
        })
    }
}
