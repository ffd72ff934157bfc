//! Sending encoded rows to the server, and learning which of them it refused.

mod error_table;
mod orphans;
mod refusal;
mod rows;
mod statement;
mod writer;

pub use error_table::{ErrorRow, ErrorTable};
pub use orphans::{find_orphans, find_repeats};
pub use refusal::{ServerRefusal, blames_a_row};
pub use rows::{RowFormat, Rows};
pub use statement::{Assignment, Route, SourceField, Statement};
pub use writer::{Verdict, Writer};
