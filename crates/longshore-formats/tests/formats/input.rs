//! Sampling, skipping, cutting and locating.

use std::io::{self, Read};

use fastrand::Rng;
use longshore_formats::*;

use crate::delimited::{csv, hostile_text};
use crate::harness::*;

fn utf8(bytes: &[u8]) -> Input {
    open(bytes, &Decoding::default(), 3)
}

#[test]
fn the_mark_titles_and_header_count_towards_lines_and_offsets() {
    let mut input = utf8("\u{feff}a \"title\r\n\nid,\"né\nx\"\n1,2\n".as_bytes());
    assert_eq!(input.skip_lines(2, &LineEnd::Lf).unwrap(), 2);
    assert_eq!(input.sample(6).unwrap(), ("id,\"né".as_bytes(), false));
    assert_eq!(input.sample(99).unwrap(), ("id,\"né\nx\"\n1,2\n".as_bytes(), true));
    assert_eq!(input.take(11, &LineEnd::Lf).unwrap(), "id,\"né\nx\"\n".as_bytes());
    let chunk = input.next_chunk(&csv(), 99, Vec::new()).unwrap().unwrap();
    assert_eq!((&chunk.bytes[..], chunk.offset, chunk.first_line), (&b"1,2\n"[..], 25, 5));
    assert!(input.next_chunk(&csv(), 99, chunk.bytes).unwrap().is_none());
    assert_eq!(input.sample(1).unwrap(), (&b""[..], true));
}

#[test]
fn skipping_says_how_many_lines_there_were() {
    let exact = |bytes: &str| LineEnd::Exact(bytes.into());
    for (text, eol, lines) in [
        ("", LineEnd::Lf, 0),
        ("a\nb\n", LineEnd::Lf, 2),
        ("a\rb\nc", LineEnd::Lf, 2),
        ("a\r\nb\rc\n", LineEnd::Cr, 3),
        ("a~~~b\n~~c", exact("~~"), 3),
        ("a\nb|\n", exact("|\n"), 2),
    ] {
        assert_eq!(utf8(text.as_bytes()).skip_lines(u64::MAX, &eol).unwrap(), lines, "{text:?}");
    }
}

#[test]
fn a_skipped_line_end_may_straddle_two_reads() {
    for (eol, bytes) in [(LineEnd::Cr, "\r\n"), (LineEnd::Exact("<=>".into()), "<=>")] {
        for len in (256 << 10) - 3..(256 << 10) + 2 {
            let text = ["x".repeat(len).as_str(), "second", "third"].join(bytes);
            let mut input = open(text.as_bytes(), &Decoding::default(), 1 << 20);
            assert_eq!(input.skip_lines(2, &eol).unwrap(), 2);
            assert_eq!(input.sample(9).unwrap(), (&b"third"[..], true));
        }
    }
}

#[test]
fn cuts_do_not_depend_on_reads_or_samples() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..cases(50) {
        let (bytes, size) = (hostile_text(&mut rng, &Dialect::csv(), 300), rng.usize(1..200));
        let cuts = |most, sample| {
            let mut input = open(&bytes, &Decoding::default(), most);
            input.sample(sample).unwrap();
            let next = || Some(input.next_chunk(&csv(), size, vec![7; 50]).ok()??.offset);
            std::iter::from_fn(next).collect::<Vec<_>>()
        };
        assert_eq!(cuts(1, 0), cuts(1 << 20, 1 << 20));
    }
}

#[test]
fn an_endless_record_stops_at_the_limit() {
    let error = |start: &'static [u8]| {
        let reader = Box::new(start.chain(io::repeat(b'x')));
        let mut input =
            Input::new(reader, &Decoding::default()).unwrap().with_record_limit(600_000);
        assert_eq!(input.next_chunk(&csv(), 1000, Vec::new()).unwrap().unwrap().bytes, b"1\n");
        input.next_chunk(&csv(), 1000, Vec::new()).err().unwrap()
    };
    assert!(matches!(error(b"1\n\"a\nb\","), ReadError::RecordTooLong { line: 2, .. }));
    let unclosed = error(b"1\n\"a\nb\",\"c\n\"\"\n");
    assert!(matches!(unclosed, ReadError::UnclosedQuote { line: 3 }));
    assert!(unclosed.to_string().contains("line 3"));
}

#[test]
fn a_failed_read_is_not_the_end_of_the_input() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
    let reader = Box::new(b"1,2\n3,4\n".chain(Failing));
    let mut input = Input::new(reader, &Decoding::default()).unwrap();
    assert!(matches!(input.next_chunk(&csv(), 99, Vec::new()), Err(ReadError::Io(_))));
}

#[test]
fn records_can_be_located_in_any_order() {
    let (chunk, format) = (Chunk::of(b"a\n\"b\nc\"\nd".to_vec()), csv());
    let mut locator = chunk.locator(&format);
    for (span, line) in [(8..9, 4), (2..8, 2), (2..8, 2), (0..2, 1), (8..9, 4)] {
        assert_eq!(locator.locate(span.clone()), (line, chunk.bytes[span].into()));
    }
}
