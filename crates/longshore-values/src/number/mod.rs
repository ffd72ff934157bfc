//! Integers, numerics and floats.

pub mod float;
pub mod integer;
pub mod numeric;
pub mod style;
pub mod word;

use crate::scan::{Cursor, trim};
use crate::{Declined, Expected, Refusal};

/// The outcome for a value that is no plain decimal number.
#[cold]
fn decline(value: &[u8], expected: Expected) -> Declined {
    if some_server_may_read(value) {
        return Declined::AskServer;
    }
    Declined::Refused(match style::hint(value, expected) {
        None => expected.refuse(value),
        hint => Refusal::Not(expected, hint),
    })
}

/// Spellings that depend on the server's version or C library: other bases (`0x1F`), underscores
/// (`1_000`), a blank before the exponent (`1e 5`) and a NaN with a payload.
fn some_server_may_read(value: &[u8]) -> bool {
    let mut cursor = Cursor(trim(value));
    cursor.sign();
    if ["0x", "0o", "0b", "nan("].iter().any(|prefix| cursor.eat_word(prefix)) {
        return true;
    }
    let mantissa = cursor.take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'_'));
    let blank_in_exponent = cursor.eat_word("e") && cursor.skip_blanks();
    cursor.sign();
    cursor.take_while(|byte| matches!(byte, b'0'..=b'9' | b'_'));
    !mantissa.is_empty() && cursor.is_empty() && (blank_in_exponent || value.contains(&b'_'))
}
