//! Writing fields at fixed positions.

use std::ops::Range;

use super::fields;
use super::{BYTE_ORDER_MARK, Column, Kind, Obstacle, Unwritable, as_text};
use crate::encoding::Encoder;
use crate::{FixedLayout, WidthUnit};

/// Which side of its field a value is on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Alignment {
    /// Numbers right, the rest left.
    #[default]
    ByType,
    Left,
    Right,
}

#[derive(Clone)]
pub(super) struct Writer {
    /// In the order of their positions.
    slots: Vec<Slot>,
    /// Spaces after the last field.
    filler: usize,
    eol: Vec<u8>,
    null: Option<Vec<u8>>,
    lossy: bool,
    ruler: Ruler,
    /// Each column's place in the present line, and whether it has escapes.
    fields: Vec<(Range<usize>, bool)>,
    scratch: Vec<u8>,
}

/// Its lengths count spaces, which take two bytes each in UTF-16.
#[derive(Clone)]
struct Slot {
    column: usize,
    gap: usize,
    width: usize,
    is_right_aligned: bool,
    is_padded_text: bool,
}

#[derive(Clone)]
struct Ruler {
    unit: WidthUnit,
    encoder: Option<Encoder>,
    units_per_space: usize,
    scratch: Vec<u8>,
}

impl Writer {
    pub fn new(
        layout: &FixedLayout,
        alignment: Alignment,
        columns: &[Column],
        encoder: Option<Encoder>,
        lossy: bool,
    ) -> Result<Writer, String> {
        layout.check().map_err(|error| error.to_string())?;
        if layout.fields.len() != columns.len() {
            let (fields, columns) = (layout.fields.len(), columns.len());
            return Err(format!(
                "the layout needs a field for each column: {columns}, not {fields}"
            ));
        }
        let is_wide = layout.unit == WidthUnit::Byte && encoder.is_some_and(|it| it.is_utf16());
        let units_per_space = 1 + usize::from(is_wide);
        let spaces = |units: usize| match units % units_per_space {
            0 => Ok(units / units_per_space),
            _ => Err("byte widths and positions must be even in UTF-16"),
        };
        let mut placed: Vec<_> = layout.fields.iter().enumerate().collect();
        placed.sort_by_key(|(_, field)| field.start);
        let (mut slots, mut end) = (Vec::new(), 0);
        for (column, field) in placed {
            let Column { name, kind } = &columns[column];
            let gap = field.start.checked_sub(end);
            slots.push(Slot {
                column,
                gap: spaces(gap.ok_or_else(|| format!("the field of {name:?} overlaps another"))?)?,
                width: spaces(field.len())?,
                is_right_aligned: alignment == Alignment::Right
                    || (alignment == Alignment::ByType && *kind == Kind::Number),
                is_padded_text: *kind == Kind::PaddedText,
            });
            end = field.end;
        }
        let eol = if layout.record_length.is_some() { b"" } else { layout.eol.bytes() };
        if eol.contains(&b' ') {
            return Err("in fixed width, the line end cannot hold a space".into());
        }
        let null = layout.null.as_deref().filter(|null| !unpadded(null).is_empty());
        if matches!(null, Some([b' ', ..] | [.., b' '])) {
            return Err("in fixed width, the null marker cannot start or end with a space".into());
        }
        Ok(Writer {
            slots,
            filler: spaces(layout.record_length.unwrap_or(end) - end)?,
            eol: eol.into(),
            null: layout.null.clone(),
            lossy,
            ruler: Ruler { unit: layout.unit, encoder, units_per_space, scratch: Vec::new() },
            fields: Vec::new(),
            scratch: Vec::new(),
        })
    }

    pub fn eol(&self) -> &[u8] {
        &self.eol
    }

    /// Returns whether the row is one that readers skip.
    pub fn row(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<bool, Unwritable> {
        self.fields.clear();
        fields::split(line, [b'\\'], |_, span, has_escapes| {
            self.fields.push((span, has_escapes));
            Ok(())
        })?;
        let (start, is_ascii, mut is_blank) = (out.len(), line.is_ascii(), true);
        let null = self.null.as_deref().unwrap_or_default();
        for slot in &self.slots {
            let refuse = |obstacle: Obstacle| Err(obstacle.at(slot.column));
            let (span, has_escapes) = self.fields[slot.column].clone();
            let value = fields::value(&line[span], has_escapes, &mut self.scratch);
            let value =
                value.map(|value| if slot.is_padded_text { unpadded(value) } else { value });
            let text = match value {
                None => null,
                Some(value) if has_escapes && memchr::memchr2(b'\n', b'\r', value).is_some() => {
                    return refuse(Obstacle::LineEnd);
                }
                Some(value) if self.lossy => value,
                Some([]) => return refuse(Obstacle::Blank),
                Some([b' ', ..] | [.., b' ']) => return refuse(Obstacle::Padding),
                Some(value) if value == null => return refuse(Obstacle::NullMarker),
                Some(value) => value,
            };
            let len =
                if is_ascii && value.is_some() { text.len() } else { self.ruler.spaces(text) };
            let Some(padding) = slot.width.checked_sub(len) else {
                let [needed, width] = [len, slot.width].map(|n| n * self.ruler.units_per_space);
                return refuse(Obstacle::TooWide { needed, width });
            };
            let before = if slot.is_right_aligned { padding } else { 0 };
            let at = out.len() + slot.gap + before;
            out.resize(at + text.len() + padding - before, b' ');
            out[at..at + text.len()].copy_from_slice(text);
            is_blank &= unpadded(text).is_empty();
        }
        out.resize(out.len() + self.filler, b' ');
        self.check_record(&out[start..], line)?;
        out.extend_from_slice(&self.eol);
        Ok(is_blank)
    }

    /// Neighbouring values can form a line end between them, so the whole record is searched.
    fn check_record(&self, record: &[u8], line: &[u8]) -> Result<(), Unwritable> {
        if record.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            return Err(Obstacle::ByteOrderMark.at(self.slots[0].column));
        }
        if !self.eol.is_empty() && fields::runs_into(record, &self.eol, &self.eol) {
            let holds = |value: &Option<String>, eol: &[u8]| {
                value.as_ref().is_some_and(|value| fields::runs_into(value.as_bytes(), b"", eol))
            };
            let column = fields::values_of(line).iter().position(|value| holds(value, &self.eol));
            return Err(Obstacle::LineEnd.at(column.unwrap_or(0)));
        }
        Ok(())
    }
}

impl Ruler {
    /// How many spaces are as long as the text.
    fn spaces(&mut self, text: &[u8]) -> usize {
        match (self.unit, self.encoder) {
            (WidthUnit::Char, _) => as_text(text).chars().count(),
            (WidthUnit::Byte, None) => text.len(),
            (WidthUnit::Byte, Some(encoder)) => {
                self.scratch.clear();
                // A character that the encoding lacks is reported when the row is encoded.
                let _ = encoder.encode(as_text(text), &mut self.scratch);
                self.scratch.len() / self.units_per_space
            }
        }
    }
}

fn unpadded(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., b' '] = text {
        text = rest;
    }
    text
}
