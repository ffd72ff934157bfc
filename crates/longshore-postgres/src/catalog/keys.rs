//! The indexes on which two rows can conflict.

use super::table::Table;
use super::{list, select};
use crate::dialect::Phrases;
use crate::{Connection, Error};

/// A unique or exclusion index, of the table or of a relation beneath it.
#[derive(Clone, Debug)]
pub struct UniqueKey {
    pub name: String,
    /// Indexes into [`Table::columns`]; empty unless it just keeps these columns unique.
    pub columns: Vec<usize>,
    pub is_primary: bool,
    pub is_deferrable: bool,
    /// Whether it takes texts for equal only if their bytes are.
    pub is_deterministic: bool,
}

impl UniqueKey {
    pub fn is_on(&self, columns: &[usize]) -> bool {
        self.columns.len() == columns.len() && self.columns.iter().all(|own| columns.contains(own))
    }
}

impl Table {
    pub fn unique_keys(&self, connection: &mut Connection) -> Result<Vec<UniqueKey>, Error> {
        let Phrases { key_length, is_deterministic, is_partition, .. } = self.dialect.phrases();
        let sql = format!(
            "SELECT relname, indisprimary AND indrelid = {oid}, NOT indimmediate,
                    CASE WHEN indrelid = {oid} AND indisvalid AND NOT indisexclusion
                          AND indexprs IS NULL AND indpred IS NULL
                         THEN array_to_string((indkey::int2[])[0:{key_length} - 1], ' ') END,
                    NOT EXISTS (SELECT FROM pg_collation
                                WHERE oid = ANY (indcollation::oid[]) AND NOT {is_deterministic})
             FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
             WHERE (indisunique OR indisexclusion)
               AND (indrelid = {oid} OR indrelid IN ({}) AND NOT {is_partition})
             ORDER BY indexrelid",
            list(&self.family),
            oid = self.oid
        );
        let rows = select(connection, &sql)?;
        let keys = rows.iter().map(|row| UniqueKey {
            name: row.text(0).into(),
            columns: self.columns_numbered(row.text(3).split(' ')),
            is_primary: row.flag(1),
            is_deferrable: row.flag(2),
            is_deterministic: row.flag(4),
        });
        Ok(keys.collect())
    }

    /// The indexes of the columns that have these numbers in the catalog.
    pub(super) fn columns_numbered<'a>(
        &self,
        numbers: impl Iterator<Item = &'a str>,
    ) -> Vec<usize> {
        let numbers = numbers.filter_map(|number| number.parse::<i16>().ok());
        numbers
            .filter_map(|number| self.columns.iter().position(|column| column.number == number))
            .collect()
    }
}
