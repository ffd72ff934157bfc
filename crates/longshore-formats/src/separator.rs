//! Separators as users write them.

use crate::DialectError;

/// The bytes meant by a delimiter or line end written literally, with the escapes `\t`, `\n`,
/// `\r`, `\\`, `\x01` and `\001`, or URL-encoded as `%0d%0a`. Any other `%` or `\` is itself.
pub fn decode_separator(written: &str) -> Result<Vec<u8>, DialectError> {
    let mut rest = written.as_bytes();
    let mut bytes = Vec::with_capacity(rest.len());
    while let [first, after @ ..] = rest {
        let (byte, len) = match rest {
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', b'x', digits @ ..] => {
                (number(digits, 2, 16).ok_or(DialectError::BadHexEscape)?, 4)
            }
            [b'\\', ..] => number(after, 3, 8).map_or((b'\\', 1), |byte| (byte, 4)),
            [b'%', ..] => number(after, 2, 16).map_or((b'%', 1), |byte| (byte, 3)),
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    Ok(bytes)
}

/// The byte that the first `count` digits spell, if there are so many and it is one.
fn number(digits: &[u8], count: usize, radix: u32) -> Option<u8> {
    let add = |value, &digit| Some(value * radix + char::from(digit).to_digit(radix)?);
    digits.get(..count)?.iter().try_fold(0, add)?.try_into().ok()
}
