//! Reading the start of a source to learn its format and what each field is for (rule 5).

mod delimiter;
mod format;
mod header;
mod json;
mod sample;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use longshore_formats::{Chunk, Format, Input, JsonValue, LineEnd, Parser, ReadError};
use longshore_storage::{Fingerprint, OpenOptions, Source};

use crate::job::Job;
use crate::mapping::{Fill, Mapping};
use crate::{Control, Error};
pub(crate) use format::{FormatOptions, describe};
use header::Header;
use sample::Sample;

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
        let opened = source.open(&self.open)?;
        let in_source = |error| Error::in_source(source.name(), error);
        let input = Input::new(opened.reader, &self.options.decoding)
            .map_err(|error| in_source(error.to_string()))?;
        let mut rest = Rest { input, chunks: VecDeque::new(), has_more: true };
        let (head, skipped, mut facts) =
            self.read_head(source, &mut rest).map_err(|error| in_source(error.0))?;
        facts.splice(0..0, opened.compression.map(|compression| compression.to_string()));
        if !facts.is_empty() {
            self.control.note_on(source.name(), &facts.join(", "));
        }
        Ok(Started { rest, head: Arc::new(head), skipped, fingerprint: opened.fingerprint })
    }

    /// The head, the lines skipped, and what was detected.
    fn read_head(
        &self,
        source: &Source,
        Rest { input, chunks, has_more }: &mut Rest,
    ) -> Result<(Head, u64, Vec<String>), Problem> {
        let dialect = &self.job.dialect;
        let extension = source.extension();
        let mut choice =
            self.options.choose(extension.as_deref(), input.sample(sample::FIRST_LOOK)?.0)?;
        input.translate(&mut choice.format);
        let eol = choice.format.eol().clone();
        let mut skipped = input.skip_lines(dialect.skip_lines.unwrap_or(0), &eol)?;
        let line_end = input.encode(choice.line_end());
        // Blank lines stand in for the skipped ones, so that the same options load the rejects.
        let mut preamble = [input.mark(), &line_end.repeat(skipped as usize)].concat();

        if let Format::Json(layout) = choice.format {
            let keys = json::find(self, source, input, layout)?;
            (*chunks, *has_more) = (keys.chunks, keys.has_more);
            let mut facts = vec!["JSON".to_owned()];
            for (target, _) in &keys.outside {
                facts.push(format!("{} from outside the root", self.mapping.targets[*target].name));
            }
            let head = Head {
                format: Format::Json(keys.layout),
                fields: keys.targets.into_iter().map(FieldUse::Target).collect(),
                header: None,
                preamble,
                line_end,
                null_is_ambiguous: false,
                sometimes_absent: keys.sometimes_absent,
                outside: keys.outside,
            };
            return Ok((head, skipped, facts));
        }

        let judge = header::Judge::new(&self.job, &self.mapping);
        if let (Format::Delimited(dialect), true) = (&mut choice.format, choice.finds_delimiter) {
            dialect.delimiter = delimiter::detect(input, dialect, &judge)?;
        }
        let parser = Parser::new(&choice.format)?;
        let sample = Sample::take(input, &choice.format, &parser)?;
        if choice.null_is_ambiguous && sample.has_text_null() {
            return Err(format!("it has fields written \\N; {AMBIGUOUS_NULL}").into());
        }
        let Header { fields, row } = match parser.field_names() {
            Some(names) => judge.by_names(&sample, &names)?,
            None => judge.find(&sample, &choice.format)?,
        };

        let mut facts = choice.detected();
        let mut header = None;
        if let Some(row) = row {
            let span = sample.rows[row].span.clone();
            input.take(span.start, &eol)?;
            preamble.extend(input.take(span.len(), &eol)?);
            header = Some(sample.rows[row].cells.iter().map(|cell| cell.bytes.clone()).collect());
            skipped += row as u64;
            facts.push(if row == 0 {
                "header".into()
            } else {
                format!("header below {}", count(row as u64, "line"))
            });
        } else if !sample.rows.is_empty()
            && !dialect.no_header
            && matches!(choice.format, Format::Delimited(_))
        {
            facts.push("no header".into());
        }
        let head = Head {
            format: choice.format,
            fields,
            header,
            preamble,
            line_end,
            null_is_ambiguous: choice.null_is_ambiguous,
            sometimes_absent: Vec::new(),
            outside: Vec::new(),
        };
        Ok((head, skipped, facts))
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

impl<T: ToString> From<T> for Problem {
    fn from(problem: T) -> Problem {
        Problem(problem.to_string())
    }
}

/// "1 line" or "3 lines".
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
