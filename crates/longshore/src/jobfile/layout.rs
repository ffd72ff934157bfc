//! `columns:` as a list of fields, each with its own settings.

use std::collections::BTreeMap;

use clap::{Arg, Command};
use longshore_engine::expression_words;

use super::fault::{Fault, Place, fold, unknown_key};
use super::keys::{self, Key, quote_name};
use super::settings::Settings;
use super::translate::add_for_column;
use super::yaml::{self, Entry, Node, Shape};

/// The keys of a column that are not simply one of the command's options.
const OWN_KEYS: [&str; 6] = ["name", "skip", "width", "offset", "length", "cut"];

pub fn is_layout(node: &Node) -> bool {
    matches!(&node.shape, Shape::List(items) if items.iter().any(|it| matches!(it.shape, Shape::Map(_))))
}

pub fn settings(command: &Command, list: &Node) -> Result<Settings, Fault> {
    let columns = list.items().iter().map(|node| Column::new(command, node));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let mut settings = Settings::default();
    let mut lists: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut operands = Vec::new();
    for column in &columns {
        column.add_options(command, &mut settings, &mut lists)?;
        if let Some(sql) = column.get("expression") {
            operands.extend(expression_words(&sql.text("expression")?));
        }
    }

    let mut fields = Vec::new();
    for column in &columns {
        if column.is_field(&operands)? {
            fields.push(column);
            lists
                .entry("columns".into())
                .or_default()
                .push(column.name.as_deref().map_or("-".into(), listed));
        }
    }
    if fields.iter().any(|field| field.is_measured()) {
        let has_offsets = fields.iter().any(|field| field.get("offset").is_some());
        let measures =
            lists.entry(if has_offsets { "positions" } else { "widths" }.into()).or_default();
        let mut end = 0;
        for field in fields {
            let (offset, length) = field.extent(end)?;
            measures.push(if has_offsets {
                format!("{offset}:{length}")
            } else {
                length.to_string()
            });
            end = offset + length;
        }
    }
    for (key, items) in lists {
        settings.add(option(command, &key, &list.place)?, items.join(","), &list.place)?;
    }
    Ok(settings)
}

struct Column<'a> {
    place: &'a Place,
    /// `None` for a field that is skipped.
    name: Option<String>,
    entries: &'a [Entry],
}

impl<'a> Column<'a> {
    fn new(command: &Command, node: &'a Node) -> Result<Column<'a>, Fault> {
        let place = &node.place;
        let Shape::Map(entries) = &node.shape else {
            let name = Some(node.text("columns")?).filter(|name| name != "-");
            return Ok(Column { place, name, entries: &[] });
        };
        yaml::refuse_repeats(entries, |entry| match column_option(command, &entry.key) {
            Some(arg) => Ok(arg.key()),
            None if OWN_KEYS.contains(&fold(&entry.key).as_str()) => Ok(fold(&entry.key)),
            None if matches!(entry.value.shape, Shape::Missing) => {
                Err(entry.place.fault(format!("{:?} has no value; {}", entry.key, yaml::QUOTE_IT)))
            }
            None => {
                let known =
                    keys::of(command).filter_map(column_key).chain(OWN_KEYS.map(String::from));
                Err(entry.place.fault(unknown_key(&entry.key, "a key of a column", known)))
            }
        })?;
        let name = yaml::find(entries, "name").map(|name| name.text("name")).transpose()?;
        let skip = yaml::find(entries, "skip").map_or(Ok(false), |skip| skip.switch("skip"))?;
        if name.is_none() && !skip {
            return Err(place.fault("a column needs a name, or \"skip: true\""));
        }
        Ok(Column { place, name: name.filter(|_| !skip), entries })
    }

    fn get(&self, key: &str) -> Option<&'a Node> {
        yaml::find(self.entries, key)
    }

    /// Options that list names are gathered in `lists`.
    fn add_options(
        &self,
        command: &Command,
        settings: &mut Settings,
        lists: &mut BTreeMap<String, Vec<String>>,
    ) -> Result<(), Fault> {
        let Some(name) = &self.name else { return Ok(()) };
        for Entry { key, place, value } in self.entries {
            match column_option(command, key) {
                Some(arg) if arg.is_per_column() => add_for_column(settings, arg, name, value)?,
                Some(arg) if value.switch(key)? => {
                    if arg.value_name().contains(',') {
                        lists.entry(arg.key()).or_default().push(listed(name));
                    } else if arg.repeats() || settings.get(&arg.key()).is_empty() {
                        settings.add(arg, name.clone(), place)?;
                    } else {
                        return Err(place.fault(format!("only one column can have {key}")));
                    }
                }
                _ => {}
            }
        }
        if let Some(length) = self.number("cut")? {
            let step = format!("{}=cut:{length}", quote_name(name));
            settings.add(option(command, "convert", self.place)?, step, self.place)?;
        }
        Ok(())
    }

    /// Whether the file has a field for it. `operands` are the names that expressions read.
    fn is_field(&self, operands: &[String]) -> Result<bool, Fault> {
        let Some(name) = self.name.as_ref().filter(|_| !self.is_measured()) else {
            return Ok(true);
        };
        for key in ["file-name", "line-number", "file-name-column", "line-number-column"] {
            if self.get(key).map_or(Ok(false), |node| node.switch(key))? {
                return Ok(false);
            }
        }
        let is_read = || operands.iter().any(|operand| fold(operand) == fold(name));
        Ok(self.get("constant").is_none() && (self.get("expression").is_none() || is_read()))
    }

    fn is_measured(&self) -> bool {
        ["width", "offset", "length"].iter().any(|key| self.get(key).is_some())
    }

    /// The offset and length of a field that follows one ending at `end`.
    fn extent(&self, end: u64) -> Result<(u64, u64), Fault> {
        match (self.number("width")?, self.number("offset")?, self.number("length")?) {
            (Some(width), offset, None) => Ok((offset.unwrap_or(end), width)),
            (None, Some(offset), Some(length)) => Ok((offset, length)),
            _ => Err(self.place.fault(
                "each field of a fixed-width layout needs either a width, or an offset and a \
                 length; to shorten a value, use cut",
            )),
        }
    }

    fn number(&self, key: &str) -> Result<Option<u64>, Fault> {
        let Some(node) = self.get(key) else { return Ok(None) };
        let text = node.text(key)?;
        let wrong = |_| node.place.fault(format!("{key}: {text:?} is not a whole number"));
        text.parse::<u32>().map(|number| Some(number.into())).map_err(wrong)
    }
}

/// The key under which a column sets this option, if it can: `format` for `--column-format`.
fn column_key(arg: &Arg) -> Option<String> {
    let key = arg.key();
    let names_columns = ["COLUMN", "A,B"].contains(&arg.value_name()) && key != "columns";
    let short = key.trim_start_matches("column-").trim_end_matches("-column");
    (arg.is_per_column() || names_columns).then(|| short.into())
}

fn column_option<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    let key = fold(key);
    let is_meant =
        |arg: &&Arg| column_key(arg).is_some_and(|short| short == key || arg.key() == key);
    keys::of(command).find(is_meant)
}

fn option<'a>(command: &'a Command, key: &str, place: &Place) -> Result<&'a Arg, Fault> {
    keys::find(command, key).ok_or_else(|| {
        place.fault(format!(
            "these columns need --{key}, which {} does not have",
            command.get_name()
        ))
    })
}

/// In a list, a bare `-` would skip the field.
fn listed(name: &str) -> String {
    if name == "-" { "\"-\"".into() } else { quote_name(name) }
}
