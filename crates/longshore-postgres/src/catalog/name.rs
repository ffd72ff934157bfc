//! Table names as users type them.

use std::fmt;
use std::str::FromStr;

use super::select;
use crate::{Connection, Error, quote_identifier, quote_literal};

/// `table` or `schema.table`, with SQL's double quotes allowed around each part.
#[derive(Clone, Debug, PartialEq)]
pub struct TableName {
    typed: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Part {
    text: String,
    quoted: bool,
}

impl FromStr for TableName {
    type Err = String;

    fn from_str(typed: &str) -> Result<TableName, String> {
        let mut parts = Vec::new();
        let mut part = Part::default();
        let mut in_quotes = false;
        let mut characters = typed.trim().chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' if in_quotes && characters.next_if_eq(&'"').is_some() => part.text.push('"'),
                '"' if in_quotes => in_quotes = false,
                '"' if part.text.is_empty() => (in_quotes, part.quoted) = (true, true),
                '.' if !in_quotes => parts.push(std::mem::take(&mut part)),
                other => part.text.push(other),
            }
        }
        parts.push(part);
        if in_quotes || parts.len() > 2 || parts.iter().any(|part| part.text.is_empty()) {
            return Err(r#"write a table as name, schema.name or "Schema"."Name""#.into());
        }
        Ok(TableName { typed: typed.into(), parts })
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

impl TableName {
    /// The name as SQL reads it: unquoted parts in lower case.
    pub fn sql(&self) -> String {
        self.written(str::to_ascii_lowercase)
    }

    /// The existing table's qualified, quoted name. SQL's reading comes first, then the
    /// letter case as typed, since shells eat quotes.
    pub fn find(&self, connection: &mut Connection) -> Result<Option<String>, Error> {
        let sql = format!(
            "SELECT format('%I.%I', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relname)
             FROM pg_class WHERE oid = coalesce(to_regclass({}), to_regclass({}))",
            quote_literal(&self.sql()),
            quote_literal(&self.written(str::to_owned)),
        );
        Ok(select(connection, &sql)?.first().map(|row| row.text(0).to_owned()))
    }

    /// The name without its schema, as SQL reads it.
    pub fn bare(&self) -> String {
        let last = self.parts.last().expect("a name has a part");
        if last.quoted { last.text.clone() } else { last.text.to_ascii_lowercase() }
    }

    /// The schema, if one is given, as SQL reads it.
    pub fn schema(&self) -> Option<String> {
        let schema = TableName { parts: self.parts[..1].into(), ..self.clone() };
        (self.parts.len() == 2).then(|| schema.bare())
    }

    fn written(&self, unquoted: fn(&str) -> String) -> String {
        let write = |part: &Part| match part.quoted {
            true => quote_identifier(&part.text),
            false => quote_identifier(&unquoted(&part.text)),
        };
        self.parts.iter().map(write).collect::<Vec<_>>().join(".")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fold_unless_quoted_and_stay_names() {
        let sql = |typed: &str| typed.parse::<TableName>().map(|name| name.sql());
        assert_eq!(sql("Sales.Orders").unwrap(), r#""sales"."orders""#);
        assert_eq!(sql(r#""A.b"."say ""x""""#).unwrap(), r#""A.b"."say ""x""""#);
        assert_eq!(sql("t; drop table u").unwrap(), r#""t; drop table u""#);
        for malformed in ["", "a.", "\"open", "a.b.c"] {
            assert!(sql(malformed).is_err(), "{malformed}");
        }
    }
}
