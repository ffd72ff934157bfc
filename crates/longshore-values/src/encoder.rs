//! A column's encoder: chooses the code for its type once, and runs it on each value.

use crate::container::Container;
use crate::copy::{LARGEST_FIELD, put_bytes, put_fixed, put_with};
use crate::datetime::{DateTime, Target, iso};
use crate::number::numeric::Numeric;
use crate::number::style::NumberStyle;
use crate::number::{float, integer};
use crate::text::{self, Json, Labels};
use crate::{Declined, Refusal, Spelling, Type, bytes};

/// Turns one column's values into what COPY sends.
#[derive(Clone, Debug)]
pub struct Encoder(Kind);

#[derive(Clone, Debug)]
// A tag of its own is quicker to branch on than one folded into a field's spare values.
#[repr(u8)]
enum Kind {
    Int2,
    Int4,
    Int8,
    Numeric(Numeric),
    Text {
        limit: u32,
    },
    /// A date column without a pattern.
    Date(DateTime),
    DateTime(DateTime),
    Float4,
    Float8,
    Styled(NumberStyle, Box<Encoder>),
    Bool,
    Uuid,
    Bytea,
    Json(Json),
    Enum(Labels),
    Container(Container),
    ServerOnly,
}

impl Encoder {
    /// The encoder for a column of this type whose values are written this way.
    pub fn new(ty: &Type, spelling: &Spelling) -> Encoder {
        let number = |kind| match NumberStyle::declared(spelling) {
            Some(style) => Kind::Styled(style, Box::new(Encoder(kind))),
            None => kind,
        };
        let datetime = |target| DateTime::new(target, spelling);
        let json = |jsonb| Kind::Json(Json { jsonb, check_syntax: spelling.check_json });
        Encoder(match ty {
            Type::Int2 => number(Kind::Int2),
            Type::Int4 => number(Kind::Int4),
            Type::Int8 => number(Kind::Int8),
            Type::Float4 => number(Kind::Float4),
            Type::Float8 => number(Kind::Float8),
            Type::Numeric(modifier) => number(Kind::Numeric(Numeric::new(*modifier))),
            Type::Varchar(Some(limit)) | Type::Char(Some(limit)) => Kind::Text { limit: *limit },
            Type::Text | Type::Varchar(None) | Type::Char(None) => {
                Kind::Text { limit: LARGEST_FIELD as u32 }
            }
            Type::Date if spelling.date_format.is_none() => Kind::Date(datetime(Target::Date)),
            Type::Date => Kind::DateTime(datetime(Target::Date)),
            Type::Time(_) => Kind::DateTime(datetime(Target::Time)),
            Type::Timestamp(_) => Kind::DateTime(datetime(Target::Timestamp)),
            Type::Timestamptz(_) => Kind::DateTime(datetime(Target::Timestamptz)),
            Type::Bool => Kind::Bool,
            Type::Uuid => Kind::Uuid,
            Type::Bytea => Kind::Bytea,
            Type::Json => json(false),
            Type::Jsonb => json(true),
            Type::Enum(labels) => Kind::Enum(Labels::new(labels)),
            _ => Container::new(ty, spelling).map_or(Kind::ServerOnly, Kind::Container),
        })
    }

    /// Whether [`binary`](Self::binary) takes any values. If not, use [`text`](Self::text) at once.
    pub fn has_binary(&self) -> bool {
        !matches!(self.0, Kind::Container(_) | Kind::ServerOnly)
    }

    /// Appends the length and payload of a binary COPY field, or nothing on `Err`.
    ///
    /// `value` is valid UTF-8 without NUL.
    #[inline(always)]
    pub fn binary(&self, value: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
        match &self.0 {
            Kind::Int4 => put_fixed(integer::parse::<i32>(value)?.to_be_bytes(), out),
            Kind::Int8 => put_fixed(integer::parse::<i64>(value)?.to_be_bytes(), out),
            Kind::Numeric(numeric) => numeric.encode(value, out)?,
            Kind::Text { limit } => {
                text::check_length(value, *limit)?;
                put_bytes(value, out);
            }
            Kind::Date(column) => match iso::plain_date(value) {
                Some(days) => put_fixed(days.to_be_bytes(), out),
                None => column.encode(value, out)?,
            },
            _ => self.binary_out_of_line(value, out)?,
        }
        Ok(())
    }

    /// The kinds whose work outweighs a call, kept out of the caller's loop.
    #[inline(never)]
    fn binary_out_of_line(&self, value: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
        match &self.0 {
            Kind::Int4 | Kind::Int8 | Kind::Numeric(_) | Kind::Text { .. } | Kind::Date(_) => {
                self.binary(value, out)?
            }
            Kind::Int2 => put_fixed(integer::parse::<i16>(value)?.to_be_bytes(), out),
            Kind::Float4 => put_fixed(float::parse::<f32>(value)?.to_be_bytes(), out),
            Kind::Float8 => put_fixed(float::parse::<f64>(value)?.to_be_bytes(), out),
            Kind::Styled(style, plain) => plain.binary_restyled(*style, value, out)?,
            Kind::DateTime(column) => column.encode(value, out)?,
            Kind::Bool => put_fixed([text::boolean(value)?.into()], out),
            Kind::Uuid => put_fixed(bytes::uuid(value)?, out),
            Kind::Bytea => bytes::bytea(value, out)?,
            Kind::Json(json) => put_with(out, |out| {
                json.check(value)?;
                out.extend_from_slice(json.prefix());
                out.extend_from_slice(value);
                Ok::<_, Refusal>(())
            })?,
            Kind::Enum(labels) => {
                labels.check(value)?;
                put_bytes(value, out);
            }
            Kind::Container(container) => {
                let start = out.len();
                let checked = container.rewrite(value, out);
                out.truncate(start);
                return Err(checked.map_or_else(Declined::Refused, |_| Declined::AskServer));
            }
            Kind::ServerOnly => return Err(Declined::AskServer),
        }
        Ok(())
    }

    fn binary_restyled(
        &self,
        style: NumberStyle,
        value: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<(), Declined> {
        // Restyling never lengthens a value, and a longer one is rare enough to go as text.
        let mut plain = [0; 64];
        if value.len() > plain.len() {
            style.restyle(value, |_| {})?;
            return Err(Declined::AskServer);
        }
        let mut length = 0;
        style.restyle(value, |piece| {
            for &byte in piece {
                plain[length] = byte;
                length += 1;
            }
        })?;
        self.binary_out_of_line(&plain[..length], out)
    }

    /// The text for the server's input function: `value` itself, or its rewriting in `scratch`.
    ///
    /// Refuses whatever [`binary`](Self::binary) refuses. The result is not yet escaped for COPY.
    #[inline]
    pub fn text<'a>(&self, value: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Refusal> {
        scratch.clear();
        Ok(if self.rewrite(value, scratch)? { scratch } else { value })
    }

    /// Checks `value`. If the server needs it spelled otherwise, appends that and returns true.
    pub(crate) fn rewrite(&self, value: &[u8], out: &mut Vec<u8>) -> Result<bool, Refusal> {
        match &self.0 {
            Kind::Text { limit } => text::check_length(value, *limit)?,
            Kind::Json(json) => json.check(value)?,
            Kind::Date(column) | Kind::DateTime(column) => return column.rewrite(value, out),
            Kind::Container(container) => return container.rewrite(value, out),
            _ => {
                let start = out.len();
                if let Err(Declined::Refused(refusal)) = self.binary(value, out) {
                    return Err(refusal);
                }
                out.truncate(start);
                if let Kind::Styled(style, _) = &self.0 {
                    style.restyle(value, |piece| out.extend_from_slice(piece))?;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
