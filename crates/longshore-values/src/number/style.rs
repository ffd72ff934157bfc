//! Decimal commas and thousands separators.

use crate::scan::{Cursor, trim};
use crate::{Expected, Hint, Refusal, Spelling};

/// Spreadsheets write a no-break space where people see a space.
const SPACES: [&str; 3] = [" ", "\u{a0}", "\u{202f}"];

/// A way of writing numbers other than PostgreSQL's.
#[derive(Clone, Copy, Debug)]
pub struct NumberStyle {
    decimal_comma: bool,
    separator: Option<char>,
}

impl NumberStyle {
    /// The declared style, unless it is PostgreSQL's.
    pub fn declared(spelling: &Spelling) -> Option<NumberStyle> {
        let (decimal_comma, separator) = (spelling.decimal_comma, spelling.thousands_separator);
        (decimal_comma || separator.is_some()).then_some(NumberStyle { decimal_comma, separator })
    }

    /// Hands `emit` the pieces of `value` as PostgreSQL spells it. Only the marks are checked:
    /// whether the result is a number is for the column's type to say.
    #[inline]
    pub fn restyle(self, value: &[u8], mut emit: impl FnMut(&[u8])) -> Result<(), Refusal> {
        let start = Cursor(trim(value));
        let mut cursor = start;
        cursor.sign();
        let first = cursor.digits();
        emit(cursor.since(start));

        let may_group = matches!(first, [b'1'..=b'9', ..]) && first.len() <= 3;
        while self.eat_separator(&mut cursor) {
            let group = cursor.digits();
            if !may_group || group.len() != 3 || self.decimal_comma && self.separator == Some(',') {
                return Err(if first.is_empty() && group.is_empty() {
                    Expected::Number.refuse(value)
                } else {
                    Refusal::Grouping
                });
            }
            emit(group);
        }
        if self.decimal_comma {
            if cursor.peek() == Some(b'.') {
                return Err(Refusal::DecimalPoint);
            }
            if cursor.eat(b',') {
                emit(b".");
            }
        }
        // Hexadecimal floats are the only numbers with a point this late.
        if (self.decimal_comma || self.separator == Some('.')) && cursor.0.contains(&b'.') {
            return Err(Expected::Number.refuse(value));
        }
        emit(cursor.0);
        Ok(())
    }

    fn eat_separator(self, cursor: &mut Cursor) -> bool {
        match self.separator {
            None => false,
            Some(' ') => SPACES.iter().any(|space| cursor.eat_word(space)),
            Some(mark) => cursor.eat_word(mark.encode_utf8(&mut [0; 4])),
        }
    }

    fn reads(self, value: &[u8], expected: Expected) -> bool {
        let (mut digits, mut points, mut others) = (0, 0, 0);
        let restyled = self.restyle(value, |piece| {
            for byte in piece {
                match byte {
                    b'0'..=b'9' => digits += 1,
                    b'.' => points += 1,
                    b'+' | b'-' if digits == 0 => {}
                    _ => others += 1,
                }
            }
        });
        let most_points = usize::from(expected == Expected::Number);
        restyled.is_ok() && digits > 0usize && others == 0usize && points <= most_points
    }
}

/// The flags under which a malformed `value` would be the `expected` kind of number.
pub fn hint(value: &[u8], expected: Expected) -> Option<Hint> {
    let reads =
        |decimal_comma, separator| NumberStyle { decimal_comma, separator }.reads(value, expected);
    let grouped = |decimal_comma| {
        [',', '.', ' ', '\''].into_iter().any(|separator| reads(decimal_comma, Some(separator)))
    };
    if reads(false, None) {
        return None;
    }
    match (reads(true, None), grouped(false)) {
        (true, true) => Some(Hint::DecimalCommaOrThousands),
        (true, false) => Some(Hint::DecimalComma),
        (false, true) => Some(Hint::Thousands),
        (false, false) => grouped(true).then_some(Hint::DecimalCommaAndThousands),
    }
}
