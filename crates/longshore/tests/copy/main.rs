//! `longshore copy`, through the real binary.

mod duplicates;
mod failures;
mod trees;
mod yard;
