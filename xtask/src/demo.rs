//! `cargo xtask demo`: one load with bad rows, beside psql's load of the good ones; or a load
//! of the user's own file.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use longshore_testkit::Server;

use crate::datasets::LINEITEM;
use crate::inputs::{ALL_FAULTS, Form, Input, csv};
use crate::lab::Lab;
use crate::{install, measure, system};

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

/// `arguments` are a file, and any options for loading it.
pub fn with_own_file(arguments: &[&str]) -> Result<()> {
    install::ensure_postgres()?;
    let binary = system::longshore_binary()?;
    let server = Server::builder().try_start()?;
    let command = |program| {
        let mut command = system::without_variables(Command::new(program), &["PG"]);
        command.env("PGPORT", server.port().to_string()).envs([
            ("PGHOST", "127.0.0.1"),
            ("PGUSER", "postgres"),
            ("PGDATABASE", "postgres"),
            ("PGPASSWORD", server.password()),
        ]);
        command
    };
    let rejects = system::target_folder()?.join("demo-rejects");
    if rejects.exists() {
        fs::remove_dir_all(&rejects)?;
    }
    fs::create_dir(&rejects)?;
    let rejects = rejects.join("bad").display().to_string();
    let defaults = ["--reject-limit", "100", "--rejects", &rejects];
    let load = [&["load"], &defaults[..], arguments, &["--table", "demo", "--create"]].concat();
    println!("\nA private PostgreSQL server is running, until this ends.");
    println!("\n$ longshore {}", load.join(" "));
    system::run(command(binary).args(load))?;

    for sql in [r"\d demo", "SELECT * FROM demo LIMIT 10"] {
        println!("\n$ psql -c '{sql}'");
        system::run(command(server.bin("psql")).args(["-X", "--pset=pager=off", "-c", sql]))?;
    }
    Ok(())
}
