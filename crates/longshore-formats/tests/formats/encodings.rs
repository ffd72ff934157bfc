//! Encodings, and the repair of illegal characters.

use fastrand::Rng;
use longshore_formats::*;

use crate::delimited::{csv, hostile_text, random_dialect};
use crate::harness::*;
use crate::plain_delimited;
use crate::source::Source;

pub fn named(name: &str) -> Decoding {
    Decoding { encoding: Some(Encoding::named(name).unwrap()), replace_illegal: false }
}

fn replacing(name: &str) -> Decoding {
    Decoding { replace_illegal: true, ..named(name) }
}

fn delimited_by(delimiter: &[u8]) -> Format {
    Format::Delimited(Dialect { delimiter: delimiter.to_vec(), ..Dialect::text() })
}

#[test]
fn encoded_files_read_as_their_text_and_keep_their_own_bytes() {
    let mut rng = Rng::with_seed(6);
    for case in 0..cases(400) {
        let dialect = random_dialect(&mut rng);
        let skeleton = hostile_text(&mut rng, &dialect, if case % 50 == 0 { 4000 } else { 60 });
        let source = Source::random(&mut rng, &skeleton, None);
        let mut expected = plain_delimited::read(&source.text, &dialect);
        if expected.unclosed_quote.is_some() {
            expected.rows.pop();
        }
        let format = Format::Delimited(dialect);
        if replacing("GBK").check(&format).is_ok() {
            source.assert_reads_as(expected, &format, &mut rng);
        }
    }
}

/// Every sequence of one and two bytes beyond ASCII that could be a character, and longer ones.
fn candidate_codes(name: &str) -> Vec<Vec<u8>> {
    let pairs = |first: u8, second: u8| {
        (first..=0xFE).flat_map(move |a| (second..=0xFE).map(move |b| [a, b]))
    };
    let mut codes: Vec<_> = (0x80..=0xFF).map(|byte| vec![byte]).collect();
    match name {
        "GBK" | "GB18030" | "BIG5" | "SJIS" | "UHC" => {
            codes.extend(pairs(0x81, 0x40).map(Vec::from))
        }
        _ if name.starts_with("EUC") => codes.extend(pairs(0x8E, 0xA0).map(Vec::from)),
        _ => {}
    }
    if name == "EUC_JP" {
        codes.extend(pairs(0xA1, 0xA1).map(|[a, b]| vec![0x8F, a, b]));
    } else if name == "GB18030" {
        let digit = |byte: u8, step: u8| b'0' + byte / step % 10;
        codes.extend(
            pairs(0x81, 0x81).step_by(3).map(|[a, b]| vec![a, digit(b, 3), b, digit(b, 1)]),
        );
        codes.push(b"\x81\x35\xF4\x37".to_vec());
    }
    codes
}

#[test]
fn every_character_is_what_postgresql_reads() {
    let database = longshore_testkit::Database::new();
    let mut client = database.client();
    let function = "CREATE FUNCTION read(code bytea, encoding text) RETURNS text LANGUAGE plpgsql AS
        $$ BEGIN RETURN convert_from(code, encoding); EXCEPTION WHEN data_exception THEN RETURN NULL; END $$";
    client.batch_execute(function).unwrap();
    let format = Format::Delimited(Dialect { escape: None, ..Dialect::text() });
    let parser = Parser::new(&format).unwrap();
    let mut compared = 0;
    for name in Encoding::all().map(Encoding::name).filter(|name| !name.contains('-')) {
        let codes = candidate_codes(name);
        let query = "SELECT array_agg(read(code, $2) ORDER BY n)
                     FROM unnest($1::bytea[]) WITH ORDINALITY AS codes (code, n)";
        let theirs: Vec<Option<String>> = client.query_one(query, &[&codes, &name]).unwrap().get(0);
        let input = open(&codes.join(&b'\n'), &named(name), 1 << 20);
        let ours = read_on(input, &format, &parser, 1 << 20).rows;
        assert_eq!(ours.len(), codes.len(), "{name}");
        for ((code, theirs), ours) in codes.iter().zip(theirs).zip(ours) {
            let ours = ours.flaw.is_none().then(|| ours.show());
            let is_ibm_extension = name == "EUC_JP" && code.len() == 3 && code[1] >= 0xF3;
            if theirs.as_deref() != Some("\u{fffd}") && !(is_ibm_extension && ours.is_none()) {
                assert_eq!(ours, theirs, "{name} {code:X?}");
            }
        }
        compared += 1;
    }
    assert_eq!(compared, 36);
}

#[test]
fn names_are_postgresql_s_or_iana_s() {
    for (given, name) in [
        ("iso-8859-1", "LATIN1"),
        ("Shift JIS", "SJIS"),
        ("windows-1252", "WIN1252"),
        ("gb2312", "EUC_CN"),
        ("KOI8-R", "KOI8R"),
        ("utf-8", "UTF8"),
        ("utf16le", "UTF-16LE"),
    ] {
        assert_eq!(Encoding::named(given).unwrap().name(), name);
    }
    assert!(Encoding::all().all(|encoding| Encoding::named(encoding.name()) == Ok(encoding)));
    assert!(Encoding::named("ansi").unwrap_err().to_string().contains("WIN1252"));
}

#[test]
fn half_a_character_leaves_the_separator_standing() {
    let bytes = b"1,\xBB\n2,\xC0,x\n3,\x810,y\n4,\xB0\xD7";
    let rows = rows_decoded(bytes, &named("GB18030"), &delimited_by(b","));
    assert_eq!(shown(&rows), ["1|\u{fffd}", "2|\u{fffd}|x", "3|\u{fffd}0|y", "4|白"]);
    let broken = Some(Flaw::InvalidBytes { field: Some(1) });
    assert_eq!(flaws(&rows), [broken, broken, broken, None]);

    // Both pairs are well formed and neither has a meaning, but only one hides the delimiter.
    let rows = rows_decoded(b"a\xA3|b\xA3\\\nc", &replacing("GBK"), &delimited_by(b"|"));
    assert_eq!((shown(&rows), rows[0].fields.len()), (vec!["a?|b?".to_owned(), "c".to_owned()], 2));
}

#[test]
fn each_illegal_byte_is_replaced_on_its_own() {
    let rows =
        rows_decoded(b"a\0b,\xE7\x94x,\xF0\x9F\x98,\xC3\xA9\xA9", &replacing("UTF8"), &csv());
    assert_eq!((shown(&rows), rows[0].flaw), (vec!["a b|??x|???|é?".to_owned()], None));
}

#[test]
fn separators_that_decoding_could_make_or_lose_are_refused() {
    let error = |decoding: Decoding, format: Format| {
        open(b"a", &decoding, 9).next_chunk(&format, 9, Vec::new()).err().unwrap().to_string()
    };
    assert!(error(replacing("UTF8"), delimited_by(b" ")).contains("space or ?"));
    let null = Format::Delimited(Dialect { null: b"?".to_vec(), ..Dialect::csv() });
    assert!(error(replacing("UTF8"), null).contains("null marker"));
    assert!(error(replacing("UTF8"), delimited_by(b"\0")).contains("after decoding"));
    assert!(error(named("LATIN1"), delimited_by(b"\xFE")).contains("after decoding"));
}

#[test]
fn separators_translate_both_ways() {
    let mut format = delimited_by(b"\xFE");
    open(b"", &named("LATIN1"), 9).translate(&mut format);
    assert_eq!(shown(&rows_decoded(b"\xE9\xFE\x80", &named("LATIN1"), &format)), ["é|\u{80}"]);
    assert_eq!(open(b"", &named("LATIN1"), 9).encode("þ\n甲".as_bytes()), b"\xFE\n?");
    assert_eq!(open(b"", &named("GB18030"), 9).encode("甲😀".as_bytes()), b"\xBC\xD7\x949\xFC6");
}

#[test]
fn a_mark_selects_utf_16_and_the_preamble_keeps_its_bytes() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let title = "甲".repeat(100_000);
    let bytes = [utf16(&format!("\u{feff}{title}\r\nné\r\n😀\r\n")), vec![b'x']].concat();
    for decoding in [Decoding::default(), named("UTF-16")] {
        let mut input = open(&bytes, &decoding, 999);
        assert_eq!((input.mark(), input.encode(b"\n")), (&b"\xFF\xFE"[..], utf16("\n")));
        assert_eq!(input.skip_lines(1, &LineEnd::Lf).unwrap(), 1);
        assert_eq!(input.sample(5).unwrap(), ("né\r\n".as_bytes(), false));
        assert_eq!(input.take(5, &LineEnd::Lf).unwrap(), utf16("né\r\n"));
        let rows = read_on(input, &csv(), &Parser::new(&csv()).unwrap(), 99).rows;
        assert_eq!((rows[0].line, rows[0].show()), (3, "😀".to_owned()));
        assert_eq!((&rows[1].original.0[..], rows[1].flaw.is_some()), (&b"x"[..], true));
    }
}

#[test]
fn a_missing_or_contradicted_mark_is_an_error() {
    let open = |bytes: &'static [u8], name| Input::new(Box::new(bytes), &named(name)).err();
    assert!(matches!(open(b"a\0", "UTF-16"), Some(ReadError::NoByteOrder)));
    assert!(matches!(open(b"\xEF\xBB\xBFa", "GBK"), Some(ReadError::WrongMark { .. })));
    assert!(matches!(open(b"\xFF\xFEa\0", "LATIN1"), Some(ReadError::WrongMark { .. })));
}

#[test]
fn any_bytes_in_any_encoding_are_accounted_for() {
    let mut rng = Rng::with_seed(7);
    for encoding in Encoding::all().filter(|encoding| encoding.name() != "UTF-16") {
        let mut bytes = vec![b'a'];
        let mut byte = || {
            let any = rng.u8(..);
            pick(&mut rng, &[any, any, any | 0x80, b'0', b'|', b'\n', 0])
        };
        bytes.extend(std::iter::repeat_with(&mut byte).take(cases(5000)));
        let decoding = Decoding { encoding: Some(encoding), replace_illegal: rng.bool() };
        let format =
            Format::Delimited(Dialect { quote: None, delimiter: b"|".to_vec(), ..Dialect::csv() });
        let rows = rows_decoded(&bytes, &decoding, &format);
        assert!(rows.iter().flat_map(|row| &row.original.0).eq(&bytes), "{encoding}");
        let is_about_bytes =
            |flaw| matches!(flaw, Some(Flaw::InvalidBytes { .. } | Flaw::Nul { .. }));
        assert!(!decoding.replace_illegal || !flaws(&rows).into_iter().any(is_about_bytes));
    }
}
