//! The temporary table in which rows wait for their change.

use std::io::Write;

use super::{Change, Operation};
use crate::catalog::{Column, ColumnType, Table, list, select, select_one};
use crate::write::{Assignment, Route, RowFormat, Rows, SourceField, Statement};
use crate::{Connection, Error, quote_identifier};

pub(super) const STAGE: &str = "pg_temp.longshore_changes";

/// What a row carries besides the table's columns: the name, type and type's OID of each.
const BOOKKEEPING: [(&str, &str, u32); 3] = [
    ("longshore_place", "bigint", 20),
    ("longshore_given", "bytea", 17),
    ("longshore_operation", "text", 25),
];

/// A table with the target's columns and none of its constraints. A domain is its base type
/// here, so that an omitted column may be NULL.
pub struct Stage {
    table: Table,
    definition: String,
    /// On a cluster it is the target's, so that each segment joins its own rows.
    distribution: String,
    /// For each column, the SQL of its default.
    pub(super) defaults: Vec<String>,
}

/// A set of the table's columns: those that a row gives a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Given(Vec<u8>);

impl Stage {
    pub fn describe(
        connection: &mut Connection,
        target: &Table,
        change: &Change,
    ) -> Result<Stage, Error> {
        let is_identity = target.dialect.phrases().is_identity;
        let sql = format!(
            "WITH RECURSIVE typed AS (
               SELECT attnum, atttypid AS type, atttypmod AS modifier, attcollation,
                      CASE WHEN {is_identity} THEN format('nextval(%L::regclass)',
                             pg_get_serial_sequence(attrelid::regclass::text, attname))
                           ELSE pg_get_expr(coalesce(adbin, typdefaultbin), attrelid) END AS fill
               FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
               LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
               WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped
               UNION ALL SELECT attnum, typbasetype, typtypmod, attcollation, fill
               FROM typed JOIN pg_type ON oid = type AND typtype = 'd')
             SELECT concat(format_type(type, modifier), ' COLLATE ' || (
                      SELECT format('%I.%I', nspname, collname) FROM pg_collation c, pg_namespace n
                      WHERE c.oid = attcollation AND n.oid = collnamespace)), coalesce(fill, 'NULL')
             FROM typed JOIN pg_type ON oid = type AND typtype <> 'd' ORDER BY attnum",
            target.oid
        );
        let rows = select(connection, &sql)?;
        let own = target.columns.iter().zip(&rows).enumerate().map(|(index, (column, row))| {
            let is_required = change.needs_key() && change.key.contains(&index);
            let constraint = if is_required { " NOT NULL" } else { "" };
            format!("{} {}{constraint}", quote_identifier(&column.name), row.text(0))
        });
        let bookkeeping = BOOKKEEPING.iter().map(|(name, ty, _)| format!("{name} {ty}"));
        // In front, they are read without stepping over the row's values.
        let definition = list(bookkeeping.chain(own));

        let mut distribution = target.dialect.anywhere().to_owned();
        if target.dialect.is_cluster() {
            let sql = format!("SELECT pg_get_table_distributedby({})", target.oid);
            let row = select_one(connection, &sql)?;
            if row.text(0).starts_with("DISTRIBUTED BY") {
                distribution = format!(" {}", row.text(0));
            }
        }

        let mut table =
            Table { sql: STAGE.into(), name: "longshore_changes".into(), ..target.clone() };
        table.columns.extend(BOOKKEEPING.map(|(name, ty, oid)| Column {
            name: name.into(),
            ty: ColumnType::unresolved(oid, -1, ty, ty),
            not_null: false,
            generated: false,
            may_have_default: false,
            number: 0,
        }));
        Ok(Stage {
            table,
            definition,
            distribution,
            defaults: rows.iter().map(|row| row.text(1).into()).collect(),
        })
    }

    /// Makes the connection's own stage, which goes with its transaction.
    pub fn create(&self, connection: &mut Connection) -> Result<(), Error> {
        let sql = format!(
            "CREATE TEMP TABLE {STAGE} (longshore_wave bigint DEFAULT 1, {}){} ON COMMIT DROP{}",
            self.definition,
            self.table.dialect.heap(),
            self.distribution
        );
        connection.execute(&sql).map(drop)
    }

    /// The statement for rows of these fields that end with [`Stage::label`].
    pub fn statement(
        &self,
        route: Route,
        format: RowFormat,
        mut fields: Vec<SourceField>,
        mut assignments: Vec<(usize, Assignment)>,
    ) -> Statement {
        for (index, column) in
            self.table.columns.iter().enumerate().rev().take(Self::LABEL_FIELDS).rev()
        {
            assignments.push((index, Assignment::Field(fields.len())));
            fields.push(SourceField { name: column.name.clone(), ty: column.ty.clone() });
        }
        Statement::new(&self.table, route, format, &fields, &assignments)
    }

    pub const LABEL_FIELDS: usize = BOOKKEEPING.len();

    /// Appends a row's last fields. Places rise in source order.
    #[inline]
    pub fn label(
        rows: &mut Rows,
        format: RowFormat,
        place: u64,
        given: &Given,
        operation: Operation,
        scratch: &mut Vec<u8>,
    ) {
        if format == RowFormat::Binary {
            rows.text_field(format, &place.to_be_bytes());
            rows.text_field(format, &given.0);
        } else {
            scratch.clear();
            write!(scratch, "{place}").expect("a vector takes any bytes");
            rows.text_field(format, scratch);
            scratch.splice(.., *b"\\x");
            for byte in &given.0 {
                write!(scratch, "{byte:02x}").expect("a vector takes any bytes");
            }
            rows.text_field(format, scratch);
        }
        rows.text_field(format, &[operation as u8]);
    }
}

impl Given {
    /// Those of a table's `columns` that `is_given` holds for.
    pub fn of(columns: usize, is_given: impl Fn(usize) -> bool) -> Given {
        let mut given = Given(vec![0; columns.div_ceil(8)]);
        for column in (0..columns).filter(|&column| is_given(column)) {
            given.0[column / 8] |= 1 << (column % 8);
        }
        given
    }

    pub fn has(&self, column: usize) -> bool {
        self.0[column / 8] >> (column % 8) & 1 == 1
    }

    #[inline]
    pub fn remove(&mut self, column: usize) {
        self.0[column / 8] &= !(1 << (column % 8));
    }

    #[inline]
    pub fn reset_to(&mut self, other: &Given) {
        self.0.clone_from(&other.0);
    }

    #[inline]
    pub fn unite(&mut self, other: &Given) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    #[inline]
    pub fn intersect(&mut self, other: &Given) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own &= other);
    }
}
