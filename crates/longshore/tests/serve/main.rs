//! `longshore serve` and `longshore gpfdist`, driven as segments drive them, on loopback only.

mod client;
mod cluster;
mod command_line;
mod corpus;
mod guards;
mod reading;
mod segment;
mod site;
mod streams;
mod writing;
