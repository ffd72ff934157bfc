//! The `longshore` command.

mod cli;
mod copy;
mod exit;
mod export;
mod gpfdist;
mod gpload;
mod inspect;
mod jobfile;
mod load;
mod output;
mod progress;
#[cfg(test)]
mod reference;
mod serve;
mod summary;
mod task;

use std::process::ExitCode;

use clap::Parser;

use cli::Cli;

fn main() -> ExitCode {
    let arguments = cli::with_linked_name(std::env::args_os().collect());
    match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli.command.run(&arguments),
        Err(error) => cli::refuse(&error, &arguments),
    }
}
