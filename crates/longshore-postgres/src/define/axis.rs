//! Counting along a partition key's type: its bounds, the value after one, and steps.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span};
use longshore_values::Type;

use crate::quote_literal;

/// Moments are counted in microseconds from here, and dates in days.
const ORIGIN: DateTime = DateTime::constant(2000, 1, 1, 0, 0, 0, 0);
const MICROS_PER_DAY: i128 = 86_400_000_000;

/// A type whose values can be counted.
pub(super) enum Axis {
    /// In units of the last of `digits` decimals. `grain` is the gap between neighbouring values,
    /// where they have one.
    Number {
        digits: u32,
        grain: Option<i128>,
        largest: i128,
    },
    Date,
    Timestamp {
        grain: i128,
        has_zone: bool,
    },
}

#[derive(Clone)]
pub(super) struct Point {
    pub at: i128,
    /// As written after a timestamp, or empty.
    pub offset: String,
    pub has_time: bool,
}

pub(super) enum Step {
    Units(i128),
    Calendar(Span),
}

impl Axis {
    /// `written` are the numbers that the axis must be fine enough for.
    pub fn of<'a>(ty: &Type, written: impl Iterator<Item = &'a str>) -> Option<Axis> {
        let whole =
            |largest: i64| Axis::Number { digits: 0, grain: Some(1), largest: largest.into() };
        let power = |exponent: i32| 10i128.checked_pow(exponent.max(0) as u32);
        let stamp = |digits: &Option<u8>, has_zone| {
            Some(Axis::Timestamp { grain: power(6 - i32::from(digits.unwrap_or(6)))?, has_zone })
        };
        match ty {
            Type::Int2 => Some(whole(i16::MAX.into())),
            Type::Int4 => Some(whole(i32::MAX.into())),
            Type::Int8 => Some(whole(i64::MAX)),
            &Type::Numeric(Some((precision, scale))) => {
                let (precision, scale) = (i32::from(precision), i32::from(scale));
                let grain = power(-scale)?;
                let largest = power(precision - scale.min(0)).map_or(i128::MAX, |end| end - grain);
                Some(Axis::Number { digits: scale.max(0) as u32, grain: Some(grain), largest })
            }
            Type::Numeric(None) | Type::Float4 | Type::Float8 => {
                let decimals =
                    written.map(|text| text.split_once('.').map_or(0, |(_, it)| it.len()));
                let digits = decimals.max().unwrap_or(0) as u32;
                Some(Axis::Number { digits, grain: None, largest: i128::MAX })
            }
            Type::Date => Some(Axis::Date),
            Type::Timestamp(digits) => stamp(digits, false),
            Type::Timestamptz(digits) => stamp(digits, true),
            _ => None,
        }
    }

    /// The gap between neighbouring values.
    pub fn grain(&self) -> Option<i128> {
        match *self {
            Axis::Number { grain, .. } => grain,
            Axis::Date => Some(1),
            Axis::Timestamp { grain, .. } => Some(grain),
        }
    }

    /// A value that the type holds exactly, since the server would round any other bound.
    pub fn point(&self, text: &str) -> Option<Point> {
        let plain = |at| Point { at, offset: String::new(), has_time: false };
        let point = match *self {
            Axis::Number { digits, .. } => plain(units(text, digits)?),
            Axis::Date => {
                let date = text.parse::<Date>().ok().filter(|date| date.to_string() == text)?;
                plain(micros(date.into()) / MICROS_PER_DAY)
            }
            Axis::Timestamp { has_zone, .. } => {
                let time = text.get(10..)?;
                let (local, offset) =
                    text.split_at(10 + time.find(['+', '-', 'Z']).unwrap_or(time.len()));
                let moment = local.trim_end().parse::<DateTime>().ok()?;
                let is_exact = moment.nanosecond() == 0 && !local.contains(":60");
                (is_exact && (has_zone || offset.is_empty())).then_some(())?;
                Point { at: micros(moment), offset: offset.into(), has_time: !time.is_empty() }
            }
        };
        (self.holds(point.at) && point.at % self.grain().unwrap_or(1) == 0).then_some(point)
    }

    pub fn holds(&self, at: i128) -> bool {
        match *self {
            Axis::Number { largest, .. } => (-largest - 1..=largest).contains(&at),
            _ => self.moment(at).is_some(),
        }
    }

    pub fn step(&self, text: &str) -> Option<Step> {
        let step = match *self {
            Axis::Number { digits, .. } => Step::Units(units(text, digits)?),
            Axis::Date if let Ok(days) = text.parse() => Step::Units(days),
            _ => Step::Calendar(text.parse().or_else(|_| format!("1 {text}").parse()).ok()?),
        };
        let first = match (&step, self) {
            (Step::Calendar(_), Axis::Date) if step.is_within_a_day() => None,
            (Step::Calendar(span), _) if span.get_nanoseconds() != 0 => None,
            _ => self.after(0, &step, 1),
        };
        first.filter(|&at| at > 0 && at % self.grain().unwrap_or(1) == 0).map(|_| step)
    }

    /// `count` steps at once, so that a month after 31 January does not shorten the later ones.
    pub fn after(&self, at: i128, step: &Step, count: i64) -> Option<i128> {
        match step {
            Step::Units(units) => units.checked_mul(count.into())?.checked_add(at),
            Step::Calendar(span) => {
                let moved = self.moment(at)?.checked_add(span.checked_mul(count).ok()?).ok()?;
                Some(micros(moved) / self.micros_per_unit())
            }
        }
    }

    /// A point that the axis holds, as SQL.
    pub fn sql(&self, at: i128, offset: &str) -> String {
        match *self {
            Axis::Number { digits, .. } => decimal(at, digits as usize),
            _ => quote_literal(&format!("{}{offset}", self.iso(at))),
        }
    }

    /// A point that the axis holds, as part of a name.
    pub fn label(&self, at: i128) -> String {
        match *self {
            Axis::Number { digits, .. } => {
                decimal(at, digits as usize).replace('-', "m").replace('.', "_")
            }
            _ => {
                let iso = self.iso(at);
                iso.trim_end_matches(" 00:00:00").replace(['-', ':'], "").replace([' ', '.'], "_")
            }
        }
    }

    pub fn example(&self) -> &'static str {
        match self {
            Axis::Number { .. } => "100",
            Axis::Date => "2025-01-31",
            Axis::Timestamp { has_zone: false, .. } => "2025-01-31 06:00:00",
            Axis::Timestamp { has_zone: true, .. } => "2025-01-31 06:00:00+01",
        }
    }

    fn iso(&self, at: i128) -> String {
        let moment = self.moment(at).expect("the axis holds it");
        match self {
            Axis::Date => moment.date().to_string(),
            _ => format!("{} {}", moment.date(), moment.time()),
        }
    }

    fn moment(&self, at: i128) -> Option<DateTime> {
        let micros = at.checked_mul(self.micros_per_unit())?.try_into().ok()?;
        ORIGIN.checked_add(SignedDuration::from_micros(micros)).ok().filter(|it| it.year() > 0)
    }

    fn micros_per_unit(&self) -> i128 {
        if matches!(self, Axis::Date) { MICROS_PER_DAY } else { 1 }
    }
}

impl Step {
    /// Whether it counts hours or less, which a change of the clocks would disturb.
    pub fn is_within_a_day(&self) -> bool {
        matches!(self, Step::Calendar(span) if !span.years(0).months(0).weeks(0).days(0).is_zero())
    }
}

fn micros(moment: DateTime) -> i128 {
    moment.duration_since(ORIGIN).as_micros()
}

/// A decimal number in units of its `digits`th decimal, if that is exact.
fn units(text: &str, digits: u32) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let (fraction, digits) = (fraction.trim_end_matches('0'), digits as usize);
    let is_number = whole.ends_with(|c: char| c.is_ascii_digit()) && fraction.len() <= digits;
    format!("{whole}{fraction:0<digits$}").parse().ok().filter(|_| is_number)
}

fn decimal(units: i128, digits: usize) -> String {
    let padded = format!("{:0>1$}", units.unsigned_abs(), digits + 1);
    let (whole, fraction) = padded.split_at(padded.len() - digits);
    let (sign, fraction) = (if units < 0 { "-" } else { "" }, fraction.trim_end_matches('0'));
    format!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." })
}
