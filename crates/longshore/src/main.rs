//! The `longshore` command.

mod cli;
mod copy;
mod exit;
mod export;
mod inspect;
mod load;
mod output;
mod progress;
mod summary;
mod task;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    match Cli::try_parse_from(&arguments) {
        Ok(cli) => match cli.command {
            Command::Load(command) => task::run(&*command, &command.output),
            Command::Export(command) => task::run(&*command, &command.output),
            Command::Copy(command) => task::run(&*command, &command.output),
            Command::Inspect(command) => inspect::run(&command),
        },
        Err(error) => cli::refuse(&error, &arguments),
    }
}
