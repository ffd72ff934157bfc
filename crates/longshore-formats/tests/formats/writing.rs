//! Whatever the writer does not refuse, the parser gives back.

use fastrand::Rng;
use longshore_formats::write::{self, Alignment, Column, Kind, Layout, Settings, Writer};
use longshore_formats::*;

use crate::harness::{open, pick, read_on};

type Values = Vec<Option<String>>;

const PIECES: [&str; 26] = [
    "a",
    "N",
    "NULL",
    "1",
    " ",
    ",",
    "|",
    "~",
    "\"",
    "'",
    "\\",
    "^",
    ".",
    "\t",
    "\n",
    "\r",
    "\x01",
    "\x0b",
    "$",
    "é",
    "§",
    "表",
    "功",
    "😀",
    "\u{feff}",
    "0123456789abcdefghijklmnopqrstuvwxyz",
];

fn writer(layout: Layout, encoding: Option<Encoding>, count: usize) -> Result<Writer, String> {
    let columns = vec![Column { name: "c".into(), kind: Kind::Text }; count];
    Writer::new(&Settings { layout, encoding, byte_order_mark: false, lossy: false }, &columns)
}

fn line(values: &Values) -> Vec<u8> {
    let field = |value: &Option<String>| match value {
        Some(text) => write::copy_line([&**text]).split_last().unwrap().1.to_vec(),
        None => b"\\N".to_vec(),
    };
    [values.iter().map(field).collect::<Vec<_>>().join(&b'\t'), vec![b'\n']].concat()
}

/// Writes the rows that can be written, checks that they read back, and counts them.
fn round_trip(
    mut writer: Writer,
    format: &Format,
    encoding: Option<Encoding>,
    rows: Vec<Values>,
) -> usize {
    let mut file = writer.framing(b"").head;
    let mut written = rows;
    written.retain(|values| {
        let len = file.len();
        writer.row(&line(values), &mut file).inspect_err(|_| file.truncate(len)).is_ok()
    });
    let input = open(&file, &Decoding { encoding, ..Decoding::default() }, usize::MAX);
    let read = read_on(input, format, &Parser::new(format).unwrap(), 1 << 20).rows;
    for (row, values) in read.iter().zip(&written) {
        let fields = row.fields.iter().map(|(bytes, kind)| {
            (*kind != FieldKind::Null).then(|| String::from_utf8_lossy(&bytes.0).into_owned())
        });
        assert_eq!(
            (&fields.collect(), row.flaw),
            (values, None),
            "{format:?} {encoding:?} {row:?}"
        );
    }
    assert_eq!(read.len(), written.len(), "{format:?} {encoding:?}");
    written.len()
}

fn random_rows(rng: &mut Rng, columns: usize) -> Vec<Values> {
    let mut value = || {
        let len = pick(rng, &[0, 1, 1, 1, 2, 2, 3, 8]);
        (rng.u8(..8) > 0).then(|| (0..len).map(|_| pick(rng, &PIECES)).collect())
    };
    (0..40).map(|_| (0..columns).map(|_| value()).collect()).collect()
}

fn random_line_end(rng: &mut Rng) -> LineEnd {
    let exact = pick(rng, &["", "", "\n", "\r\n", "\r", "$", "$$", "~$~", "\x01\n"]);
    if exact.is_empty() { LineEnd::Lf } else { LineEnd::Exact(exact.into()) }
}

fn random_encoding(rng: &mut Rng) -> Option<Encoding> {
    Encoding::named(pick(rng, &["", "", "", "", "UTF-16", "UTF-16BE", "GB18030", "SJIS", "BIG5"]))
        .ok()
}

#[test]
fn delimited_rows_read_back_or_are_refused() {
    let (mut rng, mut written) = (Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let style = pick(&mut rng, &[Style::Csv, Style::Text]);
        let quote = pick(&mut rng, &[Some(b'"'), Some(b'"'), Some(b'\''), None]);
        let dialect = Dialect {
            style,
            delimiter: pick(&mut rng, &[",", "\t", "|", "||", "~|~", "§", " ", "N|", "\t|"]).into(),
            quote: quote.filter(|_| style == Style::Csv),
            escape: pick(&mut rng, &[Some(b'\\'), Some(b'\\'), Some(b'^'), None]),
            null: pick(&mut rng, &["", "\\N", "NULL", "a", "^^", "~", "\\\\a"]).into(),
            eol: random_line_end(&mut rng),
        };
        let (columns, encoding) = (rng.usize(1..=5), random_encoding(&mut rng));
        let force_quote = dialect.quote.is_some() && rng.u8(..8) == 0;
        let layout = Layout::Delimited { dialect: dialect.clone(), force_quote };
        let Ok(writer) = writer(layout, encoding, columns) else { continue };
        let holds_all = dialect.quote.is_some() && encoding.is_none();
        let rows = random_rows(&mut rng, columns);
        let count = round_trip(writer, &Format::Delimited(dialect), encoding, rows);
        assert!(count == 40 || !holds_all);
        written += count;
    }
    assert!(written > 50_000, "{written}");
}

#[test]
fn fixed_width_rows_read_back_or_are_refused() {
    let (mut rng, mut written) = (Rng::with_seed(2), 0);
    for _ in 0..1500 {
        let mut end = 0;
        let mut field = |rng: &mut Rng| {
            let start = end + pick(rng, &[0, 0, 2]);
            end = start + pick(rng, &[2, 4, 8, 80]);
            start..end
        };
        let mut fields: Vec<_> = (0..rng.usize(1..=3)).map(|_| field(&mut rng)).collect();
        rng.shuffle(&mut fields);
        let layout = FixedLayout {
            fields,
            unit: pick(&mut rng, &[WidthUnit::Char, WidthUnit::Byte]),
            record_length: pick(&mut rng, &[None, None, Some(end), Some(end + 2)]),
            eol: random_line_end(&mut rng),
            null: pick(&mut rng, &[None, Some("NULL"), Some("é"), Some(" "), Some("N ")])
                .map(Vec::from),
        };
        let (columns, encoding) = (layout.fields.len(), random_encoding(&mut rng));
        let alignment = pick(&mut rng, &[Alignment::Left, Alignment::Right]);
        let Ok(writer) = writer(Layout::Fixed(layout.clone(), alignment), encoding, columns) else {
            continue;
        };
        let rows = random_rows(&mut rng, columns);
        written += round_trip(writer, &Format::Fixed(layout), encoding, rows);
    }
    assert!(written > 6_000, "{written}");
}

#[test]
fn every_encoding_gives_back_each_character_that_it_takes() {
    let characters = ('\u{80}'..='\u{17f}').chain(('\u{180}'..='\u{1ffff}').step_by(29));
    let rows: Vec<Values> = characters.map(|it| vec![Some(format!("x{it}"))]).collect();
    for encoding in Encoding::all() {
        let layout = Layout::Delimited { dialect: Dialect::csv(), force_quote: false };
        let writer = writer(layout, Some(encoding), 1).unwrap();
        let count =
            round_trip(writer, &Format::Delimited(Dialect::csv()), Some(encoding), rows.clone());
        match encoding.name() {
            "US-ASCII" => assert_eq!(count, 0),
            "UTF8" | "UTF-16" | "UTF-16LE" | "UTF-16BE" | "GB18030" => {
                assert_eq!(count, rows.len())
            }
            _ => assert!((1..rows.len()).contains(&count), "{encoding}"),
        }
    }
}
