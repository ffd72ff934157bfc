//! Types that are bytes written in hex: uuid and bytea.

use crate::copy::put_with;
use crate::scan::Cursor;
use crate::text::check_size;
use crate::{Declined, Expected, Refusal};

const NOT_HEX: u8 = 0xff;

static HEX_VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut byte = 0;
    while byte < 256 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

#[inline(always)]
fn hex_byte(cursor: &mut Cursor) -> Option<u8> {
    let (pair, rest) = cursor.0.split_first_chunk::<2>()?;
    let [high, low] = pair.map(|digit| HEX_VALUES[usize::from(digit)]);
    cursor.0 = rest;
    (high | low != NOT_HEX).then_some(high << 4 | low)
}

/// Reads 32 hex digits, with a hyphen allowed after any four and braces around them all.
pub fn uuid(value: &[u8]) -> Result<[u8; 16], Refusal> {
    let read = || {
        let mut cursor = Cursor(match value {
            [b'{', inner @ .., b'}'] => inner,
            bare => bare,
        });
        let mut bytes = [0; 16];
        for (index, group) in bytes.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            if index > 0 {
                cursor.eat(b'-');
            }
            *group = [hex_byte(&mut cursor)?, hex_byte(&mut cursor)?];
        }
        cursor.is_empty().then_some(bytes)
    };
    read().ok_or_else(|| Expected::Uuid.refuse(value))
}

/// Appends the field for bytea in hex or escape form.
pub fn bytea(value: &[u8], out: &mut Vec<u8>) -> Result<(), Declined> {
    check_size(value)?;
    put_with(out, |out| {
        let decoded = match value.strip_prefix(b"\\x") {
            Some(hex) => decode_hex(Cursor(hex), out),
            // The stored bytes are those of the server's encoding.
            None if !value.is_ascii() => return Err(Declined::AskServer),
            None => decode_escapes(Cursor(value), out),
        };
        decoded.ok_or_else(|| Expected::Bytea.refuse(value).into())
    })
}

fn decode_hex(mut cursor: Cursor, out: &mut Vec<u8>) -> Option<()> {
    out.reserve(cursor.0.len() / 2);
    while let Some(next) = cursor.peek() {
        if matches!(next, b' ' | b'\t' | b'\n' | b'\r') {
            cursor.eat(next);
        } else {
            out.push(hex_byte(&mut cursor)?);
        }
    }
    Some(())
}

fn decode_escapes(mut cursor: Cursor, out: &mut Vec<u8>) -> Option<()> {
    loop {
        out.extend_from_slice(cursor.take_while(|byte| byte != b'\\'));
        let (byte, rest) = match cursor.0 {
            [] => return Some(()),
            [_, b'\\', rest @ ..] => (b'\\', rest),
            [_, a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, rest)
            }
            _ => return None,
        };
        out.push(byte);
        cursor.0 = rest;
    }
}
