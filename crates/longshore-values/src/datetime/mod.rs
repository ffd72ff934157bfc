//! date, time, timestamp and timestamptz.

pub mod calendar;
mod field_order;
pub mod iso;
mod zone;

use std::io::Write;
use std::sync::Arc;

use self::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use self::field_order::Verdict;
pub use self::zone::SessionZone;
use crate::copy::put_fixed;
use crate::scan::{Cursor, trim};
use crate::{DatePattern, Declined, Expected, Refusal, Spelling};

/// A date and time as written.
#[derive(Clone, Copy)]
pub struct Moment {
    /// Days from 2000-01-01.
    pub day: i32,
    pub clock: Clock,
}

/// A time of day as written.
#[derive(Clone, Copy)]
pub struct Clock {
    /// From midnight, up to a whole day.
    pub micros: i64,
    pub offset: Offset,
}

impl Clock {
    pub const MIDNIGHT: Clock = Clock { micros: 0, offset: Offset::None };
}

#[derive(Clone, Copy)]
pub enum Offset {
    None,
    /// Seconds east of Greenwich.
    East(i32),
    /// The word UTC or GMT.
    UtcByName,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Date,
    Time,
    Timestamp,
    Timestamptz,
}

enum Reading {
    /// Spelled in a way that the server reads alike.
    Plain(Moment),
    /// Spelled by the user's pattern, which the server does not know.
    Patterned(Moment),
    Infinity {
        negative: bool,
    },
    Unknown,
}

/// A date, time or timestamp column.
#[derive(Clone, Debug)]
pub struct DateTime {
    target: Target,
    pattern: Option<Arc<DatePattern>>,
    expected: Expected,
    zone: Arc<SessionZone>,
    keeps_utc_names: bool,
    server_datestyle: bool,
}

impl DateTime {
    pub fn new(target: Target, spelling: &Spelling) -> DateTime {
        let (pattern, with_pattern, without) = match target {
            Target::Date => (&spelling.date_format, Expected::DatePattern, Expected::Date),
            Target::Time => (&spelling.time_format, Expected::TimePattern, Expected::Time),
            _ if spelling.timestamp_format.is_some() => {
                (&spelling.timestamp_format, Expected::TimestampPattern, Expected::Timestamp)
            }
            _ => (&spelling.date_format, Expected::DatePattern, Expected::Timestamp),
        };
        DateTime {
            target,
            pattern: pattern.clone(),
            expected: if pattern.is_some() { with_pattern } else { without },
            zone: spelling.zone.clone(),
            keeps_utc_names: spelling.zone.keeps_utc_names(),
            server_datestyle: spelling.server_datestyle,
        }
    }

    /// Appends the binary field. The server rounds it to the column's precision.
    #[inline(never)]
    pub fn encode(&self, value: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
        let (Moment { day, clock }, utc_is_zero) = match self.read(value)? {
            Reading::Plain(moment) => (moment, self.keeps_utc_names),
            Reading::Patterned(moment) => (moment, true),
            Reading::Infinity { negative } => {
                if self.target == Target::Date {
                    put_fixed(if negative { i32::MIN } else { i32::MAX }.to_be_bytes(), out);
                } else {
                    put_fixed(if negative { i64::MIN } else { i64::MAX }.to_be_bytes(), out);
                }
                return Ok(());
            }
            Reading::Unknown => return Err(Declined::AskServer),
        };
        let local = i64::from(day) * MICROS_PER_DAY + clock.micros;
        match self.target {
            Target::Date => put_fixed(day.to_be_bytes(), out),
            Target::Time => put_fixed(clock.micros.to_be_bytes(), out),
            Target::Timestamp => put_fixed(local.to_be_bytes(), out),
            Target::Timestamptz => {
                let east = match clock.offset {
                    Offset::East(east) => Some(east),
                    Offset::UtcByName => utc_is_zero.then_some(0),
                    Offset::None => self.zone.offset_at(local.div_euclid(MICROS_PER_SECOND)),
                };
                let east = i64::from(east.ok_or(Declined::AskServer)?);
                put_fixed((local - east * MICROS_PER_SECOND).to_be_bytes(), out);
            }
        }
        Ok(())
    }

    /// Checks `value`. If it follows a pattern, appends it in ISO form and returns true.
    pub fn rewrite(&self, value: &[u8], out: &mut Vec<u8>) -> Result<bool, Refusal> {
        let Reading::Patterned(moment) = self.read(value)? else { return Ok(false) };
        self.write_iso(moment, out).expect("writing to a Vec cannot fail");
        Ok(true)
    }

    fn write_iso(&self, Moment { day, clock }: Moment, out: &mut Vec<u8>) -> std::io::Result<()> {
        let sexagesimal = |seconds: i64| (seconds / 3600, seconds / 60 % 60, seconds % 60);
        if self.target != Target::Time {
            let (year, month, day) = calendar::date_of(day);
            write!(out, "{year:04}-{month:02}-{day:02}")?;
            if self.target == Target::Date {
                return Ok(());
            }
            out.push(b' ');
        }
        let (hour, minute, second) = sexagesimal(clock.micros / MICROS_PER_SECOND);
        write!(out, "{hour:02}:{minute:02}:{second:02}")?;
        if clock.micros % MICROS_PER_SECOND != 0 {
            write!(out, ".{:06}", clock.micros % MICROS_PER_SECOND)?;
        }
        let east = match clock.offset {
            Offset::None => return Ok(()),
            Offset::East(east) => east,
            Offset::UtcByName => 0,
        };
        let (hours, minutes, seconds) = sexagesimal(east.abs().into());
        write!(out, "{}{hours:02}:{minutes:02}:{seconds:02}", if east < 0 { '-' } else { '+' })
    }

    #[inline(always)]
    fn read(&self, value: &[u8]) -> Result<Reading, Refusal> {
        let text = trim(value);
        match &self.pattern {
            None => self.read_plain(text),
            Some(pattern) => self.read_patterned(pattern, text),
        }
    }

    #[inline(always)]
    fn read_plain(&self, text: &[u8]) -> Result<Reading, Refusal> {
        let moment = match self.target {
            Target::Time => {
                iso::clock(Cursor(text)).map(|clock| Ok(Moment { day: 0, clock: clock? }))
            }
            _ => iso::moment(text),
        };
        match moment {
            Some(moment) => moment.map(Reading::Plain),
            None => self.read_unusual(text),
        }
    }

    #[inline(never)]
    fn read_unusual(&self, text: &[u8]) -> Result<Reading, Refusal> {
        if let Some(infinity) = self.infinity(text) {
            return Ok(infinity);
        }
        // Greenplum reads more spellings than PostgreSQL, but none without a digit.
        if self.server_datestyle && text.iter().any(u8::is_ascii_digit) {
            return Ok(Reading::Unknown);
        }
        let verdict = match self.target {
            Target::Time if field_order::may_be_time(text) => Verdict::SameInEveryOrder,
            Target::Time => Verdict::NeverADate,
            _ => field_order::judge(text),
        };
        match verdict {
            Verdict::SameInEveryOrder => Ok(Reading::Unknown),
            Verdict::DependsOnOrder => Err(Refusal::FieldOrder),
            Verdict::NeverADate => Err(self.expected.refuse(text)),
        }
    }

    fn infinity(&self, text: &[u8]) -> Option<Reading> {
        let mut cursor = Cursor(text);
        let negative = cursor.eat(b'-');
        (self.target != Target::Time && cursor.0.eq_ignore_ascii_case(b"infinity"))
            .then_some(Reading::Infinity { negative })
    }

    #[inline(never)]
    fn read_patterned(&self, pattern: &DatePattern, text: &[u8]) -> Result<Reading, Refusal> {
        // A timestamp column that borrows the date pattern still takes ordinary times.
        let borrowed = self.expected == Expected::DatePattern && self.target != Target::Date;
        let suits =
            if self.target == Target::Time { pattern.has_time() } else { pattern.has_date() };
        let mut cursor = Cursor(text);
        if suits && let Some(moment) = pattern.read(&mut cursor) {
            if cursor.is_empty() {
                return Ok(Reading::Patterned(moment));
            }
            if borrowed
                && !pattern.has_time()
                && let Some(clock) = iso::clock_after_date(cursor)
            {
                return Ok(Reading::Patterned(Moment { day: moment.day, clock: clock? }));
            }
        }
        let is_iso = self.target != Target::Time
            && iso::starts_with_date(text)
            && (borrowed || text.len() == 10);
        if is_iso && !pattern.contradicts_iso() {
            return self.read_plain(text);
        }
        self.infinity(text).ok_or_else(|| self.expected.refuse(text))
    }
}
