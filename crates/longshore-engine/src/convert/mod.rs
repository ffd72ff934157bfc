//! Turning a chunk of source records into rows for the server, and bad ones into rejects.

mod batch;
pub(crate) mod browse;
mod fault;
mod layout;
mod row;
mod scope;
mod screen;
mod staging;
mod steps;

use std::sync::Arc;

use longshore_formats::{Chunk, Records};
use longshore_postgres::write::{RowFormat, Rows};

use crate::{Error, OneStream};
pub(crate) use batch::{Batch, Run};
pub(crate) use layout::{Layout, Recipe};
use row::{Context, Outcome, RowEncoder};
pub(crate) use scope::{Coverage, Scope};
use screen::{Screening, screen};
pub(crate) use staging::{Lanes, Seen, Staging, place};

/// After a value that only the server can read, this many rows go as text, and twice as many
/// after the next. So rare ones cost little, and frequent ones do not cost a statement each.
const FIRST_TEXT_RUN: usize = 16;

/// A chunk, and where it belongs.
pub(crate) struct Piece {
    /// Its place among all the job's pieces.
    pub number: u64,
    pub source: usize,
    pub source_name: Arc<str>,
    pub layout: Arc<Layout>,
    pub chunk: Chunk,
    /// Whether it starts with the source's first record.
    pub is_first: bool,
    /// Set when only some of its records are this job's.
    pub scope: Option<Scope>,
}

/// One thread's working memory.
#[derive(Default)]
pub(crate) struct Converter {
    records: Records,
    encoder: RowEncoder,
}

impl Converter {
    /// `buffer` is for the encoded rows.
    pub fn convert(&mut self, piece: Piece, buffer: Vec<u8>) -> Result<Batch, Error> {
        let (layout, chunk) = (&*piece.layout, &piece.chunk);
        let mut locator = chunk.locator(&layout.head.format);
        let mut rows = Rows::reusing(buffer);
        let (mut spans, mut runs, mut rejects) = (Vec::new(), Vec::<Run>::new(), Vec::new());
        let (mut read, mut skipped) = (0, 0);
        let (mut text_rows_left, mut next_text_run) = (0, FIRST_TEXT_RUN);
        let mut shape: Option<layout::Shape> = None;

        let is_suspect = screen::is_suspect(layout, &chunk.bytes);
        let staging = layout.recipe.staging.as_ref();
        let mut from = 0;
        while from < chunk.bytes.len() {
            from = layout.parser.parse(chunk, from, &mut self.records);
            for record in self.records.iter(chunk) {
                let span = record.span();
                if piece
                    .scope
                    .as_ref()
                    .is_some_and(|scope| !scope.keeps(chunk.offset + span.start as u64))
                {
                    continue;
                }
                let line = if layout.numbers_lines { locator.locate(span.clone()).0 } else { 0 };
                let place = place(piece.number, span.start as u32);
                let context = Context { layout, source_name: &piece.source_name, line, place };
                let screening = screen(layout, &record, is_suspect);
                if let Some(lanes) = staging.and_then(|staging| staging.lanes) {
                    let lane = match screening {
                        Screening::Row => self.encoder.lane(&context, &record, lanes),
                        _ => Some(0),
                    };
                    if !lanes.has(lane.ok_or(Error::NeedsOneStream(OneStream::OddKey))?) {
                        continue;
                    }
                }
                read += 1;
                let mut format = if text_rows_left > 0 { RowFormat::Text } else { layout.format };
                let outcome = match screening {
                    Screening::Skip => {
                        skipped += 1;
                        continue;
                    }
                    Screening::Bad(fault) => Outcome::Bad(fault),
                    Screening::Row => {
                        match self.encoder.encode(&context, &record, format, &mut rows) {
                            Outcome::NeedsText => {
                                (format, text_rows_left) = (RowFormat::Text, next_text_run);
                                next_text_run *= 2;
                                self.encoder.encode(&context, &record, format, &mut rows)
                            }
                            outcome => outcome,
                        }
                    }
                };
                match outcome {
                    Outcome::Encoded => {
                        text_rows_left = text_rows_left.saturating_sub(1);
                        spans.push(span.start as u32..span.end as u32);
                        let omitted = self.encoder.omitted();
                        if shape.as_ref().is_none_or(|(known, known_omitted)| {
                            *known != format
                                || (layout.is_keyed && !known_omitted.iter().eq(omitted))
                        }) {
                            shape = Some((format, omitted.to_vec()));
                            let statement = layout.statement(format, omitted);
                            runs.push(Run { statement, rows: rows.len() - 1..rows.len() });
                        }
                        runs.last_mut().expect("the first row starts a run").rows.end = rows.len();
                    }
                    Outcome::Bad(fault) => {
                        let may_be_header =
                            piece.is_first && read == 1 && layout.head.header.is_none();
                        rejects.push(fault.reject(&piece, &record, &mut locator, may_be_header));
                    }
                    Outcome::NeedsOneStream(reason) => return Err(Error::NeedsOneStream(reason)),
                    Outcome::NeedsText => unreachable!("text takes any value"),
                }
            }
        }
        if let (Some(staging), Some(seen)) = (staging, self.encoder.seen.take()) {
            Seen::add(
                &mut staging.seen.lock().expect("no thread panicked"),
                &seen.ever,
                &seen.always,
            );
        }
        Ok(Batch { piece, rows, spans, runs, read, skipped, rejects })
    }
}
