//! ISO 8601 and its near relatives: the spellings that start with a four-digit year.
//!
//! Each function returns `None` for a spelling that it does not know to its last byte, since a
//! later word can change what the server makes of the earlier ones.

use super::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND, day_number};
use super::{Clock, Moment, Offset};
use crate::Refusal;
use crate::number::word;
use crate::scan::{Cursor, saturating_number};

/// The server's buffer for a timestamp is short, and its size differs between types.
const LONGEST_FRACTION: usize = 60;

/// The day number of a valid date written exactly as `YYYY-MM-DD`.
#[inline(always)]
pub fn plain_date(value: &[u8]) -> Option<i32> {
    let &[head @ .., tens, ones] = <&[u8; 10]>::try_from(value).ok()?;
    let head = u64::from_le_bytes(head) ^ u64::from_le_bytes(*b"0000-00-");
    let tail = u64::from(u16::from_le_bytes([tens, ones]) ^ 0x3030);
    let digits = head & 0xffff_ffff | head >> 8 & 0xffff_0000_0000 | tail << 48;
    if word::non_digits(digits) | head & 0xff00_00ff_0000_0000 != 0 {
        return None;
    }
    let pairs = digits.wrapping_mul(10 << 8 | 1);
    let pair = |index: u32| u32::from((pairs >> (16 * index + 8)) as u8);
    day_number(pair(0) * 100 + pair(1), pair(2), pair(3))
}

/// Whether the value starts in the form `YYYY-MM-DD`.
pub fn starts_with_date(value: &[u8]) -> bool {
    let fits =
        |(byte, form): (&u8, &u8)| if *form == b'-' { byte == form } else { byte.is_ascii_digit() };
    value.len() >= 10 && value.iter().zip(b"YYYY-MM-DD").all(fits)
}

/// A date and an optional time, with no blanks around them.
#[inline]
pub fn moment(text: &[u8]) -> Option<Result<Moment, Refusal>> {
    let mut cursor = Cursor(text);
    let day = match text.get(..10).and_then(plain_date) {
        Some(day) => {
            cursor.0 = &text[10..];
            Some(day)
        }
        None => loose_date(&mut cursor)?,
    };
    let clock = clock_after_date(cursor)?;
    Some(day.ok_or(Refusal::NoSuchDate).and_then(|day| Ok(Moment { day, clock: clock? })))
}

/// `YYYYMMDD`, or year, month and day between hyphens, slashes or points. The inner `None` is a
/// date that does not exist.
fn loose_date(cursor: &mut Cursor) -> Option<Option<i32>> {
    let year = cursor.number(4, 4)?;
    let Some(separator) = cursor.eat_if(|byte| matches!(byte, b'-' | b'/' | b'.')) else {
        // Eight digits that are no date may well be one in another order.
        return day_number(year, cursor.number(2, 2)?, cursor.number(2, 2)?).map(Some);
    };
    let month = cursor.number(1, 2)?;
    cursor.eat(separator).then_some(())?;
    Some(day_number(year, month, cursor.number(1, 2)?))
}

/// All that follows a date: nothing, or a time after a `T` or blanks.
#[inline]
pub fn clock_after_date(mut cursor: Cursor) -> Option<Result<Clock, Refusal>> {
    if cursor.is_empty() {
        return Some(Ok(Clock::MIDNIGHT));
    }
    (cursor.eat_word("t") || cursor.skip_blanks()).then_some(())?;
    clock(cursor)
}

/// `H:MM[:SS[.fff]]` or `HHMMSS[.fff]`, then an optional AM or PM and an optional offset.
#[inline]
pub fn clock(mut cursor: Cursor) -> Option<Result<Clock, Refusal>> {
    let mut hour = cursor.number(1, 2)?;
    let compact = !cursor.eat(b':');
    let minute = cursor.number(2, 2)?;
    let (mut second, mut micros) = (0, 0);
    if compact || cursor.eat(b':') {
        second = cursor.number(2, 2)?;
        if cursor.eat(b'.') {
            micros = fraction(cursor.digits())?;
        }
    }

    let mut exists = minute < 60 && second <= 60;
    let mut zone = Ok(Offset::None);
    if !cursor.is_empty() {
        let spaced = cursor.skip_blanks();
        if let Some(afternoon) = meridiem(&mut cursor) {
            (cursor.is_empty() || cursor.skip_blanks()).then_some(())?;
            exists &= hour <= 12;
            hour = hour % 12 + 12 * u32::from(afternoon);
        } else if compact && !spaced && cursor.peek() == Some(b'-') {
            // The server takes these digits and hyphen for the start of a date.
            return None;
        }
        if !cursor.is_empty() {
            zone = offset(&mut cursor)?;
        }
        cursor.is_empty().then_some(())?;
    }

    let whole = i64::from((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND;
    if !exists || whole > MICROS_PER_DAY {
        // Some versions do not check the fields of a time without colons.
        return (!compact).then_some(Err(Refusal::NoSuchTime));
    }
    // Versions disagree about the moments after a leap second and after 24:00.
    if micros > 0 && (second == 60 || hour == 24) {
        return None;
    }
    Some(zone.map(|offset| Clock { micros: whole + micros, offset }))
}

/// The microseconds in the digits after a point, rounded as the server rounds them.
#[inline]
pub fn fraction(digits: &[u8]) -> Option<i64> {
    const POWERS: [u32; 10] =
        [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];
    let seconds = match digits.len() {
        count @ 1..=6 => return Some(word::parse(digits)? as i64 * i64::from(POWERS[6 - count])),
        count @ 7..=9 => f64::from(saturating_number(digits)) / f64::from(POWERS[count]),
        count @ 10..=LONGEST_FRACTION => {
            let mut text = [b'.'; LONGEST_FRACTION + 1];
            text[1..=count].copy_from_slice(digits);
            fast_float2::parse(&text[..=count]).ok()?
        }
        _ => return None,
    };
    Some((seconds * 1e6).round_ties_even() as i64)
}

/// Takes AM or PM, and says whether it was PM.
#[inline]
pub fn meridiem(cursor: &mut Cursor) -> Option<bool> {
    if cursor.eat_word("am") { Some(false) } else { cursor.eat_word("pm").then_some(true) }
}

/// Takes `Z`, `UTC`, `GMT`, `+H`, `+HH`, `+HHMM`, `+HH:MM` or `+HH:MM:SS`.
#[inline]
pub fn offset(cursor: &mut Cursor) -> Option<Result<Offset, Refusal>> {
    let Some(sign) = cursor.eat_if(|byte| matches!(byte, b'+' | b'-')) else {
        if cursor.eat_word("z") {
            return Some(Ok(Offset::East(0)));
        }
        return (cursor.eat_word("utc") || cursor.eat_word("gmt")).then_some(Ok(Offset::UtcByName));
    };
    let hours = cursor.number(1, 2)?;
    let (mut minutes, mut seconds) = (0, 0);
    if cursor.at_digit() {
        minutes = cursor.number(2, 2)?;
    } else if cursor.eat(b':') {
        minutes = cursor.number(2, 2)?;
        if cursor.eat(b':') {
            seconds = cursor.number(2, 2)?;
        }
    }
    if hours > 15 || minutes > 59 || seconds > 59 {
        return Some(Err(Refusal::NoSuchOffset));
    }
    let east = ((hours * 60 + minutes) * 60 + seconds) as i32;
    Some(Ok(Offset::East(if sign == b'-' { -east } else { east })))
}
