//! Describing a table to create, and writing its DDL.
