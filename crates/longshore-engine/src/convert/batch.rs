//! A chunk's rows, encoded, with the way back from each to its record.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use longshore_formats::{Chunk, Locator, Records};
use longshore_postgres::commit::SourceRange;
use longshore_postgres::write::{Rows, ServerRefusal, Statement};

use super::{Piece, place};
use crate::rejects::{Reject, excerpt};

pub(crate) struct Batch {
    pub piece: Piece,
    pub rows: Rows,
    /// Each row's record in the chunk.
    pub(super) spans: Vec<Range<u32>>,
    pub runs: Vec<Run>,
    /// Records, whether they became rows, rejects or nothing.
    pub read: u64,
    pub skipped: u64,
    pub rejects: Vec<Reject>,
}

/// Consecutive rows that one statement can carry.
#[derive(Clone)]
pub(crate) struct Run {
    pub statement: Arc<Statement>,
    pub rows: Range<usize>,
}

impl Batch {
    pub fn memory(&self) -> usize {
        let rejects = self
            .rejects
            .iter()
            .map(|reject| size_of::<Reject>() + reject.record.len())
            .sum::<usize>();
        self.piece.chunk.bytes.len() + self.rows.memory() + size_of_val(&self.spans[..]) + rejects
    }

    pub fn source_range(&self) -> SourceRange {
        let chunk = &self.piece.chunk;
        SourceRange {
            source: self.piece.source,
            bytes: chunk.offset..chunk.offset + chunk.bytes.len() as u64,
        }
    }

    /// The places that its records lie within.
    pub fn places(&self) -> RangeInclusive<u64> {
        place(self.piece.number, 0)..=place(self.piece.number, u32::MAX)
    }

    pub fn place_of(&self, row: usize) -> u64 {
        place(self.piece.number, self.spans[row].start)
    }

    pub fn row_at(&self, wanted: u64) -> Option<usize> {
        self.spans.binary_search_by_key(&wanted, |span| place(self.piece.number, span.start)).ok()
    }

    /// Adds the rows that the server refused, given in rising order, to the rejects.
    pub fn refuse(&mut self, refused: Vec<(usize, ServerRefusal)>) {
        if refused.is_empty() {
            return;
        }
        let piece = &self.piece;
        let mut locator = piece.chunk.locator(&piece.layout.head.format);
        let mut records = Records::default();
        for (row, refusal) in refused {
            let span = self.spans[row].start as usize..self.spans[row].end as usize;
            let refusal = refusal.brief();
            let error = &refusal.error;
            let table = &piece.layout.recipe.mapping.table;
            let constraint = table
                .constraints
                .iter()
                .find(|known| Some(&known.name) == error.constraint.as_ref());
            let columns: Vec<&str> = match (&refusal.column, constraint) {
                (Some(column), _) => vec![column],
                (None, Some(constraint)) => {
                    constraint.columns.iter().map(|&i| table.columns[i].name.as_str()).collect()
                }
                (None, None) => Vec::new(),
            };
            let alone = Chunk::of(piece.chunk.bytes[span.clone()].to_vec());
            piece.layout.parser.parse(&alone, 0, &mut records);
            let value = match (columns.as_slice(), records.iter(&alone).next()) {
                ([column], Some(record)) => {
                    piece.layout.written_value(&record, column).map(excerpt)
                }
                _ => None,
            };
            self.rejects.push(Reject {
                column: (!columns.is_empty()).then(|| columns.join(", ")),
                value,
                is_conflict: refusal.is_conflict(),
                // A domain's constraint is checked while its value is read.
                is_well_formed: !refusal.reading_a_value || error.code.starts_with("23"),
                cause: error
                    .detail
                    .as_ref()
                    .map_or(error.message.clone(), |detail| format!("{}: {detail}", error.message)),
                remedy: error.hint.clone().unwrap_or_else(|| refusal.remedy().into()),
                ..piece.reject(span, &mut locator)
            });
        }
        self.rejects.sort_by_key(|reject| reject.position);
    }
}

impl Piece {
    /// The reject for a record, without its reason.
    pub(super) fn reject(&self, span: Range<usize>, locator: &mut Locator) -> Reject {
        let (line, record) = locator.locate(span.clone());
        Reject {
            file: self.source_name.clone(),
            line,
            record: record.into_owned(),
            lacks_line_end: self.layout.head.lacks_line_end(&self.chunk.bytes[span.clone()]),
            position: span.start,
            ..Reject::default()
        }
    }
}
