//! `db:` as a connection string, or as a map of libpq's settings.

use longshore_engine::{connection_keywords, try_without_password};

use super::fault::{Fault, fold, unknown_key};
use super::yaml::{self, Entry, Node, Shape};

/// The connection string. A map adds to the maps that the extended files have, in `older`.
pub fn string<'a>(
    key: &str,
    node: &'a Node,
    older: impl Iterator<Item = &'a Node>,
) -> Result<String, Fault> {
    let maps = [node].into_iter().chain(older).map_while(|node| match &node.shape {
        Shape::Map(entries) => Some(entries),
        _ => None,
    });
    let mut settings: Vec<(String, String)> = Vec::new();
    for entries in maps {
        yaml::refuse_repeats(entries, keyword)?;
        for entry in entries {
            let keyword = keyword(entry)?;
            if settings.iter().all(|(set, _)| *set != keyword) {
                let values = entry.value.items().iter().map(|item| item.text(&keyword));
                let value = match keyword.as_str() {
                    "host" | "hostaddr" | "port" => {
                        values.collect::<Result<Vec<_>, _>>()?.join(",")
                    }
                    _ => entry.value.text(&keyword)?,
                };
                settings.push((keyword, value));
            }
        }
    }
    let string = match node.shape {
        Shape::Map(_) => settings.iter().map(pair).collect::<Vec<_>>().join(" "),
        _ => node.text(key)?,
    };
    try_without_password(&string).map_err(|problem| node.place.fault(problem))?;
    Ok(string)
}

pub fn pair((keyword, value): &(String, String)) -> String {
    match value.is_empty() || value.contains(|c: char| c.is_whitespace() || "'\\".contains(c)) {
        true => format!("{keyword}='{}'", value.replace('\\', r"\\").replace('\'', r"\'")),
        false => format!("{keyword}={value}"),
    }
}

fn keyword(entry: &Entry) -> Result<String, Fault> {
    let name = match fold(&entry.key).as_str() {
        "database" => "dbname".into(),
        "username" => "user".into(),
        name => name.replace('-', "_"),
    };
    if connection_keywords().any(|keyword| keyword == name) {
        return Ok(name);
    }
    Err(entry.place.fault(match entry.value.shape {
        // It may be the end of a password that a comma cut off.
        Shape::Missing => {
            "a connection setting has no value; write \"key: value\", with the space, \
                           and put a value with a comma in 'single quotes'"
                .into()
        }
        _ => {
            let known = connection_keywords().chain(["database"]).map(String::from);
            unknown_key(&entry.key, "a connection setting", known)
        }
    }))
}
