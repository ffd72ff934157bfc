//! Reading a value by a compiled pattern.

use super::{DatePattern, Field, Item};
use crate::datetime::calendar::{
    MICROS_PER_SECOND, MONTHS, WEEKDAYS, day_number, eat_name, full_year, is_leap,
};
use crate::datetime::{Clock, Moment, Offset, iso};
use crate::scan::Cursor;

/// The fields read so far.
struct Fields {
    year: u32,
    month: u32,
    day: u32,
    day_of_year: Option<u32>,
    weekday: Option<u32>,
    hour: u32,
    has_hour12: bool,
    afternoon: bool,
    minute: u32,
    second: u32,
    micros: i64,
    offset: Offset,
}

impl DatePattern {
    /// Takes a valid moment in this pattern from the start of `cursor`.
    pub(crate) fn read(&self, cursor: &mut Cursor) -> Option<Moment> {
        let mut fields = Fields {
            year: 2000,
            month: 1,
            day: 1,
            day_of_year: None,
            weekday: None,
            hour: 0,
            has_hour12: false,
            afternoon: false,
            minute: 0,
            second: 0,
            micros: 0,
            offset: Offset::None,
        };
        for (at, &item) in self.items.iter().enumerate() {
            if cursor.is_empty() && at >= self.optional_from {
                let rest = &self.items[at..];
                if fields.has_hour12 && rest.contains(&Item::Meridiem) {
                    return None;
                }
                if rest.ends_with(&[Item::Utc]) {
                    fields.offset = Offset::East(0);
                }
                break;
            }
            fields.read(item, cursor)?;
        }
        fields.moment()
    }
}

impl Fields {
    #[inline(always)]
    fn read(&mut self, item: Item, cursor: &mut Cursor) -> Option<()> {
        if !matches!(item, Item::Literal(_) | Item::Fraction { .. }) {
            cursor.skip_blanks();
        }
        match item {
            Item::Literal(byte) => cursor.eat(byte).then_some(())?,
            Item::Number { field, fewest } => {
                let start = *cursor;
                let number = cursor.number(fewest.into(), field.width().into())?;
                self.set(field, number, cursor.since(start).len())?;
            }
            Item::Fraction { most } => {
                let count = { *cursor }.digits().len().min(most.into());
                self.micros = iso::fraction(cursor.0.split_off(..count)?)?;
            }
            Item::MonthName => self.month = eat_name(cursor, &MONTHS)? + 1,
            Item::Weekday => self.weekday = Some(eat_name(cursor, &WEEKDAYS)?),
            Item::Meridiem if cursor.eat_word("a.m.") => {}
            Item::Meridiem => self.afternoon = cursor.eat_word("p.m.") || iso::meridiem(cursor)?,
            Item::Offset => self.offset = iso::offset(cursor)?.ok()?,
            Item::Utc => self.offset = Offset::East(0),
        }
        Some(())
    }

    #[inline(always)]
    fn set(&mut self, field: Field, number: u32, digits: usize) -> Option<()> {
        match field {
            Field::Year => self.year = number,
            Field::ShortYear { pivot } => self.year = full_year(number, pivot.into()),
            Field::AnyYear if digits == 2 => self.year = full_year(number, 50),
            Field::AnyYear => self.year = (digits == 4).then_some(number)?,
            Field::Month => self.month = number,
            Field::Day => self.day = number,
            Field::DayOfYear => self.day_of_year = Some(number),
            Field::Hour => self.hour = number,
            Field::Hour12 => {
                self.hour = (1..=12).contains(&number).then_some(number % 12)?;
                self.has_hour12 = true;
            }
            Field::Minute => self.minute = number,
            Field::Second => self.second = number,
        }
        Some(())
    }

    fn moment(&self) -> Option<Moment> {
        let mut day = day_number(self.year, self.month, self.day)?;
        if let Some(day_of_year) = self.day_of_year {
            (1..=365 + u32::from(is_leap(self.year))).contains(&day_of_year).then_some(())?;
            day += day_of_year as i32 - 1;
        }
        // A weekday that does not fit is the best sign that day and month were swapped.
        let weekday_fits = self.weekday.is_none_or(|weekday| day.rem_euclid(7) as u32 == weekday);
        let hour = self.hour + 12 * u32::from(self.afternoon);
        let seconds = i64::from((hour * 60 + self.minute) * 60 + self.second);
        let clock =
            Clock { micros: seconds * MICROS_PER_SECOND + self.micros, offset: self.offset };
        (weekday_fits && hour < 24 && self.minute < 60 && self.second < 60)
            .then_some(Moment { day, clock })
    }
}
