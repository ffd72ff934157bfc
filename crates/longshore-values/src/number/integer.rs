//! smallint, integer and bigint.

use super::{decline, word};
use crate::scan::{Cursor, trim};
use crate::{Declined, Expected, Refusal};

/// Reads a whole number that fits `T`.
#[inline(always)]
pub fn parse<T: TryFrom<i64>>(value: &[u8]) -> Result<T, Declined> {
    let bits = 8 * size_of::<T>() as u8;
    let number = match parse_short(value) {
        Some(number) => number,
        None => parse_any(value, bits)?,
    };
    T::try_from(number).map_err(|_| Refusal::IntegerRange { bits }.into())
}

/// Up to 16 bytes of digits, the first of which may be a minus.
#[inline(always)]
fn parse_short(value: &[u8]) -> Option<i64> {
    let signed = |head: &[u8]| {
        let (negative, digits) = word::clear_minus(word::load(head));
        Some((negative, word::value(digits, head.len())?))
    };
    let (negative, magnitude) = match value.len() {
        1 => return value[0].is_ascii_digit().then(|| (value[0] - b'0').into()),
        2..=8 => signed(value)?,
        count @ 9..=16 => {
            let (head, tail) = value.split_at(count - 8);
            let (negative, high) = signed(head)?;
            (negative, high * 100_000_000 + word::parse(tail)?)
        }
        _ => return None,
    };
    Some(if negative { -(magnitude as i64) } else { magnitude as i64 })
}

#[inline(never)]
fn parse_any(value: &[u8], bits: u8) -> Result<i64, Declined> {
    let mut cursor = Cursor(trim(value));
    let negative = cursor.sign();
    let digits = cursor.digits();
    if digits.is_empty() || !cursor.is_empty() {
        return Err(decline(value, Expected::WholeNumber));
    }
    // Summed below zero, where there is room for one more number.
    digits
        .iter()
        .try_fold(0i64, |sum, digit| sum.checked_mul(10)?.checked_sub((digit - b'0').into()))
        .and_then(|sum| if negative { Some(sum) } else { sum.checked_neg() })
        .ok_or(Refusal::IntegerRange { bits }.into())
}
