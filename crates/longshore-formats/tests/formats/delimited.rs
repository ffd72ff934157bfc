//! CSV and TEXT.

use std::io::Write;

use fastrand::Rng;
use longshore_formats::*;

use crate::harness::*;
use crate::plain_delimited;

pub fn csv() -> Format {
    Format::Delimited(Dialect::csv())
}

pub fn text() -> Format {
    Format::Delimited(Dialect::text())
}

pub fn random_dialect(rng: &mut Rng) -> Dialect {
    let long = "<>".repeat(40);
    let odd: [&[u8]; 10] = [
        b"||",
        b"~|~",
        b"|~|",
        b"|~",
        b"\xFE",
        b"\xA9",
        b"\0",
        "é".as_bytes(),
        b"\n",
        long.as_bytes(),
    ];
    loop {
        let mut dialect = if rng.u8(..3) == 0 { Dialect::text() } else { Dialect::csv() };
        if dialect.style == Style::Csv && rng.u8(..3) == 0 {
            dialect.style = Style::PostgresCsv;
        }
        if rng.bool() {
            dialect.delimiter = pick(rng, &odd).to_vec();
        }
        if rng.u8(..3) == 0 {
            dialect.quote = pick(rng, &[None, Some(b'\''), Some(0xFE), Some(0)]);
        }
        if rng.u8(..3) == 0 {
            dialect.escape = pick(rng, &[None, Some(b'\\'), Some(b'"'), Some(b'^'), Some(0xA9)]);
        }
        if rng.u8(..3) == 0 {
            dialect.null = pick(rng, &["", "\\N", "NULL", "a", "\\."]).into();
        }
        dialect.eol = random_line_end(rng);
        if dialect.check().is_ok() {
            return dialect;
        }
    }
}

/// Separators, halves of them, well-formed quoted fields and bad bytes, in any order.
pub fn hostile_text(rng: &mut Rng, dialect: &Dialect, most: usize) -> Vec<u8> {
    let Dialect { delimiter, null, .. } = dialect;
    let (eol, quote) = (dialect.eol.bytes(), dialect.quote.unwrap_or(b'"'));
    let escape = dialect.escape.unwrap_or(quote);
    let quoted = |inner: &[u8]| [delimiter, &[quote][..], inner, &[quote], delimiter].concat();
    let pieces: &[&[u8]] = &[
        b"a",
        delimiter,
        delimiter,
        eol,
        eol,
        null,
        &[quote],
        &[escape],
        &[escape, quote],
        &delimiter[..1],
        &eol[..1],
        &quoted(b""),
        &quoted(eol),
        &quoted(&[escape, quote]),
        &[delimiter, &[quote][..]].concat(),
        &[&[quote], eol].concat(),
        b"\r",
        b"\n",
        b"\r\n",
        "é".as_bytes(),
        &[b'z'; 61],
        pick(
            rng,
            &[&b"\xFF"[..], b"\0", b"\xC3", b"\\.", b"\\303", b"\\xa9", b"\\0", b"\\x", b"\\477"],
        ),
        pick(rng, &[&b"b"[..], b"f", b"n", b"r", b"t", b"v", b"1", b"x4", b"."]),
    ];
    jumble(rng, pieces, most)
}

fn assert_agrees(bytes: &[u8], dialect: Dialect, sizes: impl IntoIterator<Item = usize>) {
    let mut expected = plain_delimited::read(bytes, &dialect);
    let format = Format::Delimited(dialect);
    if expected.unclosed_quote.is_some() {
        let sample =
            parse_chunk(&Chunk::of(bytes.to_vec()), &format, &Parser::new(&format).unwrap());
        assert_eq!(sample, expected.rows, "{format:?}");
        expected.rows.pop();
    }
    assert_reads_as(&expected, bytes, &Decoding::default(), &format, sizes);
}

#[test]
fn random_dialects_and_hostile_bytes_read_as_the_plain_parser_reads_them() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..cases(1200) {
        let dialect = random_dialect(&mut rng);
        let bytes = hostile_text(&mut rng, &dialect, 80);
        assert_agrees(&bytes, dialect, some_sizes(&mut rng));
    }
}

#[test]
fn every_chunk_size_gives_the_same_records() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..cases(60) {
        let dialect = random_dialect(&mut rng);
        let mut bytes = hostile_text(&mut rng, &dialect, 60);
        bytes.truncate(150);
        assert_agrees(&bytes, dialect, 1..bytes.len() + 2);
    }
}

#[test]
fn records_are_the_same_across_batches() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..cases(8) {
        let dialect = random_dialect(&mut rng);
        let bytes: Vec<u8> = (0..60).flat_map(|_| hostile_text(&mut rng, &dialect, 500)).collect();
        assert_agrees(&bytes, dialect, [1 << 20, 70_000, 9000]);
    }
}

#[test]
fn csv_is_rfc_4180() {
    let rows = rows(b"1,3\" hose,\"a,\"\"b\"\"\r\nc\"\r\n\\.\n,\"\"\r\r\n\nlast\r", &csv());
    assert_eq!(shown(&rows), ["1|3\" hose|a,\"b\"\r\nc", "\\.", "∅|", "∅", "last"]);
    assert_eq!(rows.iter().map(|row| row.line).collect::<Vec<_>>(), [1, 3, 4, 5, 6]);
    assert_eq!(flaws(&rows), [None; 5]);
}

#[test]
fn a_flaw_names_its_field_and_spares_the_next_record() {
    let rows = rows(b"1,\"a\"b\",2\n1,a\rb\n1,2,\xE9\n\0\ngood\n", &csv());
    assert_eq!(shown(&rows), ["1|ab\"|2", "1|a\rb", "1|2|\u{fffd}", "\0", "good"]);
    let fields: Vec<_> = rows.iter().map(|row| row.flaw.and_then(|flaw| flaw.field())).collect();
    assert_eq!(fields, [Some(1), Some(1), Some(2), Some(0), None]);
    assert!(rows[1].flaw.unwrap().remedy().unwrap().contains("--eol"));
    assert!(rows[2].flaw.unwrap().remedy().unwrap().contains("--encoding"));
}

#[test]
fn long_delimiters_match_from_the_left() {
    let with = |d: &[u8]| Format::Delimited(Dialect { delimiter: d.to_vec(), ..Dialect::csv() });
    assert_eq!(shown(&rows(b"wave~~|~~|~\"m~|~n\"", &with(b"~|~"))), ["wave~|∅|m~|~n"]);
    assert_eq!(shown(&rows(b"a:::b::::c", &with(b"::"))), ["a|:b|∅|c"]);
    let thorn = rows(b"caf\xC3\xA9\xFEb\n", &with(b"\xFE"));
    assert_eq!((thorn[0].show().as_str(), thorn[0].flaw), ("café|b", None));
}

#[test]
fn text_goes_on_after_its_end_marker() {
    let rows = rows(b"\\N\t\\\\N\ta\\\tb\\\nc\n\\.\r\n\\303\\xa9\n\\351\nx\\.\nend\\", &text());
    assert_eq!(shown(&rows)[..3], ["∅|\\N|a\tb\nc", ".", "é"]);
    let expected = [
        None,
        Some(Flaw::EndMarker),
        None,
        Some(Flaw::EscapesNotText { field: 0 }),
        Some(Flaw::MisplacedEndMarker { field: 0 }),
        Some(Flaw::DanglingEscape { field: 0 }),
    ];
    assert_eq!(flaws(&rows), expected);
}

#[test]
fn only_unquoted_empty_fields_make_an_empty_row() {
    let chunk = Chunk::of(b"\n,,\r\n\"\"\n, \n".to_vec());
    let mut records = Records::default();
    Parser::new(&csv()).unwrap().parse(&chunk, 0, &mut records);
    let empty: Vec<_> = records.iter(&chunk).map(|record| record.is_empty_row()).collect();
    assert_eq!(empty, [true, true, false, false]);
}

#[test]
fn fields_past_the_limit_are_dropped_with_a_flaw() {
    for fields in [MAX_FIELDS, MAX_FIELDS + 1, MAX_FIELDS + 70, 3 * MAX_FIELDS] {
        let line = ",".repeat(fields - 1) + "\"a\"\"\n\"";
        let rows = rows(format!("a,b\n{line}\nc,d\n{line}").as_bytes(), &csv());
        let flaw = (fields > MAX_FIELDS).then_some(Flaw::TooManyFields);
        assert_eq!(flaws(&rows), [None, flaw, None, flaw]);
        let lens: Vec<_> = rows.iter().map(|row| row.fields.len()).collect();
        assert_eq!(lens, [2, MAX_FIELDS, 2, MAX_FIELDS]);
    }
}

#[test]
fn fields_are_what_postgresql_reads() {
    let database = longshore_testkit::Database::new();
    let mut client = database.client();
    client.batch_execute("CREATE TABLE t (n serial, a text, b text)").unwrap();
    let escapes = "a é \\\\ \\\t \\\n \\\r \\b \\f \\n \\r \\t \\v \\N \\q \\é \\8 \\xg \\x41 \\x7 \\101 \
                   \\501 \\303\\251 1 \"";
    let backslashed = Dialect { escape: Some(b'\\'), ..Dialect::csv() };
    let cases = [
        (Dialect::text(), "FORMAT text", escapes, ""),
        (Dialect::csv(), "FORMAT csv", "a é , \"\" \n \r \\", "\""),
        (backslashed, "FORMAT csv, ESCAPE '\\'", "a é , \\\" \\\\ \\a \n \r", "\""),
    ];
    let mut rng = Rng::with_seed(4);
    for (dialect, options, pieces, quote) in cases {
        let pieces: Vec<_> = pieces.split(' ').map(str::as_bytes).collect();
        let mut bytes = Vec::new();
        for separator in [&dialect.delimiter[..], b"\n"].repeat(500) {
            let field =
                [quote.as_bytes(), &jumble(&mut rng, &pieces, 30), quote.as_bytes()].concat();
            bytes.extend(
                [if rng.u8(..9) == 0 { &dialect.null } else { &field }, separator].concat(),
            );
        }
        let mut copy = client.copy_in(&format!("COPY t (a, b) FROM STDIN ({options})")).unwrap();
        copy.write_all(&bytes).unwrap();
        copy.finish().unwrap();
        let query = "WITH gone AS (DELETE FROM t RETURNING *)
                     SELECT coalesce(a, '∅') || '|' || coalesce(b, '∅') FROM gone ORDER BY n";
        let stored: Vec<String> =
            client.query(query, &[]).unwrap().iter().map(|r| r.get(0)).collect();
        let rows = rows(&bytes, &Format::Delimited(dialect));
        assert_eq!((shown(&rows), flaws(&rows)), (stored, vec![None; 500]));
    }
}
