//! Which kind of server a connection reaches, and how its SQL differs.

use crate::Connection;

/// A server's SQL. Products that speak alike share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Postgres,
    /// On PostgreSQL 9.4.
    Greenplum6,
    /// Greenplum 7, YMatrix and Cloudberry, on PostgreSQL 12 or later.
    Greenplum7,
}

/// What PostgreSQL 9.4 spells in another way, or lacks.
pub(crate) struct Phrases {
    /// Of a row of `pg_class`: its `relkind` as PostgreSQL 12 would give it.
    pub relation_kind: &'static str,
    pub has_row_security: &'static str,
    pub is_partition: &'static str,
    /// Of a row of `pg_attribute`.
    pub is_generated: &'static str,
    pub is_identity: &'static str,
    /// Of a row of `pg_index`: how many of its columns are its key.
    pub key_length: &'static str,
    /// Of a row of `pg_collation`.
    pub is_deterministic: &'static str,
    /// Lets an INSERT give identity columns their values.
    pub overriding: &'static str,
    /// Statements that suit a transaction to a load.
    pub load_settings: &'static str,
}

const CURRENT: Phrases = Phrases {
    relation_kind: "relkind",
    has_row_security: "row_security_active(oid)",
    is_partition: "relispartition",
    is_generated: "attgenerated <> ''",
    is_identity: "attidentity <> ''",
    key_length: "indnkeyatts",
    is_deterministic: "collisdeterministic",
    overriding: "OVERRIDING SYSTEM VALUE",
    load_settings: "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL jit = off;
                    SET LOCAL plan_cache_mode = force_generic_plan;",
};

const GREENPLUM_6: Phrases = Phrases {
    relation_kind: "CASE WHEN relstorage = 'x' THEN 'f'
                         WHEN relhassubclass AND pg_class.oid IN (SELECT parrelid FROM pg_partition
                           UNION ALL SELECT parchildrelid FROM pg_partition_rule) THEN 'p'
                         ELSE relkind::text END",
    has_row_security: "false",
    is_partition: "indrelid IN (SELECT parchildrelid FROM pg_partition_rule)",
    is_generated: "false",
    is_identity: "false",
    key_length: "indnatts",
    is_deterministic: "true",
    overriding: "",
    load_settings: "",
};

impl Dialect {
    /// Whether rows live on segments behind a coordinator.
    pub fn is_cluster(self) -> bool {
        self != Dialect::Postgres
    }

    /// What follows the columns of a table that any segment may hold any row of.
    pub fn anywhere(self) -> &'static str {
        if self.is_cluster() { " DISTRIBUTED RANDOMLY" } else { "" }
    }

    /// What follows the columns of a temporary table, whatever storage the server prefers.
    pub(crate) fn heap(self) -> &'static str {
        if self.is_cluster() { " WITH (appendonly = false)" } else { "" }
    }

    pub(crate) fn phrases(self) -> &'static Phrases {
        if self == Dialect::Greenplum6 { &GREENPLUM_6 } else { &CURRENT }
    }
}

impl Connection {
    /// Known from what the server announced at login, so asking costs nothing.
    pub fn dialect(&self) -> Dialect {
        match self.parameter("gp_server_version") {
            None => Dialect::Postgres,
            Some(_) if self.version() < 120_000 => Dialect::Greenplum6,
            Some(_) => Dialect::Greenplum7,
        }
    }
}

/// The product and its version, from the text of `version()`.
pub(crate) fn product(version: &str) -> String {
    // YMatrix names Greenplum too.
    let names = [
        ("(MatrixDB ", "YMatrix"),
        ("(Apache Cloudberry ", "Cloudberry"),
        ("(Cloudberry Database ", "Cloudberry"),
        ("(Greenplum Database ", "Greenplum"),
        ("PostgreSQL ", "PostgreSQL"),
    ];
    let named = names.iter().find_map(|(mark, name)| {
        let number = version.split_once(mark)?.1.split([' ', ')', ',']).next()?;
        Some(format!("{name} {number}"))
    });
    named.unwrap_or_else(|| version.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn products_are_named_by_their_own_versions() {
        for (version, product) in [
            ("PostgreSQL 15.18 (Debian 15.18-0+deb12u1) on x86_64", "PostgreSQL 15.18"),
            ("PostgreSQL 9.4.26 (Greenplum Database 6.24.3 build dev) on", "Greenplum 6.24.3"),
            ("PostgreSQL 14.4 (Cloudberry Database 1.6.0 build 1) on", "Cloudberry 1.6.0"),
            ("PostgreSQL 14.4 (Apache Cloudberry 2.0.0 build 1) on", "Cloudberry 2.0.0"),
            ("PostgreSQL 12 (MatrixDB 5.2.1) (Greenplum Database 7.0.0+dev)", "YMatrix 5.2.1"),
        ] {
            assert_eq!(super::product(version), product);
        }
    }
}
