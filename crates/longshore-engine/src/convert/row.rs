//! Encoding one record as one row.

use std::io::Write;

use longshore_formats::{Field, FieldKind, Record};
use longshore_postgres::change::{Given, Stage};
use longshore_postgres::write::{RowFormat, Rows};
use longshore_values::{Declined, Encoder};

use super::fault::Fault;
use super::layout::{Absence, Layout, Origin, Pinned, Slot};
use super::staging::{KeyHash, Lanes, Seen, StagedLayout};
use super::steps::Steps;
use crate::plan::OneStream;
use crate::rejects::excerpt;

/// What a row needs besides its record.
pub(super) struct Context<'a> {
    pub layout: &'a Layout,
    pub source_name: &'a str,
    /// Known only if the layout numbers lines.
    pub line: u64,
    pub place: u64,
}

pub(super) enum Outcome {
    Encoded,
    /// A value is for the server to read, which binary cannot carry.
    NeedsText,
    Bad(Fault),
    NeedsOneStream(OneStream),
}

/// Boxed, so that the hot path returns a word.
type Step = Result<(), Box<Outcome>>;

#[derive(Default)]
pub(super) struct RowEncoder {
    omitted: Vec<u16>,
    steps: Steps,
    number: Vec<u8>,
    scratch: Vec<u8>,
    key: Rows,
    given: Given,
    /// What the rows staged since this was last taken give.
    pub seen: Option<Seen>,
}

impl RowEncoder {
    /// The slots that the last row left to the server.
    #[inline]
    pub fn omitted(&self) -> &[u16] {
        &self.omitted
    }

    /// Appends the row, or nothing.
    #[inline]
    pub fn encode(
        &mut self,
        context: &Context,
        record: &Record,
        format: RowFormat,
        rows: &mut Rows,
    ) -> Outcome {
        self.omitted.clear();
        let encoded = match format {
            _ if context.layout.is_keyed
                && let Err(outcome) = self.find_omitted(context.layout, record) =>
            {
                Err(outcome)
            }
            // A constant format lets each copy of the loop drop the other's branches.
            RowFormat::Binary => self.encode_slots(context, record, RowFormat::Binary, rows),
            _ => self.encode_slots(context, record, format, rows),
        };
        match encoded {
            Ok(()) => Outcome::Encoded,
            Err(outcome) => {
                rows.abandon_row();
                *outcome
            }
        }
    }

    fn find_omitted(&mut self, layout: &Layout, record: &Record) -> Step {
        let mut any_present = false;
        for (place, slot) in (0..).zip(&layout.slots) {
            let Origin::Field(field) = slot.origin else { continue };
            match (record.field(field).kind, &slot.when_absent) {
                (FieldKind::Absent, Absence::Default(_) | Absence::Labelled) => {}
                (FieldKind::Absent, Absence::Omit) => self.omitted.push(place),
                (FieldKind::Absent, Absence::NeedsOneStream) => {
                    return Err(Outcome::NeedsOneStream(OneStream::OrderedDefault(
                        slot.target.name.clone(),
                    ))
                    .into());
                }
                _ => any_present = true,
            }
        }
        if any_present { Ok(()) } else { Err(Outcome::Bad(Fault::NothingMatches).into()) }
    }

    #[inline(always)]
    fn encode_slots(
        &mut self,
        context: &Context,
        record: &Record,
        format: RowFormat,
        rows: &mut Rows,
    ) -> Step {
        let slots = &context.layout.slots;
        let staged = context.layout.staged.as_ref();
        let label = staged.map_or(0, |_| Stage::LABEL_FIELDS);
        rows.begin_row(format, slots.len() - self.omitted.len() + label);
        for slot in slots {
            if slot.plain_field < record.len() {
                let field = record.field(slot.plain_field);
                match field.kind {
                    FieldKind::Plain | FieldKind::Quoted => {
                        put(
                            slot,
                            &slot.target.encoder,
                            field.bytes,
                            format,
                            rows,
                            &mut self.scratch,
                        )?;
                        continue;
                    }
                    FieldKind::Null if !slot.target.force_not_null => {
                        put_null(slot, format, rows)?;
                        continue;
                    }
                    FieldKind::Null | FieldKind::Absent => {}
                }
            }
            self.encode_slot(context, record, slot, format, rows)?;
        }
        if let Some(staged) = staged {
            self.label(context, staged, record, format, rows)?;
        }
        rows.end_row(format);
        Ok(())
    }

    #[inline(never)]
    fn label(
        &mut self,
        context: &Context,
        staged: &StagedLayout,
        record: &Record,
        format: RowFormat,
        rows: &mut Rows,
    ) -> Step {
        let layout = context.layout;
        let operation = staged.operation(&layout.recipe.mapping, record).map_err(Outcome::Bad)?;
        staged.find_given(&layout.slots, record, layout.is_keyed, &mut self.given);
        Seen::add(&mut self.seen, &self.given, &self.given);
        Stage::label(rows, format, context.place, &self.given, operation, &mut self.scratch);
        Ok(())
    }

    /// The lane of a row's key, unless only the server can read the key.
    pub fn lane(&mut self, context: &Context, record: &Record, lanes: Lanes) -> Option<usize> {
        let (layout, mut hash) = (context.layout, KeyHash::new());
        let mut key = std::mem::take(&mut self.key);
        let encoded =
            layout.staged.iter().flat_map(|staged| &staged.key_slots).try_for_each(|&slot| {
                let slot = &layout.slots[slot];
                key.abandon_row();
                self.encode_slot(context, record, slot, RowFormat::Binary, &mut key)
                    .map(|()| hash.add(&slot.target.ty.values, key.binary_field()))
            });
        self.key = key;
        match encoded {
            Ok(()) => Some(lanes.of(hash)),
            Err(outcome) => (!matches!(*outcome, Outcome::NeedsText)).then_some(0),
        }
    }

    /// Everything but a field that goes straight to its encoder.
    #[inline(never)]
    fn encode_slot(
        &mut self,
        context: &Context,
        record: &Record,
        slot: &Slot,
        format: RowFormat,
        rows: &mut Rows,
    ) -> Step {
        let target = &slot.target;
        let mut encoder = &target.encoder;
        let value = match &slot.origin {
            Origin::Field(field) if *field >= record.len() => return put_null(slot, format, rows),
            Origin::Field(field) => match record.field(*field) {
                Field { kind: FieldKind::Absent, .. } => {
                    return match &slot.when_absent {
                        Absence::Default(pinned) => {
                            put_default(slot, pinned, format, rows, &mut self.scratch)
                        }
                        Absence::Labelled if target.is_key => put_null(slot, format, rows),
                        Absence::Labelled => {
                            rows.null_field(format);
                            Ok(())
                        }
                        Absence::Omit | Absence::NeedsOneStream => Ok(()),
                    };
                }
                Field { kind: FieldKind::Null, .. } if !target.force_not_null => {
                    return put_null(slot, format, rows);
                }
                Field { kind: FieldKind::Quoted, bytes }
                    if slot.force_null && bytes == context.layout.null_marker =>
                {
                    return put_null(slot, format, rows);
                }
                Field { kind: FieldKind::Plain, bytes } if context.layout.is_keyed => {
                    encoder = target.json_numbers.as_ref().unwrap_or(encoder);
                    bytes
                }
                field => field.bytes,
            },
            Origin::Default(pinned) => {
                return put_default(slot, pinned, format, rows, &mut self.scratch);
            }
            Origin::Constant(Some(value)) => value.as_bytes(),
            Origin::Constant(None) => return put_null(slot, format, rows),
            Origin::FileName => context.source_name.as_bytes(),
            Origin::LineNumber => {
                self.number.clear();
                write!(self.number, "{}", context.line).expect("a vector takes any bytes");
                &self.number
            }
        };
        let value = self.steps.apply(&target.converters, value);
        // Trimming a blank number or date leaves nothing, which only text can hold.
        if value.is_empty() && !target.converters.is_empty() && !target.ty.values.is_text() {
            return put_null(slot, format, rows);
        }
        if let Some(Err(refusal)) =
            target.guard.as_ref().map(|guard| guard.text(value, &mut self.scratch))
        {
            return Err(declined(slot, value, refusal.into()));
        }
        put(slot, encoder, value, format, rows, &mut self.scratch)
    }
}

#[inline(always)]
fn put(
    slot: &Slot,
    encoder: &Encoder,
    value: &[u8],
    format: RowFormat,
    rows: &mut Rows,
    scratch: &mut Vec<u8>,
) -> Step {
    let encoded = match format {
        RowFormat::Binary => encoder.binary(value, rows.binary_field()),
        _ => encoder
            .text(value, scratch)
            .map(|text| rows.text_field(format, text))
            .map_err(Declined::from),
    };
    encoded.map_err(|why| declined(slot, value, why))
}

#[inline(always)]
fn put_null(slot: &Slot, format: RowFormat, rows: &mut Rows) -> Step {
    if slot.target.not_null {
        return Err(Outcome::Bad(Fault::Null { target: slot.index }).into());
    }
    rows.null_field(format);
    Ok(())
}

fn put_default(
    slot: &Slot,
    pinned: &Pinned,
    format: RowFormat,
    rows: &mut Rows,
    scratch: &mut Vec<u8>,
) -> Step {
    match &pinned.value {
        Some(value) => put(slot, &pinned.encoder, value.as_bytes(), format, rows, scratch),
        None => put_null(slot, format, rows),
    }
}

#[cold]
fn declined(slot: &Slot, value: &[u8], why: Declined) -> Box<Outcome> {
    Box::new(match why {
        Declined::AskServer => Outcome::NeedsText,
        Declined::Refused(refusal) => {
            Outcome::Bad(Fault::Value { target: slot.index, shown: excerpt(value), refusal })
        }
    })
}
