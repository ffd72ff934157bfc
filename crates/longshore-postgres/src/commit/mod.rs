//! Ending a load: one transaction's commit, or several behind the gate with their journal.

mod gate;
mod journal;
mod transaction;

pub use gate::{Blockage, Gate, blockage};
pub use journal::{Entry, Journal, SourceRange, Split};
pub use transaction::{CommitError, Transaction};
