//! The constraints that can refuse a row.

use super::table::Table;
use super::{list, select};
use crate::{Connection, Error};

#[derive(Clone, Debug)]
pub struct Constraint {
    pub name: String,
    /// Indexes into [`Table::columns`]; empty for a constraint of a relation beneath the table.
    pub columns: Vec<usize>,
    pub kind: ConstraintKind,
}

#[derive(Clone, Debug)]
pub enum ConstraintKind {
    Check { expression: String },
    ForeignKey(ForeignKey),
    Other,
}

#[derive(Clone, Debug)]
pub struct ForeignKey {
    pub to_itself: bool,
    pub(crate) parent_sql: String,
    parent_oid: u32,
    /// The referenced columns' numbers, as an array literal.
    parent_numbers: String,
}

impl ForeignKey {
    pub(crate) fn parent_columns(&self, connection: &mut Connection) -> Result<Vec<String>, Error> {
        let sql = format!(
            "SELECT attname FROM unnest('{}'::int2[]) WITH ORDINALITY k(number, place), pg_attribute
             WHERE attrelid = {} AND attnum = number ORDER BY place",
            self.parent_numbers, self.parent_oid
        );
        Ok(select(connection, &sql)?.iter().map(|row| row.text(0).into()).collect())
    }
}

pub(super) fn read(connection: &mut Connection, table: &Table) -> Result<Vec<Constraint>, Error> {
    let (oid, family) = (table.oid, list(&table.family));
    let sql = if table.dialect.is_cluster() {
        // Clusters accept foreign keys and do not enforce them.
        format!(
            "SELECT conname, contype, conkey, pg_get_expr(conbin, conrelid), 0, 0, 0, 0, 0, oid
             FROM pg_constraint WHERE conrelid = {oid} AND contype <> 'f'"
        )
    } else {
        // A key that references a partitioned table is repeated for each partition; only the first counts.
        format!(
            "SELECT conname, contype, CASE WHEN conrelid = {oid} THEN conkey END,
                    pg_get_expr(conbin, conrelid), confrelid, confkey, confrelid::regclass,
                    coalesce(pg_partition_root(confrelid), confrelid) = coalesce(pg_partition_root(conrelid), conrelid),
                    conparentid, oid
             FROM pg_constraint WHERE conrelid = {oid} OR (contype = 'f' AND conparentid = 0 AND conrelid IN ({family}))"
        )
    };
    let rows = select(connection, &sql)?;
    let mut constraints = Vec::new();
    for row in rows.iter().filter(|row| !rows.iter().any(|other| other.text(9) == row.text(8))) {
        let kind = match row.text(1) {
            "c" => ConstraintKind::Check { expression: row.text(3).into() },
            "f" => ConstraintKind::ForeignKey(ForeignKey {
                to_itself: row.flag(7),
                parent_sql: row.text(6).into(),
                parent_oid: row.parse(4)?,
                parent_numbers: row.text(5).into(),
            }),
            _ => ConstraintKind::Other,
        };
        let columns = table.columns_numbered(row.text(2).trim_matches(['{', '}']).split(','));
        constraints.push(Constraint { name: row.text(0).into(), columns, kind });
    }
    Ok(constraints)
}
