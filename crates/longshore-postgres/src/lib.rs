//! Connections, catalog, row writers and the commit gate for PostgreSQL.

mod config;
mod connection;
mod error;

pub use config::{Config, without_password};
pub use connection::{
    Connection, Opener, Outcome, Reply, Row, Stop, quote_identifier, quote_literal,
};
pub use error::{Error, ServerError};
