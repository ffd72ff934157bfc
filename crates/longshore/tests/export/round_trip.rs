//! Random tables through every format, dialect and encoding, and back by `load` and by psql.

use std::process::Command;

use fastrand::Rng;
use longshore_formats::write::{Column, Kind, Layout, Settings, Writer};
use longshore_formats::{Dialect, Encoding};
use longshore_testkit::on_cluster;

use crate::lab::Lab;

/// Each type, and values between bars. Text columns get random ones instead.
const TYPES: [(&str, &str); 23] = [
    ("text", ""),
    ("varchar(80)", ""),
    ("text[]", r#"{}|{a,NULL,"NULL",""}|{{"a b","c\"d"},{"e\\f","{,}"}}|[0:1]={x,y}"#),
    ("char(4)", "a|ab|abcd"),
    ("bigint", "0|-9223372036854775808|9223372036854775807"),
    ("int[]", "{1,NULL,-3}|{{1,2},{3,4}}"),
    ("numeric", "0.00|-1.50|NaN|12345678901234567890.000000000000000000001"),
    ("float8", "-0|0.1|0.30000000000000004|1e308|5e-324|NaN|Infinity|-Infinity"),
    ("float4[]", "{1.1,NaN,-Infinity,3.4028235e38}"),
    ("bool", "t|f"),
    ("bool[]", "{t,f,NULL}"),
    ("bytea", r"\x|\x005c0aff"),
    ("date", "2025-04-03|0044-03-15 BC|infinity|12345-01-02"),
    (
        "timestamptz",
        "2025-10-26 00:30:00.000001+00|2025-10-26 01:30+00|1800-01-02 03:04+00|-infinity",
    ),
    ("timetz", "24:00+05:30|01:02:03.4-11"),
    ("interval", "-1 day +02:00|-1 day -02:00|1 year -2 days 00:00:00.5|-1 mon -1 day|0"),
    ("money", "-1234.56|0"),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("jsonb", r#"{"a": [1, null, "x\ny"]}|"text"|1.50|[]|true|"""#),
    ("json", r#"{"b":1,  "b":"\u00e9"}|[ 1e2 ]|"null""#),
    ("jsonb[]", r#"{"[1]","null",NULL}"#),
    ("daterange", "[2025-02-01,2025-03-04)|empty"),
    ("pair", r#"(1,"a,b")|(,)|(2,"")"#),
];

const TAME: [&str; 5] = ["a", "N", "x y", "1.5", "=1+1"];
const WILD: [&str; 19] = [
    ",", ";", "|", "~", "\"", "'", "\\", "\\N", "\\.", "NULL", "\t", "\n", "\r", "\r\n", " ", "$",
    "\x01", "\x08", "^",
];
/// 功, 表 and ソ end in the byte of a backslash in some encodings.
const FOREIGN: &str = "éüşЖαאاก€中功表ソ한😀\u{feff}";

struct Case {
    file: &'static str,
    flags: &'static [&'static str],
    /// Whether any text can be written.
    takes_any_text: bool,
    /// The options with which psql reads it.
    psql: Option<&'static str>,
}

const fn case(file: &'static str, flags: &'static [&'static str], psql: &'static str) -> Case {
    Case {
        file,
        flags,
        takes_any_text: true,
        psql: if psql.is_empty() { None } else { Some(psql) },
    }
}

const fn bare(file: &'static str, flags: &'static [&'static str]) -> Case {
    Case { file, flags, takes_any_text: false, psql: None }
}

#[rustfmt::skip]
const CASES: [Case; 16] = [
    case("t.csv", &[], "FORMAT csv, HEADER"),
    case("t.tsv", &["--eol", "crlf", "--null", "NULL"], r"FORMAT csv, HEADER, DELIMITER E'\t', NULL 'NULL'"),
    case("t.dat", &["--delimiter", ";", "--quote", "'", "--escape", "\\", "--no-header"], r"FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '\'"),
    case("t.dat.gz", &[], ""),
    case("t.csv.zst", &["--delimiter", "~|~", "--eol", "$$", "--null", "\\N"], ""),
    case("t.txt", &["--format", "text"], "FORMAT text"),
    case("t.txt", &["--format", "text", "--delimiter", "|", "--null", "NULL", "--eol", "crlf"], "DELIMITER '|', NULL 'NULL'"),
    case("t.txt.bz2", &["--format", "text", "--delimiter", "||", "--escape", "^", "--eol", "$", "--header"], ""),
    case("t.jsonl", &[], ""),
    case("t.json.xz", &[], ""),
    case("t.json", &["--eol", "crlf"], ""),
    bare("t.csv", &["--quote", "off", "--delimiter", "\\x01"]),
    bare("t.txt", &["--format", "text", "--escape", "off", "--delimiter", "~|~"]),
    bare("t.fix", &["--format", "fixed"]),
    bare("t.fix", &["--format", "fixed", "--width-unit", "byte", "--null", "NULL", "--header"]),
    bare("t.fix", &["--format", "fixed", "--width-unit", "byte", "--record-length", "1500"]),
];

/// The characters that an encoding has, of a few from each script.
fn repertoire(encoding: Encoding) -> Vec<String> {
    let layout = Layout::Delimited { dialect: Dialect::csv(), force_quote: false };
    let settings =
        Settings { layout, encoding: Some(encoding), byte_order_mark: false, lossy: false };
    let mut writer =
        Writer::new(&settings, &[Column { name: "c".into(), kind: Kind::Text }]).unwrap();
    let has = |it: &String| writer.row(format!("{it}\n").as_bytes(), &mut Vec::new()).is_ok();
    FOREIGN.chars().map(String::from).filter(has).collect()
}

/// Makes `t`, and returns its number of columns.
fn random_table(lab: &mut Lab, rng: &mut Rng, pieces: &[&str], least_pieces: usize) -> usize {
    let mut types: Vec<_> = (0..rng.usize(..7)).map(|_| rng.choice(TYPES).unwrap()).collect();
    types.insert(rng.usize(..=types.len()), TYPES[0]);
    let mut value = |&(_, values): &(&str, &str)| {
        let text: String = match values {
            _ if rng.u8(..6) == 0 => return "NULL".into(),
            "" => (0..rng.usize(least_pieces..4)).map(|_| *rng.choice(pieces).unwrap()).collect(),
            _ => rng.choice(values.split('|').collect::<Vec<_>>()).unwrap().into(),
        };
        // Before version 18, psql ends the data at such a line even inside quotes.
        format!("'{}'", text.replace('\'', "''").replace("\n\\.", "\n."))
    };
    let mut row = |_| format!("({})", types.iter().map(&mut value).collect::<Vec<_>>().join(","));
    let rows: Vec<_> = (0..40).map(&mut row).collect();
    let columns: Vec<_> = (1..).zip(&types).map(|(n, (name, _))| format!("c{n} {name}")).collect();
    lab.sql(&format!(
        "DROP TABLE IF EXISTS t; CREATE TABLE t ({}) WITH (fillfactor = 10); INSERT INTO t VALUES {}",
        columns.join(","),
        rows.join(",")
    ));
    types.len()
}

fn assert_psql_reads(lab: &mut Lab, file: &str, options: &str) {
    lab.sql("TRUNCATE back");
    let psql = longshore_testkit::find_binaries().unwrap().join("psql");
    let copy = format!("\\copy back FROM '{}' ({options})", lab.path(file).display());
    let output = Command::new(psql).args(["-Xqc", &copy, &lab.url]).output().unwrap();
    assert!(output.status.success(), "{copy}: {}", String::from_utf8_lossy(&output.stderr));
    lab.assert_same(&copy);
}

/// The database's settings would spoil an export that did not set its own.
fn round_trips(seed: u64, runs: impl Iterator<Item = (&'static Case, Encoding)>) {
    let mut lab = Lab::new("CREATE TYPE pair AS (n int, s text)");
    for setting in [
        "DateStyle = 'SQL, DMY'",
        "IntervalStyle = sql_standard",
        "extra_float_digits = -3",
        "bytea_output = escape",
        "TimeZone = 'Europe/Amsterdam'",
    ] {
        lab.sql(&format!("ALTER DATABASE {} SET {setting}", lab.db.name()));
    }
    if on_cluster() {
        // Greenplum 6 samples rows as text, and cannot read its own "LMT" back.
        lab.sql(&format!("ALTER DATABASE {} SET gp_autostats_mode = none", lab.db.name()));
    }
    let mut rng = Rng::with_seed(seed);
    for (case, encoding) in runs {
        let foreign = repertoire(encoding);
        let mut pieces: Vec<&str> = foreign.iter().map(String::as_str).chain(TAME).collect();
        match case.takes_any_text {
            true => pieces.extend(WILD),
            false => pieces.retain(|piece| *piece != "\u{feff}"),
        }
        let columns = random_table(&mut lab, &mut rng, &pieces, usize::from(!case.takes_any_text));
        let widths = vec!["200"; columns].join(",");
        let mut flags = [&[case.file, "--encoding", encoding.name()], case.flags].concat();
        if flags.contains(&"fixed") {
            flags.extend(["--widths", &widths]);
        }
        let run = lab.export(&[&flags[..], &["--overwrite", "--streams", "2"]].concat()).done();
        assert_eq!(run.count("rows_exported"), 40);
        flags.extend(run.stderr.contains("--keep-empty-rows").then_some("--keep-empty-rows"));
        lab.assert_loads_back(&flags);

        let known = format!("SELECT pg_char_to_encoding('{encoding}')");
        // Greenplum 6 knows only part of GB18030.
        let is_partial = on_cluster() && encoding.name() == "GB18030";
        if let Some(options) = case.psql.filter(|_| !is_partial && lab.number(&known) >= 0) {
            assert_psql_reads(&mut lab, case.file, &format!("{options}, ENCODING '{encoding}'"));
        }
    }
}

#[test]
fn every_dialect_loads_back() {
    let utf8 = Encoding::named("UTF8").unwrap();
    round_trips(1, CASES.iter().cycle().take(3 * CASES.len()).map(|case| (case, utf8)));
}

#[test]
fn every_encoding_loads_back() {
    round_trips(2, CASES.iter().cycle().zip(Encoding::all()));
}

#[test]
fn every_format_loads_back_from_encodings_of_several_bytes() {
    let names = ["UTF-16", "SJIS", "GB18030", "BIG5", "EUC_JP"];
    let cases = [0, 5, 9, 14].map(|index| &CASES[index]);
    let runs = |name| cases.map(|case| (case, Encoding::named(name).unwrap()));
    round_trips(3, names.into_iter().flat_map(runs));
}
