//! From the entries of job files to a command's settings.

use clap::{Arg, Command};

use super::fault::{Fault, fold, unknown_key};
use super::keys::{self, Key, quote_name};
use super::layers::Layers;
use super::settings::Settings;
use super::yaml::{self, Entry, Node, Shape};
use super::{connection, layout};

/// The keys that are about the file, not options of the command.
pub const FILE_KEYS: [&str; 3] = ["version", "command", "extends"];

pub fn command(layers: &Layers) -> Result<Command, Fault> {
    let node = layers.find("command");
    let name = node.map_or(Ok("load".into()), |node| node.text("command"))?;
    let commands = keys::commands();
    let command = commands.iter().find(|it| it.get_name().eq_ignore_ascii_case(&name));
    command.cloned().ok_or_else(|| {
        let names: Vec<_> = commands.iter().map(Command::get_name).collect();
        let place = &node.expect("load is a command").place;
        place.fault(format!("command: {name:?} is not one of {}", names.join(", ")))
    })
}

pub fn settings(layers: &Layers, command: &Command, typed: &Settings) -> Result<Settings, Fault> {
    let mut all = Settings::default();
    for (index, entries) in layers.files.iter().enumerate().rev() {
        yaml::refuse_repeats(entries, |entry| name(command, entry))?;
        let (mut settings, mut laid_out) = (Settings::default(), Settings::default());
        for entry in entries.iter().filter(|entry| !FILE_KEYS.contains(&fold(&entry.key).as_str()))
        {
            let arg = keys::find(command, &entry.key).expect("the keys were checked");
            let (key, node) = (arg.key(), &entry.value);
            let is_newest = layers.files[..index].iter().all(|it| yaml::find(it, &key).is_none());
            if arg.is_connection() {
                // One that is overridden is not read, so its password's variable need not be set.
                if is_newest && typed.get(&key).is_empty() {
                    let older =
                        layers.files[index + 1..].iter().filter_map(|it| yaml::find(it, &key));
                    settings.add(arg, connection::string(&key, node, older)?, &node.place)?;
                }
            } else if key == "columns" && layout::is_layout(node) {
                if is_newest {
                    laid_out = layout::settings(command, node)?;
                }
            } else {
                if key == "include" && command.get_name() == "load" {
                    node.items().iter().try_for_each(refuse_including_job_file)?;
                }
                add(&mut settings, arg, node)?;
            }
        }
        settings.add_layout(command, laid_out)?;
        all.override_with(command, settings);
    }
    Ok(all)
}

/// The entry's key as it is printed.
fn name(command: &Command, entry: &Entry) -> Result<String, Fault> {
    let folded = fold(&entry.key);
    if FILE_KEYS.contains(&folded.as_str()) {
        return Ok(folded);
    }
    keys::find(command, &folded).map(Key::key).ok_or_else(|| {
        let (key, own) = (&entry.key, command.get_name());
        let known = keys::of(command).filter(|arg| !arg.is_hide_set()).map(Key::key);
        let known = known.chain(FILE_KEYS.map(String::from));
        let mut problem = unknown_key(key, &format!("a key of {own}"), known);
        if let Some(other) = keys::commands().iter().find(|it| keys::find(it, key).is_some()) {
            problem += &format!(". It is a key under \"command: {}\"", other.get_name());
        } else if longshore_engine::connection_keywords().any(|keyword| fold(keyword) == folded) {
            problem += ". Connection settings go indented under \"db:\"";
        }
        entry.place.fault(problem)
    })
}

fn add(settings: &mut Settings, arg: &Arg, node: &Node) -> Result<(), Fault> {
    let key = &arg.key();
    let takes_list = arg.repeats() || arg.get_value_delimiter().is_some();
    settings.clear(arg);
    match &node.shape {
        _ if arg.is_switch() => settings.add(arg, node.switch(key)?.to_string(), &node.place),
        Shape::List(items) if items.is_empty() && (takes_list || arg.lists_names()) => Ok(()),
        Shape::List(items) if arg.lists_names() && !takes_list => {
            let names = items.iter().map(|item| Ok(quote_name(&item.text(key)?)));
            settings.add(arg, names.collect::<Result<Vec<_>, Fault>>()?.join(","), &node.place)
        }
        _ if takes_list => node.items().iter().try_for_each(|item| match &item.shape {
            Shape::Map(entries) if arg.value_name().contains('=') => {
                yaml::refuse_repeats(entries, |entry| Ok(entry.key.clone()))?;
                entries.iter().try_for_each(|it| add_for_column(settings, arg, &it.key, &it.value))
            }
            _ => settings.add(arg, item.text(key)?, &item.place),
        }),
        _ => settings.add(arg, node.text(key)?, &node.place),
    }
}

/// Adds `COLUMN=VALUE`. Only converters take several values for one column.
pub fn add_for_column(
    settings: &mut Settings,
    arg: &Arg,
    column: &str,
    node: &Node,
) -> Result<(), Fault> {
    let values = if arg.key() == "convert" { node.items() } else { std::slice::from_ref(node) };
    values.iter().try_for_each(|value| {
        let text = format!("{}={}", quote_name(column), value.text(&arg.key())?);
        settings.add(arg, text, &value.place)
    })
}

/// Taken as a filter, `include: db.yaml` would leave out every source.
fn refuse_including_job_file(node: &Node) -> Result<(), Fault> {
    match &node.shape {
        Shape::Text(name) if name.ends_with(".yaml") || name.ends_with(".yml") => {
            Err(node.place.fault(
                "include filters the sources by name; to share another file's keys, write extends",
            ))
        }
        _ => Ok(()),
    }
}
