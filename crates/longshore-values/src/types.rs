//! Column types, as far as encoding needs to know them.

use std::sync::Arc;

/// A column's type and modifier. A domain is given as its base type.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    /// With its precision and scale.
    Numeric(Option<(u16, i16)>),
    Text,
    /// With its length in characters.
    Varchar(Option<u32>),
    /// With its length in characters.
    Char(Option<u32>),
    Bytea,
    Date,
    /// With its digits of fractional seconds.
    Time(Option<u8>),
    /// With its digits of fractional seconds.
    Timestamp(Option<u8>),
    /// With its digits of fractional seconds.
    Timestamptz(Option<u8>),
    Uuid,
    Json,
    Jsonb,
    /// With its labels.
    Enum(Arc<[String]>),
    /// The delimiter is the element type's `typdelim`.
    Array {
        element: Box<Type>,
        delimiter: u8,
    },
    /// With the type of its bounds.
    Range(Box<Type>),
    /// With the type of its ranges' bounds.
    Multirange(Box<Type>),
    /// With the types of its fields, dropped ones left out.
    Composite(Vec<Type>),
    /// Any type that only the server can read.
    Other,
}

impl Type {
    /// The scalar type with this `pg_type.oid` and `atttypmod`, if it has an encoder of its own.
    pub fn builtin(oid: u32, typmod: i32) -> Option<Type> {
        // Lengths and numeric precisions are stored with the size of a varlena header added.
        let size = u32::try_from(typmod).ok().and_then(|typmod| typmod.checked_sub(4));
        let digits = u8::try_from(typmod).ok();
        Some(match oid {
            16 => Type::Bool,
            17 => Type::Bytea,
            20 => Type::Int8,
            21 => Type::Int2,
            23 => Type::Int4,
            25 => Type::Text,
            114 => Type::Json,
            700 => Type::Float4,
            701 => Type::Float8,
            1042 => Type::Char(size),
            1043 => Type::Varchar(size),
            1082 => Type::Date,
            1083 => Type::Time(digits),
            1114 => Type::Timestamp(digits),
            1184 => Type::Timestamptz(digits),
            // The scale is a signed number of 11 bits.
            1700 => Type::Numeric(size.map(|size| ((size >> 16) as u16, (size << 5) as i16 >> 5))),
            2950 => Type::Uuid,
            3802 => Type::Jsonb,
            _ => return None,
        })
    }

    /// Whether this is `text`, `varchar` or `char`.
    pub fn is_text(&self) -> bool {
        matches!(self, Type::Text | Type::Varchar(_) | Type::Char(_))
    }

    /// Whether this is, or has at any depth, a date, time or timestamp.
    pub(crate) fn holds_datetime(&self) -> bool {
        match self {
            Type::Date | Type::Time(_) | Type::Timestamp(_) | Type::Timestamptz(_) => true,
            Type::Array { element, .. } | Type::Range(element) | Type::Multirange(element) => {
                element.holds_datetime()
            }
            Type::Composite(fields) => fields.iter().any(Type::holds_datetime),
            _ => false,
        }
    }
}
