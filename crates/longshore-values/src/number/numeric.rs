//! numeric.
//!
//! The binary form is four 16-bit numbers (count of groups, weight of the first group, sign, digits
//! shown after the point) and then groups of four decimal digits. The server strips zero groups
//! and rounds to the column's scale as it receives them.

use super::{decline, word};
use crate::copy::{put_fixed, put_with};
use crate::scan::{Cursor, is_any_of, saturating_number, trim};
use crate::{Declined, Expected, Refusal};

const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xc000;

/// Below the limits of every server version, which judges anything longer.
const MOST_DIGITS: i64 = 10_000;

/// A numeric column.
#[derive(Clone, Copy, Debug)]
pub struct Numeric {
    modifier: Option<(u16, i16)>,
    /// The digits allowed before the point.
    whole_digits: i32,
    scale: i32,
}

impl Numeric {
    pub fn new(modifier: Option<(u16, i16)>) -> Numeric {
        let (precision, scale) = modifier.map_or((i32::MAX, 0), |(p, s)| (p.into(), s.into()));
        Numeric { modifier, whole_digits: precision - scale, scale }
    }

    #[inline(always)]
    pub fn encode(&self, value: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
        if self.encode_short(value, out) { Ok(()) } else { self.encode_any(value, out) }
    }

    /// Takes up to eight bytes on each side of the point, if they clearly fit the column.
    #[inline(always)]
    fn encode_short(&self, value: &[u8], out: &mut Vec<u8>) -> bool {
        let (negative, head) = word::clear_minus(word::load(&value[..value.len().min(8)]));
        let stop = word::non_digits(head);
        let (whole, tail, shown) = if value.len() > 8 {
            let whole = stop.trailing_zeros() as usize / 8;
            match &value[whole..] {
                [b'.', fraction @ ..] if fraction.len() <= 8 => {
                    (whole, word::load(fraction), fraction.len())
                }
                _ => return false,
            }
        } else if stop == 0 {
            (value.len(), 0, 0)
        } else {
            let whole = stop.trailing_zeros() as usize / 8;
            let rest = head >> (8 * whole);
            if !word::starts_with(rest, b'.') {
                return false;
            }
            (whole, rest >> 8, value.len() - whole - 1)
        };
        let whole_digits = whole as i32 - i32::from(negative);
        let may_carry = i32::from(shown as i32 > self.scale);
        if whole_digits == 0
            || whole_digits + may_carry > self.whole_digits
            || word::non_digits(tail) != 0
        {
            return false;
        }

        let (a, b) = word::groups(word::pad_left(head, whole));
        let (c, d) = word::groups(tail);
        let weight = u64::from(whole > 4);
        let groups = (a << 48 | b << 32 | c << 16 | d) << (16 - 16 * weight);
        let count = weight + 1 + (shown as u64).div_ceil(4);
        let sign = u64::from(NEGATIVE) * u64::from(negative);
        let header = count << 48 | weight << 32 | sign << 16 | shown as u64;
        let length = 8 + 2 * count as usize;

        // A write of fixed size, then cut, is cheaper than one of varying size.
        let mut field = [0; 20];
        field[..4].copy_from_slice(&(length as u32).to_be_bytes());
        field[4..12].copy_from_slice(&header.to_be_bytes());
        field[12..].copy_from_slice(&groups.to_be_bytes());
        let end = out.len() + 4 + length;
        out.extend_from_slice(&field);
        out.truncate(end);
        true
    }

    #[inline(never)]
    fn encode_any(&self, value: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
        let Some(decimal) = Decimal::parse(trim(value)) else {
            return self.encode_word(value, out);
        };
        let written = decimal.whole.iter().chain(decimal.fraction).map(|digit| digit - b'0');
        let zeros = written.clone().take_while(|&digit| digit == 0).count();
        let digits = written.skip(zeros);
        let count = (decimal.whole.len() + decimal.fraction.len() - zeros) as i64;
        // How many of `digits` stand before the point; below zero for 0.01.
        let point = decimal.whole.len() as i64 - zeros as i64 + decimal.exponent;

        if let Some((precision, scale)) = self.modifier {
            let kept = usize::from(precision);
            let rounds_up = || {
                digits.clone().take(kept).all(|digit| digit == 9)
                    && digits.clone().nth(kept).is_some_and(|digit| digit >= 5)
            };
            let room = i64::from(self.whole_digits);
            if count > 0 && (point > room || point == room && rounds_up()) {
                return Err(Refusal::NumericRange { precision, scale }.into());
            }
        }
        let shown = (decimal.fraction.len() as i64 - decimal.exponent).max(0);
        if count.max(point.abs()).max(shown) > MOST_DIGITS {
            return Err(Declined::AskServer);
        }

        let weight = (point - 1).div_euclid(4);
        let mut missing = (point - 1).rem_euclid(4) + 1;
        let groups = (count + 4 - missing + 3) / 4;
        let sign = if decimal.negative { NEGATIVE } else { 0 };
        put_with(out, |out| {
            let header = [groups as u16, weight as u16, sign, shown as u16];
            out.extend_from_slice(header.map(u16::to_be_bytes).as_flattened());
            let mut group = 0u16;
            for digit in digits {
                group = group * 10 + u16::from(digit);
                missing -= 1;
                if missing == 0 {
                    out.extend_from_slice(&group.to_be_bytes());
                    (group, missing) = (0, 4);
                }
            }
            if missing < 4 {
                out.extend_from_slice(&(group * 10u16.pow(missing as u32)).to_be_bytes());
            }
            Ok(())
        })
    }

    fn encode_word(&self, value: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
        let mut cursor = Cursor(trim(value));
        if cursor.0.eq_ignore_ascii_case(b"nan") {
            put_fixed((u64::from(NAN) << 16).to_be_bytes(), out);
            return Ok(());
        }
        cursor.sign();
        Err(match self.modifier {
            _ if !is_any_of(cursor.0, &["inf", "infinity"]) => decline(value, Expected::Number),
            Some((precision, scale)) => Refusal::NumericRange { precision, scale }.into(),
            // Known from PostgreSQL 14 on.
            None => Declined::AskServer,
        })
    }
}

/// A decimal number as written.
struct Decimal<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl Decimal<'_> {
    fn parse(text: &[u8]) -> Option<Decimal<'_>> {
        let mut cursor = Cursor(text);
        let negative = cursor.sign();
        let whole = cursor.digits();
        let fraction = if cursor.eat(b'.') { cursor.digits() } else { &[] };
        let mut exponent = 0;
        if cursor.eat_word("e") {
            let sign = if cursor.sign() { -1 } else { 1 };
            let digits = Some(cursor.digits()).filter(|digits| !digits.is_empty())?;
            exponent = sign * i64::from(saturating_number(digits));
        }
        let complete = cursor.is_empty() && whole.len() + fraction.len() > 0;
        complete.then_some(Decimal { negative, whole, fraction, exponent })
    }
}
