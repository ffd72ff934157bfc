//! What the server and the target table are like, as far as a load depends on it.

mod constraints;
mod defaults;
mod keys;
mod name;
mod serials;
mod server;
mod table;
mod types;

pub use constraints::{Constraint, ConstraintKind, ForeignKey};
pub use defaults::ColumnDefault;
pub use keys::UniqueKey;
pub use name::TableName;
pub use server::{ServerFacts, session_zone};
pub use table::{Column, Table, TableKind, Traits};
pub use types::ColumnType;
pub(crate) use types::resolve as resolve_types;

use crate::{Connection, Error, Row};

/// The rows of a query that takes no parameters.
pub(crate) fn select(connection: &mut Connection, sql: &str) -> Result<Vec<Row>, Error> {
    Ok(connection.execute(sql)?.pop().map(|outcome| outcome.rows).unwrap_or_default())
}

/// The row of a query that always gives one.
pub(crate) fn select_one(connection: &mut Connection, sql: &str) -> Result<Row, Error> {
    select(connection, sql)?.pop().ok_or_else(|| Error::Protocol(format!("no row from {sql}")))
}

/// Items written as a comma-separated SQL list.
pub(crate) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
