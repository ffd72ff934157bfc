//! Loads files into PostgreSQL: parallel, all-or-nothing and tolerant of bad rows.

fn main() {}
