//! The options under which a load means what another tool's means.

use std::num::NonZeroU64;

use clap::Args;
use serde::Serialize;

#[derive(Args, Clone, Debug, Default, Serialize)]
pub struct CompatibilityOptions {
    /// Read the sources in the database's character set
    #[arg(long, conflicts_with = "encoding")]
    pub server_encoding: bool,

    /// Let the server read dates such as 03/04/2025 by its DateStyle
    #[arg(long)]
    pub server_datestyle: bool,

    /// Unless fields are named, the sources have none for int and bigint columns that default
    /// to nextval
    #[arg(long)]
    pub omit_serial_columns: bool,

    /// Fields go to no column, whatever their names; only --expression reads them
    #[arg(long, requires = "expression")]
    pub expressions_only: bool,

    /// In --update-condition, a bare column name means the table's row
    #[arg(long, requires = "update_condition")]
    pub condition_on_target: bool,

    /// --reject-limit covers only rows that cannot be read; a broken constraint or a failing
    /// expression fails the job
    #[arg(long)]
    pub reject_only_malformed: bool,

    /// Fail when the first N rows are all bad, whatever --reject-limit allows
    #[arg(long, value_name = "N")]
    pub initial_reject_limit: Option<NonZeroU64>,

    /// Never let --method auto pick gpfdist, whose rows travel unencrypted
    #[arg(long, conflicts_with = "direct")]
    #[serde(skip)]
    pub no_gpfdist: bool,
}
