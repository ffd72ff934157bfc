//! The tokens of each pattern style.

use super::{Field, Item};

/// The pivot of PostgreSQL's own two-digit years.
const SHORT_YEAR: Field = Field::ShortYear { pivot: 70 };

fn push_literal(items: &mut Vec<Item>, text: &str) {
    items.extend(text.bytes().map(Item::Literal));
}

fn unknown(token: &str) -> String {
    format!("\"{token}\" is not a supported field")
}

/// Splits off the first character, which must exist.
fn split_char(text: &str) -> (&str, &str) {
    text.split_at(text.ceil_char_boundary(1))
}

pub fn oracle(mut pattern: &str) -> Result<Vec<Item>, String> {
    let number = |field| Some(Item::number(field));
    let fraction = |most| Some(Item::Fraction { most });
    // A token comes before any that it starts with.
    let tokens = [
        ("YYYY", number(Field::Year)),
        ("YY", number(SHORT_YEAR)),
        ("RRRR", number(Field::AnyYear)),
        ("RR", number(Field::ShortYear { pivot: 50 })),
        ("MONTH", Some(Item::MonthName)),
        ("MON", Some(Item::MonthName)),
        ("MM", number(Field::Month)),
        ("DDD", number(Field::DayOfYear)),
        ("DD", number(Field::Day)),
        ("DAY", Some(Item::Weekday)),
        ("DY", Some(Item::Weekday)),
        ("HH24", number(Field::Hour)),
        ("HH12", number(Field::Hour12)),
        ("HH", number(Field::Hour12)),
        ("MI", number(Field::Minute)),
        ("SS", number(Field::Second)),
        ("MS", fraction(3)),
        ("US", fraction(6)),
        ("FF", fraction(6)),
        ("AM", Some(Item::Meridiem)),
        ("PM", Some(Item::Meridiem)),
        ("A.M.", Some(Item::Meridiem)),
        ("P.M.", Some(Item::Meridiem)),
        ("TZH:TZM", Some(Item::Offset)),
        ("TZHTZM", Some(Item::Offset)),
        ("TZH", Some(Item::Offset)),
        ("OF", Some(Item::Offset)),
        ("X", Some(Item::Literal(b'.'))),
        // It only drops padding, which is optional anyway.
        ("FM", None),
    ];
    let mut items = Vec::new();
    while !pattern.is_empty() {
        let starts = |name: &str| {
            pattern.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        let (first, rest) = split_char(pattern);
        pattern = if starts("SSSS") {
            return Err(unknown("SSSSS"));
        } else if starts("FF")
            && let Some(digit @ b'1'..=b'9') = pattern.as_bytes().get(2)
        {
            items.extend(fraction(digit - b'0'));
            &pattern[3..]
        } else if let Some((name, item)) = tokens.iter().find(|(name, _)| starts(name)) {
            items.extend(item);
            &pattern[name.len()..]
        } else if first == "\"" {
            let (text, rest) = rest.split_once('"').ok_or("a quote is not closed")?;
            push_literal(&mut items, text);
            rest
        } else if first.as_bytes()[0].is_ascii_alphabetic() && !starts("THH") {
            return Err(unknown(
                pattern.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or(first),
            ));
        } else {
            push_literal(&mut items, first);
            rest
        };
    }
    Ok(items)
}

pub fn java(mut pattern: &str) -> Result<Vec<Item>, String> {
    let mut items = Vec::new();
    let mut quoted = false;
    while !pattern.is_empty() {
        let (first, rest) = split_char(pattern);
        let letter = first.as_bytes()[0];
        pattern = if let Some(rest) = pattern.strip_prefix("''") {
            push_literal(&mut items, first);
            rest
        } else if letter == b'\'' {
            quoted = !quoted;
            rest
        } else if quoted || !letter.is_ascii_alphabetic() || letter == b'T' {
            if !quoted && matches!(letter, b'[' | b']') {
                return Err("optional sections in brackets are not supported".into());
            }
            push_literal(&mut items, first);
            rest
        } else {
            let (run, rest) =
                pattern.split_at(pattern.bytes().take_while(|&next| next == letter).count());
            items.push(java_field(letter, run.len()).ok_or_else(|| unknown(run))?);
            rest
        };
    }
    if quoted { Err("a quote is not closed".into()) } else { Ok(items) }
}

fn java_field(letter: u8, count: usize) -> Option<Item> {
    Some(match (letter, count) {
        (b'y' | b'u', 2) => Item::number(SHORT_YEAR),
        (b'y', 1 | 4) | (b'u', 4) => Item::number(Field::Year),
        (b'M' | b'L', 1 | 2) => Item::number(Field::Month),
        (b'M' | b'L', 3 | 4) => Item::MonthName,
        (b'd', 1 | 2) => Item::number(Field::Day),
        (b'D', 3) => Item::number(Field::DayOfYear),
        (b'E', 1..=4) => Item::Weekday,
        (b'H', 1 | 2) => Item::number(Field::Hour),
        (b'h', 1 | 2) => Item::number(Field::Hour12),
        (b'm', 1 | 2) => Item::number(Field::Minute),
        (b's', 1 | 2) => Item::number(Field::Second),
        (b'S', 1..=9) => Item::Fraction { most: count as u8 },
        (b'a', 1 | 2) => Item::Meridiem,
        (b'X' | b'x' | b'Z', 1..=5) => Item::Offset,
        _ => return None,
    })
}

pub fn strftime(pattern: &str) -> Result<Vec<Item>, String> {
    let mut items = Vec::new();
    let mut rest = pattern;
    while let Some((text, directive)) = rest.split_once('%') {
        push_literal(&mut items, text);
        // Padding flags change nothing when reading.
        let directive = directive.trim_start_matches(['-', '_', '0']);
        let modifiers = directive.bytes().take_while(|byte| matches!(byte, b':' | b'1'..=b'9'));
        let name;
        (name, rest) = directive.split_at(directive.ceil_char_boundary(modifiers.count() + 1));
        match name {
            "F" => items.extend(strftime("%Y-%m-%d")?),
            "D" => items.extend(strftime("%m/%d/%y")?),
            "T" => items.extend(strftime("%H:%M:%S")?),
            "R" => items.extend(strftime("%H:%M")?),
            "r" => items.extend(strftime("%I:%M:%S %p")?),
            _ => items.push(strftime_field(name).ok_or_else(|| unknown(&format!("%{name}")))?),
        }
    }
    push_literal(&mut items, rest);
    Ok(items)
}

fn strftime_field(name: &str) -> Option<Item> {
    Some(match name.as_bytes() {
        b"Y" => Item::number(Field::Year),
        b"y" => Item::number(Field::ShortYear { pivot: 69 }),
        b"m" => Item::number(Field::Month),
        b"b" | b"B" | b"h" => Item::MonthName,
        b"d" | b"e" => Item::number(Field::Day),
        b"j" => Item::number(Field::DayOfYear),
        b"a" | b"A" => Item::Weekday,
        b"H" | b"k" => Item::number(Field::Hour),
        b"I" | b"l" => Item::number(Field::Hour12),
        b"M" => Item::number(Field::Minute),
        b"S" => Item::number(Field::Second),
        b"f" => Item::Fraction { most: 6 },
        b"N" => Item::Fraction { most: 9 },
        [digit @ b'1'..=b'9', b'f' | b'N'] => Item::Fraction { most: digit - b'0' },
        b"p" | b"P" => Item::Meridiem,
        b"z" | b":z" => Item::Offset,
        b"%" => Item::Literal(b'%'),
        b"t" => Item::Literal(b'\t'),
        _ => return None,
    })
}
