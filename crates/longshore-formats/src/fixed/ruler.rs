//! Measures text in characters, or in the bytes that its source had.

use std::cmp::Ordering;

use crate::WidthUnit;
use crate::encoding::{Cursor, Point};
use crate::simd::ascii_len;

/// How a measurement ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Exact,
    /// Inside a character.
    Split,
    /// At the limit, with units left over.
    Short,
}

#[derive(Clone)]
enum Unit<'a> {
    Char,
    Byte,
    SourceByte(Cursor<'a>),
}

/// Measures one text, moving only forwards.
#[derive(Clone)]
pub(crate) struct Ruler<'a> {
    text: &'a [u8],
    unit: Unit<'a>,
    at: usize,
    /// The units of the next measurement that the last one already passed, to finish a character.
    overshoot: usize,
}

impl<'a> Ruler<'a> {
    /// Starts at `text[at]`. `source` belongs to `text`, if that was decoded.
    pub fn new(unit: WidthUnit, text: &'a [u8], source: Option<Cursor<'a>>, at: usize) -> Self {
        let unit = match unit {
            WidthUnit::Char => Unit::Char,
            WidthUnit::Byte => source.map_or(Unit::Byte, Unit::SourceByte),
        };
        let mut ruler = Ruler { text, unit, at, overshoot: 0 };
        ruler.move_to(at);
        ruler
    }

    pub(super) fn move_to(&mut self, at: usize) {
        (self.at, self.overshoot) = (at, 0);
        if let Unit::SourceByte(cursor) = &mut self.unit {
            cursor.seek_text(at);
        }
    }

    /// Moves over the bytes before `end` that are each one unit, and returns their number.
    #[inline]
    pub(super) fn skip_plain(&mut self, end: usize) -> usize {
        let len = ascii_len(&self.text[self.at..], end - self.at);
        if let Unit::SourceByte(cursor) = &mut self.unit {
            let mut ahead = cursor.clone();
            if ahead.seek_text(self.at + len).source - cursor.position().source != len {
                return 0;
            }
            *cursor = ahead;
        }
        self.at += len;
        len
    }

    /// Moves on by `units`, but not past `limit`. Returns the new position.
    #[inline(always)]
    pub(super) fn advance(&mut self, units: usize, limit: usize) -> (usize, Fit) {
        let text = &self.text[..limit];
        let (at, fit) = match &mut self.unit {
            Unit::Char => skip_characters(text, self.at, units),
            Unit::Byte if self.at + units > limit => (limit, Fit::Short),
            Unit::Byte => {
                let at = self.at + units;
                let covers = |start: usize| start + character_len(&text[start..]) > at;
                let is_split = text.get(at).is_some_and(|&byte| is_continuation(byte))
                    && (at.saturating_sub(3)..at).any(covers);
                (at, if is_split { Fit::Split } else { Fit::Exact })
            }
            Unit::SourceByte(cursor) => {
                let goal = cursor.position().source - self.overshoot + units;
                let reached = cursor.seek(Point { source: goal, text: limit });
                self.overshoot = reached.source.saturating_sub(goal);
                let fit = match reached.source.cmp(&goal) {
                    Ordering::Less => Fit::Short,
                    Ordering::Equal => Fit::Exact,
                    Ordering::Greater => Fit::Split,
                };
                (reached.text.clamp(self.at, limit), fit)
            }
        };
        self.at = at;
        (at, fit)
    }

    /// Where each record of `length` units ends. The last may be short.
    pub fn record_ends(mut self, length: usize) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || self.next_record_end(length))
    }

    pub(super) fn next_record_end(&mut self, length: usize) -> Option<usize> {
        let (start, limit) = (self.at, self.text.len());
        if start < limit && self.advance(length, limit).0 == start {
            // Text that was not decoded record by record can have a character longer than one.
            self.move_to(start + 1);
        }
        self.overshoot = 0;
        (start < limit).then_some(self.at)
    }
}

#[inline]
fn skip_characters(text: &[u8], mut at: usize, mut count: usize) -> (usize, Fit) {
    while count > 0 && at < text.len() {
        if text[at].is_ascii() {
            let len = ascii_len(&text[at..], count);
            (at, count) = (at + len, count - len);
        } else {
            (at, count) = (at + character_len(&text[at..]), count - 1);
        }
    }
    (at, if count == 0 { Fit::Exact } else { Fit::Short })
}

/// The length of the first character. A byte that starts none counts as one.
#[inline]
fn character_len(text: &[u8]) -> usize {
    match *text {
        [..0xC2, ..] => 1,
        [0xC2..=0xDF, a, ..] if is_continuation(a) => 2,
        [0xE0..=0xEF, a, b, ..] if is_continuation(a) && is_continuation(b) => 3,
        [0xF0..=0xF4, a, b, c, ..] if [a, b, c].into_iter().all(is_continuation) => 4,
        _ => 1,
    }
}

#[inline]
fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}
