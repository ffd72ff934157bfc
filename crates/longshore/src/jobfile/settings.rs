//! The options given to a command, as text, wherever they came from.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, Command};
use longshore_engine::job::ForColumn;

use super::fault::{Fault, Place};
use super::keys::{self, Key};
use super::{Origin, yaml};

/// The values of each key. A switch has `true` or `false`.
#[derive(Default)]
pub struct Settings(BTreeMap<String, Vec<Value>>);

pub struct Value {
    pub text: OsString,
    /// `None` on the command line.
    place: Option<Place>,
}

impl Settings {
    /// What these words of a command line give. They need not make a whole job.
    pub fn typed(command: &Command, words: &[OsString]) -> Result<Settings, clap::Error> {
        let matches = Command::new("run")
            .no_binary_name(true)
            .override_usage("longshore run <JOB> [OPTIONS]")
            .args_override_self(true)
            .args(command.get_arguments().map(Key::alone))
            .try_get_matches_from(words)?;
        let mut settings = Settings::default();
        for arg in command.get_arguments() {
            let id = arg.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let mut texts: Vec<OsString> =
                matches.get_raw(id).into_iter().flatten().map(Into::into).collect();
            if arg.is_switch() || texts.is_empty() {
                let is_on = texts.iter().all(|it| yaml::switch(&it.to_string_lossy()) == Ok(true));
                texts = vec![is_on.to_string().into()];
            }
            settings.0.insert(
                arg.key(),
                texts.into_iter().map(|text| Value { text, place: None }).collect(),
            );
        }
        Ok(settings)
    }

    pub fn get(&self, key: &str) -> &[Value] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).iter().any(|value| value.text == "true")
    }

    /// Gives the option no values, which hides those of a file that is extended.
    pub fn clear(&mut self, arg: &Arg) {
        self.0.insert(arg.key(), Vec::new());
    }

    /// Checks a file's value, and adds it.
    pub fn add(&mut self, arg: &Arg, text: String, place: &Place) -> Result<(), Fault> {
        for text in text.split(|c| Some(c) == arg.get_value_delimiter()).map(OsString::from) {
            arg.check(&text).map_err(|problem| place.fault(problem))?;
            self.0.entry(arg.key()).or_default().push(Value { text, place: Some(place.clone()) });
        }
        Ok(())
    }

    /// Adds what a layout says. Only settings for single columns may also be given outside it.
    pub fn add_layout(&mut self, command: &Command, mut layout: Settings) -> Result<(), Fault> {
        for arg in keys::of(command) {
            let Some(values) = layout.0.remove(&arg.key()) else { continue };
            let outside = self.0.entry(arg.key()).or_default();
            if let Some(place) = outside.first().and_then(|value| value.place.as_ref())
                && !arg.is_per_column()
            {
                return Err(place.fault(format!("{} is also set in columns; keep one", arg.key())));
            }
            outside.extend(values);
        }
        Ok(())
    }

    /// Replaces each option that `newer` gives; a `COLUMN=VALUE` option, only for the columns named.
    pub fn override_with(&mut self, command: &Command, mut newer: Settings) {
        for arg in keys::of(command).filter(|arg| arg.is_switch() && newer.is_on(&arg.key())) {
            let key = arg.key();
            self.0.remove(&key.strip_prefix("no-").map_or(format!("no-{key}"), String::from));
        }
        for arg in keys::of(command) {
            let Some(values) = newer.0.remove(&arg.key()) else { continue };
            let columns: HashSet<_> = values.iter().map(Value::column).collect();
            let older = self.0.entry(arg.key()).or_default();
            let merges = arg.is_per_column() && !values.is_empty();
            older.retain(|value| merges && !columns.contains(&value.column()));
            older.extend(values);
        }
    }

    /// The command line that gives these settings.
    pub fn words(&self, command: &Command) -> Vec<OsString> {
        let (positional, named): (Vec<_>, Vec<_>) =
            keys::of(command).partition(|it| it.is_positional());
        let words = |arg: &Arg| -> Vec<_> {
            let values = self.get(&arg.key()).iter().map(|value| value.text.clone());
            match arg.get_value_delimiter().filter(|_| !arg.repeats() && values.len() > 1) {
                Some(between) => {
                    let joined =
                        values.collect::<Vec<_>>().join(&OsString::from(between.to_string()));
                    arg.word(&joined).into_iter().collect()
                }
                None => values.filter_map(|value| arg.word(&value)).collect(),
            }
        };
        let start = ["longshore", command.get_name()].into_iter().map(OsString::from);
        let named = named.into_iter().flat_map(words);
        start
            .chain(named)
            .chain(["--".into()])
            .chain(positional.into_iter().flat_map(words))
            .collect()
    }

    pub fn origins(&self) -> Vec<Origin> {
        let origin = |key: &String, value: &Value| {
            let (text, place) =
                (value.text.to_string_lossy().into(), value.place.as_ref()?.to_string());
            Some(Origin { key: key.clone(), column: value.column(), text, place })
        };
        let all = self.0.iter().flat_map(|(key, values)| values.iter().map(move |it| (key, it)));
        all.filter_map(|(key, value)| origin(key, value)).collect()
    }
}

impl Value {
    fn column(&self) -> Option<String> {
        Some(self.text.to_str()?.parse::<ForColumn<String>>().ok()?.column)
    }
}
