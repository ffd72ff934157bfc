//! `lineitem` into a Greenplum cluster, beside its own gpload. Each load is checked against psql's
//! into PostgreSQL.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Result, ensure};
use longshore_testkit::Database;
use longshore_testkit::postgres::{Client, Config};

use super::tools::{SCRATCH, Tool};
use super::workloads::Target::{FasterThan, Memory};
use super::workloads::{Entry, Workload};
use crate::datasets::LINEITEM;
use crate::inputs::{Input, csv, load_reference};
use crate::lab::Lab;
use crate::measure::{self, Usage};

/// The name by which the segments reach this machine.
const HOST: &str = "LONGSHORE_TEST_GPFDIST_HOST";

#[derive(Clone, Copy)]
pub enum ClusterLoad {
    /// `longshore gpload`, on the control file that gpload gets.
    DropIn,
    /// `longshore load` with this method.
    Method(&'static str),
    Gpload,
    Psql,
}

const fn entry(label: &'static str, load: ClusterLoad) -> Entry {
    (label, Tool::Cluster(load), csv(&LINEITEM))
}

pub const WORKLOAD: Workload = Workload {
    name: "gpload",
    about: "Append lineitem to the cluster that LONGSHORE_TEST_GREENPLUM names",
    heavy: false,
    repeats: 1,
    setup: "",
    entries: &[
        entry("Longshore as gpload", ClusterLoad::DropIn),
        entry("Longshore, copy", ClusterLoad::Method("copy")),
        entry("Longshore, gpfdist", ClusterLoad::Method("gpfdist")),
        entry("gpload", ClusterLoad::Gpload),
        entry("psql", ClusterLoad::Psql),
    ],
    targets: &[FasterThan(1.5, &["gpload"]), Memory("Longshore as gpload", 100.0)],
};

impl ClusterLoad {
    pub fn name(self) -> &'static str {
        match self {
            ClusterLoad::DropIn | ClusterLoad::Method(_) => "longshore",
            ClusterLoad::Gpload => "gpload",
            ClusterLoad::Psql => "psql",
        }
    }

    pub fn obstacle() -> Option<String> {
        if !longshore_testkit::on_cluster() {
            return Some("needs LONGSHORE_TEST_GREENPLUM".into());
        }
        let version = Command::new("gpload").arg("--version").output();
        let is_real =
            version.is_ok_and(|it| !String::from_utf8_lossy(&it.stderr).contains("Longshore"));
        (!is_real).then(|| "Greenplum's gpload is not on PATH".into())
    }

    pub fn run(self, input: &Input, lab: &mut Lab, longshore: &Path) -> Result<Usage> {
        static EXPECTED: OnceLock<(i64, i64)> = OnceLock::new();
        let table = input.dataset.table;
        if EXPECTED.get().is_none() {
            load_reference(lab, input.dataset)?;
            let _ = EXPECTED.set(checksum(&mut lab.client, table)?);
            lab.client.batch_execute("CHECKPOINT")?;
        }
        let database = Database::new();
        let (mut client, columns) = (database.client(), (input.dataset.columns)());
        client.batch_execute(&format!(
            "CREATE TABLE {table} ({columns}) DISTRIBUTED BY (l_orderkey)"
        ))?;
        client.batch_execute("CHECKPOINT")?;

        let mut command = self.command(input, lab, longshore)?;
        let (config, (host, port)) = (database.url().parse::<Config>()?, database.host_port());
        command
            .env("PGHOST", host)
            .env("PGPORT", port.to_string())
            .env("PGDATABASE", database.name());
        command.env("PGUSER", config.get_user().unwrap_or_default());
        command.env("PGPASSWORD", str::from_utf8(config.get_password().unwrap_or_default())?);
        let (usage, _) = measure::output(&mut command)?;
        ensure!(
            Some(&checksum(&mut client, table)?) == EXPECTED.get(),
            "the rows differ from psql's load"
        );
        Ok(usage)
    }

    pub fn command(self, input: &Input, lab: &Lab, longshore: &Path) -> Result<Command> {
        let (file, table) = (input.name(), input.dataset.table);
        let host = env::var(HOST).unwrap_or("127.0.0.1".into());
        let (control, log) = (format!("{SCRATCH}/control.yml"), format!("{SCRATCH}/gpload.log"));
        let keys = format!(
            "VERSION: 1.0.0.1\nGPLOAD:\n  INPUT:\n    - SOURCE: {{LOCAL_HOSTNAME: ['{host}'], FILE: [{file}]}}\n    \
             - FORMAT: csv\n  OUTPUT:\n    - TABLE: {table}\n"
        );
        fs::write(lab.folder.join(&control), keys)?;
        let (program, arguments) = match self {
            ClusterLoad::DropIn => (longshore, vec!["gpload", "-f", &control, "-l", &log]),
            ClusterLoad::Gpload => ("gpload".as_ref(), vec!["-f", &control, "-l", &log]),
            ClusterLoad::Method(method) => (
                longshore,
                vec!["load", &file, "-t", table, "--method", method, "--gpfdist-host", &host],
            ),
            ClusterLoad::Psql => return lab.psql_copy(input.dataset, &file, "FORMAT csv"),
        };
        let mut command = lab.command(program)?;
        command.args(arguments);
        Ok(command)
    }
}

/// The row count and a sum of the rows' hashes, in SQL that Greenplum 6 has too.
fn checksum(client: &mut Client, table: &str) -> Result<(i64, i64)> {
    let sql = format!("SELECT count(*), coalesce(sum(hashtext(t::text)), 0) FROM {table} t");
    let row = client.query_one(&sql, &[])?;
    Ok((row.get(0), row.get(1)))
}
