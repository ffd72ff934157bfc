//! Fields at fixed positions.

mod ruler;
mod splitter;

use std::ops::Range;

pub(crate) use ruler::Ruler;
pub(crate) use splitter::Splitter;

use crate::{DialectError, LineEnd, MAX_FIELDS, lines};

/// The greatest position in a [`FixedLayout`], and the greatest record length.
pub const MAX_FIXED_WIDTH: usize = 16 << 20;

/// What positions count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WidthUnit {
    /// Unicode code points.
    Char,
    /// Bytes of the source's own encoding.
    Byte,
}

/// The settings of a fixed-width file.
///
/// Spaces around a value are removed, and a blank field is null. Text past the last position is
/// one extra field. A blank line that is too short is an empty row.
#[derive(Clone, Debug, PartialEq)]
pub struct FixedLayout {
    /// Positions from 0, in any order. They may overlap or leave gaps.
    pub fields: Vec<Range<usize>>,
    /// What `fields` and `record_length` count.
    pub unit: WidthUnit,
    /// The length of records that have no line end. Each then counts as a line.
    pub record_length: Option<usize>,
    /// What ends a record, if there is no `record_length`.
    pub eol: LineEnd,
    /// Another value that means NULL, once its padding is removed.
    pub null: Option<Vec<u8>>,
}

impl FixedLayout {
    /// Refuses a layout that no record could fit.
    pub fn check(&self) -> Result<(), DialectError> {
        lines::check(&self.eol, self.null.as_deref())?;
        let width = self.fields.iter().map(|field| field.end).max();
        let width =
            width.filter(|_| self.fields.len() < MAX_FIELDS).ok_or(DialectError::FieldCount)?;
        if let Some(field) = self.fields.iter().position(Range::is_empty) {
            return Err(DialectError::NoWidth { field });
        }
        match self.record_length.unwrap_or(width) {
            length if length < width => Err(DialectError::RecordTooShort { length, width }),
            length if length > MAX_FIXED_WIDTH => Err(DialectError::TooWide),
            _ => Ok(()),
        }
    }
}
