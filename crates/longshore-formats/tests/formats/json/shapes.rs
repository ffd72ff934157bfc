//! The ways in which records are laid out in a file.

use fastrand::Rng;

use super::random::{Writer, layout, plain_field, plain_row, random_fields};
use super::*;
use crate::harness::{cases, count_lines, pick, some_sizes};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Lines,
    BackToBack,
    Array,
    Root,
}

pub struct File {
    pub text: String,
    pub layout: JsonLayout,
    pub rows: Vec<Row>,
}

pub fn random_file(rng: &mut Rng, shape: Shape, count: usize) -> File {
    let eol = pick(rng, &["\n", "\r\n", "\r"]);
    let (fields, indent) = (random_fields(rng), format!("{eol}  "));
    let mut layout = JsonLayout { cr_ends_lines: eol == "\r", ..layout(&fields) };
    let spaces = ["", " ", "\t", &indent];
    let spaces = &spaces[..rng.usize(1..=if shape == Shape::Lines { 3 } else { 4 })];
    let mut writer = Writer { rng, spaces };
    let (mut text, closing) = match shape {
        Shape::Lines | Shape::BackToBack => (String::new(), String::new()),
        Shape::Array => (writer.padded("["), writer.padded("]")),
        Shape::Root => {
            layout.root = Some("hits.1.rows".parse().unwrap());
            let [a, b, c, d, e] = [(); 5].map(|()| writer.value(2));
            let (open, close) = (writer.padded("["), writer.padded("]"));
            (
                format!(r#"{{"before":{a},"hits":[{b},{{"rows":{open}"#),
                format!(r#"{close},"beside":{c}}},{d}],"after":{e}}}"#),
            )
        }
    };
    let (mut rows, mut line, mut counted) = (Vec::new(), 1, 0);
    for index in 0..count {
        match shape {
            Shape::Lines => text += &eol.repeat(writer.rng.usize(usize::from(index > 0)..3)),
            Shape::Array | Shape::Root if index > 0 => text += &writer.padded(","),
            _ => text += writer.space(),
        }
        let counts_as = if layout.cr_ends_lines { LineEnd::Cr } else { LineEnd::Lf };
        line += count_lines(&counts_as, &text.as_bytes()[counted..]);
        counted = text.len();
        let record = writer.object(2);
        rows.push(plain_row(&record, line, &fields));
        text += &record;
    }
    text += &(closing + pick(writer.rng, &["", eol]));
    File { text, layout, rows }
}

const SHAPES: [Shape; 4] = [Shape::Lines, Shape::BackToBack, Shape::Array, Shape::Root];

#[test]
fn random_files_read_as_serde_json_reads_them() {
    let mut rng = Rng::with_seed(10);
    for case in 0..cases(400) {
        let count = if case % 200 < 4 { 700 } else { rng.usize(..6) };
        let File { text, layout, rows } = random_file(&mut rng, SHAPES[case % 4], count);
        let found = read_at(text.as_bytes(), &layout, some_sizes(&mut rng));
        assert_eq!(found, Outcome { rows, damage: None }, "{text}");
    }
}

#[test]
fn every_chunk_size_gives_the_same_records() {
    let mut rng = Rng::with_seed(11);
    for shape in SHAPES {
        let File { text, layout, rows } = random_file(&mut rng, shape, 4);
        assert_eq!(read_at(text.as_bytes(), &layout, 1..=text.len()).rows, rows);
    }
}

#[test]
fn utf_16_gives_the_same_fields_and_lines() {
    let mut rng = Rng::with_seed(12);
    for case in 0..cases(40) {
        let File { text, layout, rows } = random_file(&mut rng, SHAPES[case % 4], 30);
        let unit = pick(&mut rng, &[u16::to_le_bytes, u16::to_be_bytes]);
        let bytes: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
        let found = read_at(&bytes, &layout, [1, 700]);
        let summary = |rows: Vec<Row>| rows.into_iter().map(|row| (row.line, row.fields, row.flaw));
        assert!(found.damage.is_none() && summary(found.rows).eq(summary(rows)), "{text}");
    }
}

fn outside(text: &str, layout: &JsonLayout, paths: &[&str]) -> Result<Vec<JsonValue>, ReadError> {
    let input = open(text.as_bytes(), &Decoding::default(), 50);
    values_outside_root(input, layout, &scalars(paths).fields)
}

#[test]
fn values_before_and_after_the_root_are_found() {
    let mut rng = Rng::with_seed(13);
    let paths = ["before", "before.a", "hits.0", "hits.1.beside", "hits.2.0", "after.n.b", "none"];
    for _ in 0..cases(150) {
        let count = rng.usize(..9);
        let File { text, layout, .. } = random_file(&mut rng, Shape::Root, count);
        let found = outside(&text, &layout, &paths).unwrap();
        let found: Vec<_> = found.into_iter().map(|v| (Bytes(v.text.into()), v.kind)).collect();
        assert_eq!(found, paths.map(|path| plain_field(&text, path, JsonRendering::Scalar)));
    }
}

#[test]
fn pages_each_have_the_root_and_must_agree_outside_it() {
    let (text, layout) =
        (r#"{"p":1,"d":[{"a":1}],"v":7} {"p":2,"d":{"a":2},"v":7}"#, rooted("d", &["a"]));
    assert_eq!(values(text, &layout), ["1", "2"]);
    assert_eq!(outside(text, &layout, &["v"]).unwrap()[0].text, "7");
    assert!(outside(text, &layout, &["p"]).unwrap_err().to_string().contains("not the same"));
}

#[test]
fn files_as_people_save_them_give_the_same_records() {
    for text in [
        "\u{feff}{\"a\":1}\r\n\r\n \t\r\n{\"a\":2}\r\n\r\n",
        "{\"a\":1}\r{\"a\":2}\r",
        "\u{feff}{\"a\":1}\n\u{feff}{\"a\":2}\n",
        "\u{feff}[{\"a\":1}]\u{feff}[]\n[{\"a\":2}]",
        "[\n{\"a\":1},\n{\"a\":2},\n]\n",
        "[{\"a\":1}\n,{\"a\":2}\n]",
        "{\"a\":1},\n{\"a\":2},\n",
        "{\"a\":1},\n{\"a\":2}\n",
        "{\"a\":1},{\"a\":2}",
    ] {
        assert_eq!(values(text, &scalars(&["a"])), ["1", "2"], "{text:?}");
    }
    for text in ["", " \n\n", "[]", "[\n]\n"] {
        assert_eq!(values(text, &scalars(&["a"])), [""; 0]);
    }
}

#[test]
fn a_first_record_longer_than_the_sample_is_still_one_record() {
    let inner = vec!["{\"a\":0}"; 20_000];
    for separator in [",", "\n,\n", ",\n"] {
        let text = format!("{{\"a\":1,\"n\":[\n{}]}}\n{{\"a\":2}}", inner.join(separator));
        assert_eq!(values(text, &scalars(&["a"])), ["1", "2"]);
    }
}

#[test]
fn a_sample_shows_json_and_its_likely_roots() {
    assert!(looks_like_json(b" [ {\"a\": ") && looks_like_json(b"{\n\"a\":1}"));
    assert!(!looks_like_json(b"{1,2},x") && !looks_like_json(b"[INFO] up"));
    let roots = likely_json_roots(br#"{"ids":[1],"hits":{"n":2,"hits":[{"a":1},{"a"#);
    assert_eq!(roots.iter().map(JsonPath::to_string).collect::<Vec<_>>(), ["hits.hits", "hits"]);
}
