//! Up to eight digits at a time in a `u64`, the first in its lowest byte.
//!
//! A loop over digits ends at a different count for each value, which the processor mispredicts.
//! These steps branch only on whether there are fewer than four, which a column seldom varies.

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
        let placed = |at: usize| u64::from(bytes[at] ^ b'0') << (8 * at);
        placed(0) | placed(count / 2) | placed(count - 1)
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

/// The value of one to eight digits.
#[inline(always)]
pub fn parse(digits: &[u8]) -> Option<u64> {
    let word = load(digits);
    let (high, low) = groups(pad_left(word, digits.len()));
    (non_digits(word) == 0).then_some(high * 10_000 + low)
}

/// Splits off a leading minus, without a branch.
#[inline(always)]
pub fn strip_minus(value: &[u8]) -> (bool, &[u8]) {
    let negative = value.first() == Some(&b'-');
    (negative, &value[usize::from(negative)..])
}
