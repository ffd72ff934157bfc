//! A job file's keys and the shapes of their values, all read from the command line's definition.

use std::ffi::OsString;

use clap::builder::Resettable::Reset;
use clap::{Arg, ArgAction, Command, CommandFactory};

use super::fault::fold;
use super::yaml;
use crate::cli::{self, Cli};

/// The id of `--print-job`, which every command that runs a job has.
pub const PRINT_JOB: &str = "print_job";

/// The commands that a job file may name.
pub fn commands() -> Vec<Command> {
    let prints = |command: &Command| command.get_arguments().any(|arg| arg.get_id() == PRINT_JOB);
    Cli::command()
        .get_subcommands()
        .filter(|it| it.get_name() != "run" && prints(it))
        .cloned()
        .collect()
}

/// The command's options that are keys.
pub fn of(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| arg.get_id() != PRINT_JOB)
}

pub fn find<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    let key = fold(key);
    let is_other_name = |arg: &&Arg| match arg.is_positional() {
        true => fold(arg.value_name()) == key,
        false => arg.get_all_aliases().is_some_and(|aliases| aliases.contains(&key.as_str())),
    };
    of(command).find(|arg| arg.key() == key).or_else(|| of(command).find(is_other_name))
}

pub trait Key {
    fn key(&self) -> String;
    fn value_name(&self) -> &str;
    fn is_switch(&self) -> bool;
    fn repeats(&self) -> bool;
    /// Whether its one value is a comma-separated list of names.
    fn lists_names(&self) -> bool;
    /// Whether it is repeated as `COLUMN=VALUE`.
    fn is_per_column(&self) -> bool;
    fn is_connection(&self) -> bool;
    /// The option on its own, free of rules about other options. A switch may be `--switch=false`.
    fn alone(&self) -> Arg;
    /// How the command line gives it this value.
    fn word(&self, value: &OsString) -> Option<OsString>;
    /// Why the option does not take this value.
    fn check(&self, value: &OsString) -> Result<(), String>;
}

impl Key for Arg {
    fn key(&self) -> String {
        fold(self.get_long().unwrap_or(self.get_id().as_str()))
    }

    fn value_name(&self) -> &str {
        self.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
    }

    fn is_switch(&self) -> bool {
        !self.get_action().takes_values()
    }

    fn repeats(&self) -> bool {
        matches!(self.get_action(), ArgAction::Append)
    }

    fn lists_names(&self) -> bool {
        !self.repeats() && self.value_name().contains(',')
    }

    fn is_per_column(&self) -> bool {
        self.repeats() && self.value_name().starts_with("COLUMN=")
    }

    fn is_connection(&self) -> bool {
        self.get_long().is_some_and(|long| long == "db" || long.ends_with("-db"))
    }

    fn alone(&self) -> Arg {
        let arg = self.clone().required(false).required_unless_present(Reset);
        let arg = arg.requires(Reset).conflicts_with(Reset).overrides_with(Reset).group(Reset);
        match self.is_switch() {
            true => arg
                .action(ArgAction::Set)
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
                .value_name("BOOL")
                .value_parser(yaml::switch),
            false => arg,
        }
    }

    fn word(&self, value: &OsString) -> Option<OsString> {
        let Some(long) = self.get_long() else { return Some(value.clone()) };
        let may_be_bare =
            self.is_switch() || self.get_num_args().is_some_and(|it| it.min_values() == 0);
        if may_be_bare && (value == "true" || value == "false") {
            return (value == "true").then(|| format!("--{long}").into());
        }
        let mut word = OsString::from(format!("--{long}="));
        word.push(value);
        Some(word)
    }

    fn check(&self, value: &OsString) -> Result<(), String> {
        let words = self.is_positional().then(|| "--".into()).into_iter().chain(self.word(value));
        let arg = if self.is_positional() { self.alone().index(None) } else { self.alone() };
        let parser = Command::new("").no_binary_name(true).disable_help_flag(true).arg(arg);
        let parsed = parser.try_get_matches_from(words);
        parsed.map(drop).map_err(|error| cli::problem(&error, std::slice::from_ref(value)))
    }
}

/// A column's name as it is written in a list of names or before `=`.
pub fn quote_name(name: &str) -> String {
    match name.contains([',', '=', '"']) || name.trim() != name || name.is_empty() {
        true => format!("\"{}\"", name.replace('"', "\"\"")),
        false => name.into(),
    }
}
