//! Emptying or replacing a table inside a load's transaction. Nothing here cascades.

mod indexes;

pub use indexes::{Kept, SuspendedIndexes};

use crate::catalog::select;
use crate::{Connection, Error, quote_literal};

/// Runs the user's statements, which may not end the transaction: EXECUTE refuses to.
pub fn run_user_sql(connection: &mut Connection, sql: &str) -> Result<(), Error> {
    let block = format!("BEGIN EXECUTE {}; END", quote_literal(sql));
    connection.execute(&format!("DO {}", quote_literal(&block))).map(drop)
}

/// Waits for other jobs that rewrite the table by this name, so that they take turns.
pub fn take_turn(connection: &mut Connection, name: &str) -> Result<(), Error> {
    let name = quote_literal(name);
    let sql = format!("SELECT pg_advisory_xact_lock(hashtext('longshore'), hashtext({name}))");
    connection.execute(&sql).map(drop)
}

/// Deletes every row, unless a foreign key would pass that on to another table, whose name is
/// then the inner error.
pub fn clear(connection: &mut Connection, table: &str) -> Result<Result<(), String>, Error> {
    let delete = format!("DELETE FROM {table}");
    // Clusters do not enforce foreign keys.
    if connection.dialect().is_cluster() {
        return connection.execute(&delete).map(|_| Ok(()));
    }
    let regclass = format!("{}::regclass", quote_literal(table));
    let sql = format!(
        "WITH RECURSIVE family(oid) AS (
           SELECT {regclass}::oid
           UNION SELECT below FROM family, LATERAL (
             SELECT inhrelid FROM pg_inherits WHERE inhparent = family.oid
             UNION SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
             WHERE ev_class = family.oid AND rulename = '_RETURN'
               AND classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass) step(below))
         SELECT conrelid::regclass, confdeltype IN ('c', 'n', 'd'), condeferrable,
                format('%s.%I', connamespace::regnamespace, conname), confrelid::regclass,
                string_agg(format('child.%I', child.attname), ', '),
                string_agg(format('parent.%I', parent.attname), ', ')
         FROM pg_constraint, unnest(conkey, confkey) pair(child_number, parent_number),
              pg_attribute child, pg_attribute parent
         WHERE confrelid IN (TABLE family) AND conrelid NOT IN (TABLE family)
           AND (child.attrelid, child.attnum) = (conrelid, child_number)
           AND (parent.attrelid, parent.attnum) = (confrelid, parent_number)
         GROUP BY 1, 2, 3, 4, 5"
    );
    for key in select(connection, &sql)? {
        let (child, parent) = (key.text(0), key.text(4));
        if key.flag(1) {
            // The lock keeps out a child row that arrives after the look.
            let sql = format!(
                "LOCK {parent} IN EXCLUSIVE MODE;
                 SELECT FROM {child} child JOIN {parent} parent ON ({}) = ({}) LIMIT 1",
                key.text(5),
                key.text(6)
            );
            if !select(connection, &sql)?.is_empty() {
                return Ok(Err(child.into()));
            }
        } else if key.flag(2) {
            // The load may bring the referenced rows back.
            connection.execute(&format!("SET CONSTRAINTS {} DEFERRED", key.text(3)))?;
        }
    }
    connection.execute(&delete).map(|_| Ok(()))
}
