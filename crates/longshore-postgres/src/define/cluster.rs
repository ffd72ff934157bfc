//! What a Greenplum-family server adds to a table's DDL, and Greenplum 6's own partitions.

use super::partitions::{Child, Holds, Limit};
use super::{Definition, Distribution, PartitionMethod, Rows, Storage, written};
use crate::catalog::{list, select_one};
use crate::{Connection, Dialect, Error, quote_literal};

impl Definition {
    /// Finds what the server cannot create.
    pub(super) fn check_for(&self, dialect: Dialect) -> Result<(), String> {
        if dialect != Dialect::Greenplum6 {
            return Ok(());
        }
        let by = self.partitioning.as_ref();
        if by.is_some_and(|by| by.method == PartitionMethod::Hash) {
            Err("Greenplum 6 has no hash partitions; --distributed-by spreads rows by hash".into())
        } else if by.is_some_and(|by| by.partitions.iter().all(|it| it.rows == Rows::Default)) {
            Err("Greenplum 6 needs a partition besides the default".into())
        } else if self.storage.is_some() && !self.primary_key.is_empty() {
            Err("on Greenplum 6, --storage rules out a primary key; --key works without one".into())
        } else {
            Ok(())
        }
    }

    pub(super) fn storage_clause(&self, dialect: Dialect) -> &'static str {
        match self.storage.filter(|_| dialect.is_cluster()) {
            Some(Storage::Row) => " WITH (appendonly = true, orientation = row)",
            Some(Storage::Column) => " WITH (appendonly = true, orientation = column)",
            None => "",
        }
    }

    pub(super) fn distribution_clause(&self, dialect: Dialect) -> String {
        let key = match &self.distribution {
            _ if !dialect.is_cluster() => return String::new(),
            Some(Distribution::Replicated) => return " DISTRIBUTED REPLICATED".into(),
            Some(Distribution::By(key)) => key,
            None if !self.primary_key.is_empty() => &self.primary_key,
            Some(Distribution::Random) | None => return dialect.anywhere().into(),
        };
        format!(" DISTRIBUTED BY ({})", list(key.iter().map(|name| written(name))))
    }

    /// Whether the table, now created, has as many open ends as were asked for. Greenplum 6
    /// closes one that runs into another partition, where PostgreSQL reports the overlap.
    pub fn kept_open_ends(&self, connection: &mut Connection) -> Result<bool, Error> {
        let ranges = self.partitioning.as_ref().filter(|by| by.method == PartitionMethod::Range);
        let Some(by) = ranges.filter(|_| connection.dialect() == Dialect::Greenplum6) else {
            return Ok(true);
        };
        let children = self.children(by).map_err(Error::Settings)?;
        let limits = children.iter().flat_map(|child| match &child.holds {
            Holds::Range(from, to) => vec![from, to],
            _ => Vec::new(),
        });
        let sql = format!(
            "SELECT count(nullif(parrangestart::text, '<>')) + count(nullif(parrangeend::text, '<>'))
             FROM pg_partition_rule JOIN pg_partition p ON p.oid = paroid
             WHERE parrelid = {}::regclass AND NOT parisdefault",
            quote_literal(&self.sql())
        );
        let closed = limits.filter(|limit| !matches!(limit, Limit::Open)).count();
        Ok(select_one(connection, &sql)?.parse::<usize>(0)? == closed)
    }
}

/// The list that follows Greenplum 6's `PARTITION BY`. Each child has its table's name.
pub(super) fn inline_partitions(names: &[String], children: &[Child]) -> String {
    let mut named: Vec<_> = names.iter().zip(children).collect();
    // An open end beside a closed one would take its bound from it.
    named.sort_by_key(|(_, child)| match &child.holds {
        Holds::Range(Limit::Open, _) => 0,
        Holds::Range(_, Limit::Open) => 2,
        Holds::Default => 3,
        _ => 1,
    });
    let partition = |(name, child): (&String, &Child)| {
        let limit = |limit: &Limit, word: &str, after: &str| match limit {
            Limit::Open => String::new(),
            Limit::At(value) => format!(" {word} ({value})"),
            Limit::After { moment, .. } => format!(" {word} ({moment}) {after}"),
        };
        let (kind, rows) = match &child.holds {
            Holds::Default => ("DEFAULT ", String::new()),
            Holds::List(values) => ("", format!(" VALUES ({values})")),
            Holds::Range(from, to) => {
                ("", limit(from, "START", "EXCLUSIVE") + &limit(to, "END", "INCLUSIVE"))
            }
            Holds::Hash { .. } => unreachable!("hash partitions were refused"),
        };
        let (partition, table) = (crate::quote_identifier(name), quote_literal(name));
        format!("{kind}PARTITION {partition}{rows} WITH (tablename = {table})")
    };
    format!("(\n    {}\n)", named.into_iter().map(partition).collect::<Vec<_>>().join(",\n    "))
}
