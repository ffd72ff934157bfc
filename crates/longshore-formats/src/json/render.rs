//! Writes a checked value as a field.

use std::ops::Range;

use memchr::{memchr, memchr2_iter};

use super::string::{self, Illegal};
use super::syntax::{self, Kind, Next};
use super::{JsonElement, JsonFlaw, JsonRendering};
use crate::records::{Cell, MAX_BATCH_BYTES};
use crate::{FieldKind, Flaw};

/// PostgreSQL's limit for arrays.
const MAX_DIMENSIONS: usize = 6;

/// More digits than any integer type has.
const MAX_INTEGER_DIGITS: usize = 40;

/// Makes one field. What has to be rewritten goes to `scratch`.
pub(super) struct Renderer<'a> {
    pub text: &'a [u8],
    pub scratch: &'a mut Vec<u8>,
    pub replace_illegal: bool,
    /// The field's number, for flaws.
    pub field: usize,
}

/// The field, if it is simply a part of the text.
#[inline(always)]
pub(super) fn in_place(span: Range<usize>, kind: Kind, rendering: JsonRendering) -> Option<Cell> {
    use JsonRendering::{Integer, Scalar};
    match (kind, rendering) {
        (Kind::String, Scalar | Integer) => {
            Some(Cell::in_text(span.start + 1..span.end - 1, FieldKind::Quoted))
        }
        (Kind::Integer | Kind::Boolean, Scalar | Integer) | (Kind::Decimal, Scalar) => {
            Some(Cell::in_text(span, FieldKind::Plain))
        }
        (Kind::Null, _) => Some(Cell::in_text(span, FieldKind::Null)),
        _ => None,
    }
}

impl Renderer<'_> {
    /// The field for the value at `span`. With a flaw, it is the value as written.
    pub fn render(
        &mut self,
        span: Range<usize>,
        kind: Kind,
        rendering: JsonRendering,
    ) -> (Cell, Option<Flaw>) {
        if let Some(cell) = in_place(span.clone(), kind, rendering) {
            return (cell, None);
        }
        let (value, start) = (&self.text[span.clone()], self.scratch.len());
        let as_written = Cell::in_text(span.clone(), FieldKind::Plain);
        let written = match (kind, rendering) {
            (Kind::String | Kind::EscapedString, _) if rendering != JsonRendering::Json => {
                self.string(value).map(|()| FieldKind::Quoted)
            }
            (Kind::Array, JsonRendering::PgArray { element, delimiter }) => {
                let mut array = ArrayWriter { element, delimiter, lengths: [0; _], rank: None };
                array.write(self, span.start, 0).map(|_| FieldKind::Plain)
            }
            (_, JsonRendering::PgArray { .. }) => Err(JsonFlaw::NotAnArray { field: self.field }),
            (Kind::Decimal, JsonRendering::Integer) => {
                integer(value, self.scratch);
                Ok(FieldKind::Plain)
            }
            _ if self.replace_illegal && memchr(b'\\', value).is_some() => {
                self.json(value);
                Ok(FieldKind::Plain)
            }
            _ => return (as_written, None),
        };
        let flaw = match written {
            Ok(_) if self.scratch.len() > MAX_BATCH_BYTES => Flaw::TooLong,
            Ok(kind) => return (Cell::in_scratch(start..self.scratch.len(), kind), None),
            Err(flaw) => flaw.into(),
        };
        self.scratch.truncate(start);
        (as_written, Some(flaw))
    }

    fn string(&mut self, value: &[u8]) -> Result<(), JsonFlaw> {
        match string::unescape(&value[1..value.len() - 1], self.scratch) {
            _ if self.replace_illegal => Ok(()),
            Some(Illegal::Nul) => Err(JsonFlaw::NulEscape { field: self.field }),
            Some(Illegal::LoneSurrogate) => Err(JsonFlaw::LoneSurrogate { field: self.field }),
            None => Ok(()),
        }
    }

    fn json(&mut self, value: &[u8]) {
        if self.replace_illegal {
            string::replace_illegal(value, self.scratch);
        } else {
            self.scratch.extend_from_slice(value);
        }
    }
}

/// Appends a number as plain digits if it is exactly whole, and otherwise as written.
fn integer(number: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    if whole_digits(number, out).is_none() {
        out.truncate(start);
        out.extend_from_slice(number);
    }
}

fn whole_digits(number: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut parts = number.split(|byte| matches!(byte, b'e' | b'E'));
    let mantissa = parts.next()?;
    let digits = mantissa.iter().filter(|byte| byte.is_ascii_digit());
    let significant = digits.skip_while(|&&digit| digit == b'0');
    let count = significant.clone().count();
    if count == 0 {
        out.push(b'0');
        return Some(());
    }
    let exponent: i64 =
        parts.next().map_or(Some(0), |text| str::from_utf8(text).ok()?.parse().ok())?;
    let decimals = memchr(b'.', mantissa).map_or(0, |point| mantissa.len() - point - 1);
    let len = usize::try_from(exponent.checked_add(count as i64 - decimals as i64)?).ok()?;
    if len > MAX_INTEGER_DIGITS || significant.clone().skip(len).any(|&digit| digit != b'0') {
        return None;
    }
    out.extend(number.first().filter(|&&byte| byte == b'-'));
    out.extend(significant.chain(std::iter::repeat(&b'0')).take(len));
    Some(())
}

/// Writes an array literal. The shape is checked here, because servers before version 17 take
/// some uneven literals and store something else.
struct ArrayWriter {
    element: JsonElement,
    delimiter: u8,
    /// Of each dimension, or 0 until one of its arrays has ended.
    lengths: [usize; MAX_DIMENSIONS],
    /// The dimension that holds the elements.
    rank: Option<usize>,
}

impl ArrayWriter {
    /// Writes the array at `at` and returns its end.
    fn write(
        &mut self,
        out: &mut Renderer,
        mut at: usize,
        dimension: usize,
    ) -> Result<usize, JsonFlaw> {
        let (text, irregular) = (out.text, JsonFlaw::IrregularArray { field: out.field });
        if dimension == MAX_DIMENSIONS {
            return Err(irregular);
        }
        out.scratch.push(b'{');
        let mut len = 0;
        let end = loop {
            let start = match syntax::next(text, at, len == 0, b']').map_err(|_| irregular)? {
                Next::Item(start) => start,
                Next::End(end) => break end,
            };
            out.scratch.extend((len > 0).then_some(self.delimiter));
            len += 1;
            at = if text[start] == b'[' && self.element != JsonElement::Json {
                self.write(out, start, dimension + 1)?
            } else if *self.rank.get_or_insert(dimension) == dimension {
                let (end, kind) = syntax::value(text, start, 0).map_err(|_| irregular)?;
                self.write_element(out, &text[start..end], kind)?;
                end
            } else {
                return Err(irregular);
            };
        };
        out.scratch.push(b'}');
        let others = std::mem::replace(&mut self.lengths[dimension], len);
        let is_even = (others == 0 || others == len) && (len > 0 || dimension == 0);
        if is_even { Ok(end) } else { Err(irregular) }
    }

    fn write_element(&self, out: &mut Renderer, value: &[u8], kind: Kind) -> Result<(), JsonFlaw> {
        match (kind, self.element) {
            (Kind::Null, _) => out.scratch.extend_from_slice(b"NULL"),
            (Kind::Decimal, JsonElement::Integer) => integer(value, out.scratch),
            (Kind::Integer | Kind::Decimal | Kind::Boolean, _) => {
                out.scratch.extend_from_slice(value);
            }
            _ => {
                out.scratch.push(b'"');
                let start = out.scratch.len();
                if value[0] == b'"' && self.element != JsonElement::Json {
                    out.string(value)?;
                } else {
                    out.json(value);
                }
                escape_from(start, out.scratch);
                out.scratch.push(b'"');
            }
        }
        Ok(())
    }
}

/// Puts a backslash before each quote and backslash from `start` on, working from the end.
fn escape_from(start: usize, out: &mut Vec<u8>) {
    let mut shift = memchr2_iter(b'"', b'\\', &out[start..]).count();
    let mut from = out.len();
    out.resize(from + shift, 0);
    while shift > 0 {
        from -= 1;
        let byte = out[from];
        out[from + shift] = byte;
        if matches!(byte, b'"' | b'\\') {
            shift -= 1;
            out[from + shift] = b'\\';
        }
    }
}
