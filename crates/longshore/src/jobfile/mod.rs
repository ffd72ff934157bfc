//! Job files: a command line kept as YAML.
//!
//! A file is turned back into a command line and parsed as one. Its keys, their shapes and their
//! checks all come from the options' definitions, so a new option needs nothing here.

pub mod connection;
pub mod fault;
pub mod keys;
mod layers;
mod layout;
mod origin;
mod print;
mod settings;
#[cfg(test)]
mod tests;
pub mod text;
mod translate;
mod variables;
pub mod yaml;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser};
use longshore_engine::Status;

use crate::cli::{self, Cli, Command};
use crate::exit;
use crate::output::say;
use fault::Fault;
use keys::Key;
use layers::Layers;
use origin::Origin;
pub use origin::Origins;
use settings::Settings;

pub const EXAMPLES: &str = "\
Examples:
  longshore load orders.csv --table orders --print-job > orders.yaml
  longshore run orders.yaml
  longshore run orders.yaml late.csv --reject-limit 10 --remove-sources=false";

#[derive(Args)]
pub struct RunCommand {
    /// A YAML file whose keys are the options of load, export or copy
    #[arg(value_name = "JOB")]
    job: PathBuf,

    /// Options and sources that replace the file's; --SWITCH=false turns a switch off
    #[arg(value_name = "OVERRIDE", trailing_var_arg = true, allow_hyphen_values = true)]
    overrides: Vec<OsString>,

    /// Print the job as one file, with overrides and variables applied, and run nothing
    #[arg(long)]
    print_job: bool,
}

/// A job file with its overrides applied.
struct Resolved {
    command: Command,
    /// What `--print-job` shows, if it was given.
    printed: Option<String>,
}

pub fn run(run: &RunCommand, arguments: &[OsString]) -> ExitCode {
    let mut layers = Layers::default();
    match resolve(run, &mut layers) {
        Ok(Resolved { printed: Some(file), .. }) => show(&file),
        Ok(Resolved { command, .. }) => command.run(arguments),
        Err(fault) => {
            let text = |node: &yaml::Node| node.text("").ok();
            let in_file = || layers.find("report").and_then(text);
            let report = cli::report_path(arguments).or_else(|| in_file().map(PathBuf::from));
            let sources = ["sources", "source"].into_iter().filter_map(|key| layers.find(key));
            let mut keep: Vec<_> = sources.flat_map(yaml::Node::items).filter_map(text).collect();
            keep.extend(layers.paths.iter().map(|path| path.display().to_string()));
            cli::wrong_usage(&fault, report.as_deref(), &keep)
        }
    }
}

/// Answers `--print-job` on a command line that has been parsed already.
pub fn print(arguments: &[OsString]) -> ExitCode {
    match printed(arguments) {
        Ok(file) => show(&file),
        Err(problem) => cli::wrong_usage(&problem, None, &[]),
    }
}

fn printed(arguments: &[OsString]) -> Result<String, String> {
    let command = keys::commands().into_iter().find(|it| arguments[1] == it.get_name());
    let command = command.expect("only these commands have --print-job");
    let typed = Settings::typed(&command, &arguments[2..]);
    print::job_file(&command, &typed.map_err(|error| cli::problem(&error, arguments))?)
}

fn resolve(run: &RunCommand, layers: &mut Layers) -> Result<Resolved, Fault> {
    let (definition, settings, prints) = gather(run, layers)?;
    let (words, origins) = (settings.words(&definition), Origins(settings.origins()));
    let in_job = |problem: String| format!("{}: {problem}", run.job.display());
    let is_missing =
        |arg: &&clap::Arg| arg.is_required_set() && settings.get(&arg.key()).is_empty();
    if let Some(missing) = keys::of(&definition).find(is_missing) {
        return Err(in_job(format!("{} needs the key {:?}", definition.get_name(), missing.key())));
    }
    let parsed = Cli::try_parse_from(&words);
    let mut command =
        parsed.map_err(|error| in_job(origins.locate(&cli::problem(&error, &words))))?.command;
    let output = command.output().expect("a job has output options");
    let report = output.report.as_deref().map(Path::canonicalize);
    if report.is_some_and(|report| report.is_ok_and(|report| layers.paths.contains(&report))) {
        return Err(in_job("the report would be written over a job file".into()));
    }
    output.origins = origins;
    let printed = prints.then(|| print::job_file(&definition, &settings)).transpose()?;
    Ok(Resolved { command, printed })
}

/// The command, its settings, and whether they are only to be printed.
fn gather(run: &RunCommand, layers: &mut Layers) -> Result<(clap::Command, Settings, bool), Fault> {
    layers.read(&run.job, None)?;
    let command = translate::command(layers)?;
    let typed =
        Settings::typed(&command, &run.overrides).map_err(|error| match error.use_stderr() {
            true => cli::problem(&error, &run.overrides),
            false => {
                format!("for the options of this job, see longshore {} --help", command.get_name())
            }
        })?;
    let prints = run.print_job || typed.is_on("print-job");
    let mut settings = translate::settings(layers, &command, &typed)?;
    settings.override_with(&command, typed);
    Ok((command, settings, prints))
}

fn show(file: &str) -> ExitCode {
    let mut stdout = io::stdout();
    match stdout.write_all(file.as_bytes()).and_then(|()| stdout.flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            say(format!("error: cannot print the job: {error}"));
            exit::code(Status::Failed)
        }
    }
}
