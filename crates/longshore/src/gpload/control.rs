//! A control file: which keys it may have where, and which of two with the same name counts.

use std::cell::RefCell;
use std::path::Path;

use super::value::Value;
use crate::jobfile::fault::unknown_key;
use crate::jobfile::text;
use crate::jobfile::yaml::{self, Entry, Node, Shape};

const TOP: &str = "";

/// Each key that holds others, and those that it may hold.
const SECTIONS: [(&str, &str); 8] = [
    (TOP, "VERSION DATABASE USER HOST PORT PASSWORD GPLOAD"),
    ("GPLOAD", "INPUT OUTPUT PRELOAD SQL EXTERNAL"),
    (
        "INPUT",
        "SOURCE COLUMNS FORMAT DELIMITER ESCAPE QUOTE NULL_AS HEADER NEWLINE ENCODING \
         FORCE_NOT_NULL FILL_MISSING_FIELDS ERROR_LIMIT ERROR_PERCENT ERROR_TABLE LOG_ERRORS \
         MAX_LINE_LENGTH TRANSFORM TRANSFORM_CONFIG FULLY_QUALIFIED_DOMAIN_NAME",
    ),
    ("SOURCE", "FILE LOCAL_HOSTNAME PORT PORT_RANGE SSL CERTIFICATES_PATH"),
    ("OUTPUT", "TABLE MODE MATCH_COLUMNS UPDATE_COLUMNS UPDATE_CONDITION MAPPING"),
    ("PRELOAD", "TRUNCATE REUSE_TABLES FAST_MATCH STAGING_TABLE"),
    ("SQL", "BEFORE AFTER"),
    ("EXTERNAL", "SCHEMA"),
];

pub struct ControlFile {
    root: Node,
    warnings: RefCell<Vec<String>>,
}

/// The entries of a map, or of a list of maps.
pub struct Section<'a> {
    file: &'a ControlFile,
    name: &'a str,
    entries: Vec<Value<'a>>,
}

impl ControlFile {
    pub fn read(path: &Path) -> Result<ControlFile, String> {
        let cannot = |why| format!("could not open configuration file {}: {why}", path.display());
        let entries = yaml::parse(&text::read(path).map_err(cannot)?, path)?;
        let Some(place) = entries.first().map(|entry| entry.place.clone()) else {
            return Err(format!("the configuration file {} is empty", path.display()));
        };
        let root = Node { place, shape: Shape::Map(entries), is_bare: false };
        check_keys(&root, TOP)?;
        let file = ControlFile { root, warnings: RefCell::default() };
        let version = file.top()?.required("VERSION")?;
        if version.text().ok() != Some("1.0.0.1") {
            return Err(version.fault("must be 1.0.0.1"));
        }
        Ok(file)
    }

    pub fn top(&self) -> Result<Section<'_>, String> {
        self.section(Value { key: TOP, node: &self.root })
    }

    pub fn section<'a>(&'a self, value: Value<'a>) -> Result<Section<'a>, String> {
        let mut entries = Vec::new();
        for node in value.node.items() {
            let item = Value { node, ..value };
            entries.extend(if item.is_null() { Vec::new() } else { item.map()? });
        }
        Ok(Section { file: self, name: value.key, entries })
    }

    pub fn warn(&self, warning: String) {
        self.warnings.borrow_mut().push(warning);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }
}

impl<'a> Section<'a> {
    /// Null values too.
    pub fn written(&self, key: &str) -> impl Iterator<Item = Value<'a>> {
        self.entries.iter().filter(move |value| value.key.eq_ignore_ascii_case(key)).copied()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = Value<'a>> {
        self.written(key).filter(|value| !value.is_null())
    }

    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        if let Some(again) = self.all(key).nth(1) {
            self.file.warn(again.fault("is given again; the first one counts"));
        }
        self.all(key).next()
    }

    pub fn required(&self, key: &str) -> Result<Value<'a>, String> {
        self.get(key).ok_or_else(|| self.lacks(key))
    }

    pub fn lacks(&self, key: &str) -> String {
        let under = if self.name == TOP { String::new() } else { format!(" under {}", self.name) };
        format!("the configuration must contain {key}{under}")
    }

    pub fn text(&self, key: &str) -> Result<Option<&'a str>, String> {
        self.get(key).map(|value| value.text()).transpose()
    }

    pub fn is_on(&self, key: &str) -> Result<bool, String> {
        self.get(key).map_or(Ok(false), |value| value.switch())
    }

    pub fn number<T: TryFrom<i64>>(&self, key: &str) -> Result<Option<T>, String> {
        self.get(key).map(|value| value.number()).transpose()
    }

    /// A section that must be a list of maps. One that is absent has no entries.
    pub fn listed(&self, key: &'a str) -> Result<Section<'a>, String> {
        match self.get(key) {
            Some(value) => value.list().and_then(|_| self.file.section(value)),
            None => Ok(Section { file: self.file, name: key, entries: Vec::new() }),
        }
    }

    pub fn warn(&self, warning: String) {
        self.file.warn(warning);
    }
}

fn keys_of(section: &str) -> Option<impl Iterator<Item = &'static str>> {
    let (_, keys) = SECTIONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(section))?;
    Some(keys.split(' '))
}

fn check_keys(node: &Node, section: &str) -> Result<(), String> {
    let Some(keys) = keys_of(section).map(Vec::from_iter) else { return Ok(()) };
    for item in node.items() {
        let Shape::Map(entries) = &item.shape else { continue };
        for entry in entries {
            if !keys.iter().any(|key| key.eq_ignore_ascii_case(&entry.key)) {
                return Err(entry.place.fault(misplaced(entry, &keys)));
            }
            check_keys(&entry.value, &entry.key)?;
        }
    }
    Ok(())
}

fn misplaced(entry: &Entry, allowed: &[&str]) -> String {
    let holds_it = |keys: &str| keys.split(' ').any(|key| key.eq_ignore_ascii_case(&entry.key));
    match SECTIONS.iter().find(|(_, keys)| holds_it(keys)) {
        Some((home, _)) => {
            let home = if *home == TOP { "at the top".into() } else { format!("under {home}") };
            format!("unexpected key: {:?}; it belongs {home}, so check the indentation", entry.key)
        }
        None => {
            let known = allowed.iter().map(|key| key.to_string());
            format!("unrecognized key: {}", unknown_key(&entry.key, "gpload's", known))
        }
    }
}
