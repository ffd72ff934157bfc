//! Building an empty table's indexes after its rows, exactly as they were.

use crate::catalog::{Table, select};
use crate::{Connection, Error, Row};

/// The indexes that can be put back as they are, with the SQL to drop and to restore each.
/// One stays if something depends on it, or if it has a trait that this does not restore.
const SUSPENDABLE: &str = "
    SELECT CASE WHEN k.oid IS NULL THEN format('DROP INDEX %s', name)
                ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', owner, conname) END,
           concat_ws('; ',
             format('SET LOCAL default_tablespace = %L', coalesce(spcname, '')),
             pg_get_indexdef(indexrelid),
             CASE WHEN k.oid IS NOT NULL THEN
               format('ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %I %s %s', owner, conname,
                      CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, i.relname,
                      CASE WHEN condeferrable THEN 'DEFERRABLE' END,
                      CASE WHEN condeferred THEN 'INITIALLY DEFERRED' END) END,
             format('COMMENT ON INDEX %s IS %L', name, obj_description(indexrelid, 'pg_class')),
             CASE WHEN k.oid IS NOT NULL THEN
               format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, owner,
                      obj_description(k.oid, 'pg_constraint')) END,
             CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', owner, i.relname) END,
             CASE WHEN indisreplident THEN
               format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', owner, i.relname) END,
             format('SET LOCAL default_tablespace = %L', current_setting('default_tablespace'))),
           indisunique,
           indexprs IS NOT NULL OR indpred IS NOT NULL
             OR EXISTS (SELECT FROM pg_attribute
                        WHERE attrelid = indrelid AND attnum = ANY (indkey) AND attlen < 0)
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid
    LEFT JOIN pg_tablespace space ON space.oid = i.reltablespace
    LEFT JOIN pg_constraint k ON conindid = indexrelid AND contype IN ('p', 'u', 'x'),
    LATERAL (SELECT indexrelid::regclass AS name, indrelid::regclass AS owner) names
    WHERE indisvalid AND NOT indisexclusion AND i.relkind = 'i' AND NOT i.relispartition
      AND pg_has_role(i.relowner, 'USAGE') AND has_schema_privilege(i.relnamespace, 'CREATE')
      AND (space.oid IS NULL OR has_tablespace_privilege(space.oid, 'CREATE'))
      AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget >= 0)
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND deptype IN ('e', 'x'))
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE deptype <> 'i' AND (refclassid, refobjid)
                        IN (('pg_class'::regclass, indexrelid), ('pg_constraint'::regclass, k.oid)))";

/// The indexes that stay for the rows' sake: one that is built later cannot name a bad row.
#[derive(Clone, Copy)]
pub enum Kept {
    None,
    Unique,
    /// Also those whose expression may fail, or whose entries may be too long.
    AllThatMayRefuse,
}

/// Indexes that were dropped in the open transaction, which must not commit without them.
#[must_use]
#[derive(Default)]
pub struct SuspendedIndexes(Vec<String>);

impl SuspendedIndexes {
    pub fn suspend(
        connection: &mut Connection,
        table: &Table,
        kept: Kept,
    ) -> Result<SuspendedIndexes, Error> {
        // On a cluster, indexes are tied to the distribution and to append-optimized storage.
        if table.dialect.is_cluster() {
            return Ok(SuspendedIndexes::default());
        }
        let sql = format!("{SUSPENDABLE} AND indrelid = {} ORDER BY indexrelid", table.oid);
        let mut restore = Vec::new();
        let goes = |index: &&Row| match kept {
            Kept::None => true,
            Kept::Unique => !index.flag(2),
            Kept::AllThatMayRefuse => !index.flag(2) && !index.flag(3),
        };
        for index in select(connection, &sql)?.iter().filter(goes) {
            connection.execute(index.text(0))?;
            restore.push(index.text(1).to_owned());
        }
        Ok(SuspendedIndexes(restore))
    }

    pub fn restore(self, connection: &mut Connection) -> Result<(), Error> {
        self.0.iter().try_for_each(|sql| connection.execute(sql).map(drop))
    }
}
