//! The server that the demo and the benchmarks load into.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use longshore_testkit::Server;
use longshore_testkit::postgres::Client;

use crate::datasets::Dataset;
use crate::{install, measure, system};

const SETTINGS: &[(&str, &str)] = &[
    ("fsync", "on"),
    ("shared_buffers", "2GB"),
    ("max_wal_size", "16GB"),
    ("maintenance_work_mem", "512MB"),
];

/// A table's row count, and a sum of its rows' hashes, which does not depend on their order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checksum {
    pub rows: u64,
    pub hashes: i128,
}

pub struct Lab {
    pub client: Client,
    server: Server,
    /// The TPC-H scale factor.
    pub scale: f64,
    /// Where generated inputs are kept, and where commands run.
    pub folder: PathBuf,
    /// The dataset whose reference rows are in its table now.
    pub reference: Option<&'static str>,
}

impl Lab {
    pub fn start(scale: f64) -> Result<Lab> {
        install::ensure_postgres()?;
        let folder = system::target_folder()?.join(format!("bench-inputs/scale-{scale}"));
        fs::create_dir_all(&folder)?;
        let builder = SETTINGS
            .iter()
            .fold(Server::builder(), |builder, (name, value)| builder.setting(name, value));
        let server = builder.try_start()?;
        Ok(Lab { client: server.client(), server, scale, folder, reference: None })
    }

    pub fn setting(&mut self, name: &str) -> Result<String> {
        Ok(self.client.query_one("SELECT current_setting($1)", &[&name])?.get(0))
    }

    /// Makes a folder beside the inputs, clearing away what an earlier run left in it.
    pub fn empty_folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        fs::create_dir(&path)?;
        Ok(path)
    }

    /// Without the password, which [`Lab::command`] keeps off the command line.
    pub fn url(&self) -> String {
        format!("postgresql://postgres@127.0.0.1:{}/postgres", self.server.port())
    }

    /// The server's own psql. The one on Debian's `PATH` is a Perl wrapper that is slow to start.
    pub fn psql(&self) -> PathBuf {
        self.server.bin("psql")
    }

    /// A measured command that runs among the inputs, and whose `PG*` variables name this server.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = system::without_variables(measure::command(program)?, &["PG"]);
        command.current_dir(&self.folder).env("PGPORT", self.server.port().to_string()).envs([
            ("PGHOST", "127.0.0.1"),
            ("PGUSER", "postgres"),
            ("PGDATABASE", "postgres"),
            ("PGPASSWORD", self.server.password()),
            ("PGCLIENTENCODING", "UTF8"),
        ]);
        Ok(command)
    }

    /// A [`Lab::command`] that runs a bash script, in which `$PSQL` is the server's psql.
    pub fn script(&self, text: &str) -> Result<Command> {
        let mut command = self.command("bash")?;
        command.args(["-eo", "pipefail", "-c", text, "bash"]);
        command.env("PSQL", self.psql()).env("SHELL", "/bin/sh");
        Ok(command)
    }

    /// psql's `\copy` of one of the inputs.
    pub fn psql_copy(&self, dataset: &Dataset, file: &str, options: &str) -> Result<Command> {
        let mut command = self.command(self.psql())?;
        command.args(["-Xqc", &format!(r"\copy {} FROM '{file}' ({options})", dataset.table)]);
        Ok(command)
    }

    /// Leaves the dataset's table, empty, as the only one, and the server with nothing to write.
    pub fn fresh_table(&mut self, dataset: &Dataset) -> Result<()> {
        self.reference = None;
        self.client.batch_execute(&format!(
            "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE {} ({})",
            dataset.table,
            (dataset.columns)()
        ))?;
        Ok(self.client.batch_execute("CHECKPOINT")?)
    }

    pub fn checksum(&mut self, dataset: &Dataset) -> Result<Checksum> {
        let query = format!(
            "SELECT count(*), coalesce(sum(hashtextextended(t::text, 0)), 0)::text FROM {} t",
            dataset.table
        );
        let row = self.client.query_one(&query, &[])?;
        Ok(Checksum {
            rows: row.get::<_, i64>(0).try_into()?,
            hashes: row.get::<_, &str>(1).parse()?,
        })
    }
}
