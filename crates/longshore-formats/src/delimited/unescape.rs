//! Reads the fields that hold escapes, doubled quotes or mistakes.

use std::ops::Range;

use crate::records::is_text;
use crate::simd::{BLOCK, Simd, alternate, first_bits, following};
use crate::{Dialect, Flaw, LineEnd};

/// Appends the value of the quoted field at `text[span]`, which is field number `field`.
#[inline(always)]
pub(super) fn read_quoted<S: Simd>(
    simd: S,
    specials: [u8; 2],
    text: &[u8],
    span: Range<usize>,
    field: usize,
    out: &mut Vec<u8>,
) -> Option<Flaw> {
    let Some(end) = read_to_closing_quote(simd, specials, text, span.clone(), out) else {
        return Some(Flaw::UnclosedQuote { field });
    };
    out.extend_from_slice(&text[end..span.end]);
    (end < span.end).then_some(Flaw::TextAfterQuote { field })
}

/// Like `read_quoted`, for a field in which quotes may open and close anywhere.
#[inline(always)]
pub(super) fn read_partly_quoted<S: Simd>(
    simd: S,
    dialect: &Dialect,
    specials: [u8; 2],
    text: &[u8],
    Range { mut start, end }: Range<usize>,
    field: usize,
    out: &mut Vec<u8>,
) -> Option<Flaw> {
    let mut flaw = None;
    while start < end {
        if text[start] == specials[0] {
            match read_to_closing_quote(simd, specials, text, start..end, out) {
                Some(next) => start = next,
                None => return flaw.or(Some(Flaw::UnclosedQuote { field })),
            }
        } else {
            let len = memchr::memchr(specials[0], &text[start..end]).unwrap_or(end - start);
            let part = &text[start..start + len];
            if dialect.eol == LineEnd::Lf && part.contains(&b'\r') {
                flaw = Some(Flaw::StrayCarriageReturn { field: Some(field) });
            }
            out.extend_from_slice(part);
            start += len;
        }
    }
    flaw
}

/// Appends what the quote at the span's start encloses. Returns the place after its closing.
#[inline(always)]
fn read_to_closing_quote<S: Simd>(
    simd: S,
    [quote, escape]: [u8; 2],
    text: &[u8],
    span: Range<usize>,
    out: &mut Vec<u8>,
) -> Option<usize> {
    let (mut len, mut after_dropped) = (out.len(), 0);
    for at in (span.start + 1..span.end).step_by(BLOCK) {
        // A field of many quoted parts must not have room made for all of it each time.
        out.resize(len + BLOCK, 0);
        let (bytes, in_field) = (simd.load_at(text, at).0, first_bits(span.end - at));
        let quotes = simd.equal(bytes, quote) & in_field;
        let escapes = if escape == quote { quotes } else { simd.equal(bytes, escape) & in_field };
        let next = text[..span.end]
            .get(at + BLOCK)
            .is_some_and(|&next| (next == quote) | (next == escape));
        let before_escapable = (quotes | escapes) >> 1 | u64::from(next) << 63;
        let dropped = alternate(escapes & !after_dropped) & before_escapable;
        let closing = quotes & !dropped & !following(dropped, &mut after_dropped);

        let keep = in_field & !dropped & !closing & closing.wrapping_sub(1);
        simd.compress(text, at, keep, out[len..].first_chunk_mut().expect("room was made"));
        len += keep.count_ones() as usize;
        if closing != 0 {
            out.truncate(len);
            return Some(at + closing.trailing_zeros() as usize + 1);
        }
    }
    out.truncate(len);
    None
}

/// Appends the value of `raw`, an unquoted field that has TEXT's escapes or a stray CR.
pub(super) fn read_unquoted(
    dialect: &Dialect,
    raw: &[u8],
    field: usize,
    out: &mut Vec<u8>,
) -> Option<Flaw> {
    let escape = dialect.text_escape();
    let special = escape.unwrap_or(b'\r');
    let other_special = if matches!(dialect.eol, LineEnd::Lf) { b'\r' } else { special };
    let (mut rest, start) = (raw, out.len());
    let (mut flaw, mut has_numbers) = (None, false);
    while let Some(at) = memchr::memchr2(special, other_special, rest) {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let (byte, len) = match *rest {
            [first, ..] if Some(first) != escape => {
                flaw.get_or_insert(Flaw::StrayCarriageReturn { field: Some(field) });
                (first, 1)
            }
            [b'\\', b'.', ..] => {
                flaw.get_or_insert(Flaw::MisplacedEndMarker { field });
                (b'.', 2)
            }
            [first, next, ..] if first == next => (next, 2),
            [_, b'0'..=b'7', ..] => {
                has_numbers = true;
                let (byte, digits) = number(&rest[1..], 3, 8);
                (byte, 1 + digits)
            }
            [_, b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                has_numbers = true;
                let (byte, digits) = number(&rest[2..], 2, 16);
                (byte, 2 + digits)
            }
            [_, next, ..] => (control_character(next), 2),
            _ => {
                flaw.get_or_insert(Flaw::DanglingEscape { field });
                (special, 1)
            }
        };
        out.push(byte);
        rest = &rest[len..];
    }
    out.extend_from_slice(rest);
    // What is wrong in the file's own bytes is found later, and has a better remedy.
    if has_numbers && !is_text(&out[start..]) && is_text(raw) {
        return Some(Flaw::EscapesNotText { field });
    }
    flaw
}

fn control_character(letter: u8) -> u8 {
    match letter {
        b'b' => 0x08,
        b'f' => 0x0C,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0B,
        other => other,
    }
}

/// The low byte of a number of up to `most` digits, and how many digits it has.
fn number(text: &[u8], most: usize, radix: u32) -> (u8, usize) {
    let digits = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, len) = digits.fold((0, 0), |(value, len), digit| (value * radix + digit, len + 1));
    (value as u8, len)
}
