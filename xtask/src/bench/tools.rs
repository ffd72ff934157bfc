//! The programs that are timed, and their command lines.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::copy::FileCopy;
use super::export::Export;
use super::gpload::ClusterLoad;
use super::serve::Serve;
use crate::inputs::{Form, Input};
use crate::lab::Lab;
use crate::system::is_on_path;

/// The folder, beside the inputs, for whatever a run writes.
pub const SCRATCH: &str = "scratch";

/// The names that `--without` takes.
pub const NAMES: [&str; 6] = ["longshore", "psql", "floor", "parallel-copy", "duckdb", "pgloader"];

const PARALLEL_COPY: &str = "timescaledb-parallel-copy";

#[derive(Clone, Copy)]
pub enum Tool {
    /// `longshore load`, with these flags besides the table and the connection.
    Longshore(&'static [&'static str]),
    /// `\copy` with these options.
    Psql(&'static str),
    /// What the server needs when the client does no work: rows already encoded as binary COPY,
    /// sent by two psqls.
    Floor,
    /// The same on one connection and with FREEZE, between these two scripts.
    FloorBetween(&'static str, &'static str),
    /// `\copy` into a temporary table, then `INSERT … ON CONFLICT DO UPDATE` of `lineitem`.
    PsqlMerge,
    ParallelCopy,
    /// `gzip -dc` into parallel-copy.
    GzipParallelCopy,
    /// `gzip -dc`, its lines dealt in turn to two psqls.
    GzipSplit,
    /// DuckDB's `COPY` into an attached table, with these options.
    DuckDb(&'static str),
    Pgloader,
    /// The input is what it must write.
    Export(Export),
    FileCopy(FileCopy),
    Cluster(ClusterLoad),
    Serve(Serve),
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Tool::Longshore(_) => "longshore",
            Tool::Psql(_) | Tool::PsqlMerge | Tool::GzipSplit => "psql",
            Tool::Floor | Tool::FloorBetween(..) => "floor",
            Tool::ParallelCopy | Tool::GzipParallelCopy => "parallel-copy",
            Tool::DuckDb(_) => "duckdb",
            Tool::Pgloader => "pgloader",
            Tool::Export(export) => export.name(),
            Tool::FileCopy(copy) => copy.name(),
            Tool::Cluster(load) => load.name(),
            Tool::Serve(serve) => serve.name(),
        }
    }

    pub fn is_dry_run(self) -> bool {
        matches!(self, Tool::Longshore(flags) if flags.contains(&"--dry-run"))
    }

    /// Why the tool cannot run on this input here, if it cannot.
    pub fn obstacle(self, input: &Input, server_version: u32) -> Option<String> {
        let program = match self {
            Tool::Psql(options) if options.contains("ON_ERROR") && server_version < 170_000 => {
                return Some("needs PostgreSQL 17".into());
            }
            Tool::ParallelCopy | Tool::GzipParallelCopy => Some(PARALLEL_COPY),
            Tool::DuckDb(_) | Tool::Pgloader => Some(self.name()),
            Tool::Export(export) => export.compressor(),
            Tool::Cluster(_) => return ClusterLoad::obstacle(),
            Tool::Serve(serve) => Some(serve.program()),
            _ => None,
        };
        let compressor =
            if let Form::Compressed(program) = input.form { Some(program) } else { None };
        let missing = program.into_iter().chain(compressor).find(|program| !is_on_path(program));
        missing.map(|program| format!("{program} is not on PATH"))
    }

    /// The files that the tool reads in order to load the input's rows.
    pub fn files(self, input: &Input) -> Vec<Input> {
        match self {
            Tool::Floor => vec![
                Input { suffix: "-0.bin", form: Form::BinaryHalf(0), ..*input },
                Input { suffix: "-1.bin", form: Form::BinaryHalf(1), ..*input },
            ],
            Tool::FloorBetween(..) => {
                vec![Input { suffix: ".bin", form: Form::Copy("FORMAT binary"), ..*input }]
            }
            _ => vec![*input],
        }
    }

    pub fn command(self, input: &Input, lab: &Lab, longshore: &Path) -> Result<Command> {
        let (file, table, url) = (input.name(), input.dataset.table, lab.url());
        let program = |name: &Path, arguments: &[&str]| {
            let mut command = lab.command(name)?;
            command.args(arguments);
            Ok(command)
        };
        let script = |text: &str| {
            let mut command = lab.script(text)?;
            command.args(self.files(input).iter().map(Input::name));
            command.envs([("TABLE", table), ("URL", &url)]);
            Ok(command)
        };
        match self {
            Tool::Longshore(flags) => {
                let always = ["load", &file, "--table", table, "--db", &url, "--report", "-"];
                program(longshore, &[&always, flags].concat())
            }
            Tool::Export(export) => export.command(input, lab, longshore),
            Tool::FileCopy(copy) => copy.command(input, lab, longshore),
            Tool::Cluster(load) => load.command(input, lab, longshore),
            Tool::Serve(serve) => Ok(serve.command(lab, longshore)),
            Tool::Psql(options) => lab.psql_copy(input.dataset, &file, options),
            Tool::Floor => script(
                r#"load() { "$PSQL" -Xqc "COPY $TABLE FROM STDIN (FORMAT binary)" < "$1"; }
                load "$1" & load "$2"; wait $!"#,
            ),
            Tool::FloorBetween(before, after) => script(&format!(
                r#""$PSQL" -Xq1 -v ON_ERROR_STOP=1 -c "{before}" \
                -c "COPY $TABLE FROM STDIN (FORMAT binary, FREEZE)" -c "{after}" < "$1""#
            )),
            Tool::PsqlMerge => {
                let columns = (input.dataset.columns)();
                let names = columns.split_whitespace().filter(|word| word.starts_with("l_"));
                let others = names.filter(|name| !["l_orderkey", "l_linenumber"].contains(name));
                let set: Vec<_> = others.map(|name| format!("{name} = excluded.{name}")).collect();
                script(&format!(
                    r#""$PSQL" -Xq1 -v ON_ERROR_STOP=1 -c "CREATE TEMP TABLE changes (LIKE $TABLE)" \
                    -c "COPY changes FROM STDIN CSV" -c "INSERT INTO $TABLE TABLE changes
                    ON CONFLICT (l_orderkey, l_linenumber) DO UPDATE SET {}" < "$1""#,
                    set.join(", ")
                ))
            }
            Tool::ParallelCopy => program(
                PARALLEL_COPY.as_ref(),
                &["--connection", &url, "--table", table, "--workers", "2", "--file", &file],
            ),
            Tool::GzipParallelCopy => script(&format!(
                r#"gzip -dc "$1" | {PARALLEL_COPY} --connection "$URL" --table "$TABLE" --workers 2"#
            )),
            Tool::GzipSplit => script(
                r#"gzip -dc "$1" | split -n r/2 --filter '"$PSQL" -Xqc "COPY $TABLE FROM STDIN CSV"'"#,
            ),
            Tool::DuckDb(options) => {
                let attach = format!("LOAD postgres; ATTACH '{url}' AS pg (TYPE postgres)");
                let sql = format!("{attach}; COPY pg.{table} FROM '{file}' ({options})");
                program("duckdb".as_ref(), &["-no-init", "-bail", "-c", &sql])
            }
            Tool::Pgloader => script(&format!(
                r#"pgloader --root-dir "$PWD/{SCRATCH}/" --on-error-stop --type csv \
                --with "fields terminated by ','" "$PWD/$1" "$URL?tablename=$TABLE""#
            )),
        }
    }
}
