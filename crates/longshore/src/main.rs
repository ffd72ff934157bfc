//! The `longshore` command.

mod cli;
mod exit;
mod load;
mod output;
mod progress;
mod summary;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    match Cli::try_parse_from(&arguments) {
        Ok(cli) => match cli.command {
            Command::Load(command) => load::run(&command),
        },
        Err(error) => cli::refuse(&error, &arguments),
    }
}
