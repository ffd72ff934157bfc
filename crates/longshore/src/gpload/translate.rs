//! A control file as the command line of `longshore load`.

use std::ffi::OsString;
use std::fmt::Display;

use clap::Parser;
use longshore_engine::job::Job;

use super::connection::Connection;
use super::control::ControlFile;
use super::{GploadCommand, input, output};
use crate::cli::{self, Cli, Command};

pub struct Translation {
    pub connection: Connection,
    pub warnings: Vec<String>,
    /// Whether bad rows within the limit make the exit code 1.
    pub logs_errors: bool,
    options: Options,
    sources: Vec<String>,
}

#[derive(Default)]
pub struct Options(Vec<String>);

impl Options {
    pub fn set(&mut self, flag: &str, value: impl Display) {
        self.0.push(format!("--{flag}={value}"));
    }

    pub fn switch(&mut self, flag: &str, is_on: bool) {
        self.0.extend(is_on.then(|| format!("--{flag}")));
    }
}

impl Translation {
    pub fn new(file: &ControlFile, flags: &GploadCommand) -> Result<Translation, String> {
        let top = file.top()?;
        let gpload = file.section(top.required("GPLOAD")?)?;
        let (inputs, outputs) = (gpload.listed("INPUT")?, gpload.listed("OUTPUT")?);
        let sources = inputs.all("SOURCE").map(|source| file.section(source));
        let sources = sources.collect::<Result<Vec<_>, _>>()?;
        let (mut options, mut connection) = (Options::default(), Connection::new(&top, flags)?);

        let table = output::table(&outputs, &mut options)?;
        let mut files = input::files(&inputs, &sources)?;
        input::route(&inputs, &sources, &mut connection, &mut options)?;
        input::dialect(&inputs, &mut options)?;
        let logs_errors = input::tolerance(&inputs, &mut options)?;
        output::columns(&inputs, &outputs, &mut options)?;
        let changes_rows = output::mode(&outputs, &mut options)?;
        output::staging_schema(&gpload.listed("EXTERNAL")?, &mut options)?;
        output::around_rows(&gpload, &table, changes_rows, &mut options)?;
        if flags.dry_run {
            options.switch("dry-run", true);
            files = vec!["/dev/null".into()];
        } else {
            input::transform(&inputs, &mut options)?;
        }
        let warnings = file.take_warnings();
        Ok(Translation { connection, warnings, logs_errors, options, sources: files })
    }

    pub fn command_line(&self) -> Vec<OsString> {
        let db = Some(self.connection.string()).filter(|db| !db.is_empty());
        let words = ["longshore".into(), "load".into()].into_iter();
        let words = words.chain(db.map(|db| format!("--db={db}"))).chain(self.options.0.clone());
        words.chain(["--".into()]).chain(self.sources.clone()).map(OsString::from).collect()
    }

    pub fn job(&self) -> Result<Job, String> {
        let words = self.command_line();
        match Cli::try_parse_from(&words).map_err(|error| cli::problem(&error, &words))?.command {
            Command::Load(command) => Ok(command.job),
            _ => unreachable!("the words name the command"),
        }
    }
}
