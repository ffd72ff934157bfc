//! Reads a whole input as the engine would, and compares every way of doing so.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;

use fastrand::Rng;
use longshore_formats::*;

/// Bytes that print legibly.
#[derive(Clone, Default, PartialEq)]
pub struct Bytes(pub Vec<u8>);

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0.escape_ascii())
    }
}

/// All that can be known of a record.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub line: u64,
    pub original: Bytes,
    pub fields: Vec<(Bytes, FieldKind)>,
    pub flaw: Option<Flaw>,
}

impl Row {
    /// The fields joined by `|`, with `∅` for a null.
    pub fn show(&self) -> String {
        let show = |(bytes, kind): &(Bytes, FieldKind)| match kind {
            FieldKind::Null => "∅".to_owned(),
            _ => String::from_utf8_lossy(&bytes.0).into_owned(),
        };
        self.fields.iter().map(show).collect::<Vec<_>>().join("|")
    }
}

/// The records, and the line of a quote that never closed.
#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub rows: Vec<Row>,
    pub unclosed_quote: Option<u64>,
}

/// Delivers its bytes in small pieces, with interruptions.
struct Trickle {
    bytes: io::Cursor<Vec<u8>>,
    most: usize,
    rng: Rng,
}

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rng.u8(..16) == 0 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let len = buffer.len().min(self.rng.usize(1..=self.most));
        self.bytes.read(&mut buffer[..len])
    }
}

/// An input whose reads return at most `most` bytes.
pub fn open(bytes: &[u8], decoding: &Decoding, most: usize) -> Input {
    let bytes = io::Cursor::new(bytes.to_vec());
    Input::new(Box::new(Trickle { bytes, most, rng: Rng::with_seed(1) }), decoding).unwrap()
}

pub fn parse_chunk(chunk: &Chunk, format: &Format, parser: &Parser) -> Vec<Row> {
    let (mut rows, mut records) = (Vec::new(), Records::default());
    let mut locator = chunk.locator(format);
    let mut from = 0;
    while from < chunk.bytes.len() {
        let next = parser.parse(chunk, from, &mut records);
        assert!(!records.is_empty());
        for record in records.iter(chunk) {
            assert_eq!(record.span().start, from);
            from = record.span().end;
            let (line, original) = locator.locate(record.span());
            let fields = record.fields().map(|field| (Bytes(field.bytes.to_vec()), field.kind));
            let (original, flaw) = (Bytes(original.into_owned()), record.flaw());
            let is_text =
                |field: Field| str::from_utf8(field.bytes).is_ok_and(|s| !s.contains('\0'));
            assert!(flaw.is_some() || record.fields().all(is_text));
            rows.push(Row { line, original, fields: fields.collect(), flaw });
        }
        assert_eq!(next, from);
    }
    rows
}

pub fn read_on(mut input: Input, format: &Format, parser: &Parser, size: usize) -> Reading {
    let (mut reading, mut recycled, mut offset) = (Reading::default(), Vec::new(), None);
    loop {
        match input.next_chunk(format, size, recycled) {
            Ok(Some(chunk)) => {
                assert!(!chunk.bytes.is_empty());
                assert_eq!(chunk.offset, offset.unwrap_or(chunk.offset));
                offset = Some(chunk.offset + chunk.bytes.len() as u64);
                reading.rows.extend(parse_chunk(&chunk, format, parser));
                recycled = chunk.bytes;
            }
            Ok(None) => return reading,
            Err(ReadError::UnclosedQuote { line }) => {
                return Reading { unclosed_quote: Some(line), ..reading };
            }
            Err(error) => panic!("{error}"),
        }
    }
}

/// The rows of an input, which must be the same in tiny chunks and in large ones.
pub fn rows_decoded(bytes: &[u8], decoding: &Decoding, format: &Format) -> Vec<Row> {
    let parser = Parser::new(format).unwrap();
    let [tiny, large] =
        [1, 1 << 20].map(|size| read_on(open(bytes, decoding, 1 << 20), format, &parser, size));
    assert!(tiny == large && large.unclosed_quote.is_none());
    large.rows
}

pub fn rows(bytes: &[u8], format: &Format) -> Vec<Row> {
    rows_decoded(bytes, &Decoding::default(), format)
}

pub fn shown(rows: &[Row]) -> Vec<String> {
    rows.iter().map(Row::show).collect()
}

pub fn flaws(rows: &[Row]) -> Vec<Option<Flaw>> {
    rows.iter().map(|row| row.flaw).collect()
}

/// Reads at each chunk size, taking turns among instruction sets and read sizes.
pub fn assert_reads_as(
    expected: &Reading,
    bytes: &[u8],
    decoding: &Decoding,
    format: &Format,
    sizes: impl IntoIterator<Item = usize>,
) {
    let sets = InstructionSet::available();
    let parsers = sets.map(|set| Parser::new(format).unwrap().with_instructions(set));
    for (turn, size) in sizes.into_iter().enumerate() {
        let (set, most) = (sets[turn % 3], [1 << 20, 1, 7, 100][turn % 4]);
        let mut input = open(bytes, decoding, most).with_instructions(set);
        if turn % 5 == 4 {
            input.sample(turn * 9).unwrap();
        }
        let found = read_on(input, format, &parsers[turn % 3], size);
        if found != *expected {
            let same = found.rows.iter().zip(&expected.rows).take_while(|(a, b)| a == b).count();
            let [found, expected] =
                [&found, expected].map(|r| (r.rows.get(same), r.unclosed_quote));
            let bytes = Bytes(bytes.to_vec());
            panic!(
                "{format:?} {decoding:?} {set:?} size {size}\n{bytes:?}\n{found:?}\n{expected:?}"
            );
        }
    }
}

/// The smallest size, some others, and one that holds everything for each instruction set.
pub fn some_sizes(rng: &mut Rng) -> [usize; 8] {
    [
        1 << 20,
        1 << 20,
        1 << 20,
        1,
        rng.usize(2..9),
        rng.usize(9..63),
        rng.usize(63..66),
        rng.usize(66..300),
    ]
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Up to `most` pieces, drawn with weights that differ from one call to the next.
pub fn jumble(rng: &mut Rng, pieces: &[&[u8]], most: usize) -> Vec<u8> {
    let mut weighted = vec![pieces[0]];
    for &piece in pieces {
        weighted.extend(std::iter::repeat_n(piece, pick(rng, &[0, 0, 1, 1, 3, 10])));
    }
    (0..rng.usize(..=most)).flat_map(|_| pick(rng, &weighted)).copied().collect()
}

pub fn random_line_end(rng: &mut Rng) -> LineEnd {
    let exact = ["\n", "\r", "\r\n", "$", "~~", "|#|", "|\n", "\n\n", "¶"];
    match rng.u8(..4) {
        0 | 1 => LineEnd::Lf,
        2 if rng.bool() => LineEnd::Cr,
        _ => LineEnd::Exact(pick(rng, &exact).into()),
    }
}

/// The length of the line end that `rest` starts with, if it starts with one.
pub fn line_end_len(eol: &LineEnd, rest: &[u8]) -> Option<usize> {
    let crs = rest.iter().take_while(|&&byte| byte == b'\r').count();
    match eol {
        LineEnd::Lf if rest.get(crs) == Some(&b'\n') => Some(crs + 1),
        LineEnd::Lf => (crs == rest.len()).then_some(crs),
        LineEnd::Cr if rest.starts_with(b"\r\n") => Some(2),
        LineEnd::Cr => matches!(rest, [b'\r' | b'\n', ..]).then_some(1),
        LineEnd::Exact(bytes) => rest.starts_with(bytes).then_some(bytes.len()),
    }
}

/// The number of line ends that an editor shows in `text`.
pub fn count_lines(eol: &LineEnd, text: &[u8]) -> u64 {
    let (mut at, mut count) = (0, 0);
    while at < text.len() {
        let len = match eol.bytes().contains(&b'\n') {
            true => (text[at] == b'\n').then_some(1),
            false => line_end_len(eol, &text[at..]),
        };
        count += u64::from(len.is_some());
        at += len.unwrap_or(1);
    }
    count
}

/// Why `bytes` are not text, if they are not.
pub fn text_flaw(bytes: &[u8], field: Option<usize>) -> Option<Flaw> {
    match str::from_utf8(bytes) {
        Err(_) => Some(Flaw::InvalidBytes { field }),
        Ok(text) => text.contains('\0').then_some(Flaw::Nul { field }),
    }
}

/// The first field that is not text.
pub fn first_text_flaw(fields: &[(Bytes, FieldKind)]) -> Option<Flaw> {
    fields.iter().enumerate().find_map(|(i, (bytes, _))| text_flaw(&bytes.0, Some(i)))
}

/// How many random cases to try. `LONGSHORE_TEST_SCALE` multiplies it for a longer search.
pub fn cases(usual: usize) -> usize {
    usual * std::env::var("LONGSHORE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// The span of each line without its line end, and where the next starts.
pub fn split_lines(text: &[u8], eol: &LineEnd) -> Vec<(Range<usize>, usize)> {
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let found = (start..text.len()).find_map(|at| Some((at, line_end_len(eol, &text[at..])?)));
        let (end, len) = found.unwrap_or((text.len(), 0));
        lines.push((start..end, end + len));
        start = end + len;
    }
    lines
}

pub fn stray_cr(content: &[u8], eol: &LineEnd) -> Option<Flaw> {
    let is_stray = *eol == LineEnd::Lf && content.contains(&b'\r');
    is_stray.then_some(Flaw::StrayCarriageReturn { field: None })
}
