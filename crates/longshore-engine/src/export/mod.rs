//! Exporting a table or a query to files.
