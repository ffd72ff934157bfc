//! The proleptic Gregorian calendar, counted in days from 2000-01-01 as PostgreSQL counts.

use crate::scan::Cursor;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// From the weekday of day zero.
pub const WEEKDAYS: [&str; 7] =
    ["saturday", "sunday", "monday", "tuesday", "wednesday", "thursday", "friday"];

/// Days from 0000-03-01 to 2000-01-01. Years that start in March end with their leap day.
const EPOCH: u32 = 730_425;

/// The day number of a date from year 1 to some millions, or `None` if there is no such date.
#[inline(always)]
pub fn day_number(year: u32, month: u32, day: u32) -> Option<i32> {
    const LENGTHS: [u8; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    const DAYS_SINCE_MARCH: [u16; 12] = [306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275];
    let index = month.wrapping_sub(1) as usize;
    let in_month = day.wrapping_sub(1) < u32::from(*LENGTHS.get(index)?);
    if year == 0 || !(in_month || month == 2 && day == 29 && is_leap(year)) {
        return None;
    }
    let years = year - u32::from(month <= 2);
    let days = days_in_years(years) + u32::from(DAYS_SINCE_MARCH[index]) + day - 1;
    Some(days.wrapping_sub(EPOCH) as i32)
}

#[inline(always)]
fn days_in_years(years: u32) -> u32 {
    let centuries = years / 100;
    years * 365 + years / 4 - centuries + centuries / 4
}

pub fn is_leap(year: u32) -> bool {
    year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
}

/// The year, month and day of a day number from year 1 to 9999.
pub fn date_of(day_number: i32) -> (u32, u32, u32) {
    let days = EPOCH.wrapping_add_signed(day_number);
    // The estimate is right or one too high.
    let estimate = (days + 2) * 400 / 146_097;
    let years = estimate - u32::from(days_in_years(estimate) > days);
    let day_of_year = days - days_in_years(years);
    let months = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * months + 2) / 5 + 1;
    if months < 10 { (years, months + 3, day) } else { (years + 1, months - 9, day) }
}

/// The year meant by two digits: in the 2000s below `pivot`, else in the 1900s.
pub fn full_year(two_digits: u32, pivot: u32) -> u32 {
    two_digits + if two_digits < pivot { 2000 } else { 1900 }
}

/// Takes one of `names`, whole or as its first three letters, and gives its index.
pub fn eat_name(cursor: &mut Cursor, names: &[&str]) -> Option<u32> {
    let start = cursor.0.first_chunk::<3>()?.map(|letter| letter.to_ascii_lowercase());
    let index = names.iter().position(|name| name.as_bytes().starts_with(&start))?;
    let name = names[index];
    (cursor.eat_word(name) || cursor.eat_word("sept") || cursor.eat_word(&name[..3]))
        .then_some(index as u32)
}
