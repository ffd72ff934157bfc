//! Up to eight digits at a time in a `u64`, the first in its lowest byte.
//!
//! A loop over digits ends at a different count for each value, which the processor mispredicts.
//! These steps branch only on whether there are fewer than four, which a column seldom varies.

use std::hint::select_unpredictable;

/// Eight times the same byte.
pub const fn repeat(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Loads at most eight bytes so that a digit becomes its value. The bytes after them are zero.
#[inline(always)]
pub fn load(bytes: &[u8]) -> u64 {
    let count = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes) ^ repeat(b'0') as u32);
        half(first) | half(last) << (8 * (count - 4))
    } else if count > 0 {
        const KEEP: [u32; 4] = [0, 0xff, 0xffff, 0xff_ffff];
        let three = u32::from_le_bytes([bytes[0], bytes[count / 2], bytes[count - 1], 0]);
        ((three ^ repeat(b'0') as u32) & KEEP[count]).into()
    } else {
        0
    }
}

/// Zero if all bytes are digits. Otherwise its lowest set bit is in the first byte that is not.
#[inline(always)]
pub fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(repeat(0x80 - 10)) | word) & repeat(0x80)
}

/// Keeps the first `count` digits, one to eight, and puts zeros before them.
#[inline(always)]
pub fn pad_left(word: u64, count: usize) -> u64 {
    word << (64 - 8 * count)
}

/// The values of the first four digits and of the last four.
#[inline(always)]
pub fn groups(word: u64) -> (u64, u64) {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1);
    (fours >> 16 & 0xffff, fours >> 48)
}

/// The value of a word of one to eight digits.
#[inline(always)]
pub fn value(word: u64, count: usize) -> Option<u64> {
    let (high, low) = groups(pad_left(word, count));
    (non_digits(word) == 0).then_some(high * 10_000 + low)
}

/// The value of one to eight digits.
#[inline(always)]
pub fn parse(digits: &[u8]) -> Option<u64> {
    value(load(digits), digits.len())
}

/// Whether the word's first byte was loaded from `byte`.
#[inline(always)]
pub fn starts_with(word: u64, byte: u8) -> bool {
    word as u8 == byte ^ b'0'
}

/// Turns a leading minus into a zero, without a branch, and says whether there was one.
#[inline(always)]
pub fn clear_minus(word: u64) -> (bool, u64) {
    let negative = starts_with(word, b'-');
    (negative, select_unpredictable(negative, word & !0xff, word))
}
