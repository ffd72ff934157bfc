//! Connections, catalog, row writers and the commit gate for PostgreSQL.

pub mod catalog;
pub mod change;
pub mod commit;
mod config;
mod connection;
pub mod define;
mod dialect;
mod error;
pub mod external;
pub mod read;
pub mod reload;
pub mod write;

pub use config::{Config, connection_keywords, try_without_password, without_password};
pub use connection::{
    Connection, CopyOut, CopyRows, Opener, Outcome, Reply, Row, Stop, quote_identifier,
    quote_literal,
};
pub use dialect::Dialect;
pub use error::{Error, ServerError};
