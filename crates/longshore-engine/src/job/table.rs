//! The options that say what happens to the table around its rows.

use clap::Args;

/// All of it is undone if the load fails, and nothing cascades.
#[derive(Args, Clone, Debug, Default)]
pub struct TableOptions {
    /// Create the table, which must not exist
    #[arg(long, group = "action")]
    pub create: bool,

    /// Create the table unless it exists
    #[arg(long, conflicts_with_all = ["create", "recreate"])]
    pub create_if_missing: bool,

    /// Drop the table if it exists, and create it
    #[arg(long, group = "action")]
    pub recreate: bool,

    /// Empty the table first, with TRUNCATE: fast, but readers wait for the load
    #[arg(long, group = "action")]
    pub truncate: bool,

    /// Empty the table first, with DELETE: readers see the old rows until the commit
    #[arg(long, group = "action")]
    pub clear: bool,

    /// Let --recreate, --truncate or --clear empty the table even if no row is loaded
    #[arg(long)]
    pub allow_empty: bool,

    /// Add the source's fields that the table lacks as columns
    #[arg(long)]
    pub add_columns: bool,

    /// Run this first, in the load's transaction; may be repeated
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    pub before_sql: Vec<String>,

    /// Run this after the rows, in the load's transaction; may be repeated
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    pub after_sql: Vec<String>,
}

impl TableOptions {
    pub(crate) fn may_create(&self) -> bool {
        self.create || self.create_if_missing || self.recreate
    }

    /// Whether the table's rows, if it has any, are replaced.
    pub(crate) fn empties(&self) -> bool {
        self.recreate || self.truncate || self.clear
    }
}
