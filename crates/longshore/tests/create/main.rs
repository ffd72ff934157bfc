//! `longshore inspect`, and loads that create or widen their table.

mod added_columns;
mod columns;
mod inspect;
#[expect(dead_code, reason = "the load tests use the rest")]
#[path = "../load/lab.rs"]
mod lab;
mod partitions;

use lab::Lab;

/// The names and types of table `t`'s columns.
fn columns(lab: &mut Lab) -> String {
    let sql = "SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
               WHERE attrelid = to_regclass('t') AND attnum > 0 ORDER BY attnum";
    lab.query(sql).join(", ")
}
