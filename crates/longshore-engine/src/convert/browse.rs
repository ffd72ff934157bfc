//! Reading the values that a load would send, without encoding them.

use longshore_formats::{Chunk, Field, FieldKind, Record, Records};
use longshore_values::Type;
use longshore_values::infer::Written;

use super::Batch;
use super::layout::{Layout, Origin, Slot};
use super::screen::{Screening, is_suspect, screen};
use super::steps::Steps;

/// One thread's working memory.
#[derive(Default)]
pub(crate) struct Browser {
    records: Records,
    steps: Steps,
    scratch: Vec<u8>,
}

impl Browser {
    /// Hands `take` each value, NULL aside, of the `wanted` targets. It leaves out the rows that
    /// are bad whatever the types of those targets.
    pub fn browse(
        &mut self,
        layout: &Layout,
        chunk: &Chunk,
        wanted: &[bool],
        mut take: impl FnMut(usize, &[u8], Written),
    ) {
        let Browser { records, steps, scratch } = self;
        let (mut examined, mut vetted) = (Vec::new(), Vec::new());
        for slot in &layout.slots {
            let target = &slot.target;
            match &slot.origin {
                &Origin::Field(field) => {
                    examined.extend(wanted[slot.index].then_some((field, slot)));
                    let may_fail = target.not_null || target.ty.values != Type::Text;
                    vetted.extend(may_fail.then_some((field, slot)));
                }
                Origin::Constant(Some(text)) if wanted[slot.index] => {
                    let outside = layout.head.outside_value(slot.index);
                    let written = outside.map_or(Written::Bare, |it| in_json(slot, it.kind));
                    take(slot.index, steps.apply(&target.converters, text.as_bytes()), written);
                }
                _ => {}
            }
        }

        let is_suspect = is_suspect(layout, &chunk.bytes);
        let mut from = 0;
        while from < chunk.bytes.len() {
            from = layout.parser.parse(chunk, from, records);
            for record in records.iter(chunk) {
                let mut passes = |&(field, slot): &(usize, &Slot)| {
                    let (target, field) = (&slot.target, field_of(&record, field));
                    let is_literal = layout.is_keyed && field.kind == FieldKind::Plain;
                    let encoder = target.json_numbers.as_ref().filter(|_| is_literal);
                    match value(layout, slot, field, steps) {
                        Some(value) => {
                            encoder.unwrap_or(&target.encoder).text(value, scratch).is_ok()
                        }
                        None => !target.not_null || field.kind != FieldKind::Null,
                    }
                };
                if !matches!(screen(layout, &record, is_suspect), Screening::Row)
                    || !vetted.iter().all(&mut passes)
                {
                    continue;
                }
                for &(field, slot) in &examined {
                    let field = field_of(&record, field);
                    if let Some(value) = value(layout, slot, field, steps) {
                        let written =
                            if layout.is_keyed { in_json(slot, field.kind) } else { Written::Bare };
                        take(slot.index, value, written);
                    }
                }
            }
        }
    }
}

impl Batch {
    /// Where each row's record starts in the chunk.
    pub fn row_starts(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().map(|span| span.start as usize)
    }
}

#[inline]
fn field_of<'a>(record: &Record<'a>, index: usize) -> Field<'a> {
    match index < record.len() {
        true => record.field(index),
        false => Field { bytes: b"", kind: FieldKind::Absent },
    }
}

/// `None` where a column of another type than text gets NULL or its default.
#[inline]
fn value<'a>(
    layout: &Layout,
    slot: &Slot,
    field: Field<'a>,
    steps: &'a mut Steps,
) -> Option<&'a [u8]> {
    let converters = &slot.target.converters;
    match field.kind {
        FieldKind::Absent => None,
        FieldKind::Null if !slot.target.force_not_null => None,
        FieldKind::Quoted if slot.force_null && field.bytes == layout.null_marker => None,
        _ if converters.is_empty() => Some(field.bytes),
        _ => Some(steps.apply(converters, field.bytes)).filter(|value| !value.is_empty()),
    }
}

fn in_json(slot: &Slot, kind: FieldKind) -> Written {
    match kind {
        FieldKind::Plain if slot.target.converters.is_empty() => Written::JsonLiteral,
        FieldKind::Plain => Written::Bare,
        _ => Written::JsonString,
    }
}
