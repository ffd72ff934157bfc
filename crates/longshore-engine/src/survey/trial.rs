//! Converting a source's rows as a load would, to show the first good and bad ones.

use std::sync::Arc;

use longshore_formats::{Chunk, FieldKind, Parser, Record, Records};

use super::{Inspection, Survey};
use crate::convert::{Batch, Converter, Layout, Piece};
use crate::mapping::Mapping;
use crate::{Error, Reject};

/// The bad rows that are named.
const SHOWN_REJECTS: usize = 5;

/// The bytes of a value that are kept for showing.
const SHOWN_BYTES: usize = 1000;

/// How a source's chunks are read, and what is shown of them.
struct Trial {
    source_name: Arc<str>,
    layout: Arc<Layout>,
    parser: Parser,
    fields: Vec<usize>,
    rows: usize,
}

/// What one thread found.
#[derive(Default)]
struct Found {
    converter: Converter,
    good: u64,
    bad: u64,
    /// Each with its offset in the text.
    rows: Vec<(u64, Vec<Option<String>>)>,
    rejects: Vec<Reject>,
}

impl Survey<'_> {
    pub(super) fn try_rows(
        &self,
        mapping: &Arc<Mapping>,
        rows: usize,
        inspection: &mut Inspection,
    ) -> Result<(), Error> {
        let source = &self.sources[0];
        let (layout, mut rest) = self.start(source, mapping)?;
        let head = layout.head.clone();
        let parser = Parser::new(&head.format).map_err(|error| Error::Usage(error.to_string()))?;
        let mut trial =
            Trial { source_name: source.name().into(), layout, parser, fields: Vec::new(), rows };
        for (index, column) in mapping.table.columns.iter().enumerate() {
            if let Some(field) = head.field_of(index) {
                trial.fields.push(field);
                inspection.columns.push((column.name.clone(), column.ty.sql.clone()));
            }
        }

        let all = self.scan(
            Found::default,
            |found, (), chunk| trial.run(found, chunk),
            |dealer| {
                let next = |size, buffer| rest.next_chunk(&head.format, size, buffer);
                inspection.stopped_after = dealer.deal(source, (), next)?;
                Ok(())
            },
        )?;
        let mut shown = Vec::new();
        for found in all {
            inspection.good_rows += found.good;
            inspection.bad_rows += found.bad;
            inspection.first_rejects.extend(found.rejects);
            shown.extend(found.rows);
        }
        shown.sort();
        inspection.rows = shown.into_iter().take(rows).map(|(_, row)| row).collect();
        inspection.first_rejects.sort_by_key(|reject| reject.line);
        inspection.first_rejects.truncate(SHOWN_REJECTS);
        Ok(())
    }
}

impl Trial {
    fn run(&self, found: &mut Found, chunk: Chunk) -> Chunk {
        let piece = Piece {
            number: 0,
            source: 0,
            source_name: self.source_name.clone(),
            layout: self.layout.clone(),
            is_first: chunk.offset == 0,
            chunk,
            scope: None,
        };
        let batch = found.converter.convert(piece, Vec::new()).expect("one stream takes any row");
        found.good += batch.rows.len() as u64;
        found.bad += batch.rejects.len() as u64;
        found.rows.extend(self.first_rows(&batch, self.rows.saturating_sub(found.rows.len())));
        let room = SHOWN_REJECTS.saturating_sub(found.rejects.len());
        found.rejects.extend(batch.rejects.into_iter().take(room));
        batch.piece.chunk
    }

    fn first_rows(&self, batch: &Batch, count: usize) -> Vec<(u64, Vec<Option<String>>)> {
        let (chunk, mut records) = (&batch.piece.chunk, Records::default());
        let mut starts = batch.row_starts().take(count).peekable();
        let (mut rows, mut from) = (Vec::new(), 0);
        while starts.peek().is_some() && from < chunk.bytes.len() {
            from = self.parser.parse(chunk, from, &mut records);
            for record in records.iter(chunk) {
                if let Some(start) = starts.next_if_eq(&record.span().start) {
                    let values = self.fields.iter().map(|&field| shown(&record, field));
                    rows.push((chunk.offset + start as u64, values.collect()));
                }
            }
        }
        rows
    }
}

fn shown(record: &Record, field: usize) -> Option<String> {
    let field = (field < record.len()).then(|| record.field(field))?;
    let start = &field.bytes[..field.bytes.len().min(SHOWN_BYTES)];
    matches!(field.kind, FieldKind::Plain | FieldKind::Quoted)
        .then(|| String::from_utf8_lossy(start).into())
}
