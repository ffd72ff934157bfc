//! `cargo xtask bench`: times each workload's contenders in turn, and checks what they loaded.

mod copy;
mod export;
mod gpload;
mod report;
mod serve;
mod tools;
mod workloads;

use std::path::{Path, PathBuf};
use std::{io, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::datasets::DEFAULT_SCALE;
use crate::inputs::{Expected, Form, load_reference};
use crate::lab::Lab;
use crate::measure::{self, Usage};
use crate::system;
use report::{Outcome, Report, Timing};
use tools::Tool;
use workloads::{Entry, WORKLOADS, Workload};

const USAGE: &str = "\
Usage: cargo xtask bench [WORKLOAD...] [OPTIONS]

Prints medians of interleaved runs as Markdown. Each run has a fresh table and follows a checkpoint,
with fsync on, and its rows are checked against psql's load. A wrong result from Longshore fails the
command; a missed target does not.

  --all           Include the heavy workloads, which need some 25 GB of disk
  --runs N        Runs of each contender (default 3; pgloader runs once)
  --scale F       TPC-H scale factor, to which all inputs are sized (default 0.5: 3 million rows)
  --without TOOL  Leave out longshore, psql, floor, parallel-copy, duckdb or pgloader

Peers are timed if they are on PATH: timescaledb-parallel-copy, pgloader, gpfdist, and duckdb with its
postgres extension installed. Inputs are kept in target/bench-inputs.

Workloads:
";

struct Options<'a> {
    workloads: Vec<&'static Workload>,
    runs: usize,
    scale: f64,
    without: Vec<&'a str>,
}

impl<'a> Options<'a> {
    fn parse(arguments: &[&'a str]) -> Result<Options<'a>> {
        let mut options =
            Options { workloads: vec![], runs: 3, scale: DEFAULT_SCALE, without: vec![] };
        let mut all = false;
        let mut rest = arguments.iter().copied();
        while let Some(argument) = rest.next() {
            match argument {
                "--all" => all = true,
                "--runs" => {
                    let runs = rest.next().and_then(|text| text.parse().ok());
                    options.runs =
                        runs.filter(|runs| *runs > 0).context("--runs takes 1 or more")?;
                }
                "--scale" => {
                    let scale = rest.next().and_then(|text| text.parse().ok());
                    let scale = scale.filter(|scale| (0.001..=100.0).contains(scale));
                    options.scale = scale.context("--scale takes a number from 0.001 to 100")?;
                }
                "--without" => {
                    let tool = rest.next().filter(|name| tools::NAMES.contains(name));
                    let problem = || format!("--without takes one of {}", tools::NAMES.join(", "));
                    options.without.push(tool.with_context(problem)?);
                }
                name => match WORKLOADS.iter().find(|workload| workload.name == name) {
                    Some(workload) => options.workloads.push(workload),
                    None => {
                        bail!("{name} is no workload or option; see `cargo xtask bench --help`")
                    }
                },
            }
        }
        if all || options.workloads.is_empty() {
            options.workloads =
                WORKLOADS.iter().filter(|workload| all || !workload.heavy).collect();
        }
        Ok(options)
    }
}

pub fn run(arguments: &[&str]) -> Result<()> {
    if arguments.iter().any(|argument| matches!(*argument, "--help" | "-h")) {
        print!("{USAGE}");
        for Workload { name, about, heavy, .. } in WORKLOADS {
            println!("  {name:14}  {about}{}", if *heavy { " (heavy)" } else { "" });
        }
        return Ok(());
    }
    let options = Options::parse(arguments)?;
    let is_wanted = !options.without.contains(&"longshore");
    let longshore = if is_wanted { system::longshore_binary()? } else { PathBuf::new() };
    let mut lab = Lab::start(options.scale)?;

    let mut report = Report::default();
    let mut failures = Vec::new();
    for workload in &options.workloads {
        let outcomes = run_workload(workload, &options, &mut lab, &longshore)?;
        for ((_, tool, _), outcome) in workload.entries.iter().zip(&outcomes) {
            if tool.name() == "longshore" && matches!(outcome, Outcome::Failed) {
                failures.push(workload.name);
            }
        }
        report.add(workload, &outcomes);
    }
    println!(
        "PostgreSQL {} on loopback, {} cores, scale {}.\n\n{report}",
        lab.setting("server_version")?,
        thread::available_parallelism()?,
        options.scale
    );
    failures.dedup();
    ensure!(failures.is_empty(), "Longshore failed in {}", failures.join(", "));
    Ok(())
}

fn run_workload(
    workload: &Workload,
    options: &Options,
    lab: &mut Lab,
    longshore: &Path,
) -> Result<Vec<Outcome>> {
    let outcomes = workload.entries.iter().map(|entry| prepare(entry, options, lab));
    let mut outcomes = outcomes.collect::<Result<Vec<_>>>()?;
    for round in 0..options.runs * workload.repeats {
        // Each round starts with the next contender, so that none always follows the same one.
        for index in (0..outcomes.len()).cycle().skip(round).take(outcomes.len()) {
            let entry @ (label, tool, input) = &workload.entries[index];
            let Outcome::Timed(timing) = &mut outcomes[index] else { continue };
            // It takes minutes where the others take seconds.
            if matches!(tool, Tool::Pgloader) && round > 0 {
                continue;
            }
            let expected = input.expected(lab)?;
            match run_once(workload.setup, entry, &expected, lab, longshore) {
                Ok(usage) => {
                    eprintln!("{}: {label}: {:.3} s", workload.name, usage.wall_seconds);
                    timing.runs.push(usage);
                }
                Err(error) => {
                    eprintln!("{}: {label}: {error:#}", workload.name);
                    outcomes[index] = Outcome::Failed;
                }
            }
        }
    }
    Ok(outcomes)
}

/// Makes an entry's files and reads them into the system's cache.
fn prepare((_, tool, input): &Entry, options: &Options, lab: &mut Lab) -> Result<Outcome> {
    if options.without.contains(&tool.name()) {
        return Ok(Outcome::Skipped("left out".into()));
    }
    if let Some(obstacle) = tool.obstacle(input, lab.setting("server_version_num")?.parse()?) {
        return Ok(Outcome::Skipped(obstacle));
    }
    input.expected(lab)?;
    let mut bytes = 0;
    for file in tool.files(input) {
        bytes += io::copy(&mut file.open(lab)?, &mut io::sink())?;
    }
    Ok(Outcome::Timed(Timing { input_megabytes: bytes as f64 / 1e6, runs: Vec::new() }))
}

fn run_once(
    setup: &str,
    (_, tool, input): &Entry,
    expected: &Expected,
    lab: &mut Lab,
    longshore: &Path,
) -> Result<Usage> {
    lab.empty_folder(tools::SCRATCH)?;
    if let Tool::Serve(serve) = tool {
        return serve.run(input, lab, longshore);
    }
    if let Tool::FileCopy(copy) = tool {
        return copy.run(input, lab, longshore);
    }
    if let Tool::Export(export) = tool {
        return export.run(input, lab, longshore);
    }
    if let Tool::Cluster(load) = tool {
        return load.run(input, lab, longshore);
    }
    lab.fresh_table(input.dataset)?;
    if matches!(input.form, Form::Changes) {
        load_reference(lab, input.dataset)?;
        lab.reference = None;
        lab.client.batch_execute("VACUUM ANALYZE")?;
    }
    lab.client.batch_execute(&format!("{setup}; CHECKPOINT"))?;
    let (usage, printed) = measure::output(&mut tool.command(input, lab, longshore)?)?;

    let loaded = lab.checksum(input.dataset)?;
    let wanted = if tool.is_dry_run() { 0 } else { expected.table.rows };
    ensure!(loaded.rows == wanted, "the table has {} rows, not {wanted}", loaded.rows);
    ensure!(tool.is_dry_run() || loaded == expected.table, "the rows differ from psql's load");
    if let Tool::Longshore(_) = tool {
        let report: serde_json::Value = serde_json::from_str(&printed).context("no JSON report")?;
        for (key, count) in [("rows_read", expected.read), ("rows_rejected", expected.rejects)] {
            ensure!(report[key] == count, "the report's {key} is {}, not {count}", report[key]);
        }
    }
    Ok(usage)
}
