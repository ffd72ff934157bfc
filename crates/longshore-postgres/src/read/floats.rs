//! Floats from a server older than PostgreSQL 12, which prints them exactly only with all their
//! digits: 0.1 comes as 0.100000000000000006.

use std::fmt::{Display, LowerExp};
use std::io::Write;
use std::str::FromStr;

use longshore_values::Type;

use super::Column;

/// Rewrites rows with the fewest digits that give each float back, as newer servers print them.
pub struct ShortFloats {
    /// For each column, whether its floats are double, if it holds any.
    columns: Vec<Option<bool>>,
}

impl ShortFloats {
    /// `None` if no column holds floats.
    pub(super) fn new(columns: &[Column]) -> Option<ShortFloats> {
        fn is_double(ty: &Type) -> Option<bool> {
            match ty {
                Type::Float4 => Some(false),
                Type::Float8 => Some(true),
                Type::Array { element, .. } => is_double(element),
                _ => None,
            }
        }
        let columns: Vec<_> = columns.iter().map(|column| is_double(&column.ty)).collect();
        columns.iter().any(Option::is_some).then_some(ShortFloats { columns })
    }

    /// Takes and gives a line of COPY's text.
    pub fn rewrite<'a>(&self, line: &[u8], out: &'a mut Vec<u8>) -> &'a [u8] {
        out.clear();
        for (field, floats) in line.split_inclusive(|&byte| byte == b'\t').zip(&self.columns) {
            let Some(is_double) = *floats else {
                out.extend_from_slice(field);
                continue;
            };
            for piece in field.split_inclusive(|byte| b"{,}\t\n".contains(byte)) {
                let (number, mark) = piece.split_at(piece.len() - 1);
                let number = str::from_utf8(number).unwrap_or_default();
                let start = out.len();
                let is_exact = match is_double {
                    true => shorten::<f64>(number, 15, out).is_some(),
                    // Such a server reads a real as a double first, and so rounds twice.
                    false => shorten::<f32>(number, 6, out).is_some_and(|real| {
                        let written = str::from_utf8(&out[start..]).unwrap_or_default();
                        written.parse::<f64>().is_ok_and(|double| double as f32 == real)
                    }),
                };
                if !is_exact {
                    out.truncate(start);
                }
                out.extend_from_slice(if is_exact { mark } else { piece });
            }
        }
        out
    }
}

/// Appends a finite number, with an exponent if that is below -4 or reaches `plain_digits`.
fn shorten<F>(number: &str, plain_digits: i32, out: &mut Vec<u8>) -> Option<F>
where
    F: FromStr + Display + LowerExp,
{
    let value: F = number.parse().ok()?;
    let start = out.len();
    write!(out, "{value:e}").ok()?;
    let mark = start + out[start..].iter().position(|&byte| byte == b'e')?;
    let exponent: i32 = str::from_utf8(&out[mark + 1..]).ok()?.parse().ok()?;
    if (-4..plain_digits).contains(&exponent) {
        out.truncate(start);
        write!(out, "{value}").ok()?;
    } else {
        out.truncate(mark);
        write!(out, "e{exponent:+03}").ok()?;
    }
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::ShortFloats;

    #[test]
    fn floats_are_written_as_newer_servers_write_them() {
        let floats = ShortFloats { columns: vec![None, Some(true), Some(false)] };
        for (old, new) in [
            ("0.10\t0.100000000000000006\t0.100000001\n", "0.10\t0.1\t0.1\n"),
            ("\t1000000000000000\t1000000\n", "\t1e+15\t1e+06\n"),
            ("a\t-0\t1.49999996e-05\n", "a\t-0\t1.5e-05\n"),
            ("a\t\\N\t-Infinity\n", "a\t\\N\t-Infinity\n"),
            ("a\t[0:2]={0.299999999999999989,NULL,NaN}\t{}\n", "a\t[0:2]={0.3,NULL,NaN}\t{}\n"),
            ("a\t4.94065645841246544e-324\t7.03853069e-26\n", "a\t5e-324\t7.03853069e-26\n"),
        ] {
            assert_eq!(floats.rewrite(old.as_bytes(), &mut Vec::new()), new.as_bytes(), "{new}");
        }
    }
}
