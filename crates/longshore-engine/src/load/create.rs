//! Creating the table, or adding columns to it, from what the sources hold.

use std::sync::Arc;

use longshore_postgres::Connection;
use longshore_postgres::catalog::TableName;
use longshore_storage::Source;

use super::Load;
use crate::Error;

/// Creates the table in the leader's transaction. A dry run gives the name of a temporary one.
/// Pipes among the `sources` that had to be read are replaced by their spools.
pub(super) fn create_table(
    _load: &Load,
    _leader: &mut Connection,
    _name: &TableName,
    _sources: &mut Arc<[Source]>,
) -> Result<(), Error> {
    Err(Error::Usage("tables cannot be created yet".into()))
}

/// Adds the fields that the table lacks, and says whether there were any. `table` is quoted SQL.
pub(super) fn add_columns(
    _load: &Load,
    _leader: &mut Connection,
    _table: &str,
    _sources: &mut Arc<[Source]>,
) -> Result<bool, Error> {
    Err(Error::Usage("columns cannot be added yet".into()))
}
