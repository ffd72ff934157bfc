//! Catalog types, resolved through domains and containers to what the encoders know.

use std::collections::HashMap;

use longshore_values::Type;

use super::{list, select, select_one};
use crate::{Connection, Error, Row, quote_literal};

const INTERVAL: u32 = 1186;

/// The type of a column or of a declared source field.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnType {
    pub values: Type,
    /// As written in DDL, modifier included.
    pub sql: String,
    /// Without the modifier, so that a cast to it never truncates.
    pub unmodified_sql: String,
    /// Whether COPY BINARY accepts a column of it at all.
    pub has_binary_input: bool,
    /// Whether it is a domain, whose checks only the server can run.
    pub is_domain: bool,
    pub(crate) oid: u32,
    pub(crate) modifier: i32,
}

impl ColumnType {
    pub fn text() -> ColumnType {
        ColumnType::unresolved(25, -1, "text", "text")
    }

    /// The type that `name` spells in SQL, such as `numeric(8,2)`.
    pub fn named(connection: &mut Connection, name: &str) -> Result<ColumnType, Error> {
        // The cast to regtype fails unless the text is a type name and nothing else.
        let oid: u32 =
            select_one(connection, &format!("SELECT {}::regtype::oid", quote_literal(name)))?
                .parse(0)?;
        let described = connection.execute(&format!("SELECT NULL::{name}\nLIMIT 0"))?;
        let own_type =
            described.iter().flat_map(|outcome| &outcome.types).find(|(base, _)| *base == oid);
        let modifier = own_type.map_or(-1, |(_, modifier)| *modifier);
        let names = select_one(
            connection,
            &format!("SELECT format_type({oid}, {modifier}), format_type({oid}, -1)"),
        )?;
        let mut declared = ColumnType::unresolved(oid, modifier, names.text(0), names.text(1));
        resolve(connection, vec![&mut declared])?;
        Ok(declared)
    }

    pub(crate) fn unresolved(oid: u32, modifier: i32, sql: &str, unmodified: &str) -> ColumnType {
        ColumnType {
            values: Type::builtin(oid, modifier).unwrap_or(Type::Other),
            sql: sql.into(),
            unmodified_sql: unmodified.into(),
            has_binary_input: true,
            is_domain: false,
            oid,
            modifier,
        }
    }

    /// A text parameter read as COPY would read it into a column of this type.
    pub(crate) fn parameter(&self, number: usize) -> String {
        match &self.values {
            // The fields of `interval day` decide what a bare number means.
            _ if self.oid == INTERVAL => format!("interval_in(${number}, 0, {})", self.modifier),
            // These modifiers round and never truncate, and expressions must see the rounded value.
            Type::Numeric(_) | Type::Time(_) | Type::Timestamp(_) | Type::Timestamptz(_) => {
                format!("${number}::{}", self.sql)
            }
            _ => format!("${number}::{}", self.unmodified_sql),
        }
    }
}

/// One row of `pg_type`.
struct Entry {
    kind: Kind,
    has_binary_input: bool,
    /// The base type, element, subtype or attributes, each with its modifier.
    parts: Vec<(u32, i32)>,
}

enum Kind {
    Domain,
    Enum(Vec<String>),
    Array { delimiter: u8 },
    Range,
    Multirange,
    Composite,
    Opaque,
}

/// Fills in the types that are not built in, a level of nesting a query.
pub(crate) fn resolve(
    connection: &mut Connection,
    types: Vec<&mut ColumnType>,
) -> Result<(), Error> {
    let mut entries = HashMap::new();
    let mut wanted: Vec<u32> = types.iter().map(|ty| ty.oid).collect();
    loop {
        wanted.retain(|oid| Type::builtin(*oid, -1).is_none() && !entries.contains_key(oid));
        if wanted.is_empty() {
            break;
        }
        let rows = select(connection, &entries_sql(&wanted, connection.version()))?;
        wanted.clear();
        for row in rows {
            let entry = read_entry(connection, &row)?;
            wanted.extend(entry.parts.iter().map(|(oid, _)| *oid));
            entries.insert(row.parse(0)?, entry);
        }
    }
    for ty in types {
        if let Some(entry) = entries.get(&ty.oid) {
            ty.values = assemble(&entries, ty.oid, ty.modifier);
            ty.has_binary_input = entry.has_binary_input;
            ty.is_domain = matches!(entry.kind, Kind::Domain);
        }
    }
    Ok(())
}

fn entries_sql(oids: &[u32], version: u32) -> String {
    let multirange = if version >= 140_000 { "rngmultitypid" } else { "0" };
    format!(
        "SELECT t.oid, CASE WHEN typinput = 'array_in'::regproc THEN 'a' ELSE typtype::text END,
                typreceive::oid <> 0, (SELECT e.typdelim FROM pg_type e WHERE e.oid = t.typelem),
                CASE WHEN typtype = 'd' THEN typbasetype || ' ' || typtypmod
                     WHEN typinput = 'array_in'::regproc THEN typelem || ' -1'
                     WHEN typtype IN ('r', 'm') THEN
                       (SELECT rngsubtype || ' -1' FROM pg_range WHERE t.oid IN (rngtypid, {multirange}))
                     WHEN typtype = 'c' THEN
                       (SELECT string_agg(atttypid || ' ' || atttypmod, ',' ORDER BY attnum)
                        FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped)
                END
         FROM pg_type t WHERE t.oid IN ({})",
        list(oids)
    )
}

fn read_entry(connection: &mut Connection, row: &Row) -> Result<Entry, Error> {
    let kind = match row.text(1) {
        "d" => Kind::Domain,
        "a" => Kind::Array { delimiter: row.text(3).bytes().next().unwrap_or(b',') },
        "r" => Kind::Range,
        "m" => Kind::Multirange,
        "c" => Kind::Composite,
        "e" => {
            let sql = format!("SELECT enumlabel FROM pg_enum WHERE enumtypid = {}", row.text(0));
            Kind::Enum(select(connection, &sql)?.iter().map(|row| row.text(0).into()).collect())
        }
        _ => Kind::Opaque,
    };
    let parts = row.text(4).split(',').filter_map(|part| {
        let (oid, modifier) = part.split_once(' ')?;
        Some((oid.parse().ok()?, modifier.parse().ok()?))
    });
    Ok(Entry { kind, has_binary_input: row.flag(2), parts: parts.collect() })
}

fn assemble(entries: &HashMap<u32, Entry>, oid: u32, modifier: i32) -> Type {
    let Some(entry) = entries.get(&oid) else {
        return Type::builtin(oid, modifier).unwrap_or(Type::Other);
    };
    let part = |&(oid, modifier): &(u32, i32)| assemble(entries, oid, modifier);
    match (&entry.kind, entry.parts.as_slice()) {
        (Kind::Domain, [base]) => part(base),
        (Kind::Enum(labels), _) => Type::Enum(labels.as_slice().into()),
        // An array column's modifier is its elements'.
        (Kind::Array { delimiter }, [(element, _)]) => {
            Type::Array { element: Box::new(part(&(*element, modifier))), delimiter: *delimiter }
        }
        (Kind::Range, [subtype]) => Type::Range(Box::new(part(subtype))),
        (Kind::Multirange, [subtype]) => Type::Multirange(Box::new(part(subtype))),
        (Kind::Composite, attributes) => Type::Composite(attributes.iter().map(part).collect()),
        _ => Type::Other,
    }
}
