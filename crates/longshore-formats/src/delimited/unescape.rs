//! Reads the fields that hold escapes, doubled quotes or mistakes.

use std::ops::{ControlFlow, Range};

use crate::records::{Cell, is_text};
use crate::simd::{BLOCK, Baseline, Simd, first_bits};
use crate::{Dialect, FieldKind, Flaw, LineEnd};

/// Reads field number `field`, at `text[span]`, into `scratch`.
pub(super) fn read_irregular(
    dialect: &Dialect,
    text: &[u8],
    span: Range<usize>,
    field: usize,
    scratch: &mut Vec<u8>,
) -> (Cell, Option<Flaw>) {
    let start = scratch.len();
    let (kind, flaw) = match dialect.quote {
        Some(quote) if text[span.clone()].starts_with(&[quote]) => {
            let escape = dialect.escape.unwrap_or(quote);
            (FieldKind::Quoted, read_quoted(text, span, [quote, escape], field, scratch))
        }
        _ => (FieldKind::Plain, read_unquoted(dialect, text, span, field, scratch)),
    };
    (Cell::in_scratch(start..scratch.len(), kind), flaw)
}

fn read_quoted(
    text: &[u8],
    span: Range<usize>,
    [quote, escape]: [u8; 2],
    field: usize,
    out: &mut Vec<u8>,
) -> Option<Flaw> {
    let raw = &text[..span.end];
    let closed = copy_between(text, span.start + 1..span.end, [quote, escape], out, |at, out| {
        match raw[at..] {
            [first, next, ..] if first == escape && (next == quote || next == escape) => {
                out.push(next);
                ControlFlow::Continue(2)
            }
            [first, ..] if first == quote => ControlFlow::Break(&raw[at + 1..]),
            _ => {
                out.push(escape);
                ControlFlow::Continue(1)
            }
        }
    });
    match closed {
        None => Some(Flaw::UnclosedQuote { field }),
        Some([]) => None,
        Some(rest) => {
            out.extend_from_slice(rest);
            Some(Flaw::TextAfterQuote { field })
        }
    }
}

fn read_unquoted(
    dialect: &Dialect,
    text: &[u8],
    span: Range<usize>,
    field: usize,
    out: &mut Vec<u8>,
) -> Option<Flaw> {
    let escape = dialect.text_escape();
    let cr = matches!(dialect.eol, LineEnd::Lf).then_some(b'\r');
    let specials = [escape.or(cr), cr.or(escape)].map(|byte| byte.unwrap_or(b'\r'));
    let (raw, start) = (&text[span.clone()], out.len());
    let (mut flaw, mut has_numbers) = (None, false);
    copy_between(text, span.clone(), specials, out, |at, out| {
        let (byte, len) = match text[at..span.end] {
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
                let (byte, digits) = number(&text[at + 1..span.end], 3, 8);
                (byte, 1 + digits)
            }
            [_, b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                has_numbers = true;
                let (byte, digits) = number(&text[at + 2..span.end], 2, 16);
                (byte, 2 + digits)
            }
            [_, next, ..] => (control_character(next), 2),
            _ => {
                flaw.get_or_insert(Flaw::DanglingEscape { field });
                (text[at], 1)
            }
        };
        out.push(byte);
        ControlFlow::<(), _>::Continue(len)
    });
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

/// Copies `text[span]` to `out`, leaving each of the `specials` to `replace`, which says how many
/// bytes it has dealt with or stops the copying.
#[inline]
fn copy_between<T>(
    text: &[u8],
    span: Range<usize>,
    specials: [u8; 2],
    out: &mut Vec<u8>,
    mut replace: impl FnMut(usize, &mut Vec<u8>) -> ControlFlow<T, usize>,
) -> Option<T> {
    let mut from = span.start;
    while from < span.end {
        let (block, block_end) = (from, span.end.min(from + BLOCK));
        let (bytes, _) = Baseline.load_at(text, block);
        let mut found = Baseline.equal(bytes, specials[0]) | Baseline.equal(bytes, specials[1]);
        found &= first_bits(block_end - block);
        while found != 0 {
            let at = block + found.trailing_zeros() as usize;
            copy_short(text, from..at, out);
            match replace(at, out) {
                ControlFlow::Continue(len) => from = at + len,
                ControlFlow::Break(result) => return Some(result),
            }
            found &= !first_bits(from - block);
        }
        if from < block_end {
            copy_short(text, from..block_end, out);
            from = block_end;
        }
    }
    None
}

/// Copies at most a block. A whole block takes a few instructions, where an exact length is a call.
#[inline(always)]
fn copy_short(text: &[u8], span: Range<usize>, out: &mut Vec<u8>) {
    match text[span.start..].first_chunk::<BLOCK>() {
        Some(block) => {
            let len = out.len() + (span.end - span.start);
            out.extend_from_slice(block);
            out.truncate(len);
        }
        None => out.extend_from_slice(&text[span]),
    }
}
