//! Whether a date's meaning depends on `DateStyle`.
//!
//! The server cuts a value into tokens and hands its numbers to year, month and day by rules that
//! sometimes consult the field order. This follows those rules under each order and compares the
//! dates. It skips times and zones, so it can prove a value bad but never good.

use super::calendar::{MONTHS, day_number, eat_name, full_year};
use crate::scan::{Cursor, is_any_of, is_blank, saturating_number};

const LAST_YEAR: u32 = 5_874_897;

/// Words that stand for a whole date or time.
const SPECIALS: &[&str] =
    &["allballs", "epoch", "infinity", "now", "today", "tomorrow", "yesterday"];

/// Words that say what the next number is, as in `J2451187`.
const LABELS: &[&str] =
    &["d", "dow", "doy", "h", "isodow", "isoyear", "j", "jd", "julian", "m", "mm", "s", "y"];

/// The server's other words, months apart.
const FILLERS: &[&str] = &[
    "ad",
    "am",
    "at",
    "bc",
    "dst",
    "on",
    "pm",
    "t",
    "sun",
    "sunday",
    "mon",
    "monday",
    "tue",
    "tues",
    "tuesday",
    "wed",
    "weds",
    "wednesday",
    "thu",
    "thur",
    "thurs",
    "thursday",
    "fri",
    "friday",
    "sat",
    "saturday",
];

pub enum Verdict {
    SameInEveryOrder,
    DependsOnOrder,
    NeverADate,
}

pub fn judge(value: &[u8]) -> Verdict {
    let mut reader = Reader::default();
    let first = reader.read(value);
    let differs = |order| Reader { order, ..Reader::default() }.read(value) != first;
    if reader.used_order && (reader.unsure || differs(Order::Dmy) || differs(Order::Ymd)) {
        Verdict::DependsOnOrder
    } else if reader.unsure || first.is_some() {
        Verdict::SameInEveryOrder
    } else {
        Verdict::NeverADate
    }
}

/// Whether a time column could take the value, which needs a digit or a special word.
pub fn may_be_time(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
        || value.split(|byte| !byte.is_ascii_alphabetic()).any(|word| is_any_of(word, SPECIALS))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Order {
    #[default]
    Mdy,
    Dmy,
    Ymd,
}

enum Token {
    /// Digits, perhaps with one point.
    Number,
    /// Parts joined by punctuation: a date or, after one, a zone.
    Joined,
    Time,
    Word,
    /// An offset or punctuation.
    Ignored,
}

/// Takes the next token, or returns `None` at a byte that the server refuses.
fn token(cursor: &mut Cursor) -> Option<Token> {
    let start = *cursor;
    let is_joint = |byte| matches!(byte, b'-' | b'/' | b'.');
    Some(match cursor.eat_if(|_| true)? {
        b'0'..=b'9' => {
            cursor.digits();
            if cursor.eat(b':') {
                cursor.take_while(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
                return Some(Token::Time);
            }
            let Some(joint) = cursor.eat_if(is_joint) else { return Some(Token::Number) };
            if cursor.digits().is_empty() {
                cursor.take_while(|byte| byte.is_ascii_alphanumeric() || byte == joint);
            } else if cursor.eat(joint) {
                cursor.take_while(|byte| byte.is_ascii_digit() || byte == joint);
            } else if joint == b'.' {
                return Some(Token::Number);
            }
            Token::Joined
        }
        b'.' => {
            cursor.digits();
            Token::Number
        }
        b'a'..=b'z' | b'A'..=b'Z' => {
            cursor.take_while(|byte| byte.is_ascii_alphabetic());
            let joined = match cursor.peek() {
                Some(b'+' | b'0'..=b'9') => !is_keyword(cursor.since(start)),
                next => next.is_some_and(is_joint),
            };
            if !joined {
                return Some(Token::Word);
            }
            cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-/_.:".contains(&byte));
            Token::Joined
        }
        b'+' | b'-' => {
            cursor.skip_blanks();
            if cursor.at_digit() {
                cursor.take_while(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.' | b'-'));
                return Some(Token::Ignored);
            }
            // The only signed word is infinity.
            let word = { *cursor }.take_while(|byte| byte.is_ascii_alphabetic());
            if !word.eq_ignore_ascii_case(b"infinity") {
                return None;
            }
            cursor.eat_word("infinity");
            Token::Word
        }
        byte if is_blank(byte) || byte.is_ascii_punctuation() => Token::Ignored,
        _ => return None,
    })
}

fn is_keyword(word: &[u8]) -> bool {
    month_named(word).is_some()
        || [SPECIALS, LABELS, FILLERS].iter().any(|set| is_any_of(word, set))
}

fn month_named(word: &[u8]) -> Option<u32> {
    let mut cursor = Cursor(word);
    eat_name(&mut cursor, &MONTHS).filter(|_| cursor.is_empty()).map(|index| index + 1)
}

#[derive(Default)]
struct Reader {
    order: Order,
    year: Option<u32>,
    month: Option<u32>,
    day: Option<u32>,
    /// Days after January 1, when the date is a year and a day of the year.
    later_days: u32,
    short_year: bool,
    month_is_word: bool,
    before_christ: bool,
    has_time: bool,
    /// Numbers left over for the time, which also may differ between orders.
    time_numbers: usize,
    after_label: bool,
    used_order: bool,
    /// Met something that this reader does not follow, or on which versions differ.
    unsure: bool,
}

impl Reader {
    /// What the value means as far as the order matters, or `None` if it has no valid date.
    fn read(&mut self, value: &[u8]) -> Option<(i64, usize)> {
        let mut cursor = Cursor(value);
        while !cursor.is_empty() {
            let start = cursor;
            let token = token(&mut cursor)?;
            let text = cursor.since(start);
            match token {
                Token::Number | Token::Joined if self.after_label => {
                    (self.after_label, self.unsure) = (false, true);
                }
                Token::Number => self.lone_number(text)?,
                Token::Joined if self.month.is_some() && self.day.is_some() => {
                    self.has_time |= text[0].is_ascii_digit();
                }
                Token::Joined => self.joined_date(text)?,
                Token::Time => self.has_time = true,
                Token::Word => self.word(text)?,
                Token::Ignored => {}
            }
        }
        Some((self.day_number()?, self.time_numbers))
    }

    fn day_number(&self) -> Option<i64> {
        let year = match self.year? {
            year if year > LAST_YEAR => return None,
            // Any year with the same leap days serves for the comparison.
            year if self.before_christ => {
                (LAST_YEAR / 400 * 400).checked_sub(year.checked_sub(1)?)?
            }
            year if self.short_year => full_year(year, 70),
            year => year,
        };
        Some(i64::from(day_number(year, self.month?, self.day?)?) + i64::from(self.later_days))
    }

    fn fields(&self) -> usize {
        [self.year, self.month, self.day].iter().flatten().count()
    }

    fn word(&mut self, word: &[u8]) -> Option<()> {
        if let Some(month) = month_named(word) {
            // In `5 Jan 2020`, a number first taken for the month was the day.
            if let Some(number) = self.month {
                (!self.month_is_word && self.day.is_none()).then_some(())?;
                self.day = Some(number);
            }
            (self.month, self.month_is_word) = (Some(month), true);
        }
        self.unsure |= matches!(word[0], b'+' | b'-') || is_any_of(word, SPECIALS);
        self.after_label |= is_any_of(word, LABELS);
        self.before_christ |= word.eq_ignore_ascii_case(b"bc");
        Some(())
    }

    fn lone_number(&mut self, text: &[u8]) -> Option<()> {
        let digits = Cursor(text).digits();
        let has_point = digits.len() < text.len();
        if has_point && self.fields() == 0 {
            self.joined_date(text)
        } else if self.fields() == 3 || has_point && digits.len() > 2 {
            self.has_time = true;
            self.time_numbers += 1;
            Some(())
        } else if !has_point && text.len() >= 6 && (self.fields() == 0 || !self.has_time) {
            (self.fields() == 0).then_some(())?;
            let (year, rest) = text.split_at(text.len() - 4);
            [self.year, self.month, self.day] =
                [year, &rest[..2], &rest[2..]].map(|digits| Some(saturating_number(digits)));
            self.short_year = year.len() == 2;
            // The server lets such a year wrap around.
            self.unsure |= self.year > Some(i32::MAX as u32);
            Some(())
        } else {
            self.field(saturating_number(digits), text.len())
        }
    }

    /// Reads a token such as `8-Jan-99`: its month name first, then its numbers.
    fn joined_date(&mut self, text: &[u8]) -> Option<()> {
        self.month_is_word = false;
        for word in parts(text).filter(|part| part[0].is_ascii_alphabetic()) {
            self.month.is_none().then_some(())?;
            (self.month, self.month_is_word) = (Some(month_named(word)?), true);
        }
        for digits in parts(text).filter(|part| part[0].is_ascii_digit()) {
            self.field(saturating_number(digits), digits.len())?;
        }
        (self.fields() == 3).then_some(())
    }

    /// Gives a number, written in `width` bytes, to the field that the server would.
    fn field(&mut self, number: u32, width: usize) -> Option<()> {
        let long = width >= 3;
        match (self.year, self.month, self.day) {
            (Some(_), None, None) if width == 3 && (1..=366).contains(&number) => {
                (self.month, self.day, self.later_days) = (Some(1), Some(1), number - 1);
            }
            (None, month, None) if month.is_none() || self.month_is_word => {
                self.used_order |= !long;
                if long || self.order == Order::Ymd {
                    (self.year, self.short_year) = (Some(number), !long);
                } else if self.order == Order::Dmy || self.month_is_word {
                    self.day = Some(number);
                } else {
                    self.month = Some(number);
                }
            }
            (Some(_), None, None) | (None, None, Some(_)) => self.month = Some(number),
            // In `5 Jan 2020`, a number first taken for the year was the day.
            (Some(day), Some(_), None) if self.month_is_word && long && self.short_year => {
                (self.year, self.day, self.short_year) = (Some(number), Some(day), false);
            }
            (_, Some(_), None) => self.day = Some(number),
            (None, Some(_), Some(_)) => (self.year, self.short_year) = (Some(number), !long),
            _ => return None,
        }
        Some(())
    }
}

/// The runs of digits and of letters. As on the server, the byte after each run is dropped.
fn parts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut cursor = Cursor(text);
    std::iter::from_fn(move || {
        cursor.take_while(|byte| !byte.is_ascii_alphanumeric());
        let part = if cursor.peek()?.is_ascii_digit() {
            cursor.digits()
        } else {
            cursor.take_while(|byte| byte.is_ascii_alphabetic())
        };
        cursor.eat_if(|_| true);
        Some(part)
    })
}
