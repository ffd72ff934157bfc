//! Regular expressions.

use fastrand::Rng;
use longshore_formats::*;
use regex::bytes::{Regex, RegexBuilder};

use crate::harness::*;

fn layout(pattern: &str, role: RegexRole) -> RegexLayout {
    RegexLayout { pattern: pattern.into(), role, eol: LineEnd::Lf, null: Some(b"-".to_vec()) }
}

fn groups(pattern: &str) -> Format {
    Format::Regex(layout(pattern, RegexRole::Groups))
}

/// The fields that the pattern, as written, gives.
fn plain_fields<'a>(
    regex: &Regex,
    role: RegexRole,
    line: &'a [u8],
) -> Option<Vec<Option<&'a [u8]>>> {
    if role == RegexRole::Delimiter {
        return Some(regex.split(line).map(Some).collect());
    }
    let has_names = regex.capture_names().any(|name| name.is_some());
    let captures = regex.captures(line)?;
    let groups = captures.iter().zip(regex.capture_names()).skip(1);
    let fields = groups.filter(|(_, name)| name.is_some() == has_names);
    Some(fields.map(|(group, _)| group.map(|group| group.as_bytes())).collect())
}

fn plain_read(text: &[u8], regex: &Regex, layout: &RegexLayout) -> Reading {
    let (mut reading, mut line) = (Reading::default(), 1);
    for (span, end) in split_lines(text, &layout.eol) {
        let (content, original) = (&text[span.clone()], Bytes(text[span.start..end].to_vec()));
        let found = plain_fields(regex, layout.role, content);
        let no_match = (found.is_none() && !content.is_empty()).then_some(Flaw::NoMatch);
        let flaw = text_flaw(content, None).or(stray_cr(content, &layout.eol)).or(no_match);
        let field = |value: Option<&[u8]>| {
            let is_null = value.is_none() || value == layout.null.as_deref();
            let kind = if is_null { FieldKind::Null } else { FieldKind::Plain };
            (Bytes(value.unwrap_or_default().to_vec()), kind)
        };
        let fields = found.unwrap_or(vec![Some(content)]).into_iter().map(field).collect();
        let lines = count_lines(&layout.eol, &original.0);
        reading.rows.push(Row { line, original, fields, flaw });
        line += lines;
    }
    reading
}

#[test]
fn hostile_lines_read_as_the_regex_crate_reads_them() {
    let mut rng = Rng::with_seed(9);
    for (role, pattern) in [
        (RegexRole::Groups, r"^(\w+) (.*)$"),
        (RegexRole::Groups, r"(\d+)|([é-ü]+)(-)?"),
        (RegexRole::Groups, r"(?<word>\b\S+\b)( |$)(?<rest>[^1]*)"),
        (RegexRole::Groups, r"(?i)(\x{212A})(.*?)\B(.)"),
        (RegexRole::Delimiter, r"\s+"),
        (RegexRole::Delimiter, r"(\d|é)\b"),
    ] {
        let regex = RegexBuilder::new(pattern).dot_matches_new_line(true).build().unwrap();
        for _ in 0..cases(3) {
            let layout = RegexLayout { eol: random_line_end(&mut rng), ..layout(pattern, role) };
            let eol = layout.eol.bytes();
            let mut pieces = ["k", "a", "1", "-", " ", "é", "٣", "\u{a0}", "\r", "\n"]
                .map(str::as_bytes)
                .to_vec();
            pieces.extend([eol, eol, eol, &eol[..1], pick(&mut rng, &[b"\xFF", b"\0"])]);
            let bytes: Vec<_> = (0..40).flat_map(|_| jumble(&mut rng, &pieces, 30)).collect();
            let (expected, format) = (plain_read(&bytes, &regex, &layout), Format::Regex(layout));
            assert_reads_as(&expected, &bytes, &Decoding::default(), &format, some_sizes(&mut rng));
        }
    }
}

#[test]
fn random_runs_and_literals_read_as_the_regex_crate_reads_them() {
    let mut rng = Rng::with_seed(18);
    let atoms =
        [r"\d", r"\S", r"\w", ".", "[^a]", "a", " ", "(?:a1)", "é", "(?i:a)", r"(\d)", "^", "$"];
    let counts = ["", "", "+", "+", "*", "?", "{2}", "{1,2}", "{0}", "+?"];
    for _ in 0..cases(150) {
        let mut part = || format!("(?:{}){}", pick(&mut rng, &atoms), pick(&mut rng, &counts));
        let pattern = format!("{}({}{})({}){}", part(), part(), part(), part(), part());
        let regex = Regex::new(&pattern).unwrap();
        let bytes =
            jumble(&mut rng, &[b"\n", b"a", b"A", b"1", b" ", b"a1", b"\n", "é".as_bytes()], 300);
        let layout = layout(&pattern, RegexRole::Groups);
        // The regex crate forgets a group that is repeated no times.
        if !pattern.contains(r"(\d)){0}") {
            let (expected, format) = (plain_read(&bytes, &regex, &layout), Format::Regex(layout));
            assert_eq!(
                read_on(
                    open(&bytes, &Decoding::default(), 999),
                    &format,
                    &Parser::new(&format).unwrap(),
                    999
                ),
                expected,
                "{pattern}"
            );
        }
    }
}

#[test]
fn a_pattern_that_would_backtrack_for_ever_still_ends() {
    let text = format!("{0}\n{0}b\n", "a".repeat(5000));
    let rows = rows(text.as_bytes(), &groups("^(a*)a*a*a*a*a*a*b"));
    assert_eq!((flaws(&rows), rows[1].show().len()), (vec![Some(Flaw::NoMatch), None], 5000));
}

#[test]
fn named_groups_name_the_fields() {
    let format = groups(r"^(?P<id>\d+) (\[(?P<at>[^\]]+)\] )?(?P<message>.*)$");
    assert_eq!(Parser::new(&format).unwrap().field_names().unwrap(), ["id", "at", "message"]);
    assert_eq!(Parser::new(&groups("(a)")).unwrap().field_names(), None);
    let rows = rows(b"1 [noon] D:\\new\r\n-- rotated --\n2 -", &format);
    assert_eq!(shown(&rows), ["1|noon|D:\\new", "-- rotated --", "2|∅|∅"]);
    assert_eq!(flaws(&rows), [None, Some(Flaw::NoMatch), None]);
}

#[test]
fn one_batch_serves_several_patterns() {
    let (chunk, mut records) = (Chunk::of(b"ab".to_vec()), Records::default());
    for (pattern, fields) in [("(a)", 1), ("(a)(b)", 2), ("(b)", 1)] {
        Parser::new(&groups(pattern)).unwrap().parse(&chunk, 0, &mut records);
        let record = records.iter(&chunk).next().unwrap();
        assert_eq!((record.len(), record.flaw()), (fields, None));
    }
}

#[test]
fn a_line_of_too_many_fields_is_flawed() {
    let format = Format::Regex(layout(",", RegexRole::Delimiter));
    let rows = rows((",".repeat(2 * MAX_FIELDS) + "\na").as_bytes(), &format);
    assert_eq!(flaws(&rows), [Some(Flaw::TooManyFields), None]);
}

#[test]
fn useless_patterns_are_refused() {
    let error = |pattern, role| Parser::new(&Format::Regex(layout(pattern, role))).err().unwrap();
    assert!(error("(a", RegexRole::Groups).to_string().contains("unclosed group"));
    assert_eq!(error("a", RegexRole::Groups), DialectError::NoGroups);
    assert_eq!(error(r"\s*", RegexRole::Delimiter), DialectError::MatchesNothing);
    assert_eq!(error("(a{1000}){1000}", RegexRole::Groups), DialectError::PatternTooBig);
}
