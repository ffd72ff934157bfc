//! The `cargo xtask` commands.

mod bench;
mod datasets;
mod demo;
mod inputs;
mod install;
mod lab;
mod measure;
mod system;

use std::env;
use std::process::ExitCode;

use anyhow::Result;
use longshore_testkit::Server;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  demo                 Load TPC-H rows with a few bad ones, and show psql's time beside it
  demo FILE [OPTIONS]  Load your own file into a new table; the options are those of `longshore load`
  test [ARGS...]       Run `cargo test --workspace ARGS...`
  bench [WORKLOAD...]  Time Longshore beside psql and its peers; see `cargo xtask bench --help`

Each starts a private PostgreSQL server, and installs the system's package if there is none.

  LONGSHORE_PG_BIN     The folder of the PostgreSQL programs to use
  LONGSHORE_BIN        A longshore binary to run, instead of building one
  TMPDIR               Where the server keeps its data
";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let result = match arguments[..] {
        ["demo"] => demo::run(),
        ["demo", ref rest @ ..] => demo::with_own_file(rest),
        ["test", ref rest @ ..] => test(rest),
        ["bench", ref rest @ ..] => bench::run(rest),
        [measure::SUBCOMMAND, program, ref rest @ ..] => measure::run_and_print(program, rest),
        [] | ["help" | "--help" | "-h"] => {
            print!("{USAGE}");
            Ok(())
        }
        _ => {
            eprint!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn test(arguments: &[&str]) -> Result<()> {
    install::ensure_postgres()?;
    let server = Server::builder().try_start()?;
    let names_a_package = (arguments.iter().take_while(|argument| **argument != "--"))
        .any(|argument| argument.starts_with("-p") || argument.starts_with("--package"));
    system::run(
        system::cargo()
            .arg("test")
            .args((!names_a_package).then_some("--workspace"))
            .args(arguments)
            .env("LONGSHORE_TEST_DB", server.url()),
    )
}
