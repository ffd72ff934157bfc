//! Facts about the server and the session.

use longshore_values::SessionZone;

use super::{select, select_one};
use crate::{Connection, Dialect, Error, dialect};

/// What the server and the role allow.
#[derive(Clone, Debug)]
pub struct ServerFacts {
    pub dialect: Dialect,
    /// With its version, such as `Greenplum 6.24.3`.
    pub product: String,
    pub can_make_temporary_tables: bool,
}

impl ServerFacts {
    pub fn read(connection: &mut Connection) -> Result<ServerFacts, Error> {
        let row = select_one(
            connection,
            "SELECT version(),
                    has_database_privilege(current_database(), 'TEMP')
                      AND NOT current_setting('transaction_read_only')::bool",
        )?;
        Ok(ServerFacts {
            dialect: connection.dialect(),
            product: dialect::product(row.text(0)),
            can_make_temporary_tables: row.flag(1),
        })
    }
}

/// The session's time zone by the server's own rules. Reading them takes a query that only
/// pays on a large load; without them the server places each local time itself.
pub fn session_zone(
    connection: &mut Connection,
    worth_a_query: bool,
) -> Result<SessionZone, Error> {
    if let Some(zone) = connection.parameter("TimeZone").and_then(SessionZone::named) {
        return Ok(zone);
    }
    if !worth_a_query {
        return Ok(SessionZone::default());
    }
    let rows = select(connection, SessionZone::QUERY)?;
    let changes: Result<Vec<_>, Error> =
        rows.iter().map(|row| Ok((row.parse(0)?, row.parse(1)?))).collect();
    Ok(SessionZone::from_rows(changes?))
}
