//! `cargo xtask demo`: one load with bad rows, beside psql's load of the good ones.

use std::fs;
use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::datasets::LINEITEM;
use crate::inputs::{ALL_FAULTS, Form, Input, csv};
use crate::lab::Lab;
use crate::{measure, system};

/// About 1.2 million rows.
const SCALE: f64 = 0.2;
const CLEAN: Input = csv(&LINEITEM);
const SPOILED: Input = Input {
    suffix: "-vendor.csv",
    form: Form::Spoiled { every: 250_000, faults: ALL_FAULTS },
    ..CLEAN
};

pub fn run() -> Result<()> {
    let mut lab = Lab::start(SCALE)?;
    let binary = system::longshore_binary()?;
    let megabytes = SPOILED.open(&mut lab)?.metadata()?.len() / 1_000_000;
    let expected = SPOILED.expected(&mut lab)?;
    let (file, good, bad) = (SPOILED.name(), expected.table.rows, expected.rejects);
    let version = lab.setting("server_version")?;
    println!("\nA private PostgreSQL {version} is running, with an empty table lineitem.");
    println!("{file} has {megabytes} MB of TPC-H rows: {good} good ones and {bad} bad.");

    let rejects = lab.empty_folder("rejects")?;
    let arguments =
        format!("load {file} --table lineitem --reject-limit 100 --rejects rejects/bad.csv");
    println!("\n$ longshore {arguments}");
    lab.fresh_table(&LINEITEM)?;
    let mut load = lab.command(binary)?;
    let (longshore, _) = measure::output(load.args(arguments.split(' ')).stderr(Stdio::inherit()))?;
    ensure!(lab.checksum(&LINEITEM)? == expected.table, "the table differs from psql's load");

    let mut saved = fs::read_dir(rejects)?.collect::<Result<Vec<_>, _>>()?;
    saved.sort_by_key(fs::DirEntry::file_name);
    for entry in saved {
        print!(
            "\n$ cat rejects/{}\n{}",
            entry.file_name().display(),
            fs::read_to_string(entry.path())?
        );
    }

    lab.fresh_table(&LINEITEM)?;
    let (psql, _) = measure::output(&mut lab.psql_copy(&LINEITEM, &CLEAN.name(), "FORMAT csv")?)?;
    println!("\nlongshore   {:5.2} s   setting the bad rows aside", longshore.wall_seconds);
    println!("psql \\copy  {:5.2} s   given only the good rows", psql.wall_seconds);
    println!("\nBoth loaded the same {good} rows. The files are in {}.", lab.folder.display());
    Ok(())
}
