//! The options that describe a table to create.

use clap::{Args, ValueEnum};
use longshore_postgres::define::{
    Definition, Distribution, PartitionMethod, Partitioning, Storage,
};

use super::names;
use crate::Error;

/// The columns come from the sources, or from `--columns` and `--type`.
#[derive(Args, Clone, Debug, Default)]
pub struct DefinitionOptions {
    /// The columns of the primary key [default: those of --key, else none]
    #[arg(long, value_name = "A,B")]
    pub primary_key: Option<String>,

    /// Partition the table by range(COLUMN), list(COLUMN) or hash(A,B)
    #[arg(long, value_name = "METHOD(COLUMN)")]
    pub partition_by: Option<String>,

    /// Partitions: 'start A [exclusive] end B [inclusive] [every STEP]', where an end that is left
    /// out is open, 'values A,B', 'modulus N [remainder R]' or default; may be repeated
    #[arg(long, value_name = "[NAME=]ROWS", requires = "partition_by")]
    pub partition: Vec<String>,

    /// Greenplum family: the distribution key, or random or replicated [default: the primary key, else random]
    #[arg(long, value_name = "A,B")]
    pub distributed_by: Option<String>,

    /// Greenplum family: make the table append-optimized, by row or by column [default: heap]
    #[arg(long, value_name = "STORAGE", ignore_case = true)]
    pub storage: Option<StorageName>,
}

/// How a Greenplum-family server stores a table's rows.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum StorageName {
    Row,
    Column,
}

impl DefinitionOptions {
    /// Finds options that are malformed, or that would pass unheeded.
    pub(crate) fn check(&self, may_create: bool) -> Result<(), Error> {
        let given = [
            ("--primary-key", self.primary_key.is_some()),
            ("--partition-by", self.partition_by.is_some()),
            ("--distributed-by", self.distributed_by.is_some()),
            ("--storage", self.storage.is_some()),
        ];
        match given.iter().find(|(_, is_given)| *is_given && !may_create) {
            Some((flag, _)) => Err(Error::Usage(format!(
                "{flag} describes a new table; add --create, --create-if-missing or --recreate"
            ))),
            None => self.describe(&None, &mut |_, name| Ok(name.into())).map(drop),
        }
    }

    /// All but the table's name and columns. `column` gives the one that a flag's name means.
    pub(crate) fn describe(
        &self,
        matching_key: &Option<String>,
        column: &mut dyn FnMut(&str, &str) -> Result<String, Error>,
    ) -> Result<Definition, Error> {
        let mut key = |flag: &str, list: &str| -> Result<Vec<String>, Error> {
            let unnamed = || Error::Usage(format!("{flag}: list the columns like A,B"));
            names(list).into_iter().map(|name| column(flag, &name.ok_or_else(unnamed)?)).collect()
        };
        let mut definition = Definition::default();
        if let Some(list) = &self.primary_key {
            definition.primary_key = key("--primary-key", list)?;
        } else if let Some(list) = matching_key {
            definition.primary_key = key("--key", list)?;
        }
        if let Some(written) = &self.partition_by {
            let (method, list) = partition_by(written).ok_or_else(|| {
                Error::Usage(
                    "--partition-by: write range(COLUMN), list(COLUMN) or hash(A,B)".into(),
                )
            })?;
            let partitions: Result<_, _> = self.partition.iter().map(|it| it.parse()).collect();
            let partitions = partitions.map_err(Error::Usage)?;
            let partitioning =
                Partitioning { method, columns: key("--partition-by", list)?, partitions };
            partitioning.check().map_err(Error::Usage)?;
            definition.partitioning = Some(partitioning);
        }
        if let Some(list) = &self.distributed_by {
            definition.distribution = Some(match &*list.trim().to_ascii_lowercase() {
                "random" | "randomly" => Distribution::Random,
                "replicated" => Distribution::Replicated,
                _ => Distribution::By(key("--distributed-by", list)?),
            });
        }
        definition.storage = self.storage.map(|storage| match storage {
            StorageName::Row => Storage::Row,
            StorageName::Column => Storage::Column,
        });
        Ok(definition)
    }
}

fn partition_by(written: &str) -> Option<(PartitionMethod, &str)> {
    let (method, list) = written.trim().strip_suffix(')')?.split_once('(')?;
    let method = match &*method.trim().to_ascii_lowercase() {
        "range" => PartitionMethod::Range,
        "list" => PartitionMethod::List,
        "hash" => PartitionMethod::Hash,
        _ => return None,
    };
    Some((method, list))
}
