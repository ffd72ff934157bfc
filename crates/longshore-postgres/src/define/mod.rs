//! Describing a table that is to be created, and writing its DDL.

mod axis;
mod cluster;
mod names;
mod partitions;
mod syntax;
mod types;

use std::collections::HashSet;

use crate::catalog::{Column, ColumnType, Table, TableKind, Traits, list, select};
use crate::{Connection, Dialect, Error, quote_literal};
pub use names::{LONGEST_NAME, SYSTEM_COLUMNS, is_reserved, written};
pub use syntax::{Bound, Partition, Rows};

/// The most columns that PostgreSQL allows a table.
pub const MOST_COLUMNS: usize = 1600;

/// The most partitions of a table. Creating each takes several of the server's few thousand locks.
pub const MOST_PARTITIONS: usize = 2000;

/// A table to create. Its names are exact and unquoted.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    /// Without it, the first schema of the search path.
    pub schema: Option<String>,
    pub name: String,
    pub columns: Vec<NewColumn>,
    pub primary_key: Vec<String>,
    pub partitioning: Option<Partitioning>,
    /// Without it, a Greenplum-family server distributes by the primary key.
    pub distribution: Option<Distribution>,
    pub storage: Option<Storage>,
}

#[derive(Clone, Debug)]
pub struct NewColumn {
    pub name: String,
    pub ty: ColumnType,
}

#[derive(Clone, Debug)]
pub struct Partitioning {
    pub method: PartitionMethod,
    pub columns: Vec<String>,
    /// As the user gave them, so one may stand for many.
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PartitionMethod {
    Range,
    List,
    Hash,
}

/// How a Greenplum-family server spreads rows over its segments.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribution {
    By(Vec<String>),
    Random,
    Replicated,
}

/// How a Greenplum-family server stores the rows of an append-optimized table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Row,
    Column,
}

impl Definition {
    /// Finds what is wrong with the description, whatever its columns' types.
    pub fn check(&self) -> Result<(), String> {
        let columns = || self.columns.iter().map(|column| &column.name);
        columns().chain([&self.name]).try_for_each(|name| names::check(name))?;
        if self.columns.len() > MOST_COLUMNS {
            let count = self.columns.len();
            return Err(format!("a table has at most {MOST_COLUMNS} columns, not {count}"));
        }
        let partition_key = self.partitioning.as_ref().map_or(&[][..], |by| &by.columns);
        let distribution_key = match &self.distribution {
            Some(Distribution::By(key)) => &key[..],
            Some(Distribution::Random) if !self.primary_key.is_empty() => {
                return Err("--distributed-by random rules out a primary key".into());
            }
            Some(Distribution::Replicated) if self.partitioning.is_some() => {
                return Err("--distributed-by replicated rules out partitions".into());
            }
            _ => &[],
        };
        for (flag, key) in [
            ("--primary-key", &self.primary_key[..]),
            ("--partition-by", partition_key),
            ("--distributed-by", distribution_key),
        ] {
            for (place, name) in key.iter().enumerate() {
                if !columns().any(|column| column == name) {
                    return Err(format!("{flag}: there is no column {name:?}"));
                } else if key[..place].contains(name) {
                    return Err(format!("{flag} lists {name:?} twice"));
                } else if !self.primary_key.is_empty() && !self.primary_key.contains(name) {
                    return Err(format!("{flag}: the primary key must include {name:?}"));
                }
            }
        }
        self.partitioning.as_ref().map_or(Ok(()), Partitioning::check)
    }

    /// The statements that create the table and its partitions. Generated names avoid those `taken`.
    pub fn statements(
        &self,
        dialect: Dialect,
        taken: &HashSet<String>,
    ) -> Result<Vec<String>, String> {
        self.check()?;
        self.check_for(dialect)?;
        let names = |key: &[String]| list(key.iter().map(|name| written(name)));
        let mut lines: Vec<String> = self.columns.iter().map(NewColumn::sql).collect();
        if !self.primary_key.is_empty() {
            lines.push(format!("PRIMARY KEY ({})", names(&self.primary_key)));
        }
        let table = self.sql();
        let create = format!("CREATE TABLE {table} (\n    {}\n)", lines.join(",\n    "));
        let (storage, distribution) =
            (self.storage_clause(dialect), self.distribution_clause(dialect));
        let Some(by) = &self.partitioning else {
            return Ok(vec![format!("{create}{storage}{distribution}")]);
        };

        let partition_by = format!("PARTITION BY {} ({})", by.method.sql(), names(&by.columns));
        let children = self.children(by)?;
        let child_names = names::of_children(&self.name, &children, taken)?;
        if dialect == Dialect::Greenplum6 {
            let partitions = cluster::inline_partitions(&child_names, &children);
            return Ok(vec![format!(
                "{create}{storage}{distribution} {partition_by} {partitions}"
            )]);
        }
        let mut statements = vec![format!("{create} {partition_by}{distribution}")];
        for (name, child) in child_names.iter().zip(&children) {
            let (name, rows) = (self.beside(name), child.holds.sql());
            statements.push(format!("CREATE TABLE {name} PARTITION OF {table} {rows}{storage}"));
        }
        Ok(statements)
    }

    fn children(&self, by: &Partitioning) -> Result<Vec<partitions::Child>, String> {
        let key = self.columns.iter().find(|column| column.name == by.columns[0]);
        by.children(key.expect("the key was checked"))
    }

    /// The table's name in SQL.
    pub fn sql(&self) -> String {
        self.beside(&self.name)
    }

    /// The names in the table's schema that a partition's generated name could collide with.
    pub fn taken_names(&self, connection: &mut Connection) -> Result<HashSet<String>, Error> {
        if self.partitioning.is_none() {
            return Ok(HashSet::new());
        }
        let schema = self.schema.as_deref().map_or("current_schema()".into(), quote_literal);
        let sql = format!(
            "SELECT name FROM (SELECT relname, relnamespace FROM pg_class UNION ALL
                               SELECT typname, typnamespace FROM pg_type) named (name, schema)
             JOIN pg_namespace n ON n.oid = schema WHERE nspname = {schema}"
        );
        Ok(select(connection, &sql)?.iter().map(|row| row.text(0).into()).collect())
    }

    /// The table as the catalog would describe it, as far as converting rows depends on that.
    pub fn as_table(&self) -> Table {
        let column = |(column, number): (&NewColumn, i16)| Column {
            not_null: self.primary_key.contains(&column.name),
            ..column.as_column(number)
        };
        Table {
            oid: 0,
            sql: self.sql(),
            name: self.name.clone(),
            kind: TableKind::Plain,
            dialect: Dialect::Postgres,
            columns: self.columns.iter().zip(1..).map(column).collect(),
            constraints: Vec::new(),
            traits: Traits::default(),
            family: Vec::new(),
        }
    }

    fn beside(&self, name: &str) -> String {
        match &self.schema {
            Some(schema) => format!("{}.{}", written(schema), written(name)),
            None => written(name),
        }
    }
}

impl NewColumn {
    /// The name and the type.
    pub fn sql(&self) -> String {
        format!("{} {}", written(&self.name), self.ty.sql)
    }

    /// The column as the catalog would describe it.
    pub fn as_column(&self, number: i16) -> Column {
        Column {
            name: self.name.clone(),
            ty: self.ty.clone(),
            not_null: false,
            generated: false,
            may_have_default: false,
            number,
        }
    }
}

impl PartitionMethod {
    fn sql(self) -> &'static str {
        match self {
            PartitionMethod::Range => "RANGE",
            PartitionMethod::List => "LIST",
            PartitionMethod::Hash => "HASH",
        }
    }
}
