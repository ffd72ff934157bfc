//! Date and time patterns in Oracle, Java and strftime style.
//!
//! Each style compiles to the same items, so one reader serves them all, and two styles agree
//! about a pattern exactly when their items are equal.

mod read;
mod styles;

use std::fmt;

/// A compiled date or time pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct DatePattern {
    source: String,
    items: Vec<Item>,
    /// The first item before which a value may end.
    optional_from: usize,
    has_date: bool,
    has_time: bool,
}

/// Why a pattern cannot be used, and how to write it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("cannot use the pattern \"{pattern}\": {problem}")]
pub struct PatternError {
    pattern: String,
    problem: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Oracle,
    Java,
    Strftime,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Item {
    Literal(u8),
    /// A number of at least `fewest` digits.
    Number {
        field: Field,
        fewest: u8,
    },
    /// At most `most` digits after the point.
    Fraction {
        most: u8,
    },
    MonthName,
    Weekday,
    Meridiem,
    Offset,
    /// No text: the literal before it names UTC.
    Utc,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Field {
    Year,
    /// Two digits, in the 2000s below the pivot.
    ShortYear {
        pivot: u8,
    },
    /// Oracle's `RRRR`: four digits or two.
    AnyYear,
    Month,
    Day,
    DayOfYear,
    Hour,
    Hour12,
    Minute,
    Second,
}

impl Field {
    fn width(self) -> u8 {
        match self {
            Field::Year | Field::AnyYear => 4,
            Field::DayOfYear => 3,
            _ => 2,
        }
    }
}

/// What an item says about a moment. A pattern may say each thing once.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Year,
    Month,
    Day,
    DayOfYear,
    Weekday,
    Hour,
    Minute,
    Second,
    Fraction,
    Meridiem,
    Offset,
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Part::Year => "year",
            Part::Month => "month",
            Part::Day => "day",
            Part::DayOfYear => "day of the year",
            Part::Weekday => "weekday",
            Part::Hour => "hour",
            Part::Minute => "minute",
            Part::Second => "second",
            Part::Fraction => "fraction",
            Part::Meridiem => "AM or PM",
            Part::Offset => "offset",
        }
    }
}

impl Item {
    fn number(field: Field) -> Item {
        // A year is never short: `03/04/25` under DD/MM/YYYY is a mistake, not the year 25.
        let fewest = match field {
            Field::Year => 4,
            Field::ShortYear { .. } | Field::AnyYear => 2,
            _ => 1,
        };
        Item::Number { field, fewest }
    }

    fn part(&self) -> Option<Part> {
        Some(match self {
            Item::Literal(_) | Item::Utc => return None,
            Item::Number { field, .. } => match field {
                Field::Year | Field::ShortYear { .. } | Field::AnyYear => Part::Year,
                Field::Month => Part::Month,
                Field::Day => Part::Day,
                Field::DayOfYear => Part::DayOfYear,
                Field::Hour | Field::Hour12 => Part::Hour,
                Field::Minute => Part::Minute,
                Field::Second => Part::Second,
            },
            Item::Fraction { .. } => Part::Fraction,
            Item::MonthName => Part::Month,
            Item::Weekday => Part::Weekday,
            Item::Meridiem => Part::Meridiem,
            Item::Offset => Part::Offset,
        })
    }

    fn is_digits(&self) -> bool {
        matches!(self, Item::Number { .. } | Item::Fraction { .. })
    }
}

fn position(items: &[Item], part: Part) -> Option<usize> {
    items.iter().position(|item| item.part() == Some(part))
}

impl DatePattern {
    /// Compiles a pattern in the one style that reads it, or in the style that its prefix names:
    /// `oracle:`, `java:` or `strftime:`.
    pub fn compile(pattern: &str) -> Result<DatePattern, PatternError> {
        let forced = [Style::Oracle, Style::Java, Style::Strftime]
            .into_iter()
            .find_map(|style| Some((style, pattern.strip_prefix(style.prefix())?)));
        let reading = match forced {
            Some((style, text)) => style.read(text, true).map(|items| (style, items)),
            None => detect(pattern),
        };
        let (style, mut items) =
            reading.map_err(|problem| PatternError { pattern: pattern.into(), problem })?;

        fix_widths(&mut items, matches!(forced, Some((Style::Oracle, _))));
        let has = |part| position(&items, part).is_some();
        let (has_date, has_time) = (has(Part::Year), has(Part::Hour));
        // Oracle lets a value end early. Here that may cost it neither its date nor its AM or PM.
        let first_needed = if has_date { Part::Year } else { Part::Hour };
        let needed = [first_needed, Part::Month, Part::Day, Part::DayOfYear];
        let last_needed = needed.into_iter().filter_map(|part| position(&items, part)).max();
        let optional_from = match last_needed {
            Some(last) if style == Style::Oracle && has_time => last + 1,
            _ => usize::MAX,
        };
        if has_time && !has(Part::Offset) && ends_in_utc(&items) {
            items.push(Item::Utc);
        }
        Ok(DatePattern { source: pattern.into(), items, optional_from, has_date, has_time })
    }

    /// Whether the pattern reads a date.
    pub fn has_date(&self) -> bool {
        self.has_date
    }

    /// Whether the pattern reads a time of day.
    pub fn has_time(&self) -> bool {
        self.has_time
    }

    /// Whether the pattern has the day between year and month, so that ISO is not to be assumed.
    pub(crate) fn contradicts_iso(&self) -> bool {
        let at = |part| position(&self.items, part);
        at(Part::Year) < at(Part::Day) && at(Part::Day) < at(Part::Month)
    }
}

/// The pattern as it was written.
impl fmt::Display for DatePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

fn detect(pattern: &str) -> Result<(Style, Vec<Item>), String> {
    if pattern.contains('%') {
        return Ok((Style::Strftime, Style::Strftime.read(pattern, false)?));
    }
    match (Style::Oracle.read(pattern, false), Style::Java.read(pattern, false)) {
        (Ok(oracle), Ok(java)) if oracle != java => Err("it reads differently in Oracle and in \
            Java style; put oracle: or java: before it"
            .into()),
        (Ok(items), _) => Ok((Style::Oracle, items)),
        (_, Ok(items)) => Ok((Style::Java, items)),
        (Err(oracle), Err(java)) => Err(format!(
            "in Oracle style {oracle}, and in Java style {java}. Write it like \
             \"YYYY-MM-DD HH24:MI:SS\" (Oracle), \"yyyy-MM-dd HH:mm:ss\" (Java) or \
             \"%Y-%m-%d %H:%M:%S\" (strftime); oracle:, java: or strftime: before it forces a style"
        )),
    }
}

impl Style {
    fn prefix(self) -> &'static str {
        match self {
            Style::Oracle => "oracle:",
            Style::Java => "java:",
            Style::Strftime => "strftime:",
        }
    }

    /// The pattern's items in this style, if they are a complete date or time.
    fn read(self, pattern: &str, forced: bool) -> Result<Vec<Item>, String> {
        let (items, hour24) = match self {
            Style::Oracle => (styles::oracle(pattern.trim())?, "HH24"),
            Style::Java => (styles::java(pattern.trim())?, "HH"),
            Style::Strftime => (styles::strftime(pattern.trim())?, "%H"),
        };
        check_parts(&items)?;
        if !forced && minute_strays(&items) {
            return Err("its minute does not follow its hour, so may be meant as the month".into());
        }
        let hour12 = items.contains(&Item::number(Field::Hour12));
        match items.contains(&Item::Meridiem) {
            true if !hour12 => Err("it has AM or PM but no 12-hour field".into()),
            false if hour12 && !forced => Err(format!(
                "its hour runs from 1 to 12 but it has no AM or PM ({hour24} is the 24-hour field)"
            )),
            _ => Ok(items),
        }
    }
}

fn check_parts(items: &[Item]) -> Result<(), String> {
    let mut parts = Vec::new();
    for part in items.iter().filter_map(Item::part) {
        if parts.contains(&part) {
            return Err(format!("it has the {} twice", part.name()));
        }
        parts.push(part);
    }
    let has = |part| parts.contains(&part);
    let by_month = !has(Part::DayOfYear);
    if !by_month && (has(Part::Month) || has(Part::Day)) {
        return Err("it has a day of the year beside a month or day".into());
    }
    let needs = [
        (Part::Day, Part::Month, true),
        (Part::Month, Part::Year, true),
        (Part::DayOfYear, Part::Year, true),
        (Part::Year, Part::Month, by_month),
        (Part::Weekday, Part::Day, by_month),
        (Part::Hour, Part::Day, by_month && has(Part::Year)),
        (Part::Minute, Part::Hour, true),
        (Part::Second, Part::Minute, true),
        (Part::Fraction, Part::Second, true),
        (Part::Offset, Part::Hour, true),
    ];
    match needs.iter().find(|&&(part, needed, applies)| applies && has(part) && !has(needed)) {
        Some((part, needed, _)) => {
            Err(format!("it has the {} but no {}", part.name(), needed.name()))
        }
        None if parts.is_empty() => Err("it has no date or time fields".into()),
        None => Ok(()),
    }
}

/// `dd/mm/yyyy HH:MM` is complete in Java style, but with month and minute swapped.
fn minute_strays(items: &[Item]) -> bool {
    position(items, Part::Minute)
        .is_some_and(|at| items[..at].iter().rev().find_map(Item::part) != Some(Part::Hour))
}

/// Numbers that touch need their full width, or `10203` could be 1:02:03 as well as 10:20:03.
/// Oracle itself lets the last of them be short.
fn fix_widths(items: &mut [Item], last_may_be_short: bool) {
    for at in 0..items.len() {
        let follows = at > 0 && items[at - 1].is_digits();
        let precedes = items.get(at + 1).is_some_and(Item::is_digits);
        match &mut items[at] {
            Item::Number { field, fewest } if precedes || follows && !last_may_be_short => {
                *fewest = field.width();
            }
            Item::Fraction { most } if !precedes => *most = u8::MAX,
            _ => {}
        }
    }
}

/// A literal `Z` is the usual way to write ISO's UTC in a pattern. To take it for decoration
/// would shift every value by the session's offset.
fn ends_in_utc(items: &[Item]) -> bool {
    ["Z", "UTC", "GMT"]
        .iter()
        .any(|name| items.ends_with(&name.bytes().map(Item::Literal).collect::<Vec<_>>()))
}
