//! real and double precision.

use fast_float2::FastFloat;

use super::decline;
use crate::scan::trim;
use crate::{Declined, Expected, Refusal};

/// Reads the nearest `T`, refusing digits that would become zero or infinity, as the server does.
pub fn parse<T: FastFloat + Into<f64>>(value: &[u8]) -> Result<T, Declined> {
    let text = trim(value);
    let number: T = fast_float2::parse(text).map_err(|_| decline(value, Expected::Number))?;
    let wide: f64 = number.into();
    if wide == 0.0 || wide.is_infinite() {
        let mut mantissa = text.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
        if mantissa.any(|byte| matches!(byte, b'1'..=b'9')) {
            return Err(Refusal::FloatRange { bits: 8 * size_of::<T>() as u8 }.into());
        }
    }
    Ok(number)
}
