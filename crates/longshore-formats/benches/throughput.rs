//! Megabytes a second of one core, cutting and parsing generated files held in memory.
//!
//! `cargo bench -p longshore-formats -- NAME` runs the workloads whose names contain `NAME`.
//! Cutting includes one copy from memory, as a read from the page cache would.

use std::fmt::Write;
use std::hint::black_box;
use std::io::Cursor;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use longshore_formats::*;

const FILE_SIZE: usize = 8 << 20;
const CHUNK_SIZE: usize = 256 << 10;

fn words(rng: &mut Rng, count: usize) -> String {
    let words =
        ["the", "slyly", "final", "deposits", "nag", "furiously,", "above", "ironic", "ideas"];
    (0..count).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(" ")
}

/// The shape of TPC-H's lineitem.
fn lineitem(rng: &mut Rng) -> Vec<String> {
    let mut fields: Vec<_> =
        [6_000_000, 200_000, 10_000, 8, 51].map(|most| rng.u32(1..most).to_string()).into();
    fields.extend([100_000, 1, 1].map(|most| format!("{}.{:02}", rng.u32(..most), rng.u8(..100))));
    fields.extend(["N", "O", "1996-03-13", "1996-02-12", "1996-03-22"].map(String::from));
    fields.push(
        ["DELIVER IN PERSON", "NONE", "TAKE BACK RETURN", "COLLECT COD"][rng.usize(..4)].into(),
    );
    fields.push(["TRUCK", "MAIL", "REG AIR", "AIR", "FOB"][rng.usize(..5)].into());
    let count = rng.usize(2..7);
    fields.push(words(rng, count));
    fields
}

/// A lineitem row with its comment in quotes.
fn lineitem_csv(rng: &mut Rng, delimiter: &str) -> String {
    let mut fields = lineitem(rng);
    fields[15] = quoted(&fields[15]);
    fields.join(delimiter)
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn joined(count: usize, delimiter: &str, field: impl FnMut(usize) -> String) -> String {
    (0..count).map(field).collect::<Vec<_>>().join(delimiter)
}

fn file(line: &dyn Fn(&mut Rng) -> String) -> String {
    let (mut text, mut rng) = (String::new(), Rng::with_seed(1));
    while text.len() < FILE_SIZE {
        writeln!(text, "{}", line(&mut rng)).unwrap();
    }
    text
}

/// The seconds spent cutting, parsing and visiting every field, and the number of records.
fn read(bytes: Arc<[u8]>, decoding: &Decoding, format: &Format) -> ([f64; 3], usize) {
    let parser = Parser::new(format).unwrap();
    let mut input = Input::new(Box::new(Cursor::new(bytes)), decoding).unwrap();
    let (mut records, mut recycled) = (Records::default(), Vec::new());
    let (mut seconds, mut count, mut clock) = ([0.0; 3], 0, Instant::now());
    let mut lap = |step: usize| {
        let now = Instant::now();
        seconds[step] += (now - std::mem::replace(&mut clock, now)).as_secs_f64();
    };
    while let Some(chunk) = input.next_chunk(format, CHUNK_SIZE, recycled).unwrap() {
        lap(0);
        let mut from = 0;
        while from < chunk.bytes.len() {
            from = parser.parse(&chunk, from, &mut records);
            lap(1);
            for record in records.iter(&chunk) {
                assert_eq!(record.flaw(), None);
                black_box((0..record.len()).map(|i| record.field(i).bytes.len()).sum::<usize>());
            }
            count += records.len();
            lap(2);
        }
        recycled = chunk.bytes;
    }
    (seconds, count)
}

fn measure(name: &str, decoding: &Decoding, format: &Format, bytes: impl FnOnce() -> Vec<u8>) {
    if std::env::args().skip(1).any(|filter| !filter.starts_with('-') && !name.contains(&filter)) {
        return;
    }
    let bytes: Arc<[u8]> = bytes().into();
    let runs: Vec<_> = (0..25).map(|_| read(bytes.clone(), decoding, format)).collect();
    let best = |step: usize| runs.iter().map(|run| run.0[step]).fold(f64::MAX, f64::min);
    let [cut, parse, visit] = [0, 1, 2].map(|step| bytes.len() as f64 / 1e6 / best(step));
    let per_record = (best(0) + best(1)) * 1e9 / runs[0].1 as f64;
    println!("{name:22}{cut:8.0}{parse:8.0}{visit:8.0}{per_record:12.0}");
}

fn delimited_files() {
    let delimited = |name: &str, dialect: Dialect, line: &dyn Fn(&mut Rng) -> String| {
        measure(name, &Decoding::default(), &Format::Delimited(dialect), || file(line).into());
    };
    let csv = Dialect::csv;
    delimited("lineitem", csv(), &|rng| lineitem_csv(rng, ","));
    delimited("CRLF", csv(), &|rng| lineitem_csv(rng, ",") + "\r");
    delimited("all quoted", csv(), &|rng| {
        lineitem(rng).iter().map(|field| quoted(field)).collect::<Vec<_>>().join(",")
    });
    delimited("long quoted text", csv(), &|rng| {
        let text = joined(30, "\n", |_| format!("{} \"{}\"", words(rng, 12), words(rng, 2)));
        format!("{},{}", rng.u32(..), quoted(&text))
    });
    delimited("JSON in CSV", csv(), &|rng| {
        let members = joined(10, ",", |i| format!("\"key{i}\":\"{}\"", words(rng, 1 + i % 2)));
        format!("{},{}", rng.u32(..), quoted(&format!("{{{members}}}")))
    });
    delimited("200 columns", csv(), &|rng| joined(200, ",", |_| rng.u32(..30_000).to_string()));
    delimited("mostly empty", csv(), &|rng| {
        joined(60, ",", |_| if rng.u8(..10) == 0 { rng.u16(..).to_string() } else { String::new() })
    });
    delimited("inch marks", csv(), &|rng| format!("3\" hose,{}", lineitem_csv(rng, ",")));
    delimited("~|~", Dialect { delimiter: "~|~".into(), ..csv() }, &|rng| lineitem_csv(rng, "~|~"));
    delimited("TEXT", Dialect::text(), &|rng| lineitem(rng).join("\t"));
    delimited("TEXT with nulls", Dialect::text(), &|rng| {
        let or_null = |field| if rng.u8(..3) == 0 { "\\N".to_owned() } else { field };
        lineitem(&mut Rng::with_seed(7)).into_iter().map(or_null).collect::<Vec<_>>().join("\t")
    });
}

/// A lineitem row whose comment is Chinese.
fn chinese_lineitem(rng: &mut Rng) -> Vec<String> {
    let mut fields = lineitem(rng);
    fields[15] = (0..rng.usize(5..20)).map(|_| rng.char('一'..'龥')).collect();
    fields
}

fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into_owned()
}

fn named(name: &str) -> Decoding {
    Decoding { encoding: Some(Encoding::named(name).unwrap()), replace_illegal: false }
}

fn encoded_files() {
    let csv = Format::Delimited(Dialect::csv());
    let chinese = || file(&|rng| chinese_lineitem(rng).join(","));
    measure("Chinese, UTF-8", &named("UTF8"), &csv, || chinese().into());
    measure("Chinese, GBK", &named("GBK"), &csv, || gbk(&chinese()));
    measure("Chinese, UTF-16", &named("UTF-16LE"), &csv, || {
        chinese().encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
    let replacing = Decoding { replace_illegal: true, ..Decoding::default() };
    measure("Chinese, replacing", &replacing, &csv, || chinese().into());
    measure("ASCII as GBK", &named("GBK"), &csv, || file(&|rng| lineitem_csv(rng, ",")).into());
}

fn fixed_files() {
    let widths = [8, 7, 6, 2, 3, 9, 5, 5, 1, 1, 10, 10, 10, 17, 7, 66];
    let format = |unit| {
        let ends = (1..=widths.len()).map(|count| widths[..count].iter().sum::<usize>());
        let fields = ends.zip(widths).map(|(end, width)| end - width..end).collect();
        Format::Fixed(FixedLayout {
            fields,
            unit,
            record_length: None,
            eol: LineEnd::Lf,
            null: None,
        })
    };
    let padded = |row: fn(&mut Rng) -> Vec<String>, len: fn(&str) -> usize| {
        let pad =
            |(field, width): (String, usize)| field.clone() + &" ".repeat(width - len(&field));
        file(&|rng| row(rng).into_iter().zip(widths).map(pad).collect())
    };
    let (utf8, chars) = (Decoding::default(), format(WidthUnit::Char));
    measure("fixed", &utf8, &chars, || padded(lineitem, str::len).into());
    measure("fixed, Chinese", &utf8, &chars, || {
        padded(chinese_lineitem, |s| s.chars().count()).into()
    });
    measure("fixed, GBK bytes", &named("GBK"), &format(WidthUnit::Byte), || {
        gbk(&padded(chinese_lineitem, |field| gbk(field).len()))
    });
}

fn log_files() {
    let line = |rng: &mut Rng| {
        format!("{} [2024-05-06 00:15:00.25 +05:45] INFO {}", rng.u32(..), words(rng, 10))
    };
    for (name, role, pattern) in [
        ("regex, one pass", RegexRole::Groups, r"(\d+) \[([^\]]+)\] (\w+) (.*)"),
        ("regex, backtracking", RegexRole::Groups, r"^(\d.*\d) \[(.*)\] (\w*) (\w.*)"),
        ("regex delimiter", RegexRole::Delimiter, r"\s+"),
    ] {
        let layout = RegexLayout { pattern: pattern.into(), role, eol: LineEnd::Lf, null: None };
        measure(name, &Decoding::default(), &Format::Regex(layout), || file(&line).into());
    }

    let pattern = r"^(\d+) (\d+) (\d+) (\d+) (\S+) (\S+) (\S+) (\S+) (\w)/(\w) (\S+) (\S+) (\S+) \[([^\]]*)\] \[([^\]]*)\] (.*)$";
    let (role, eol) = (RegexRole::Groups, LineEnd::Lf);
    let format = Format::Regex(RegexLayout { pattern: pattern.into(), role, eol, null: None });
    let line = |rng: &mut Rng| {
        let f = lineitem(rng);
        format!("{}/{} [{}] [{}] {}", f[..9].join(" "), f[9..13].join(" "), f[13], f[14], f[15])
    };
    measure("regex, 16 groups", &Decoding::default(), &format, || file(&line).into());
}

const KEYS: &str = "l_orderkey l_partkey l_suppkey l_linenumber l_quantity l_extendedprice \
    l_discount l_tax l_returnflag l_linestatus l_shipdate l_commitdate l_receiptdate \
    l_shipinstruct l_shipmode l_comment";

/// The members of a lineitem row's object.
fn lineitem_members(rng: &mut Rng, colon: &str) -> Vec<String> {
    let member = |(i, (key, value)): (usize, (&str, String))| {
        format!("\"{key}\"{colon}{}", if i < 8 { value } else { quoted(&value) })
    };
    KEYS.split(' ').zip(lineitem(rng)).enumerate().map(member).collect()
}

fn json_files() {
    let field = |key| JsonField { path: JsonPath::name(key), rendering: JsonRendering::Scalar };
    let fields = KEYS.split(' ').map(field).collect();
    let format = Format::Json(JsonLayout { fields, ..JsonLayout::default() });
    let json = |name, text: &dyn Fn() -> String| {
        measure(name, &Decoding::default(), &format, || text().into());
    };
    let object = |rng: &mut Rng| format!("{{{}}}", lineitem_members(rng, ":").join(","));
    json("JSON lines", &|| file(&object));
    json("JSON array", &|| format!("[{}{{}}]", file(&|rng| object(rng) + ",")));
    json("JSON, indented", &|| {
        file(&|rng| format!("{{\n    {}\n}}", lineitem_members(rng, ": ").join(",\n    ")))
    });
    json("JSON, keys missing", &|| {
        file(&|rng| {
            let mut members = lineitem_members(rng, ":");
            members.retain(|_| rng.u8(..4) > 0);
            format!("{{{}}}", members.join(","))
        })
    });
}

fn main() {
    println!("{:22}{:>8}{:>8}{:>8}{:>12}", "MB/s", "cut", "parse", "visit", "ns a record");
    delimited_files();
    encoded_files();
    fixed_files();
    log_files();
    json_files();
}
