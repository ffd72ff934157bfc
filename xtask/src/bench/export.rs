//! Exports of `lineitem`. Each contender's lines are checked against those of `COPY TO`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::tools::{SCRATCH, Tool};
use super::workloads::Target::{FasterThan, Memory, TimeWithin};
use super::workloads::{Entry, Workload};
use crate::datasets::{Dataset, LINEITEM, LINEITEM_100};
use crate::inputs::{Form, Input, load_reference};
use crate::lab::Lab;
use crate::measure::{self, Usage};

/// Who exports, and the program whose format the file has, with its extension.
#[derive(Clone, Copy)]
pub struct Export(By, Option<(&'static str, &'static str)>);

#[derive(Clone, Copy)]
enum By {
    Longshore,
    /// Piped into the compressor, if there is one.
    Psql,
    /// Two psqls side by side, each with half of the table's pages.
    Floor,
}

const GZIP: Option<(&str, &str)> = Some(("gzip", ".gz"));
const ZSTD: Option<(&str, &str)> = Some(("zstd", ".zst"));

const fn entry(label: &'static str, export: Export, dataset: &'static Dataset) -> Entry {
    let expected = Input { dataset, suffix: "-copy.csv", form: Form::Copy("FORMAT csv") };
    (label, Tool::Export(export), expected)
}

pub const CSV_WORKLOAD: Workload = Workload {
    name: "export",
    about: "Export TPC-H lineitem to CSV; only Longshore syncs its file",
    heavy: false,
    repeats: 1,
    setup: "",
    entries: &[
        entry("Longshore", Export(By::Longshore, None), &LINEITEM),
        entry("floor", Export(By::Floor, None), &LINEITEM),
        entry("psql", Export(By::Psql, None), &LINEITEM),
    ],
    targets: &[TimeWithin(1.1, &["floor"]), Memory("Longshore", 100.0)],
};

pub const ZSTD_WORKLOAD: Workload = Workload {
    name: "export-zstd",
    about: "The same through zstd",
    entries: &[
        entry("Longshore", Export(By::Longshore, ZSTD), &LINEITEM),
        entry("psql, piped", Export(By::Psql, ZSTD), &LINEITEM),
    ],
    targets: &[FasterThan(1.5, &["psql, piped"]), Memory("Longshore", 100.0)],
    ..CSV_WORKLOAD
};

pub const GZIP_WORKLOAD: Workload = Workload {
    name: "export-gzip",
    about: "The same through gzip",
    entries: &[
        entry("Longshore", Export(By::Longshore, GZIP), &LINEITEM),
        entry("psql, piped", Export(By::Psql, GZIP), &LINEITEM),
    ],
    ..ZSTD_WORKLOAD
};

pub const SMALL_WORKLOAD: Workload = Workload {
    name: "export-small",
    about: "Export 100 rows",
    heavy: false,
    repeats: 15,
    setup: "",
    entries: &[
        entry("Longshore", Export(By::Longshore, None), &LINEITEM_100),
        entry("psql", Export(By::Psql, None), &LINEITEM_100),
    ],
    targets: &[TimeWithin(1.5, &["psql"])],
};

impl Export {
    pub fn name(self) -> &'static str {
        match self.0 {
            By::Longshore => "longshore",
            By::Psql => "psql",
            By::Floor => "floor",
        }
    }

    pub fn compressor(self) -> Option<&'static str> {
        self.1.map(|(program, _)| program)
    }

    pub fn run(self, expected: &Input, lab: &mut Lab, longshore: &Path) -> Result<Usage> {
        load_reference(lab, expected.dataset)?;
        // Otherwise the first contender would set the hint bits for the rest.
        lab.client.batch_execute(&format!("VACUUM ANALYZE {}", expected.dataset.table))?;
        lab.client.batch_execute("CHECKPOINT")?;
        let (usage, _) = measure::output(&mut self.command(expected, lab, longshore)?)?;

        let unpack = self.compressor().map_or("cat".into(), |program| format!("{program} -dc"));
        let compare =
            format!(r#"export LC_ALL=C; cmp <({unpack} {SCRATCH}/* | sort) <(sort "$1")"#);
        measure::output(lab.script(&compare)?.arg(expected.name()))
            .context("the rows differ from COPY's")?;
        Ok(usage)
    }

    pub fn command(self, expected: &Input, lab: &Lab, longshore: &Path) -> Result<Command> {
        let table = expected.dataset.table;
        let file = format!("{SCRATCH}/rows.csv{}", self.1.map_or("", |(_, extension)| extension));
        let copy = format!("COPY {table} TO STDOUT CSV");
        let with = |mut command: Command, arguments: &[&str]| {
            command.args(arguments);
            Ok(command)
        };
        match (self.0, self.compressor()) {
            (By::Longshore, _) => with(
                lab.command(longshore)?,
                &["export", &file, "--table", table, "--db", &lab.url(), "--no-header"],
            ),
            (By::Psql, None) => with(lab.command(lab.psql())?, &["-Xqc", &copy, "-o", &file]),
            (By::Psql, Some(program)) => {
                lab.script(&format!(r#""$PSQL" -Xqc '{copy}' | {program} -c > {file}"#))
            }
            (By::Floor, _) => lab.script(&format!(
                r#"middle=$("$PSQL" -XAtc "SELECT relpages / 2 FROM pg_class WHERE relname = '{table}'")
                half() {{
                    "$PSQL" -Xqc "COPY (SELECT * FROM {table} WHERE ctid $1 '($middle,0)') TO STDOUT CSV"
                }}
                half '<' > {file}.1 & half '>=' > {file}.2; wait $!"#
            )),
        }
    }
}
