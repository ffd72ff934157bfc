//! Names in DDL: quoting them, and making up those of partitions.

use std::collections::HashSet;

use super::partitions::Child;
use crate::quote_identifier;

/// The most bytes in a name. The server would cut a longer one short.
pub const LONGEST_NAME: usize = 63;

/// The key words that some PostgreSQL from 12 to 18 does not take as a column's name unquoted.
const RESERVED: &str = "\
    all analyse analyze and any array as asc asymmetric authorization binary both case cast check \
    collate collation column concurrently constraint create cross current_catalog current_date \
    current_role current_schema current_time current_timestamp current_user default deferrable \
    desc distinct do else end except false fetch for foreign freeze from full grant group having \
    ilike in initially inner intersect into is isnull join lateral leading left like limit \
    localtime localtimestamp natural not notnull null offset on only or order outer overlaps \
    placing primary references returning right select session_user similar some symmetric \
    system_user table tablesample then to trailing true union unique user using variadic verbose \
    when where window with";

/// Those that only a Greenplum-family server does not.
const RESERVED_ON_CLUSTERS: [&str; 9] = [
    "decode",
    "distributed",
    "exclude",
    "following",
    "log",
    "partition",
    "preceding",
    "scatter",
    "unbounded",
];

/// The names that no column of a table can have.
pub const SYSTEM_COLUMNS: [&str; 7] =
    ["cmax", "cmin", "ctid", "gp_segment_id", "tableoid", "xmax", "xmin"];

/// Whether a column cannot have this name, or only in quotes.
pub fn is_reserved(name: &str) -> bool {
    static WORDS: std::sync::LazyLock<HashSet<&str>> =
        std::sync::LazyLock::new(|| RESERVED.split(' ').chain(SYSTEM_COLUMNS).collect());
    WORDS.contains(name)
}

/// The name in SQL, in quotes only if it needs them.
pub fn written(name: &str) -> String {
    let is_letter = |c: char| c == '_' || (c.is_alphabetic() && !c.is_uppercase());
    let is_plain = name.starts_with(is_letter)
        && name.chars().all(|c| is_letter(c) || c.is_ascii_digit())
        && !is_reserved(name)
        && !RESERVED_ON_CLUSTERS.contains(&name);
    if is_plain { name.into() } else { quote_identifier(name) }
}

pub(super) fn check(name: &str) -> Result<(), String> {
    match name.len() {
        1..=LONGEST_NAME => Ok(()),
        _ => Err(format!("a name has 1 to {LONGEST_NAME} bytes, unlike {name:?}")),
    }
}

/// A name for each partition: the one given, or a stem and a label that nothing else has.
pub(super) fn of_children(
    table: &str,
    children: &[Child],
    taken: &HashSet<String>,
) -> Result<Vec<String>, String> {
    let mut used = HashSet::from([table.to_owned()]);
    let given = children.iter().filter(|child| child.label.is_none());
    for name in given.filter_map(|child| child.stem.as_ref()) {
        check(name)?;
        if !used.insert(name.clone()) {
            return Err(format!("--partition: the name {name:?} is used twice"));
        }
    }
    // The primary key's index is named before any partition is.
    used.insert(format!("{table}_pkey"));
    let name = |child: &Child| {
        let stem = child.stem.as_deref().unwrap_or(table);
        let Some(label) = &child.label else { return stem.to_owned() };
        let suffixes =
            [format!("_{label}")].into_iter().chain((2..).map(|n| format!("_{label}_{n}")));
        let mut names = suffixes.map(|suffix| {
            format!("{}{suffix}", &stem[..stem.floor_char_boundary(LONGEST_NAME - suffix.len())])
        });
        names.find(|name| !taken.contains(name) && used.insert(name.clone())).expect("one is free")
    };
    Ok(children.iter().map(name).collect())
}
