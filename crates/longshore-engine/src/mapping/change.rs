//! Binding the job's mode, key and conflict policy to the table.

use longshore_postgres::catalog::UniqueKey;
use longshore_postgres::change::{Action, Change, OnConflict, Operation};

use super::Binder;
use crate::Error;
use crate::job::{self, ConflictPolicy, Mode};

/// How a row says what it does.
pub(crate) struct Operations {
    pub target: usize,
    pub values: Vec<(String, Operation)>,
}

impl Operations {
    /// An exact match comes first, so that values may differ in case alone.
    pub fn named(&self, value: &[u8]) -> Option<Operation> {
        let mut values = self.values.iter();
        let exact = values.clone().find(|(known, _)| known.as_bytes() == value);
        let loose =
            || values.find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(value.trim_ascii()));
        exact.or_else(loose).map(|(_, operation)| *operation)
    }
}

impl Binder<'_> {
    pub(super) fn change(&self, unique_keys: Vec<UniqueKey>) -> Result<Option<Change>, Error> {
        let rows = &self.job.rows;
        let policy = match rows.policy() {
            ConflictPolicy::Error => OnConflict::Error,
            ConflictPolicy::Skip => OnConflict::Skip,
            ConflictPolicy::Reject => OnConflict::Reject,
            ConflictPolicy::Overwrite => OnConflict::Overwrite,
        };
        let action = match rows.mode() {
            _ if !rows.changes_rows() => return Ok(None),
            Mode::Insert => Action::Insert(policy),
            Mode::Update => Action::Update,
            Mode::Merge => Action::Merge,
            Mode::Apply => Action::Apply(policy),
        };
        let indexes_decide =
            matches!(action, Action::Insert(OnConflict::Skip | OnConflict::Reject));
        let primary = unique_keys.iter().find(|key| key.is_primary && !key.columns.is_empty());
        let only =
            unique_keys.first().filter(|key| unique_keys.len() == 1 && !key.columns.is_empty());
        let key = match self.columns("--key", &rows.key)? {
            Some(key) if indexes_decide && unique_keys.iter().any(|unique| unique.is_on(&key)) => {
                Vec::new()
            }
            Some(key) => key,
            None if indexes_decide && !unique_keys.is_empty() => Vec::new(),
            None => match primary.or(only) {
                Some(key) => key.columns.clone(),
                None => {
                    return Err(Error::Usage(format!(
                        "{} has no primary key; name the columns that identify a row with --key",
                        self.table.sql
                    )));
                }
            },
        };
        if let Some(&computed) = key.iter().find(|&&column| self.table.columns[column].generated) {
            return Err(Error::Usage(format!(
                "rows cannot be matched by {}, which is generated; name the columns that it comes from with --key",
                self.names.get(computed)
            )));
        }
        let updated = self.columns("--update-columns", &rows.update_columns)?;
        let condition = match &rows.update_condition {
            // The server looks a bare name up in the nearest scope first.
            Some(sql) if self.job.compatibility.condition_on_target => {
                Some(format!("(SELECT ({sql}\n) FROM (SELECT target.*) longshore_target)"))
            }
            condition => condition.clone(),
        };
        Ok(Some(Change { action, key, unique_keys, updated, condition }))
    }

    pub(super) fn operations(&self) -> Result<Option<Operations>, Error> {
        let rows = &self.job.rows;
        let Some(field) = &rows.operation_field else { return Ok(None) };
        let kinds = [
            (&rows.insert_value, ["I", "insert"], Operation::Insert),
            (&rows.update_value, ["U", "update"], Operation::Update),
            (&rows.delete_value, ["D", "delete"], Operation::Delete),
        ];
        let mut values: Vec<(String, Operation)> = Vec::new();
        for (given, _, operation) in kinds {
            for value in given {
                if values.iter().any(|(known, other)| known == value && *other != operation) {
                    return Err(Error::Usage(format!(
                        "the value {value:?} is given for two operations"
                    )));
                }
                values.push((value.clone(), operation));
            }
        }
        for (_, usual, operation) in kinds.iter().filter(|(given, ..)| given.is_empty()) {
            let is_free =
                |value: &&&str| values.iter().all(|(known, _)| !known.eq_ignore_ascii_case(value));
            let free: Vec<_> =
                usual.iter().filter(is_free).map(|value| (value.to_string(), *operation)).collect();
            values.extend(free);
        }
        Ok(Some(Operations { target: self.find("--operation-field", field)?, values }))
    }

    fn columns(&self, flag: &str, list: &Option<String>) -> Result<Option<Vec<usize>>, Error> {
        let Some(list) = list else { return Ok(None) };
        let mut columns = Vec::new();
        for name in job::names(list).into_iter().flatten() {
            match self.find_column(flag, &name)? {
                column if column >= self.table.columns.len() => {
                    return Err(self.unknown(flag, &name));
                }
                column if columns.contains(&column) => {}
                column => columns.push(column),
            }
        }
        match columns.is_empty() {
            true => Err(Error::Usage(format!("{flag} names no column"))),
            false => Ok(Some(columns)),
        }
    }
}
