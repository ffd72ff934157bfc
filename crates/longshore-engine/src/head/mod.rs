//! Reading the start of a source to learn its format and what each field is for (rule 5).

mod delimiter;
mod format;
mod guess;
mod header;
mod json;
mod opening;
mod sample;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use longshore_formats::{Chunk, Format, Input, JsonLayout, JsonValue, LineEnd, ReadError};
use longshore_storage::{Fingerprint, OpenOptions, Opened, Source};

use crate::job::Job;
use crate::mapping::{Fill, Mapping};
use crate::{Control, Error};
pub(crate) use format::{FormatOptions, describe};
pub(crate) use guess::{Fields, Guess};
use header::Header;
pub(crate) use opening::Opening;

/// How a source's records are read and matched to targets.
#[derive(Debug, PartialEq)]
pub(crate) struct Head {
    pub format: Format,
    /// One for each field that a record should have.
    pub fields: Vec<FieldUse>,
    /// The header's cells, by which a repeat of it is known.
    pub header: Option<Vec<Vec<u8>>>,
    /// What a file of this source's rejects starts with, so that it loads as the source does.
    pub preamble: Vec<u8>,
    /// The line end, in the source's encoding.
    pub line_end: Vec<u8>,
    /// Whether nothing tells if `\N` is NULL, as in TEXT, or text, as in CSV.
    pub null_is_ambiguous: bool,
    /// The fields that JSON records were seen to lack, so that their defaults may be needed.
    pub sometimes_absent: Vec<usize>,
    /// The targets that take a value from outside JSON's root.
    pub outside: Vec<(usize, JsonValue)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FieldUse {
    Target(usize),
    Skip,
    /// It is under an empty header cell, as spreadsheets leave them, so it may hold nothing.
    Unnamed,
}

/// A source that has been read up to its first row.
pub(crate) struct Started {
    pub rest: Rest,
    pub head: Arc<Head>,
    /// Lines passed over above the first row, not counting the header.
    pub skipped: u64,
    pub fingerprint: Arc<OnceLock<Fingerprint>>,
}

/// A source's rows.
pub(crate) struct Rest {
    input: Input,
    /// Those that were cut while looking at its start.
    chunks: VecDeque<Chunk>,
    has_more: bool,
}

impl Rest {
    pub fn next_chunk(
        &mut self,
        format: &Format,
        size: usize,
        buffer: Vec<u8>,
    ) -> Result<Option<Chunk>, ReadError> {
        match self.chunks.pop_front() {
            None if self.has_more => self.input.next_chunk(format, size, buffer),
            chunk => Ok(chunk),
        }
    }
}

/// Starts each source of a job.
#[derive(Clone)]
pub(crate) struct Starter {
    pub job: Arc<Job>,
    pub options: Arc<FormatOptions>,
    pub mapping: Arc<Mapping>,
    pub open: OpenOptions,
    pub control: Control,
}

impl Starter {
    pub fn start(&self, source: &Source) -> Result<Started, Error> {
        self.start_opened(source, source.open(&self.open)?, None)
    }

    /// With a `guess`, the table has no say in where the delimiter and the header are.
    pub fn start_opened(
        &self,
        source: &Source,
        opened: Opened,
        guess: Option<&Guess>,
    ) -> Result<Started, Error> {
        let start = || {
            let opening = Opening::new(&self.job, &self.options, source, opened)?;
            match opening.choice.format.clone() {
                Format::Json(layout) => self.start_json(source, opening, layout),
                _ => self.start_rows(opening, guess),
            }
        };
        let (started, facts) = start().map_err(|error| error.of(source))?;
        if !facts.is_empty() {
            self.control.note_on(source.name(), &facts.join(", "));
        }
        Ok(started)
    }

    /// Also gives what was detected, in words.
    fn start_json(
        &self,
        source: &Source,
        mut opening: Opening,
        layout: JsonLayout,
    ) -> Result<(Started, Vec<String>), Problem> {
        let keys = json::find(self, source, &mut opening.input, layout)?;
        let mut facts: Vec<_> =
            opening.compression.iter().cloned().chain(["JSON".into()]).collect();
        for (target, _) in &keys.outside {
            facts.push(format!("{} from outside the root", self.mapping.targets[*target].name));
        }
        let head = Head {
            format: Format::Json(keys.layout),
            sometimes_absent: keys.sometimes_absent,
            outside: keys.outside,
            ..opening.head(keys.targets.into_iter().map(FieldUse::Target).collect())
        };
        let mut started = opening.into_started(head);
        (started.rest.chunks, started.rest.has_more) = (keys.chunks, keys.has_more);
        Ok((started, facts))
    }

    fn start_rows(
        &self,
        mut opening: Opening,
        guess: Option<&Guess>,
    ) -> Result<(Started, Vec<String>), Problem> {
        let judge = header::Judge::new(&self.job, &self.mapping);
        let (sample, names) = opening.sample(&|sample| match guess {
            Some(guess) => guess.score(sample),
            None => delimiter::score(sample, &judge),
        })?;
        let format = &opening.choice.format;
        let Header { fields, row } = match (names, guess) {
            (Some(names), _) => judge.by_names(&sample, &names)?,
            (None, Some(guess)) => judge.given(&sample, guess.top(&sample, format).header),
            (None, None) => judge.find(&sample, format)?,
        };

        let mut facts: Vec<_> = opening.compression.iter().cloned().collect();
        facts.extend(opening.choice.detected());
        let mut head = opening.head(fields);
        if let Some(row) = row {
            let (span, eol) = (sample.rows[row].span.clone(), head.format.eol());
            opening.input.take(span.start, eol)?;
            head.preamble.extend(opening.input.take(span.len(), eol)?);
            let cells = sample.rows[row].cells.iter().map(|cell| cell.bytes.clone());
            head.header = (!self.job.dialect.skip_header).then(|| cells.collect());
            opening.skipped += row as u64;
            facts.push(if row == 0 {
                "header".into()
            } else {
                format!("header below {}", count(row as u64, "line"))
            });
        } else if !sample.rows.is_empty()
            && !self.job.dialect.no_header
            && matches!(head.format, Format::Delimited(_))
        {
            facts.push("no header".into());
        }
        Ok((opening.into_started(head), facts))
    }
}

pub(crate) const AMBIGUOUS_NULL: &str =
    "pass --format text if that means NULL and backslashes escape, or --format csv if it is text";

impl Head {
    /// The field that feeds a target.
    pub fn field_of(&self, target: usize) -> Option<usize> {
        self.fields.iter().position(|field| *field == FieldUse::Target(target))
    }

    pub fn outside_value(&self, target: usize) -> Option<&JsonValue> {
        self.outside.iter().find(|(taker, _)| *taker == target).map(|(_, value)| value)
    }

    /// The columns that the source gives no value, in all or some of its records.
    pub fn defaulted(&self, mapping: &Mapping) -> Vec<usize> {
        let is_defaulted = |&column: &usize| {
            mapping.targets[column].fill == Fill::Field
                && self.outside_value(column).is_none()
                && self.field_of(column).is_none_or(|field| self.sometimes_absent.contains(&field))
        };
        (0..mapping.table.columns.len()).filter(is_defaulted).collect()
    }

    /// Whether records name their own fields, as JSON's do, and so may lack some.
    pub fn is_keyed(&self) -> bool {
        matches!(self.format, Format::Json(_))
    }

    /// Whether the record's text ends without a line end, as a file's last may.
    pub fn lacks_line_end(&self, record: &[u8]) -> bool {
        match self.format.eol() {
            LineEnd::Cr => !record.ends_with(b"\r") && !record.ends_with(b"\n"),
            eol => !record.ends_with(eol.bytes()),
        }
    }
}

/// What is wrong with the start of a source, worded to follow its name.
pub(crate) struct Problem(pub String);

impl Problem {
    pub fn of(self, source: &Source) -> Error {
        Error::in_source(source.name(), self.0)
    }
}

impl<T: ToString> From<T> for Problem {
    fn from(problem: T) -> Problem {
        Problem(problem.to_string())
    }
}

/// "1 line" or "3 lines".
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
