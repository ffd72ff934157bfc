//! gpload's command line.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Args, Command};

use super::FAILED;
use super::log::Level;

const EXAMPLES: &str = "\
Examples:
  longshore gpload -f orders.yml -h db -d shop -l orders.log
  longshore gpload -f orders.yml --print-job > orders.yaml

Exit codes:
  0  succeeded
  1  succeeded, with bad rows under LOG_ERRORS
  2  failed, and nothing changed";

#[derive(Args)]
#[command(disable_help_flag = true, args_override_self = true, after_help = EXAMPLES)]
pub struct GploadCommand {
    /// The control file
    #[arg(short = 'f', value_name = "FILE")]
    pub file: Option<PathBuf>,

    /// The server's host [default: HOST, else PGHOST, else localhost]
    #[arg(short = 'h', value_name = "HOST")]
    pub host: Option<String>,

    /// The server's port [default: PORT, else PGPORT, else 5432]
    #[arg(short = 'p', value_name = "PORT")]
    pub port: Option<u16>,

    /// The role [default: USER, else PGUSER, else the login name]
    #[arg(short = 'U', value_name = "USER")]
    pub user: Option<String>,

    /// The database [default: DATABASE, else PGDATABASE, else the role's name]
    #[arg(short = 'd', value_name = "DATABASE")]
    pub database: Option<String>,

    /// Ask for the password [default: PASSWORD, else PGPASSWORD, else .pgpass, else ask if needed]
    #[arg(short = 'W')]
    pub prompt: bool,

    /// Append the log to this file [default: ~/gpAdminLogs/gpload_YYYYMMDD.log]
    #[arg(short = 'l', value_name = "FILE")]
    pub log: Option<PathBuf>,

    /// Also log the plan and what was detected
    #[arg(short = 'v')]
    verbose: bool,

    /// Like -v, and log the connection settings, without the password
    #[arg(short = 'V')]
    debug: bool,

    /// Print only warnings and errors; the log file still gets the rest
    #[arg(short = 'q')]
    quiet: bool,

    /// Check the table and the columns; read no data and run no SQL of the file's
    #[arg(short = 'D')]
    pub dry_run: bool,

    /// Has no effect: a load is always one transaction
    #[arg(long = "no_auto_trans")]
    no_auto_trans: bool,

    /// Has no effect: no gpfdist process is started
    #[arg(long = "gpfdist_timeout", value_name = "SECONDS")]
    gpfdist_timeout: Option<u32>,

    /// Connect again this many times after a timeout; -1 is for ever
    #[arg(
        long = "max_retries",
        value_name = "N",
        default_value = "0",
        allow_negative_numbers = true
    )]
    pub max_retries: i64,

    /// Print the control file as a job file, without the password, and run nothing
    #[arg(long = "print-job")]
    pub prints_job: bool,

    /// Print the version
    #[arg(long)]
    pub version: bool,

    /// Print help, and exit with 2
    #[arg(short = '?')]
    pub usage: bool,

    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
}

impl GploadCommand {
    pub fn verbosity(&self) -> Level {
        let levels =
            [(self.debug, Level::Debug), (self.verbose, Level::Log), (self.quiet, Level::Warn)];
        levels.into_iter().find_map(|(is_on, level)| is_on.then_some(level)).unwrap_or(Level::Info)
    }

    /// gpload logs this mistake, unlike the others on its command line.
    pub fn check(&self) -> Result<(), String> {
        match self.quiet && (self.verbose || self.debug) {
            true => Err("-q conflicts with -v and -V".into()),
            false => Ok(()),
        }
    }

    pub fn show_usage(&self) -> ExitCode {
        let command = Command::new("gpload").override_usage("gpload -f <FILE> [OPTIONS]");
        let _ = write!(io::stdout(), "{}", Self::augment_args(command).render_help());
        if !self.usage {
            crate::output::say("ERROR: configuration file required");
        }
        ExitCode::from(FAILED)
    }
}
