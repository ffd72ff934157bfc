//! Fixed-width records.

use std::ops::Range;

use fastrand::Rng;
use longshore_formats::*;

use crate::encodings::named;
use crate::harness::*;
use crate::source::Source;

fn layout(widths: &[usize], unit: WidthUnit) -> FixedLayout {
    let mut end = 0;
    let next = |width| {
        end += width;
        end - width..end
    };
    let fields = widths.iter().map(next).collect();
    FixedLayout { fields, unit, record_length: None, eol: LineEnd::Lf, null: None }
}

/// For each position from the start of `span` to its end: where it is in the text, and whether
/// that is inside a character.
fn positions(source: &Source, span: &Range<usize>, unit: WidthUnit) -> Vec<(usize, bool)> {
    let is_decoded = source.decoding != named("UTF8");
    let mut positions = vec![(span.start, false)];
    for &(bytes_end, end) in source.ends.iter().filter(|e| span.start < e.1 && e.1 <= span.end) {
        let start = positions[positions.len() - 1].0;
        if unit == WidthUnit::Byte {
            let inside = 1..bytes_end - source.position(start);
            positions.extend(inside.map(|i| (if is_decoded { end } else { start + i }, true)));
        }
        positions.push((end, false));
    }
    positions
}

fn plain_record(
    source: &Source,
    span: Range<usize>,
    layout: &FixedLayout,
) -> (Vec<(Bytes, FieldKind)>, Option<Flaw>) {
    let (text, positions) = (&source.text, positions(source, &span, layout.unit));
    let at = |position: usize| positions.get(position).map_or(span.end, |found| found.0);
    let trimmed = |mut bytes: &[u8]| {
        while let [b' ', rest @ ..] | [rest @ .., b' '] = bytes {
            bytes = rest;
        }
        Bytes(bytes.to_vec())
    };
    let blanks: &[u8] = if layout.record_length.is_some() { b" \r\n" } else { b" " };
    let is_blank = |bytes: &[u8]| bytes.iter().all(|byte| blanks.contains(byte));
    let (line, width) = (&text[span.clone()], layout.fields.iter().map(|f| f.end).max().unwrap());
    if positions.len() <= width && is_blank(line) {
        return (vec![(Bytes::default(), FieldKind::Null)], None);
    }

    let mut fields = Vec::new();
    for field in &layout.fields {
        let value = trimmed(&text[at(field.start)..at(field.end)]);
        let is_null = value.0.is_empty() || layout.null.as_ref() == Some(&value.0);
        fields.push((value, if is_null { FieldKind::Null } else { FieldKind::Plain }));
    }
    if !is_blank(&text[at(width)..span.end]) {
        fields.push((trimmed(&text[at(width)..span.end]), FieldKind::Plain));
    }

    let is_inside = |position: usize| positions.get(position).is_some_and(|found| found.1);
    let split = layout.fields.iter().position(|f| is_inside(f.start) || is_inside(f.end));
    let short = layout.fields.iter().position(|f| f.end >= positions.len());
    let uncountable = layout.unit == WidthUnit::Char && str::from_utf8(line).is_err();
    let flaws = [
        text_flaw(line, None).and(first_text_flaw(&fields)),
        uncountable.then_some(Flaw::InvalidBytes { field: None }),
        match layout.record_length {
            Some(_) => b"\r\n".contains(&line[0]).then_some(Flaw::UnexpectedLineEnd),
            None => stray_cr(line, &layout.eol),
        },
        split.map(|field| Flaw::SplitCharacter { field }),
        short.map(|field| Flaw::ShortLine { field }),
    ];
    (fields, flaws.into_iter().flatten().next())
}

fn plain_read(source: &Source, layout: &FixedLayout) -> Reading {
    let text = &source.text;
    let records = match layout.record_length {
        None => split_lines(text, &layout.eol),
        Some(length) => {
            let all = positions(source, &(0..text.len()), layout.unit);
            let end = |i: usize| all.get(i + length).map_or(text.len(), |found| found.0);
            (0..all.len() - 1).step_by(length).map(|i| (all[i].0..end(i), end(i))).collect()
        }
    };
    let (mut reading, mut line) = (Reading::default(), 1);
    for (span, end) in records {
        let original = Bytes(text[span.start..end].to_vec());
        let lines = layout.record_length.map_or(count_lines(&layout.eol, &original.0), |_| 1);
        let (fields, flaw) = plain_record(source, span, layout);
        reading.rows.push(Row { line, original, fields, flaw });
        line += lines;
    }
    reading
}

#[test]
fn random_layouts_read_as_the_plain_parser_reads_them() {
    let mut rng = Rng::with_seed(8);
    for case in 0..cases(600) {
        let scale = pick(&mut rng, &[3, 6, 90]);
        let field = |rng: &mut Rng| {
            let start = rng.usize(..scale);
            start..start + rng.usize(1..scale)
        };
        let fields: Vec<_> = (0..rng.usize(1..4)).map(|_| field(&mut rng)).collect();
        let width = fields.iter().map(|field| field.end).max().unwrap();
        let layout = FixedLayout {
            fields,
            unit: pick(&mut rng, &[WidthUnit::Char, WidthUnit::Byte]),
            record_length: (rng.u8(..3) == 0).then(|| (width + rng.usize(..3)).next_multiple_of(2)),
            eol: random_line_end(&mut rng),
            null: rng.bool().then(|| b"z".to_vec()),
        };
        let eol = layout.eol.bytes();
        let rare = pick(&mut rng, &[&b"\r"[..], b"\n", b"\0", b"\r\n", &eol[..1]]);
        let pieces: &[&[u8]] = &[b"z", b"a", b"za ", b" ", eol, rare, &[b' '; 70], &[b'y'; 30]];
        let skeleton = jumble(&mut rng, pieces, if case % 100 == 0 { 700 } else { 50 });
        let frame = layout.record_length.filter(|_| layout.unit == WidthUnit::Byte);
        let source = Source::random(&mut rng, &skeleton, frame);
        let expected = plain_read(&source, &layout);
        let starts_with_line_end =
            |row: &Row| row.original.0.iter().take(2).any(|b| b"\r\n".contains(b));
        if layout.record_length.is_none() || !expected.rows.iter().take(2).any(starts_with_line_end)
        {
            source.assert_reads_as(expected, &Format::Fixed(layout), &mut rng);
        }
    }
}

#[test]
fn padding_goes_and_what_does_not_fit_is_kept() {
    let format = Format::Fixed(layout(&[2, 4], WidthUnit::Char));
    let rows = rows(" 1é b \r\n2         \n\n3 abcd e \n4 abc\n".as_bytes(), &format);
    assert_eq!(shown(&rows), ["1|é b", "2|∅", "∅", "3|abcd|e", "4|abc"]);
    assert_eq!(flaws(&rows), [None, None, None, None, Some(Flaw::ShortLine { field: 1 })]);
}

#[test]
fn byte_widths_count_the_source_s_own_bytes() {
    let format = Format::Fixed(layout(&[4, 1], WidthUnit::Byte));
    let split = Some(Flaw::SplitCharacter { field: 0 });
    assert_eq!(flaws(&rows("甲ab\n甲é\n".as_bytes(), &format)), [None, split]);

    let gbk = b"\xBC\xD7\xD2\xD2a\nabc\xBC\xD7\n";
    let rows = rows_decoded(gbk, &named("GBK"), &format);
    assert_eq!((rows[0].show().as_str(), flaws(&rows)), ("甲乙|a", vec![None, split]));
    let (sample, _) = open(gbk, &named("GBK"), 9).sample_chunk(&format, 99).unwrap();
    assert_eq!(parse_chunk(&sample, &format, &Parser::new(&format).unwrap()), rows);
}

#[test]
fn half_a_character_does_not_shift_later_records_of_fixed_length() {
    let format =
        Format::Fixed(FixedLayout { record_length: Some(3), ..layout(&[3], WidthUnit::Byte) });
    let rows = rows_decoded(b"\xBC\xD7\xD2\xBC\xD7ab c\r\n", &named("GBK"), &format);
    assert_eq!(shown(&rows), ["甲\u{fffd}", "甲a", "b c", "∅"]);
    assert_eq!(rows.iter().map(|row| row.line).collect::<Vec<_>>(), [1, 2, 3, 4]);

    // In UTF-8 the halves make a valid whole, but neither record may have its half.
    let broken = Some(Flaw::InvalidBytes { field: Some(0) });
    assert_eq!(
        flaws(&crate::harness::rows("abécdefg".as_bytes(), &format)),
        [broken, broken, None]
    );
}

#[test]
fn a_record_length_that_leaves_out_the_line_end_is_an_error() {
    let with_length = |length| {
        Format::Fixed(FixedLayout { record_length: Some(length), ..layout(&[3], WidthUnit::Char) })
    };
    for text in [&b"abc\ndef\n"[..], b"abc\r\ndef\r\n"] {
        let cut = open(text, &Decoding::default(), 9).next_chunk(&with_length(3), 99, Vec::new());
        assert!(matches!(cut, Err(ReadError::HasLineEnds)));
        assert_eq!(shown(&rows(text, &with_length(text.len() / 2))), ["abc", "def"]);
    }
    assert_eq!(shown(&rows(b"abc\r\n", &with_length(3))), ["abc", "∅"]);
}

#[test]
fn impossible_layouts_are_refused() {
    let error = |layout| Parser::new(&Format::Fixed(layout)).err().unwrap();
    let chars = |widths: &[usize]| layout(widths, WidthUnit::Char);
    assert_eq!(error(chars(&[])), DialectError::FieldCount);
    assert_eq!(error(chars(&[1, 0])), DialectError::NoWidth { field: 1 });
    assert_eq!(error(chars(&[usize::MAX])), DialectError::TooWide);
    let too_short = FixedLayout { record_length: Some(2), ..chars(&[3]) };
    assert_eq!(error(too_short), DialectError::RecordTooShort { length: 2, width: 3 });
}
