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

/// Up to 16 digits, with an optional minus.
#[inline(always)]
fn parse_short(value: &[u8]) -> Option<i64> {
    let (negative, digits) = word::strip_minus(value);
    let magnitude = match digits.len() {
        1..=8 => word::parse(digits)?,
        count @ 9..=16 => {
            let (high, low) = digits.split_at(count - 8);
            word::parse(high)? * 100_000_000 + word::parse(low)?
        }
        _ => return None,
    } as i64;
    Some(if negative { -magnitude } else { magnitude })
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
