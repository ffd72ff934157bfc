//! The crate through its public interface, held to plain parsers and to PostgreSQL.

mod delimited;
mod encodings;
mod fixed;
mod harness;
mod input;
mod json;
mod patterns;
mod plain_delimited;
mod settings;
mod source;
mod writing;
