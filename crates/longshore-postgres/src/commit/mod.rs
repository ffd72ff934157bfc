//! Ending a load: one transaction's commit, or several behind the gate with their journal.

mod gate;
mod journal;
mod transaction;

pub use gate::{Gate, streams_block_each_other};
pub use journal::{Entry, Journal, SourceRange, Split};
pub use transaction::{CommitError, Transaction};
