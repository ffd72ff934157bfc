//! Judging a record by its shape: a row, something to skip, or a bad one.

use longshore_formats::{Field, FieldKind, Flaw, Format, Record, Style};

use super::fault::Fault;
use super::layout::Layout;
use crate::head::FieldUse;

pub(super) enum Screening {
    Row,
    Skip,
    Bad(Fault),
}

/// Whether a chunk's fields may be wrong in a way that their encoders would not see.
pub(super) fn is_suspect(layout: &Layout, text: &[u8]) -> bool {
    layout.head.fields.contains(&FieldUse::Unnamed)
        || (layout.head.null_is_ambiguous && memchr::memmem::find(text, b"\\N").is_some())
}

/// Judges a record's shape, before any value is read.
#[inline]
pub(super) fn screen(layout: &Layout, record: &Record, is_suspect: bool) -> Screening {
    let head = &*layout.head;
    let is_ordinary = record.flaw().is_none()
        && record.len() == head.fields.len()
        && !record.is_empty_row()
        && !is_suspect
        && head.header.as_ref().is_none_or(|header| !may_repeat(&header[0], record.field(0).bytes));
    if is_ordinary { Screening::Row } else { screen_closely(layout, record) }
}

#[inline(never)]
fn screen_closely(layout: &Layout, record: &Record) -> Screening {
    let (head, recipe) = (&*layout.head, &*layout.recipe);
    match record.flaw() {
        Some(Flaw::EndMarker) => return Screening::Skip,
        Some(Flaw::ShortLine { .. }) if recipe.fill_missing_fields => {}
        Some(flaw) => return Screening::Bad(Fault::Flaw(flaw)),
        None => {}
    }
    let expected = head.fields.len();
    let skips_blanks = match &head.format {
        Format::Delimited(dialect) => dialect.style == Style::Csv && expected > 1,
        _ => true,
    };
    let is_blank =
        |field: Field| field.kind != FieldKind::Quoted && field.bytes.trim_ascii().is_empty();
    let is_blank_line = record.len() == 1 && expected > 1 && is_blank(record.field(0));
    if skips_blanks
        && (is_blank_line || (record.is_empty_row() && !recipe.keep_empty_rows))
        && !layout.is_keyed
    {
        return Screening::Skip;
    }
    if head.header.as_ref().is_some_and(|header| repeats(header, record)) {
        return Screening::Bad(Fault::RepeatedHeader);
    }
    // Fields under a header's trailing empty cells are optional.
    let needed = head
        .fields
        .iter()
        .rposition(|field| *field != FieldUse::Unnamed)
        .map_or(0, |last| last + 1);
    // As in Greenplum, filling does not make a row of an empty line.
    let is_empty_line = is_blank_line && record.field(0).bytes.is_empty();
    if record.len() < needed && (!recipe.fill_missing_fields || is_empty_line) {
        return Screening::Bad(Fault::TooFewFields);
    }
    if record.len() > expected && !recipe.ignore_extra_data {
        return Screening::Bad(Fault::TooManyFields);
    }
    for (index, (field, purpose)) in record.fields().zip(&head.fields).enumerate() {
        match purpose {
            FieldUse::Unnamed if !field.bytes.is_empty() && field.kind != FieldKind::Null => {
                return Screening::Bad(Fault::Unnamed { field: index });
            }
            FieldUse::Target(_)
                if head.null_is_ambiguous
                    && field.kind == FieldKind::Plain
                    && field.bytes == b"\\N" =>
            {
                return Screening::Bad(Fault::AmbiguousNull { field: index });
            }
            _ => {}
        }
    }
    Screening::Row
}

/// A file joined from several repeats the header, perhaps after a byte-order mark.
#[inline]
fn may_repeat(cell: &[u8], field: &[u8]) -> bool {
    cell.eq_ignore_ascii_case(field) || field.starts_with("\u{feff}".as_bytes())
}

fn repeats(header: &[Vec<u8>], record: &Record) -> bool {
    let same =
        |(cell, field): (&Vec<u8>, Field)| match field.bytes.strip_prefix("\u{feff}".as_bytes()) {
            // The mark kept the quote from opening the field.
            Some(marked) => {
                cell.eq_ignore_ascii_case(marked) || *marked == [b"\"", &cell[..], b"\""].concat()
            }
            // One column gives no other evidence, so there the spelling must be the same.
            None if header.len() == 1 => cell == field.bytes,
            None => cell.eq_ignore_ascii_case(field.bytes),
        };
    header.len() == record.len() && header.iter().zip(record.fields()).all(same)
}
