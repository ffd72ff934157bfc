//! Reading, detecting and checking settings.

use longshore_formats::*;

#[test]
fn separators_may_be_literal_escaped_or_url_encoded() {
    let cases: [(&str, &[u8]); 10] = [
        ("~|~", b"~|~"),
        ("þ", "þ".as_bytes()),
        (r"\t\n\r\\t", b"\t\n\r\\t"),
        (r"\x01\xfE\001", b"\x01\xFE\x01"),
        ("%01%0d%0A%2509", b"\x01\r\n%09"),
        ("%", b"%"),
        ("%%7%zz%+1", b"%%7%zz%+1"),
        (r"\", b"\\"),
        (r"\N\400", br"\N\400"),
        ("", b""),
    ];
    for (written, bytes) in cases {
        assert_eq!(decode_separator(written).unwrap(), bytes, "{written}");
    }
    assert_eq!(decode_separator(r"\x1"), Err(DialectError::BadHexEscape));
}

#[test]
fn only_a_file_of_lone_crs_is_detected_as_one() {
    let detect = |text: &str| LineEnd::detect(text.as_bytes(), Some(b'"'));
    for text in ["a\rb", "a\rb\r", "a\r\rb\rc\n", "\"a\nb\",c\rd\r", "3\" hose\rb\r"] {
        assert_eq!(detect(text), LineEnd::Cr, "{text:?}");
    }
    for text in
        ["", "a", "a\r", "a\r\r\nb\r\r\n", "a\rb\nc\n", "a\nb\rc\rd\r", "\"a\r\"\"\rb\r\"\n"]
    {
        assert_eq!(detect(text), LineEnd::Lf, "{text:?}");
    }
}

#[test]
fn ambiguous_dialects_are_refused_by_name() {
    let (csv, text) = (Dialect::csv, Dialect::text);
    let exact = |bytes: &str| LineEnd::Exact(bytes.into());
    for (dialect, message) in [
        (Dialect { delimiter: vec![], ..csv() }, "delimiter is empty"),
        (Dialect { eol: exact(""), ..csv() }, "line end is empty"),
        (Dialect { delimiter: "\",\"".into(), ..csv() }, "delimiter holds the quote"),
        (Dialect { delimiter: "|\r".into(), ..csv() }, "delimiter holds the line end"),
        (Dialect { eol: exact(",\n"), ..csv() }, "line end holds the delimiter"),
        (Dialect { quote: Some(b'\n'), ..csv() }, "line end holds the quote"),
        (Dialect { null: "a,b".into(), ..csv() }, "null marker holds the delimiter"),
        (Dialect { null: "\"\"".into(), ..csv() }, "null marker holds the quote"),
        (Dialect { null: vec![0], ..csv() }, "without NUL"),
        (Dialect { delimiter: "\\".into(), ..text() }, "delimiter holds the escape"),
        (Dialect { delimiter: "n".into(), ..text() }, "lower-case letter"),
        (Dialect { quote: Some(b'"'), ..text() }, "no quoting"),
    ] {
        let error = Parser::new(&Format::Delimited(dialect)).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}
