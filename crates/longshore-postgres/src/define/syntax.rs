//! How a partition is written: `[NAME=]start A [exclusive] end B [inclusive] every STEP`,
//! `[NAME=]values A,B`, `[NAME=]modulus N [remainder R]` or `[NAME=]default`.

use std::str::FromStr;

/// One partition, or a series of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub name: Option<String>,
    pub rows: Rows,
}

/// The rows that a partition takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Rows {
    /// A missing bound is an open end.
    Range {
        start: Option<Bound>,
        end: Option<Bound>,
        every: Option<String>,
    },
    /// `None` is NULL.
    List(Vec<Option<String>>),
    /// Without a remainder, one partition for each.
    Hash {
        modulus: u32,
        remainder: Option<u32>,
    },
    Default,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub value: String,
    pub inclusive: bool,
}

const FORMS: &str = "write [NAME=] and then start A end B [every STEP], values A,B, modulus N or \
                     default; a value with a comma, a quote or one of these words goes in single quotes";

impl FromStr for Partition {
    type Err = String;

    fn from_str(written: &str) -> Result<Partition, String> {
        let unnamed = || Some(Partition { name: None, rows: rows(written)? });
        let named = || {
            let (name, rest) = written.split_once('=')?;
            let name = match enclosed(name.trim(), '"', '"') {
                Some(exact) => exact.replace("\"\"", "\""),
                None => name.trim().to_ascii_lowercase(),
            };
            Some(Partition { name: Some(name), rows: rows(rest)? })
        };
        unnamed().or_else(named).ok_or_else(|| format!("--partition {written:?}: {FORMS}"))
    }
}

fn rows(written: &str) -> Option<Rows> {
    let written = written.trim();
    let first = &written[..written.find([' ', '(', '\'']).unwrap_or(written.len())];
    match &*first.to_ascii_lowercase() {
        "default" if first == written => Some(Rows::Default),
        "values" => {
            let item = |item: &str| match item.trim().eq_ignore_ascii_case("null") {
                true => Some(None),
                false => literal(item).map(Some),
            };
            let items = split(unbracketed(&written[first.len()..]), |c| c == ',');
            items.map(item).collect::<Option<_>>().map(Rows::List)
        }
        "modulus" => {
            let [modulus, remainder] = clauses(written, ["modulus", "remainder"])?;
            let remainder = remainder.map(|text| text.parse()).transpose().ok()?;
            Some(Rows::Hash { modulus: modulus?.parse().ok()?, remainder })
        }
        "start" | "end" => {
            let [start, end, every] = clauses(written, ["start", "end", "every"])?;
            Some(Rows::Range {
                start: if let Some(text) = start { Some(bound(&text, true)?) } else { None },
                end: if let Some(text) = end { Some(bound(&text, false)?) } else { None },
                every: if let Some(text) = every {
                    Some(literal(unbracketed(&text))?)
                } else {
                    None
                },
            })
        }
        _ => None,
    }
}

/// The words after each key word, which may come once.
fn clauses<const N: usize>(written: &str, keywords: [&str; N]) -> Option<[Option<String>; N]> {
    let mut clauses = [const { None::<String> }; N];
    let mut current = 0;
    for word in split(written, char::is_whitespace).filter(|word| !word.is_empty()) {
        let (head, bracketed) = word.split_at(word.find('(').unwrap_or(word.len()));
        match keywords.iter().position(|keyword| head.eq_ignore_ascii_case(keyword)) {
            Some(place) if clauses[place].is_some() => return None,
            Some(place) => (clauses[place], current) = (Some(bracketed.into()), place),
            None => {
                let clause = clauses[current].as_mut()?;
                *clause += if clause.is_empty() { "" } else { " " };
                *clause += word;
            }
        }
    }
    Some(clauses)
}

fn bound(text: &str, inclusive: bool) -> Option<Bound> {
    let (value, inclusive) = match text.rsplit_once(' ') {
        Some((value, word)) if word.eq_ignore_ascii_case("inclusive") => (value, true),
        Some((value, word)) if word.eq_ignore_ascii_case("exclusive") => (value, false),
        _ => (text, inclusive),
    };
    Some(Bound { value: literal(unbracketed(value))?, inclusive })
}

/// A value, bare or in SQL's single quotes.
fn literal(text: &str) -> Option<String> {
    let text = text.trim();
    match enclosed(text, '\'', '\'') {
        Some(inner) => (!inner.replace("''", "").contains('\'')).then(|| inner.replace("''", "'")),
        None => {
            (!text.is_empty() && !text.contains(['\'', '"', '(', ')', ','])).then(|| text.into())
        }
    }
}

fn unbracketed(text: &str) -> &str {
    enclosed(text.trim(), '(', ')').unwrap_or(text)
}

fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// Splits outside single quotes.
fn split(text: &str, is_between: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    text.split(move |character| {
        quoted ^= character == '\'';
        !quoted && is_between(character)
    })
}
