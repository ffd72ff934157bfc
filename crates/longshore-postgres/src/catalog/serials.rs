//! The columns that a sequence numbers.

use super::{Table, select};
use crate::{Connection, Error};

impl Table {
    /// The names of the int and bigint columns whose default calls `nextval`.
    pub fn serial_columns(&self, connection: &mut Connection) -> Result<Vec<String>, Error> {
        let sql = format!(
            "SELECT attname FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
             WHERE attrelid = {} AND atttypid IN ('int4'::regtype, 'int8'::regtype)
               AND pg_get_expr(adbin, adrelid) LIKE '%nextval(%::regclass)%'",
            self.oid
        );
        Ok(select(connection, &sql)?.iter().map(|row| row.text(0).into()).collect())
    }
}
