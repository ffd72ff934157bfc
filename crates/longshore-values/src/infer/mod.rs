//! Choosing a column type that holds every value unchanged. Doubt means text.
//!
//! ```
//! use longshore_values::infer::{Evidence, Examiner, Inferred, Written};
//!
//! let mut examiner = Examiner::new(&Default::default());
//! let mut zip_codes = Evidence::default();
//! examiner.add(&mut zip_codes, b"10115", Written::Bare);
//! assert_eq!(zip_codes.inferred(), Inferred::Bigint);
//! examiner.add(&mut zip_codes, b"01067", Written::Bare);
//! assert_eq!(zip_codes.inferred(), Inferred::Text);
//! ```

mod json;
mod moments;
mod numbers;

use crate::number::style::NumberStyle;
use crate::{Encoder, Expected, Refusal, Spelling, Type};
use moments::Moments;

/// A type that inference may choose. Of those that hold every value, the first here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inferred {
    Boolean,
    Date,
    Timestamp,
    Timestamptz,
    Bigint,
    Numeric,
    Time,
    Uuid,
    Jsonb,
    Json,
    Text,
}

/// A set of [`Inferred`] types.
type Types = u16;

impl Inferred {
    const ALL: [Inferred; 11] = {
        use Inferred::*;
        [Boolean, Date, Timestamp, Timestamptz, Bigint, Numeric, Time, Uuid, Jsonb, Json, Text]
    };

    /// Its name in SQL.
    pub fn sql(self) -> &'static str {
        match self {
            Inferred::Boolean => "boolean",
            Inferred::Date => "date",
            Inferred::Timestamp => "timestamp",
            Inferred::Timestamptz => "timestamptz",
            Inferred::Bigint => "bigint",
            Inferred::Numeric => "numeric",
            Inferred::Time => "time",
            Inferred::Uuid => "uuid",
            Inferred::Jsonb => "jsonb",
            Inferred::Json => "json",
            Inferred::Text => "text",
        }
    }

    const fn bit(self) -> Types {
        1 << self as u16
    }

    fn when(self, fits: bool) -> Types {
        if fits { self.bit() } else { 0 }
    }

    fn first_of(types: Types) -> Inferred {
        Inferred::ALL[(types | Inferred::Text.bit()).trailing_zeros() as usize]
    }
}

const ANY: Types = Inferred::Text.bit() - 1;
const NUMBERS: Types = Inferred::Bigint.bit() | Inferred::Numeric.bit();
const MOMENTS: Types = Inferred::Date.bit()
    | Inferred::Timestamp.bit()
    | Inferred::Timestamptz.bit()
    | Inferred::Time.bit();

/// What the source's format says about a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Written {
    /// Nothing, as in CSV, where quotes only protect delimiters.
    Bare,
    /// It is a string, so it is no number or boolean, whatever it looks like.
    JsonString,
    /// It is a valid JSON number, boolean, object or array.
    JsonLiteral,
}

/// What a column's values have shown so far. Their order does not change the type.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The types, text aside, that hold every value.
    types: Types,
    /// Whether a value has `t` or `true`, and whether one has `f` or `false`.
    truths: [bool; 2],
    has_whole_word: bool,
    misfit: Option<Misfit>,
}

/// The value that made a column text.
#[derive(Clone, Debug, PartialEq)]
pub struct Misfit {
    /// Its start.
    pub value: Vec<u8>,
    /// The type of the values before it, if there were any.
    pub instead_of: Option<Inferred>,
}

impl Default for Evidence {
    fn default() -> Evidence {
        Evidence { types: ANY, truths: [false; 2], has_whole_word: false, misfit: None }
    }
}

impl Evidence {
    pub fn inferred(&self) -> Inferred {
        match Inferred::first_of(self.types) {
            _ if self.is_empty() => Inferred::Text,
            // A column of nothing but `f` is as likely to be a code.
            Inferred::Boolean if !self.has_whole_word && self.truths != [true; 2] => Inferred::Text,
            inferred => inferred,
        }
    }

    /// Whether it has had no value.
    pub fn is_empty(&self) -> bool {
        self.types == ANY
    }

    /// Whether no further value can change the type.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.types == 0
    }

    pub fn misfit(&self) -> Option<&Misfit> {
        self.misfit.as_ref()
    }

    /// Takes in what other values of the same column showed.
    pub fn merge(&mut self, other: Evidence) {
        self.types &= other.types;
        self.truths = [0, 1].map(|truth| self.truths[truth] || other.truths[truth]);
        self.has_whole_word |= other.has_whole_word;
        self.misfit = self.misfit.take().or(other.misfit);
    }
}

impl Misfit {
    /// The option under which the value would be a number, a date or NULL.
    pub fn remedy(&self, spelling: &Spelling) -> Option<&'static str> {
        let refusal = |ty| Encoder::new(&ty, spelling).text(&self.value, &mut Vec::new()).err();
        let has_date_marks = self.value.iter().filter(|byte| b"/.-".contains(byte)).count() == 2;
        let trimmed = crate::scan::trim(&self.value);
        let is_padded = trimmed.len() < self.value.len();
        match (refusal(Type::Numeric(None)), refusal(Type::Timestamp(None))) {
            (_, Some(order @ Refusal::FieldOrder)) if has_date_marks => order.remedy(),
            (Some(hinted @ Refusal::Not(Expected::Number, Some(_))), _) => hinted.remedy(),
            _ if is_padded && (numbers::plain(trimmed) | moments::in_iso(trimmed)) != 0 => {
                Some("if the padding means nothing, add --convert '*=trim'")
            }
            _ => None,
        }
    }
}

/// Judges values under one [`Spelling`]. Each thread needs its own.
#[derive(Clone)]
pub struct Examiner {
    style: Option<NumberStyle>,
    moments: Moments,
    restyled: Vec<u8>,
    keys: json::Keys,
}

impl Examiner {
    pub fn new(spelling: &Spelling) -> Examiner {
        Examiner {
            style: NumberStyle::declared(spelling),
            moments: Moments::new(spelling),
            restyled: Vec::new(),
            keys: json::Keys::default(),
        }
    }

    /// Counts a value that is not NULL.
    #[inline]
    pub fn add(&mut self, evidence: &mut Evidence, value: &[u8], written: Written) {
        if evidence.is_settled() {
            return;
        }
        let types = evidence.types & self.types_of(evidence, value, written);
        if types == 0 {
            std::hint::cold_path();
            evidence.misfit = Some(Misfit {
                value: value[..value.len().min(200)].into(),
                instead_of: (!evidence.is_empty()).then(|| Inferred::first_of(evidence.types)),
            });
        }
        evidence.types = types;
    }

    /// The types that hold `value`. Those that `evidence` has ruled out may be missing.
    #[inline]
    fn types_of(&mut self, evidence: &mut Evidence, value: &[u8], written: Written) -> Types {
        let open = evidence.types;
        match (written, value.first()) {
            (Written::JsonLiteral, Some(b'{' | b'[')) => {
                let fits = open & Inferred::Jsonb.bit() != 0 && self.keys.jsonb_keeps(value);
                return Inferred::Json.bit() | Inferred::Jsonb.when(fits);
            }
            (Written::JsonLiteral, Some(b't' | b'f')) => return boolean(evidence, value),
            (Written::JsonLiteral, _) => return numbers::json(value),
            _ => {}
        }
        let mut types = 0;
        if open & NUMBERS != 0 && written == Written::Bare {
            types |= match self.style {
                None => numbers::plain(value),
                Some(style) => numbers::styled(style, value, &mut self.restyled),
            };
        }
        if open & MOMENTS != 0 {
            types |= self.moments.types_of(value, open);
        }
        if open & Inferred::Boolean.bit() != 0 && written == Written::Bare {
            types |= boolean(evidence, value);
        }
        types | Inferred::Uuid.when(open & Inferred::Uuid.bit() != 0 && is_uuid(value))
    }
}

fn boolean(evidence: &mut Evidence, value: &[u8]) -> Types {
    let truth = match value {
        b"t" | b"true" | b"True" | b"TRUE" => true,
        b"f" | b"false" | b"False" | b"FALSE" => false,
        _ => return 0,
    };
    evidence.truths[usize::from(truth)] = true;
    evidence.has_whole_word |= value.len() > 1;
    Inferred::Boolean.bit()
}

/// Only as the server prints one, since it would not give capitals or other hyphens back.
fn is_uuid(value: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
    };
    value.len() == 36 && value.iter().enumerate().all(fits)
}
