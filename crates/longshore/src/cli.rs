//! The command line. A job's own options are defined with the job.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use longshore_engine::{Error, Report, without_password};

use crate::output::{ReportFile, say};
use crate::{copy, exit, export, gpfdist, gpload, inspect, jobfile, load, serve, task};

const EXIT_CODES: &str = "\
Exit codes:
  0  done, also with rejects within the limit
  1  failed, and nothing changed
  2  wrong usage
  3  needs your attention; the message says what to run";

/// Loads files into PostgreSQL: parallel, all-or-nothing and tolerant of bad rows at once.
#[derive(Parser)]
#[command(name = "longshore", version, max_term_width = 110, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Load files into a table
    #[command(after_help = help(load::EXAMPLES), args_override_self = true)]
    Load(Box<load::LoadCommand>),

    /// Write a table or a query's rows to files
    #[command(after_help = help(export::EXAMPLES), args_override_self = true)]
    Export(Box<export::ExportCommand>),

    /// Copy a file or a tree, bytes unchanged
    #[command(after_help = help(copy::EXAMPLES), args_override_self = true)]
    Copy(Box<copy::CopyCommand>),

    /// Show a file's dialect, first rows and proposed column types; needs no database
    #[command(after_help = inspect::EXAMPLES, args_override_self = true)]
    Inspect(Box<inspect::InspectCommand>),

    /// Serve a folder's files to a cluster's external tables
    #[command(after_help = serve::EXAMPLES, args_override_self = true)]
    Serve(Box<serve::ServeCommand>),

    /// Serve with gpfdist's flags; also when the binary is linked under the name gpfdist
    Gpfdist(gpfdist::GpfdistCommand),

    /// Run a load, an export or a copy from a job file
    #[command(after_help = help(jobfile::EXAMPLES), args_override_self = true)]
    Run(jobfile::RunCommand),

    /// Run a gpload control file; also when the binary is linked under the name gpload
    Gpload(gpload::GploadCommand),
}

/// Under the name of a tool that it replaces, the binary runs the command of that name.
pub fn with_linked_name(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let name = arguments.first().and_then(|program| Path::new(program).file_stem());
    let tools = ["gpfdist", "gpload"];
    if let Some(tool) = tools.into_iter().find(|tool| name.is_some_and(|name| name == *tool)) {
        arguments.splice(..1, ["longshore".into(), tool.into()]);
    }
    arguments
}

impl Command {
    /// `arguments` are the words of the command line.
    pub fn run(mut self, arguments: &[OsString]) -> ExitCode {
        if self.output().is_some_and(|output| output.print_job) {
            return jobfile::print(arguments);
        }
        match self {
            Command::Load(command) => task::run(&*command, &command.output),
            Command::Export(command) => task::run(&*command, &command.output),
            Command::Copy(command) => task::run(&*command, &command.output),
            Command::Inspect(command) => inspect::run(&command),
            Command::Serve(command) => serve::run(&command),
            Command::Gpfdist(command) => gpfdist::run(&command),
            Command::Run(command) => jobfile::run(&command, arguments),
            Command::Gpload(command) => gpload::run(&command),
        }
    }

    /// The output options of a command that a job file can hold.
    pub fn output(&mut self) -> Option<&mut OutputOptions> {
        match self {
            Command::Load(command) => Some(&mut command.output),
            Command::Export(command) => Some(&mut command.output),
            Command::Copy(command) => Some(&mut command.output),
            Command::Serve(_) | Command::Gpfdist(_) => None,
            Command::Inspect(_) | Command::Run(_) | Command::Gpload(_) => None,
        }
    }
}

fn help(examples: &str) -> String {
    format!("{examples}\n\n{EXIT_CODES}")
}

#[derive(Args)]
pub struct OutputOptions {
    /// Write the counts and the outcome as one JSON object, on failure too; - is standard output
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Print only errors
    #[arg(long, short)]
    pub quiet: bool,

    /// Print these options as a job file, without the password, and run nothing
    #[arg(long)]
    pub print_job: bool,

    #[arg(skip)]
    pub origins: jobfile::Origins,
}

/// Answers a command line that runs no job: help, the version, or wrong usage.
pub fn refuse(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    if !error.use_stderr() {
        let _ = error.print();
        return ExitCode::SUCCESS;
    }
    say(redacted(error, arguments).trim_end());
    report_wrong_usage(&problem(error, arguments), report_path(arguments).as_deref(), &[])
}

/// Tells of wrong usage, in the report too, unless that is one of the files to `keep`.
pub fn wrong_usage(problem: &str, report: Option<&Path>, keep: &[String]) -> ExitCode {
    say(format!("error: {problem}"));
    report_wrong_usage(problem, report, keep)
}

fn report_wrong_usage(problem: &str, path: Option<&Path>, keep: &[String]) -> ExitCode {
    let report = Report::failed(Error::Usage(problem.into()));
    if let Some(path) = path {
        // The usage error has been told, and matters more than a report that cannot be written.
        let _ = ReportFile::open(path, keep).and_then(|file| file.write(&report));
    }
    exit::code(report.status)
}

/// What `--report` names on a command line that may not parse.
pub fn report_path(arguments: &[OsString]) -> Option<PathBuf> {
    let words: Vec<&str> = arguments.iter().filter_map(|argument| argument.to_str()).collect();
    let after_flag = words.windows(2).find(|pair| pair[0] == "--report").map(|pair| pair[1]);
    let path = after_flag.or_else(|| words.iter().find_map(|word| word.strip_prefix("--report=")));
    path.filter(|path| !path.starts_with("--")).map(PathBuf::from)
}

/// What is wrong with the arguments, on one line.
pub fn problem(error: &clap::Error, arguments: &[OsString]) -> String {
    let message = redacted(error, arguments);
    let is_about_it = |line: &&str| !line.starts_with("Usage:") && !line.starts_with("For more");
    let lines = message.trim_start_matches("error: ").lines().take_while(is_about_it);
    lines.map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The message may quote an argument, and a misplaced one may hold a password.
fn redacted(error: &clap::Error, arguments: &[OsString]) -> String {
    let words = arguments.iter().filter_map(|argument| argument.to_str());
    let values = words.map(|word| match word.split_once('=') {
        Some((flag, value)) if flag.starts_with("--") => value,
        _ => word,
    });
    let secrets = values.filter(|value| value.contains("://") || value.contains("password="));
    secrets.fold(error.render().to_string(), |message, secret| {
        message.replace(secret, &without_password(secret))
    })
}
