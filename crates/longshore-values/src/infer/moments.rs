//! Which values are certainly dates, times or timestamps, and lose nothing as one.

use std::sync::Arc;

use super::{Inferred, Types};
use crate::datetime::{Clock, Offset, iso};
use crate::scan::{Cursor, trim};
use crate::{DatePattern, Encoder, Spelling, Type};

#[derive(Clone)]
pub(super) struct Moments {
    date_format: Option<Arc<DatePattern>>,
    time_format: Option<Arc<DatePattern>>,
    timestamp_format: Option<Arc<DatePattern>>,
    /// Under a pattern, only the column's encoder knows which ISO values it still takes.
    encoders: Option<[(Types, Encoder); 3]>,
    scratch: Vec<u8>,
}

impl Moments {
    pub fn new(spelling: &Spelling) -> Moments {
        let Spelling { date_format, time_format, timestamp_format, .. } = spelling.clone();
        let has_pattern =
            date_format.is_some() || time_format.is_some() || timestamp_format.is_some();
        let encoders = has_pattern.then(|| {
            [
                (Inferred::Date.bit(), Type::Date),
                (Inferred::Time.bit(), Type::Time(None)),
                (Inferred::Timestamp.bit() | Inferred::Timestamptz.bit(), Type::Timestamp(None)),
            ]
            .map(|(types, ty)| (types, Encoder::new(&ty, spelling)))
        });
        Moments { date_format, time_format, timestamp_format, encoders, scratch: Vec::new() }
    }

    #[inline]
    pub fn types_of(&mut self, value: &[u8], open: Types) -> Types {
        if self.encoders.is_some() { self.under_patterns(value, open) } else { in_iso(value) }
    }

    fn under_patterns(&mut self, value: &[u8], open: Types) -> Types {
        if trim(value).len() != value.len() || !keeps_fraction(value) {
            return 0;
        }
        let mut types = open & (self.by_pattern(value) | in_iso(value));
        for (checked, encoder) in self.encoders.iter().flatten() {
            self.scratch.clear();
            if types & checked != 0 && encoder.binary(value, &mut self.scratch).is_err() {
                types &= !checked;
            }
        }
        types
    }

    fn by_pattern(&self, value: &[u8]) -> Types {
        let read = |pattern: &Option<Arc<DatePattern>>| {
            let mut cursor = Cursor(value);
            let pattern = pattern.as_ref()?;
            Some((pattern.read(&mut cursor)?.clock, pattern.has_time(), cursor))
        };
        let mut types = 0;
        match read(&self.date_format) {
            Some((Clock { offset: Offset::None, .. }, false, rest)) if rest.is_empty() => {
                types = Inferred::Date.bit()
            }
            _ if self.timestamp_format.is_some() => {}
            Some((clock, true, rest)) if rest.is_empty() => types = stamp(clock),
            Some((_, false, rest)) => types = after_date(rest),
            _ => {}
        }
        if let Some((clock, _, rest)) = read(&self.timestamp_format)
            && rest.is_empty()
        {
            types |= stamp(clock);
        }
        // A pattern's last fields are optional, so any small number would pass for an hour.
        if let Some((Clock { offset: Offset::None, .. }, _, rest)) = read(&self.time_format)
            && self.time_format.as_ref().is_some_and(|pattern| !pattern.has_date())
        {
            types |= Inferred::Time.when(rest.is_empty() && value.len() >= 4);
        }
        types
    }
}

/// `YYYY-MM-DD`, alone or with a time, or `HH:MM:SS`. `12:30` alone may be a score or a duration.
#[inline]
pub(super) fn in_iso(value: &[u8]) -> Types {
    match value.split_at_checked(10) {
        Some((date, [])) if iso::plain_date(date).is_some() => Inferred::Date.bit(),
        Some((date, rest)) if iso::plain_date(date).is_some() => after_date(Cursor(rest)),
        _ if value.get(5) == Some(&b':') => Inferred::Time
            .when(exact_clock(value).is_some_and(|clock| matches!(clock.offset, Offset::None))),
        _ => 0,
    }
}

fn after_date(rest: Cursor) -> Types {
    match rest.0 {
        [b' ' | b'T', time @ ..] => exact_clock(time).map_or(0, stamp),
        _ => 0,
    }
}

/// A time that the server neither rounds nor carries into the next minute or day.
fn exact_clock(text: &[u8]) -> Option<Clock> {
    let (hour, rest) = text.split_at(text.iter().take(3).position(|&byte| byte == b':')?);
    let is_exact = hour != b"24"
        && rest.get(3..6) != Some(b":60")
        && !text.last().is_some_and(|&last| crate::scan::is_blank(last))
        && keeps_fraction(text);
    iso::clock(Cursor(text)).filter(|_| is_exact)?.ok()
}

fn stamp(clock: Clock) -> Types {
    match clock.offset {
        Offset::None => Inferred::Timestamp.bit(),
        Offset::East(_) | Offset::UtcByName => Inferred::Timestamptz.bit(),
    }
}

/// Whether all digits past the microseconds are zeros. A pattern may put the fraction after any
/// mark, or straight after the 14 digits of a compact timestamp.
fn keeps_fraction(text: &[u8]) -> bool {
    let mut cursor = Cursor(text);
    while !cursor.is_empty() {
        let mark = cursor.take_while(|byte| !byte.is_ascii_digit());
        let kept = if matches!(mark, [.., b'.' | b',' | b':']) { 6 } else { 20 };
        if cursor.digits().iter().skip(kept).any(|&digit| digit != b'0') {
            return false;
        }
    }
    true
}
