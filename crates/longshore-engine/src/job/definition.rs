//! The options that describe a table to create.

use clap::Args;

#[derive(Args, Clone, Debug, Default)]
pub struct DefinitionOptions {}
