//! A control file's values, typed by YAML 1.1.

use std::fmt::Display;

use crate::jobfile::yaml::{Entry, Node, QUOTE_IT, Shape};

/// A node, with the key that a message names it by.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub key: &'a str,
    pub node: &'a Node,
}

impl<'a> Value<'a> {
    pub fn of(entry: &'a Entry) -> Value<'a> {
        Value { key: &entry.key, node: &entry.value }
    }

    /// The text of a scalar without quotes, which YAML may read as something else.
    pub fn bare(&self) -> Option<&'a str> {
        match &self.node.shape {
            Shape::Text(text) if self.node.is_bare => Some(text),
            Shape::Missing if self.node.is_bare => Some(""),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.bare(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn text(&self) -> Result<&'a str, String> {
        let is_typed =
            self.is_null() || self.switch().is_ok() || self.bare().is_some_and(is_number);
        match &self.node.shape {
            Shape::Text(text) if !is_typed => Ok(text),
            Shape::Text(_) => Err(self.fault("must be a string; put it in 'single quotes'")),
            _ => Err(self.fault(format!("must be a string; {QUOTE_IT}"))),
        }
    }

    pub fn switch(&self) -> Result<bool, String> {
        match self.bare() {
            Some("true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON") => Ok(true),
            Some("false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF") => {
                Ok(false)
            }
            _ => Err(self.fault("must be true or false, without quotes")),
        }
    }

    pub fn number<T: TryFrom<i64>>(&self) -> Result<T, String> {
        let number = self.bare().and_then(integer);
        let number = number.ok_or_else(|| self.fault("must be a YAML integer, without quotes"))?;
        number.try_into().map_err(|_| self.fault("is out of range"))
    }

    pub fn list(&self) -> Result<Vec<Value<'a>>, String> {
        match &self.node.shape {
            Shape::List(items) => Ok(items.iter().map(|node| Value { node, ..*self }).collect()),
            _ => {
                Err(self
                    .fault("must be a YAML sequence, such as [a, b] or lines that start with -"))
            }
        }
    }

    pub fn texts(&self) -> Result<Vec<&'a str>, String> {
        self.list()?.iter().map(Value::text).collect()
    }

    /// A map's entries. Of two with the same key, the last counts.
    pub fn map(&self) -> Result<Vec<Value<'a>>, String> {
        let Shape::Map(entries) = &self.node.shape else {
            return Err(self.fault("must be a YAML mapping, of \"key: value\" lines"));
        };
        let mut seen = std::collections::HashSet::new();
        let mut last: Vec<_> =
            entries.iter().rev().filter(|entry| seen.insert(&entry.key)).map(Value::of).collect();
        last.reverse();
        Ok(last)
    }

    pub fn fault(&self, problem: impl Display) -> String {
        self.node.place.fault(format!("{} {problem}", self.key))
    }
}

fn integer(written: &str) -> Option<i64> {
    let unsigned = written.strip_prefix(['+', '-']).unwrap_or(written);
    let digits = unsigned.replace('_', "");
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', _, ..] => (&digits[1..], 8),
        _ => (&digits[..], 10),
    };
    let is_plain =
        unsigned.starts_with(|c: char| c.is_ascii_digit()) && !digits.contains(['+', '-']);
    let size = i64::from_str_radix(digits, radix).ok().filter(|_| is_plain)?;
    Some(if written.starts_with('-') { -size } else { size })
}

fn is_number(written: &str) -> bool {
    integer(written).is_some() || (written.contains('.') && written.parse::<f64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_those_of_yaml_1_1() {
        let integers = ["1_000", "+7", "-3", "0", "010", "0x1f", "0b11"].map(integer);
        assert_eq!(integers, [1000, 7, -3, 0, 8, 31, 3].map(Some));
        assert!(is_number("1.5"));
        assert!(!["09", "_1", "--1", "0x-1", "1e3", "1.0.0.1", "."].into_iter().any(is_number));
    }
}
