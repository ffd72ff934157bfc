//! The steps of starting a source that are the same with and without a table.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use longshore_formats::{Format, Input, Parser};
use longshore_storage::{Fingerprint, Opened, Source};

use super::delimiter::{self, Score};
use super::format::Choice;
use super::sample::{FIRST_LOOK, Sample};
use super::{AMBIGUOUS_NULL, FieldUse, FormatOptions, Head, Problem, Rest, Started};
use crate::job::Job;

/// A source whose format is chosen, read up to the end of `--skip-lines`.
pub(crate) struct Opening {
    pub input: Input,
    pub choice: Choice,
    pub compression: Option<String>,
    pub skipped: u64,
    fingerprint: Arc<OnceLock<Fingerprint>>,
}

impl Opening {
    pub fn new(
        job: &Job,
        options: &FormatOptions,
        source: &Source,
        opened: Opened,
    ) -> Result<Opening, Problem> {
        let mut input = Input::new(opened.reader, &options.decoding)?;
        let mut choice =
            options.choose(source.extension().as_deref(), input.sample(FIRST_LOOK)?.0)?;
        input.translate(&mut choice.format);
        let skipped = input.skip_lines(job.dialect.skip_lines.unwrap_or(0), choice.format.eol())?;
        let compression = opened.compression.map(|compression| compression.to_string());
        Ok(Opening { input, choice, compression, skipped, fingerprint: opened.fingerprint })
    }

    /// Settles the delimiter. Gives the first records, and the names that the format gives fields.
    pub(super) fn sample(
        &mut self,
        score: &dyn Fn(&Sample) -> Score,
    ) -> Result<(Sample, Option<Vec<String>>), Problem> {
        let Opening { input, choice, .. } = self;
        if let (Format::Delimited(dialect), true) = (&mut choice.format, choice.finds_delimiter) {
            dialect.delimiter = delimiter::detect(input, dialect, score)?;
        }
        let parser = Parser::new(&choice.format)?;
        let sample = Sample::take(input, &choice.format, &parser)?;
        if choice.null_is_ambiguous && sample.has_text_null() {
            return Err(format!("it has fields written \\N; {AMBIGUOUS_NULL}").into());
        }
        Ok((sample, parser.field_names()))
    }

    /// The head of a source without a header.
    pub(super) fn head(&self, fields: Vec<FieldUse>) -> Head {
        let line_end = self.input.encode(self.choice.line_end());
        Head {
            format: self.choice.format.clone(),
            fields,
            header: None,
            // Blank lines stand in for the skipped ones, so that the same options load the rejects.
            preamble: [self.input.mark(), &line_end.repeat(self.skipped as usize)].concat(),
            line_end,
            null_is_ambiguous: self.choice.null_is_ambiguous,
            sometimes_absent: Vec::new(),
            outside: Vec::new(),
        }
    }

    pub(super) fn into_started(self, head: Head) -> Started {
        Started {
            rest: Rest { input: self.input, chunks: VecDeque::new(), has_more: true },
            head: Arc::new(head),
            skipped: self.skipped,
            fingerprint: self.fingerprint,
        }
    }
}
