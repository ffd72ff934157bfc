//! Updating, merging, applying changes and resolving conflicts.
//!
//! Rows are first copied to a temporary [`Stage`], each with its place in the source. A
//! [`Changer`] then moves any range of places into the table with set-based statements.

mod changer;
mod cluster;
mod sql;
mod stage;

use std::ops::AddAssign;

pub use changer::{Changer, conflicts_among};
pub use sql::Statements;
pub use stage::{Given, Stage};

use crate::catalog::{Table, UniqueKey};

/// What rows do to the table.
#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    /// Indexes into the table's columns. It is empty where the unique indexes alone decide.
    pub key: Vec<usize>,
    pub unique_keys: Vec<UniqueKey>,
    /// The columns that an update may set, if not all.
    pub updated: Option<Vec<usize>>,
    /// The user's SQL over `source` and `target`, without which a matched row is left alone.
    pub condition: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Insert(OnConflict),
    Update,
    Merge,
    /// Each row has its own [`Operation`], and inserts follow this policy.
    Apply(OnConflict),
}

/// What becomes of a new row whose key is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnConflict {
    Error,
    Skip,
    Reject,
    Overwrite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Operation {
    Insert = b'I',
    Update = b'U',
    Delete = b'D',
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// The table's rows, by the server's count.
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    /// Staged rows that changed at least one of the table's.
    pub effective: u64,
    /// Staged rows set aside under [`OnConflict::Reject`].
    pub conflicts: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Counts) {
        self.inserted += more.inserted;
        self.updated += more.updated;
        self.deleted += more.deleted;
        self.effective += more.effective;
        self.conflicts += more.conflicts;
    }
}

impl Change {
    pub fn on_conflict(&self) -> OnConflict {
        match self.action {
            Action::Insert(policy) | Action::Apply(policy) => policy,
            Action::Update => OnConflict::Error,
            Action::Merge => OnConflict::Overwrite,
        }
    }

    /// Whether a row without its whole key is bad. A plain insert just conflicts with nothing.
    pub fn needs_key(&self) -> bool {
        !matches!(self.action, Action::Insert(_))
    }

    /// Whether only the last row of each key counts.
    pub fn last_wins(&self) -> bool {
        matches!(
            self.action,
            Action::Update | Action::Merge | Action::Insert(OnConflict::Overwrite)
        )
    }

    /// The one index on which rows can conflict, if that is also the key they are matched by.
    pub fn sole_key(&self) -> Option<&UniqueKey> {
        match self.unique_keys.as_slice() {
            [only]
                if !only.columns.is_empty() && (self.key.is_empty() || only.is_on(&self.key)) =>
            {
                Some(only)
            }
            _ => None,
        }
    }

    /// Whether something other than the key may change, drop or hide rows.
    pub fn is_intercepted(&self, table: &Table) -> bool {
        let traits = &table.traits;
        table.rewrites_rows()
            || traits.statement_triggers
            || traits.change_hooks
            || traits.row_security
    }
}
