//! Finding every key of a JSON source's records, in the order of their first appearance.

use std::collections::HashMap;
use std::fmt;

use longshore_formats::{
    Chunk, Flaw, Format, Input, JsonLayout, Parser, Records, likely_json_roots,
};
use longshore_postgres::define::MOST_COLUMNS;
use longshore_storage::Source;
use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};

use super::Survey;
use crate::Error;
use crate::head::Problem;

/// What one thread has seen.
#[derive(Default)]
struct Seen {
    /// Each key, with the offset of its first record and its place in that.
    first: HashMap<String, (u64, usize)>,
    /// The last record's keys, which the next mostly repeats.
    last: Vec<String>,
    /// Where the key that is being read is.
    at: (u64, usize),
    /// The first bad record, with its line.
    flaw: Option<(u64, Flaw)>,
}

impl Survey<'_> {
    pub(super) fn keys(
        &self,
        source: &Source,
        input: &mut Input,
        layout: &JsonLayout,
    ) -> Result<Vec<String>, Error> {
        if layout.root.is_none() {
            refuse_wrapper(input).map_err(|problem| problem.of(source))?;
        }
        let format = Format::Json(layout.clone());
        let parser = Parser::new(&format).map_err(|error| Error::Usage(error.to_string()))?;
        let states = self.scan(
            || (Seen::default(), Records::default()),
            |(seen, records), (), chunk| {
                seen.read(&parser, &format, records, &chunk);
                chunk
            },
            |dealer| {
                dealer
                    .deal(source, (), |size, buffer| input.next_chunk(&format, size, buffer))
                    .map(drop)
            },
        )?;
        let flaw = states.iter().filter_map(|(seen, _)| seen.flaw).min_by_key(|(line, _)| *line);
        let mut all: Vec<_> = states.into_iter().flat_map(|(seen, _)| seen.first).collect();
        all.sort();
        all.dedup_by(|later, first| later.0 == first.0);
        all.sort_by_key(|(_, at)| *at);
        if let Some((line, flaw)) = flaw.filter(|_| all.is_empty() && self.existing.is_none()) {
            let problem = format!("it has no sound record to make columns of; line {line}: {flaw}");
            return Err(Error::in_source(source.name(), problem));
        } else if all.len() > MOST_COLUMNS {
            let problem = format!(
                "its records have more keys than a table's {MOST_COLUMNS} columns; choose some with \
                 --columns, or load each record whole with --columns doc --path doc=."
            );
            return Err(Error::in_source(source.name(), problem));
        }
        Ok(all.into_iter().map(|(key, _)| key).collect())
    }
}

/// A lone object around an array of objects would load as one row, which is seldom meant.
fn refuse_wrapper(input: &mut Input) -> Result<(), Problem> {
    let sample = input.sample(1 << 20)?.0;
    let mut values = serde_json::Deserializer::from_slice(sample).into_iter::<IgnoredAny>();
    let is_lone = match values.next() {
        Some(Err(error)) => error.is_eof(),
        _ => values.next().is_none(),
    };
    let opens_records = |at: usize| sample[at + 1..].trim_ascii_start().starts_with(b"{");
    if is_lone
        && memchr::memchr_iter(b'[', sample).any(opens_records)
        && let Some(root) = likely_json_roots(sample).first()
    {
        return Err(format!(
            "its records seem to be in {root}; pass --json-root {root}, or --json-root . if the \
             whole is one record"
        )
        .into());
    }
    Ok(())
}

impl Seen {
    fn read(&mut self, parser: &Parser, format: &Format, records: &mut Records, chunk: &Chunk) {
        let mut from = 0;
        while from < chunk.bytes.len() && self.first.len() <= MOST_COLUMNS {
            from = parser.parse(chunk, from, records);
            for record in records.iter(chunk) {
                if let Some(flaw) = record.flaw() {
                    let line = || chunk.locator(format).locate(record.span()).0;
                    self.flaw.get_or_insert_with(|| (line(), flaw));
                    continue;
                }
                self.at = (chunk.offset + record.span().start as u64, 0);
                // The parser has found it sound.
                let _ = serde_json::Deserializer::from_slice(&chunk.bytes[record.span()])
                    .deserialize_map(&mut *self);
            }
        }
    }
}

/// Visits a record, and then each of its keys.
impl<'de> Visitor<'de> for &mut Seen {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while object.next_key_seed(&mut *self)?.is_some() && self.first.len() <= MOST_COLUMNS {
            object.next_value::<IgnoredAny>()?;
            self.at.1 += 1;
        }
        Ok(())
    }

    fn visit_bytes<E>(self, key: &[u8]) -> Result<(), E> {
        let place = self.at.1;
        if self.last.get(place).is_some_and(|last| last.as_bytes() == key) {
            return Ok(());
        }
        let key = String::from_utf8_lossy(key);
        if !self.first.contains_key(&*key) {
            self.first.insert(key.to_string(), self.at);
        }
        self.last.resize_with(self.last.len().max(place + 1), String::new);
        self.last[place].replace_range(.., &key);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Seen {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<(), D::Error> {
        key.deserialize_bytes(self)
    }
}
