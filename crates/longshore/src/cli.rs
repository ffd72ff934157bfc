//! The command line. A job's own options are defined with the job.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use longshore_engine::job::Job;
use longshore_engine::{Error, Report, without_password};

use crate::exit;
use crate::output::{ReportFile, say};

const EXIT_CODES: &str = "\
Exit codes:
  0  done, also with rejects within the limit
  1  failed, and nothing changed
  2  wrong usage
  3  needs your attention; the message says what to run";

const LOAD_EXAMPLES: &str = "\
Examples:
  longshore load orders.csv --table orders --db postgresql://etl@db/shop
  longshore load 'inbox/*.csv.gz' --table orders --reject-limit 100 --rejects bad.csv
  longshore load feed.dat --table items --delimiter '~|~' --columns id,-,name --no-header
  longshore load export.csv --table sales --date-format DD/MM/YYYY --decimal-comma
  psql -c 'COPY t TO STDOUT' old | longshore load - --table t --format text
  longshore load orders.csv --table orders --dry-run";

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
    #[command(after_help = format!("{LOAD_EXAMPLES}\n\n{EXIT_CODES}"), args_override_self = true)]
    Load(Box<LoadCommand>),
}

#[derive(Args)]
pub struct LoadCommand {
    #[command(flatten)]
    pub job: Job,

    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,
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
