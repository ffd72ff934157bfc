//! Knowing the common types by name, where there is no server to ask.

use crate::catalog::ColumnType;

/// The names of each type that has an encoder, by its oid.
const NAMES: [(u32, &[&str]); 18] = [
    (16, &["boolean", "bool"]),
    (17, &["bytea"]),
    (20, &["bigint", "int8"]),
    (21, &["smallint", "int2"]),
    (23, &["integer", "int", "int4"]),
    (25, &["text"]),
    (114, &["json"]),
    (700, &["real", "float4"]),
    (701, &["double precision", "float8"]),
    (1042, &["character", "char"]),
    (1043, &["character varying", "varchar"]),
    (1082, &["date"]),
    (1083, &["time", "time without time zone"]),
    (1114, &["timestamp", "timestamp without time zone"]),
    (1184, &["timestamptz", "timestamp with time zone"]),
    (1700, &["numeric", "decimal"]),
    (2950, &["uuid"]),
    (3802, &["jsonb"]),
];

impl ColumnType {
    /// The type that `name` spells, as far as that can be told without a server. Nothing checks
    /// the name, so run DDL with a user's type only after [`named`](Self::named) has.
    pub fn assumed(name: &str) -> ColumnType {
        let (before, rest) = name.split_once('(').unwrap_or((name, ")"));
        let (numbers, after) = rest.split_once(')').unwrap_or((rest, "("));
        let words: Vec<_> = before.split_whitespace().chain(after.split_whitespace()).collect();
        let bare = words.join(" ").to_ascii_lowercase();
        let oid =
            NAMES.iter().find(|(_, names)| names.contains(&&*bare)).map_or(0, |(oid, _)| *oid);
        let numbers: Vec<i32> = numbers.split(',').flat_map(|n| n.trim().parse()).collect();
        // As `Type::builtin` reads modifiers.
        let modifier = match (oid, &numbers[..]) {
            (1042, []) => 5,
            (1042 | 1043, [length]) => length.saturating_add(4),
            (1083 | 1114 | 1184, [digits @ 0..=6]) => *digits,
            (1700, [precision @ 1..=1000]) => (precision << 16) + 4,
            (1700, [precision @ 1..=1000, scale]) => (precision << 16 | scale & 0x7ff) + 4,
            _ => -1,
        };
        ColumnType::unresolved(oid, modifier, name.trim(), &bare)
    }
}
