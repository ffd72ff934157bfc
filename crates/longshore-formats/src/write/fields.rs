//! Taking apart a line of COPY's text, as the server writes it.

use std::ops::Range;

use crate::simd::{BLOCK, Baseline, Simd};

pub(super) const NULL: &[u8] = b"\\N";

/// The characters that COPY writes as a backslash and a letter.
pub(super) const CONTROLS: [(u8, u8); 6] =
    [(0x08, b'b'), (b'\t', b't'), (b'\n', b'n'), (0x0B, b'v'), (0x0C, b'f'), (b'\r', b'r')];

/// Visits each field with its column, and whether it holds any of the `watched` bytes.
#[inline(always)]
pub(super) fn split<const N: usize, E>(
    line: &[u8],
    watched: [u8; N],
    mut visit: impl FnMut(usize, Range<usize>, bool) -> Result<(), E>,
) -> Result<(), E> {
    let (mut column, mut start, mut carried) = (0, 0, false);
    let mut at = 0;
    while at < line.len() {
        // The last block overlaps the one before it, which is quicker than padding it.
        let overlap = if line.len() < BLOCK { 0 } else { (at + BLOCK).saturating_sub(line.len()) };
        let (block, present) = Baseline.load_at(line, at - overlap);
        let equal = |byte| (Baseline.equal(block, byte) & present) >> overlap;
        let mut ends = equal(b'\t') | equal(b'\n');
        let mut marks = watched.into_iter().fold(0, |marks, byte| marks | equal(byte));
        while ends != 0 {
            let (end, in_field) = (at + ends.trailing_zeros() as usize, ends ^ (ends - 1));
            visit(column, start..end, carried | (marks & in_field != 0))?;
            (column, start, carried) = (column + 1, end + 1, false);
            marks &= !in_field;
            ends &= ends - 1;
        }
        carried |= marks != 0;
        at += BLOCK;
    }
    Ok(())
}

/// A field's value, or `None` for NULL. Only one that `may_escape` is searched for backslashes.
#[inline]
pub(super) fn value<'a>(
    field: &'a [u8],
    may_escape: bool,
    scratch: &'a mut Vec<u8>,
) -> Option<&'a [u8]> {
    if !may_escape {
        return Some(field);
    }
    if field == NULL {
        return None;
    }
    scratch.clear();
    let mut rest = field;
    while let Some(at) = memchr::memchr(b'\\', rest).filter(|at| at + 1 < rest.len()) {
        let control = CONTROLS.iter().find(|(_, letter)| *letter == rest[at + 1]);
        scratch.extend_from_slice(&rest[..at]);
        scratch.push(control.map_or(rest[at + 1], |(byte, _)| *byte));
        rest = &rest[at + 2..];
    }
    if scratch.is_empty() {
        return Some(field);
    }
    scratch.extend_from_slice(rest);
    Some(scratch)
}

/// A line's values, for messages.
pub fn values_of(line: &[u8]) -> Vec<Option<String>> {
    let fields = line.strip_suffix(b"\n").unwrap_or(line).split(|&byte| byte == b'\t');
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    fields.map(|field| value(field, true, &mut Vec::new()).map(text)).collect()
}

/// The line that COPY would write for these values.
pub fn copy_line<'a>(values: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    let mut line = Vec::new();
    for value in values {
        for byte in value.bytes() {
            match CONTROLS.iter().find(|(control, _)| *control == byte) {
                Some(&(_, letter)) => line.extend([b'\\', letter]),
                None if byte == b'\\' => line.extend(b"\\\\"),
                None => line.push(byte),
            }
        }
        line.push(b'\t');
    }
    line.pop();
    line.push(b'\n');
    line
}

/// Whether a reader would find `separator` at some byte of `text`, given what is written next.
pub(super) fn runs_into(text: &[u8], next: &[u8], separator: &[u8]) -> bool {
    memchr::memchr_iter(separator[0], text).any(|at| {
        text[at..].iter().chain(next).zip(separator).all(|(written, wanted)| written == wanted)
    })
}
