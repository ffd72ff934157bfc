//! Decodes a character at a time, knowing how many bytes each had.
//!
//! A library's decoder cannot stop at a given position of its output or say where its input then
//! stands, which rejects and byte widths need. So it only fills the tables used here.

use std::ops::{Add, Sub};
use std::sync::OnceLock;

use super::Encoding;
use super::catalog::{self, Definition, Endian, Scheme};
use crate::simd::ascii_len;

/// What a broken character becomes: a byte that UTF-8 never has.
pub(super) const BROKEN: u8 = 0xFF;

/// The longest character in any encoding.
pub(super) const MAX_CHARACTER: usize = 4;

/// The most bytes of text that one byte of a source becomes.
pub(super) const MAX_EXPANSION: usize = 3;

/// The same place in a source and in its decoded text.
#[derive(Clone, Copy, Default)]
pub(crate) struct Point {
    pub source: usize,
    pub text: usize,
}

impl Point {
    /// Whether neither coordinate is past the goal's.
    pub fn is_within(self, goal: Point) -> bool {
        self.source <= goal.source && self.text <= goal.text
    }

    /// Whether both coordinates are short of the goal's.
    pub fn is_before(self, goal: Point) -> bool {
        self.source < goal.source && self.text < goal.text
    }
}

impl Add for Point {
    type Output = Point;

    fn add(self, other: Point) -> Point {
        Point { source: self.source + other.source, text: self.text + other.text }
    }
}

impl Sub for Point {
    type Output = Point;

    fn sub(self, other: Point) -> Point {
        Point { source: self.source - other.source, text: self.text - other.text }
    }
}

/// A character of up to three bytes of UTF-8, then their number, which is 0 for no character.
type Entry = [u8; 4];

fn entry(character: Option<char>) -> Entry {
    let mut entry = [0; 4];
    if let Some(character) = character.filter(|character| character.len_utf8() < 4) {
        entry[3] = character.encode_utf8(&mut entry).len() as u8;
    }
    entry
}

/// The characters beyond ASCII of one and two bytes, indexed without the first byte's top bit.
#[derive(Default)]
struct Tables {
    singles: Vec<Entry>,
    pairs: Vec<Entry>,
}

impl Tables {
    fn build(definition: &Definition) -> Tables {
        let pair = |code: u16| {
            let bytes = code.to_be_bytes();
            entry(definition.scheme.sequence_len(&bytes).and_then(|_| definition.character(&bytes)))
        };
        let singles = || (0x80..=0xFF).map(|byte| entry(definition.character(&[byte]))).collect();
        match definition.scheme {
            Scheme::Utf8 | Scheme::Utf16(_) => Tables::default(),
            Scheme::Iso8859 | Scheme::SingleByte => {
                Tables { singles: singles(), pairs: Vec::new() }
            }
            _ => Tables { singles: singles(), pairs: (0x8000..=0xFFFF).map(pair).collect() },
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Codec {
    definition: &'static Definition,
    tables: &'static Tables,
    /// A bit for each ASCII byte that starts a separator.
    pub separators: u128,
}

impl Codec {
    pub fn new(encoding: Encoding) -> Codec {
        static TABLES: [OnceLock<Tables>; catalog::COUNT] = [const { OnceLock::new() }; _];
        let definition = encoding.definition();
        let tables = TABLES[encoding.0].get_or_init(|| Tables::build(definition));
        Codec { definition, tables, separators: 0 }
    }

    /// Whether `byte` can be the second of a character.
    pub fn can_trail(&self, byte: u8) -> bool {
        self.definition.scheme.sequence_len(&[0xE0, byte]).is_some()
    }

    /// Decodes `source` until `len` bytes of it are used, to the end of a character. `out` needs
    /// room for `MAX_EXPANSION` times the length of `source`, and one character.
    pub fn decode(&self, source: &[u8], len: usize, out: &mut [u8]) -> Point {
        let write = |at: Point, text: &[u8]| out[at.text..][..text.len()].copy_from_slice(text);
        self.walk(source, Point { source: len, text: usize::MAX }, write)
    }

    /// The first character boundary that reaches either coordinate of `goal`, or the source's end.
    #[inline]
    pub fn measure(&self, source: &[u8], goal: Point) -> Point {
        self.walk(source, goal, |_, _| {})
    }

    #[inline(always)]
    fn walk(&self, source: &[u8], mut goal: Point, mut write: impl FnMut(Point, &[u8])) -> Point {
        goal.source = goal.source.min(source.len());
        let (scheme, mut at) = (self.definition.scheme, Point::default());
        while at.is_before(goal) {
            let rest = &source[at.source..];
            let most = (goal.source - at.source).min(goal.text - at.text);
            if let Scheme::Utf16(endian) = scheme {
                if let Some(ascii) =
                    rest[..most].first_chunk().and_then(|units| utf16_ascii(endian, units))
                {
                    write(at, &ascii);
                    at = at + Point { source: 2 * ascii.len(), text: ascii.len() };
                    continue;
                }
            } else if let len @ 1.. = unchanged_len(scheme, rest, most) {
                write(at, &rest[..len]);
                at = at + Point { source: len, text: len };
                continue;
            }
            let (step, bytes) = self.step(rest);
            write(at, &bytes);
            at = at + step;
        }
        at
    }

    /// The lengths of the first character of `source`, and its text followed by rubbish.
    #[inline(always)]
    fn step(&self, source: &[u8]) -> (Point, [u8; 4]) {
        let found = |len, table: &[Entry], index: usize| {
            let entry = *table.get(index).filter(|entry| entry[3] != 0)?;
            Some((Point { source: len, text: usize::from(entry[3]) }, entry))
        };
        let lead = usize::from(source[0] & 0x7F);
        let pair = |&trail: &u8| found(2, &self.tables.pairs, lead << 8 | usize::from(trail));
        if let Some(step) =
            source.get(1).and_then(pair).or_else(|| found(1, &self.tables.singles, lead))
        {
            return step;
        }
        let (len, character) = match self.definition.scheme {
            Scheme::Utf16(endian) => utf16_character(endian, source),
            _ => self.rare_character(source),
        };
        let mut bytes = [BROKEN; 4];
        let text = character.map_or(1, |character| character.encode_utf8(&mut bytes).len());
        (Point { source: len, text }, bytes)
    }

    /// The length and meaning of what no table holds. A byte that starts no character stands alone.
    #[cold]
    fn rare_character(&self, source: &[u8]) -> (usize, Option<char>) {
        let source = &source[..source.len().min(MAX_CHARACTER)];
        if self.definition.scheme == Scheme::Utf8 {
            let first = source.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
            return (first.map_or(1, char::len_utf8), first);
        }
        let is_separator = |byte: u8| byte.is_ascii() && self.separators >> byte & 1 != 0;
        match self.definition.scheme.sequence_len(source) {
            // Half a character and a separator are likelier than a character without a meaning.
            Some(2) if is_separator(source[1]) => (1, None),
            Some(2) => (2, None),
            Some(len) => (len, self.definition.character(&source[..len])),
            None => (1, None),
        }
    }

    /// Appends a character as the source would have it, or `?` if it cannot.
    pub fn encode(&self, character: char, out: &mut Vec<u8>) {
        let find = |table: &[Entry]| {
            table.iter().position(|&known| known[3] != 0 && known == entry(Some(character)))
        };
        if let Scheme::Utf16(endian) = self.definition.scheme {
            for unit in character.encode_utf16(&mut [0; 2]) {
                out.extend(if endian == Some(Endian::Little) {
                    unit.to_le_bytes()
                } else {
                    unit.to_be_bytes()
                });
            }
        } else if character.is_ascii() {
            out.push(character as u8);
        } else if let Some(index) = find(&self.tables.singles) {
            out.push(0x80 | index as u8);
        } else if let Some(index) = find(&self.tables.pairs) {
            out.extend((0x8000 | index as u16).to_be_bytes());
        } else {
            out.extend(self.definition.encode_long(character));
        }
    }
}

/// How many of the first `most` bytes are their own text.
#[inline(always)]
fn unchanged_len(scheme: Scheme, source: &[u8], most: usize) -> usize {
    match scheme {
        Scheme::Utf8 => {
            simdutf8::compat::from_utf8(&source[..most]).map_or_else(|e| e.valid_up_to(), str::len)
        }
        _ if source[0].is_ascii() => ascii_len(source, most),
        _ => 0,
    }
}

#[inline(always)]
fn utf16_unit(endian: Option<Endian>, bytes: [u8; 2]) -> u16 {
    if endian == Some(Endian::Little) {
        u16::from_le_bytes(bytes)
    } else {
        u16::from_be_bytes(bytes)
    }
}

/// Eight code units as text, if all are ASCII.
#[inline(always)]
fn utf16_ascii(endian: Option<Endian>, bytes: &[u8; 16]) -> Option<[u8; 8]> {
    let units: [u16; 8] =
        std::array::from_fn(|i| utf16_unit(endian, [bytes[2 * i], bytes[2 * i + 1]]));
    (units.iter().fold(0, |all, unit| all | unit) < 0x80).then(|| units.map(|unit| unit as u8))
}

#[inline(always)]
fn utf16_character(endian: Option<Endian>, source: &[u8]) -> (usize, Option<char>) {
    match char::decode_utf16(source.as_chunks().0.iter().map(|&unit| utf16_unit(endian, unit)))
        .next()
    {
        Some(Ok(character)) => (2 * character.len_utf16(), Some(character)),
        _ => (source.len().min(2), None),
    }
}
