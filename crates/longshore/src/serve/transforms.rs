//! gpfdist's file of transforms.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use longshore_serve::{Direction, Transform};

use crate::jobfile::yaml::{self, Entry, Node, Shape};

const VERSION: &str = "1.0.0.1";

pub fn read(file: &Path) -> Result<HashMap<String, Transform>, String> {
    let name = file.display();
    let text = fs::read_to_string(file).map_err(|error| format!("cannot read {name}: {error}"))?;
    let entries = yaml::parse(text.trim_start_matches('\u{feff}'), file)?;
    refuse_others(&entries, &["VERSION", "TRANSFORMATIONS"])?;
    if let Some(version) = yaml::find(&entries, "version") {
        choice(version, &[VERSION])?;
    }
    let all = yaml::find(&entries, "transformations");
    let all = map(all.ok_or_else(|| format!("{name} has no TRANSFORMATIONS"))?)?;
    yaml::refuse_repeats(all, |entry| Ok(entry.key.clone()))?;
    all.iter().map(|entry| Ok((entry.key.clone(), transform(entry)?))).collect()
}

fn transform(Entry { key: name, place, value }: &Entry) -> Result<Transform, String> {
    let entries = map(value)?;
    refuse_others(entries, &["TYPE", "COMMAND", "CONTENT", "SAFE", "STDERR", "DESCRIPTION"])?;
    let required = |key: &str| {
        let node = yaml::find(entries, &key.to_lowercase());
        node.ok_or_else(|| place.fault(format!("the transform {name} has no {key}")))
    };
    let chosen = |key, names| yaml::find(entries, key).map_or(Ok(0), |node| choice(node, names));
    let command = required("COMMAND")?;
    let words = shell_words::split(text(command)?).ok().filter(|words| !words.is_empty());
    let safe = yaml::find(entries, "safe").map(|node| {
        text(node)?.parse().map_err(|_| node.place.fault("SAFE is not a regular expression"))
    });
    let directions = [Direction::Input, Direction::Output];
    Ok(Transform {
        direction: directions[choice(required("TYPE")?, &["input", "output"])?],
        words: words.ok_or_else(|| command.place.fault("COMMAND is empty or has an open quote"))?,
        takes_list: chosen("content", &["data", "paths"])? == 1,
        safe: safe.transpose()?,
        must_be_silent: chosen("stderr", &["server", "console"])? == 0,
    })
}

fn refuse_others(entries: &[Entry], known: &[&str]) -> Result<(), String> {
    yaml::refuse_repeats(entries, |entry| {
        let key = entry.key.to_uppercase();
        let unknown = || format!("{:?} is none of {}", entry.key, known.join(", "));
        if known.contains(&&*key) { Ok(key) } else { Err(entry.place.fault(unknown())) }
    })
}

fn map(node: &Node) -> Result<&[Entry], String> {
    match &node.shape {
        Shape::Map(entries) => Ok(entries),
        _ => Err(node.place.fault("indented \"KEY: value\" lines belong here")),
    }
}

/// As written: a command's `$1` is not a job file's variable.
fn text(node: &Node) -> Result<&str, String> {
    match &node.shape {
        Shape::Text(text) => Ok(text),
        _ => Err(node.place.fault(format!("one value belongs here; {}", yaml::QUOTE_IT))),
    }
}

fn choice(node: &Node, names: &[&str]) -> Result<usize, String> {
    let text = text(node)?;
    let found = names.iter().position(|name| name.eq_ignore_ascii_case(text));
    found.ok_or_else(|| node.place.fault(format!("write {}, not {text:?}", names.join(" or "))))
}
