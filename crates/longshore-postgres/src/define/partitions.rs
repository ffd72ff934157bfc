//! Turning partitions as the user gave them into PostgreSQL's, whose ranges always include
//! their start and exclude their end.

use longshore_values::{Encoder, Spelling};

use super::axis::{Axis, Point};
use super::{Bound, MOST_PARTITIONS, NewColumn, PartitionMethod, Partitioning, Rows};
use crate::catalog::list;
use crate::quote_literal;

/// One partition.
pub(super) struct Child {
    /// The start of its name, if not the table's.
    pub stem: Option<String>,
    /// The end of its name, unless the stem is all of it.
    pub label: Option<String>,
    pub holds: Holds,
}

/// A partition's rows, with values as SQL.
pub(super) enum Holds {
    Default,
    List(String),
    Hash { modulus: u32, remainder: u32 },
    Range(Limit, Limit),
}

#[derive(Clone)]
pub(super) enum Limit {
    Open,
    At(String),
    /// This many microseconds after a local time, which only the server can place.
    After {
        moment: String,
        grain: i128,
    },
}

impl Holds {
    /// What follows `PARTITION OF`.
    pub fn sql(&self) -> String {
        let limit = |limit: &Limit, open: &str| match limit {
            Limit::Open => open.into(),
            Limit::At(value) => value.clone(),
            Limit::After { moment, grain } => {
                format!("timestamptz {moment} + interval '{grain} microseconds'")
            }
        };
        match self {
            Holds::Default => "DEFAULT".into(),
            Holds::List(values) => format!("FOR VALUES IN ({values})"),
            Holds::Hash { modulus, remainder } => {
                format!("FOR VALUES WITH (MODULUS {modulus}, REMAINDER {remainder})")
            }
            Holds::Range(from, to) => {
                format!(
                    "FOR VALUES FROM ({}) TO ({})",
                    limit(from, "MINVALUE"),
                    limit(to, "MAXVALUE")
                )
            }
        }
    }
}

/// A partition's label and its rows.
type Part = (String, Holds);

impl Partitioning {
    /// Finds what is wrong, whatever the key's type.
    pub fn check(&self) -> Result<(), String> {
        use PartitionMethod::{Hash, List, Range};
        let form = match self.method {
            Range => "'start A end B every STEP' or default",
            List => "'values A,B' or default",
            Hash => "'modulus N'",
        };
        let suits = |rows: &Rows| match rows {
            Rows::Range { .. } => self.method == Range,
            Rows::List(_) => self.method == List,
            Rows::Hash { .. } => self.method == Hash,
            Rows::Default => self.method != Hash,
        };
        let (method, rows) = (self.method.sql(), || self.partitions.iter().map(|it| &it.rows));
        if self.columns.is_empty() || (self.columns.len() > 1 && self.method != Hash) {
            Err(format!("--partition-by: give {method} one column"))
        } else if self.partitions.is_empty() || !rows().all(suits) {
            Err(format!("partitions by {method} are given as --partition {form}"))
        } else if rows().filter(|rows| **rows == Rows::Default).count() > 1 {
            Err("--partition: only one can be the default".into())
        } else {
            Ok(())
        }
    }

    pub(super) fn children(&self, key: &NewColumn) -> Result<Vec<Child>, String> {
        let mut children = Vec::new();
        for (place, partition) in (1..).zip(&self.partitions) {
            let (parts, is_series) = match &partition.rows {
                Rows::Default => (Ok(vec![("default".into(), Holds::Default)]), false),
                Rows::List(values) => (listed(key, values), false),
                &Rows::Hash { modulus, remainder } => {
                    (hashed(modulus, remainder), remainder.is_none())
                }
                Rows::Range { start, end, every } => {
                    (ranged(key, start.as_ref(), end.as_ref(), every.as_deref()), every.is_some())
                }
            };
            for (label, holds) in parts.map_err(|problem| format!("--partition: {problem}"))? {
                let is_fit = (1..=24).contains(&label.len())
                    && label.chars().all(|c| c.is_alphanumeric() || c == '_');
                let label = if is_fit { label.to_lowercase() } else { format!("p{place}") };
                let label = (is_series || partition.name.is_none()).then_some(label);
                children.push(Child { stem: partition.name.clone(), label, holds });
            }
            if children.len() > MOST_PARTITIONS {
                return Err(format!(
                    "--partition: a table gets at most {MOST_PARTITIONS} partitions"
                ));
            }
        }
        Ok(children)
    }
}

/// A value for the server to read, unless a load would refuse it too.
fn literal(key: &NewColumn, value: &str) -> Result<String, String> {
    match Encoder::new(&key.ty.values, &Spelling::default()).text(value.as_bytes(), &mut Vec::new())
    {
        Ok(_) => Ok(quote_literal(value)),
        Err(refusal) => Err(format!("{value:?} does not fit {}: {refusal}", key.sql())),
    }
}

fn listed(key: &NewColumn, values: &[Option<String>]) -> Result<Vec<Part>, String> {
    let sql =
        |value: &Option<String>| value.as_ref().map_or(Ok("NULL".into()), |it| literal(key, it));
    let literals = values.iter().map(sql).collect::<Result<Vec<_>, _>>()?;
    let label = values.first().cloned().flatten().unwrap_or("null".into());
    Ok(vec![(label, Holds::List(list(literals)))])
}

fn hashed(modulus: u32, remainder: Option<u32>) -> Result<Vec<Part>, String> {
    if modulus <= remainder.unwrap_or(0) {
        return Err("the modulus must be above 0, and above the remainder".into());
    }
    let part = |remainder: u32| (remainder.to_string(), Holds::Hash { modulus, remainder });
    Ok(remainder
        .map_or(0..modulus, |one| one..one + 1)
        .take(MOST_PARTITIONS + 1)
        .map(part)
        .collect())
}

fn ranged(
    key: &NewColumn,
    start: Option<&Bound>,
    end: Option<&Bound>,
    every: Option<&str>,
) -> Result<Vec<Part>, String> {
    let written = [start, end].into_iter().flatten().map(|bound| &*bound.value).chain(every);
    let range = Range { key, axis: Axis::of(&key.ty.values, written) };
    let from = start.map(|bound| range.edge(bound, !bound.inclusive)).transpose()?;
    let to = end.map(|bound| range.edge(bound, bound.inclusive)).transpose()?;

    let mut edges = vec![match (&from, &to) {
        (Some(from), _) => (from.label.clone(), from.limit.clone()),
        (None, to) => (format!("to_{}", to.as_ref().map_or("", |to| &to.label)), Limit::Open),
    }];
    if let Some(every) = every {
        let (Some(from), Some(to)) = (&from, &to) else {
            return Err("every needs both a start and an end".into());
        };
        edges.extend(range.steps(from, to, every)?);
    }
    edges.push((String::new(), to.map_or(Limit::Open, |to| to.limit)));
    let part = |pair: &[(String, Limit)]| {
        (pair[0].0.clone(), Holds::Range(pair[0].1.clone(), pair[1].1.clone()))
    };
    Ok(edges.windows(2).map(part).collect())
}

struct Range<'a> {
    key: &'a NewColumn,
    axis: Option<Axis>,
}

/// Where a range starts or ends.
struct Edge {
    /// The bound as written, if the type has an axis.
    point: Option<Point>,
    /// Whether the edge lies just after the bound.
    is_after: bool,
    label: String,
    limit: Limit,
}

impl Range<'_> {
    fn edge(&self, bound: &Bound, is_after: bool) -> Result<Edge, String> {
        let (value, column) = (&bound.value, self.key.sql());
        let no_neighbour = || {
            format!(
                "{column} has no next value after {value:?}, so a start must be inclusive and an \
                 end exclusive; a whole number, numeric(P,S), date or timestamp (--type) has one"
            )
        };
        let Some(axis) = &self.axis else {
            let sql = if is_after { Err(no_neighbour()) } else { literal(self.key, value) }?;
            return Ok(Edge { point: None, is_after, label: value.clone(), limit: Limit::At(sql) });
        };
        let point = axis.point(value).ok_or_else(|| {
            format!("{value:?} is not exactly a value of {column}, written like {}", axis.example())
        })?;
        let (exact, mut label) = (axis.sql(point.at, &point.offset), axis.label(point.at));
        let limit = match (axis, axis.grain()) {
            _ if !is_after => Limit::At(exact),
            (_, None) => return Err(no_neighbour()),
            (Axis::Timestamp { .. }, _) if !point.has_time => {
                return Err(format!(
                    "for {column}, {value:?} may mean its midnight or the whole day; add a time, \
                     or name the next day and leave out inclusive or exclusive"
                ));
            }
            // Only the server knows whether the clocks change at this moment.
            (Axis::Timestamp { has_zone: true, .. }, Some(grain)) if point.offset.is_empty() => {
                Limit::After { moment: exact, grain }
            }
            (_, Some(grain)) => match point.at.checked_add(grain).filter(|&at| axis.holds(at)) {
                Some(next) => {
                    label = axis.label(next);
                    Limit::At(axis.sql(next, &point.offset))
                }
                None => Limit::Open,
            },
        };
        Ok(Edge { label, point: Some(point), is_after, limit })
    }

    /// The edges between two others. They are counted from the start as it was written.
    fn steps(&self, from: &Edge, to: &Edge, every: &str) -> Result<Vec<(String, Limit)>, String> {
        let column = self.key.sql();
        let (Some(axis), Some(start), Some(end)) = (&self.axis, &from.point, &to.point) else {
            return Err(format!(
                "every needs a number, date or timestamp, not {column}; declare it with --type"
            ));
        };
        let step = axis.step(every).ok_or_else(|| {
            let example =
                if matches!(axis, Axis::Number { .. }) { "10" } else { "1 month or 7 days" };
            format!("every {every:?} is no step for {column}; write it like {example}")
        })?;
        let needs_offset =
            step.is_within_a_day() && matches!(axis, Axis::Timestamp { has_zone: true, .. });
        if start.offset != end.offset || (needs_offset && start.offset.is_empty()) {
            return Err(format!(
                "every {every:?} needs the same offset on the start and the end, like {}",
                axis.example()
            ));
        }
        let first = start.at.saturating_add(axis.grain().filter(|_| from.is_after).unwrap_or(0));
        let points = (1..).map_while(|count| axis.after(start.at, &step, count));
        // An inclusive end on a step has a partition of its own, as 2025 has in 2020 to 2025.
        let inner = points.take_while(|&at| at < end.at || (at == end.at && to.is_after));
        let inner = inner.filter(|&at| at > first).take(MOST_PARTITIONS);
        Ok(inner.map(|at| (axis.label(at), Limit::At(axis.sql(at, &start.offset)))).collect())
    }
}
