//! The crate through its public interface, held to plain parsers and to PostgreSQL.

mod delimited;
mod harness;
mod input;
mod plain_delimited;
mod settings;
