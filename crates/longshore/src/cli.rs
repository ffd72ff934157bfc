//! The command line. A job's own options are defined with the job.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use longshore_engine::{Error, Report, without_password};

use crate::output::{ReportFile, say};
use crate::{copy, exit, export, inspect, load};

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
}

/// Answers a command line that runs no job: help, the version, or wrong usage.
pub fn refuse(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    if !error.use_stderr() {
        let _ = error.print();
        return ExitCode::SUCCESS;
    }
    // The message may quote an argument, and a misplaced one may hold a password.
    let words: Vec<&str> = arguments.iter().filter_map(|argument| argument.to_str()).collect();
    let secrets = words.iter().filter(|word| word.contains("://") || word.contains("password="));
    let message = secrets.fold(error.render().to_string(), |message, word| {
        message.replace(word, &without_password(word))
    });
    say(message.trim_end());

    let report =
        Report::failed(Error::Usage(message.lines().next().unwrap_or("").replace("error: ", "")));
    let after_flag = words.windows(2).find(|pair| pair[0] == "--report").map(|pair| pair[1]);
    let path = after_flag.or_else(|| words.iter().find_map(|word| word.strip_prefix("--report=")));
    if let Some(path) = path.filter(|path| !path.starts_with("--")) {
        // The usage error has been told, and matters more than a report that cannot be written.
        let _ = ReportFile::open(path.as_ref(), &[]).and_then(|file| file.write(&report));
    }
    exit::code(report.status)
}
