//! Which numbers a number type gives back as they were written.

use super::{Inferred, NUMBERS, Types};
use crate::number::integer;
use crate::number::style::NumberStyle;
use crate::scan::{Cursor, saturating_number, trim};

/// The most digits of a number, and the largest exponent. Every server stores that much.
const MOST_DIGITS: usize = 1000;

/// Only what the server itself would print: no plus, padding, leading zero, exponent or `-0`.
#[inline]
pub(super) fn plain(value: &[u8]) -> Types {
    let mut cursor = Cursor(value);
    let negative = cursor.eat(b'-');
    let whole = cursor.digits();
    let is_whole = cursor.is_empty();
    let fraction = if cursor.eat(b'.') { cursor.digits() } else { &[] };
    let is_printed_so = match whole {
        [b'0'] => !negative || fraction.iter().any(|&digit| digit != b'0'),
        [] | [b'0', ..] => false,
        _ => true,
    };
    if !is_printed_so || !cursor.is_empty() || value.len() > MOST_DIGITS {
        0
    } else if !is_whole {
        Inferred::Numeric.when(!fraction.is_empty())
    } else if whole.len() < 19 || integer::parse::<i64>(value).is_ok() {
        NUMBERS
    } else {
        Inferred::Numeric.bit()
    }
}

/// A number with the decimal comma or thousands separator that the user declared.
pub(super) fn styled(style: NumberStyle, value: &[u8], restyled: &mut Vec<u8>) -> Types {
    restyled.clear();
    let is_sound = value.len() <= MOST_DIGITS
        && trim(value).len() == value.len()
        && style.restyle(value, |piece| restyled.extend_from_slice(piece)).is_ok();
    if is_sound { plain(restyled) } else { 0 }
}

/// A valid JSON number, which is a number however it is spelled.
pub(super) fn json(value: &[u8]) -> Types {
    match plain(value) {
        0 => Inferred::Numeric.when(json_fits_numeric(value)),
        types => types,
    }
}

pub(super) fn json_fits_numeric(value: &[u8]) -> bool {
    let mut cursor = Cursor(value);
    cursor.take_while(|byte| !matches!(byte, b'e' | b'E'));
    cursor.eat_word("e");
    cursor.sign();
    value.len() <= MOST_DIGITS && saturating_number(cursor.digits()) as usize <= MOST_DIGITS
}
