//! The options that say what each row does to the table.

use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::Error;

#[derive(Args, Clone, Debug, Default, Serialize)]
pub struct RowOptions {
    /// What rows do to the table [default: insert]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub mode: Option<Mode>,

    /// The columns by which rows are matched [default: the primary key]
    #[arg(long, value_name = "A,B")]
    pub key: Option<String>,

    /// What becomes of a new row whose key is taken [default: error]
    #[arg(long, value_name = "POLICY", ignore_case = true)]
    pub on_conflict: Option<ConflictPolicy>,

    /// The columns that an update sets [default: all that the source gives, but the key]
    #[arg(long, value_name = "A,B")]
    pub update_columns: Option<String>,

    /// Update a matched row only if this holds, such as 'source.version > target.version'
    #[arg(long, value_name = "SQL")]
    pub update_condition: Option<String>,

    /// Apply: the field that says whether a row is an insert, an update or a delete
    #[arg(long, value_name = "FIELD")]
    pub operation_field: Option<String>,

    /// Apply: the field's values that mean insert [default: I,insert in any case]
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    pub insert_value: Vec<String>,

    /// Apply: the values that mean update [default: U,update]
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    pub update_value: Vec<String>,

    /// Apply: the values that mean delete [default: D,delete]
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    pub delete_value: Vec<String>,
}

/// What rows do to the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Add every row
    #[default]
    Insert,
    /// Update the rows that match, and skip the rest
    Update,
    /// Update the rows that match, and add the rest
    Merge,
    /// Insert, update or delete, in order, as --operation-field says
    Apply,
}

/// What becomes of a new row whose key is in the table, or earlier in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ConflictPolicy {
    /// It is a bad row
    #[default]
    Error,
    /// It is counted and dropped
    Skip,
    /// It is saved with the rejects, and the job goes on unless that passes a given --reject-limit
    Reject,
    /// It updates the row that has the key
    Overwrite,
}

impl RowOptions {
    pub(crate) fn mode(&self) -> Mode {
        self.mode.unwrap_or_default()
    }

    pub(crate) fn policy(&self) -> ConflictPolicy {
        self.on_conflict.unwrap_or_default()
    }

    /// Whether rows do more than get added.
    pub(crate) fn changes_rows(&self) -> bool {
        self.mode() != Mode::Insert || self.policy() != ConflictPolicy::Error
    }

    /// An option of one mode never passes unheeded under another.
    pub(crate) fn check(&self, may_create: bool) -> Result<(), Error> {
        let (mode, policy) = (self.mode(), self.policy());
        let applies = mode == Mode::Apply;
        let updates = mode != Mode::Insert || policy == ConflictPolicy::Overwrite;
        let has_values = [&self.insert_value, &self.update_value, &self.delete_value]
            .iter()
            .any(|values| !values.is_empty());
        let mistakes = [
            (
                self.key.is_some() && !self.changes_rows() && !may_create,
                "--key needs --mode or --on-conflict",
            ),
            (
                self.on_conflict.is_some() && matches!(mode, Mode::Update | Mode::Merge),
                "--on-conflict applies to --mode insert and apply; a merge always overwrites",
            ),
            (
                (self.update_columns.is_some() || self.update_condition.is_some()) && !updates,
                "--update-columns and --update-condition need a --mode that updates, or --on-conflict overwrite",
            ),
            (applies && self.operation_field.is_none(), "--mode apply needs --operation-field"),
            (
                !applies && (self.operation_field.is_some() || has_values),
                "--operation-field and its values need --mode apply",
            ),
        ];
        match mistakes.iter().find(|(is_made, _)| *is_made) {
            Some((_, message)) => Err(Error::Usage(message.to_string())),
            None => Ok(()),
        }
    }
}
