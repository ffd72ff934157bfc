//! Learning a source's columns and their types, without a table.
