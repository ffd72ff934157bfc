//! What is written, to the byte, and what is refused.

use crate::lab::Lab;

/// Has one segment give all of a table's rows, in their order.
fn whole() -> &'static str {
    if longshore_testkit::on_cluster() { "DISTRIBUTED REPLICATED" } else { "" }
}

fn items() -> Lab {
    let whole = whole();
    Lab::new(&format!(
        r#"CREATE TABLE t (id int, name text, code char(3)) {whole};
        INSERT INTO t VALUES (1, 'a,"b"', 'x'), (2, '', NULL), (30, '=1+1', 'é')"#
    ))
}

#[test]
fn each_format_has_its_usual_look() {
    let lab = items();
    assert_eq!(lab.printed(&[]), "id,name,code\n1,\"a,\"\"b\"\"\",x  \n2,\"\",\n30,=1+1,é  \n");
    assert_eq!(lab.printed(&["--format", "text"]), "1\ta,\"b\"\tx  \n2\t\t\\N\n30\t=1+1\té  \n");
    let some = |flags: &[&str]| lab.printed(&[&["--columns", "CODE,id"], flags].concat());
    assert_eq!(
        some(&["--force-quote", "--bom"]),
        "\u{feff}\"code\",\"id\"\n\"x  \",\"1\"\n,\"2\"\n\"é  \",\"30\"\n"
    );
    assert_eq!(some(&["--widths", "4,3", "--header"]), "code id\nx     1\n      2\né    30\n");
    assert_eq!(some(&["--widths", "2,3", "--align", "left"]), "x 1  \n  2  \né 30 \n");
    assert_eq!(some(&["--positions", "3:2,0:2", "--align", "right"]), " 1  x\n 2   \n30  é\n");
    assert_eq!(
        some(&["--widths", "2,2", "--width-unit", "byte", "--record-length", "5"]),
        "x  1    2 é30 "
    );
}

#[test]
fn json_has_numbers_flags_arrays_and_documents() {
    let lab = Lab::new("CREATE DOMAIN amount AS numeric");
    let query = r#"SELECT 1.50::amount AS "a""b", 'NaN'::float8 AS f, true AS b, NULL::int AS n,
        '{"k": [1]}'::jsonb AS j, '{{1,NULL}}'::int[] AS i, ARRAY['x y', E'\x01\n'] AS s"#;
    let object = r#"{"a\"b":1.50,"f":"NaN","b":true,"n":null,"j":{"k": [1]},"i":[[1,null]],"s":["x y","\u0001\n"]}"#;
    assert_eq!(lab.printed(&["--query", query, "--format", "json"]), format!("{object}\n"));
    lab.export(&["two.json", "--query", &format!("{query} FROM generate_series(1, 2)")]).done();
    assert_eq!(lab.text("two.json"), format!("[\n{object},\n{object}\n]\n"));
    lab.export(&["none.json", "--query", "SELECT 1 WHERE false"]).done();
    assert_eq!(lab.text("none.json"), "[\n]\n");
    lab.export(&["x.json", "--query", "SELECT 1 AS a, 2 AS a"])
        .fails(2, &["two columns are named \"a\""]);
}

#[test]
fn a_value_that_cannot_be_held_is_named_and_only_some_can_be_waved_through() {
    let lab = Lab::new("");
    let cases: [(&str, &[&str], &str, Option<&str>); 11] = [
        ("'a,b'", &["--quote", "off"], "would be split", None),
        ("'a|'", &["--quote", "off", "--delimiter", "||"], "would be split", None),
        ("'é中'", &["--encoding", "latin1"], "'中' (U+4E2D), which LATIN1 lacks", None),
        ("'abcd'", &["--widths", "1,3"], "needs a width of 4, but has 3", None),
        ("'éé'", &["--widths", "1,3", "--width-unit", "byte"], "needs a width of 4", None),
        ("E'a\\nb'", &["--widths", "1,3"], "line end", None),
        ("' a'", &["--widths", "1,3"], "outer spaces", Some("7 a \n")),
        ("''", &["--widths", "1,3"], "load back as NULL", Some("7   \n")),
        ("''", &["--format", "text", "--null", ""], "load back as NULL", Some("7\t\n")),
        ("'null'::jsonb", &["--format", "json"], "JSON's null", Some("{\"id\":7,\"v\":null}\n")),
        (
            "E'[1,\\n2]'::json",
            &["--format", "json"],
            "line breaks",
            Some("{\"id\":7,\"v\":[1,2]}\n"),
        ),
    ];
    for (value, flags, cause, lossy) in cases {
        let more = if flags.contains(&"||") { ", 1 AS more" } else { "" };
        let query = format!("SELECT 7 AS id, {value} AS v{more}");
        let flags = [&["out", "--query", &query], flags].concat();
        lab.export(&flags).fails(1, &[r#"row 1 ("id" is "7"), column "v""#, cause]);
        assert_eq!(lab.tree(), [""; 0]);
        let run = lab.export(&[&["-", "--allow-lossy"], &flags[1..]].concat());
        assert_eq!((run.code == Some(0)).then_some(&*run.stdout), lossy, "{value}");
    }
    let late =
        "SELECT CASE n WHEN 70000 THEN 'é' ELSE 'plain' END FROM generate_series(1, 80000) n";
    lab.export(&["out", "--query", late, "--encoding", "ascii"]).fails(1, &["row 70000, "]);
}

#[test]
fn a_note_gives_the_flags_that_awkward_rows_need_to_load_back() {
    let cases: [(&str, &[&str], &[&str]); 4] = [
        ("(NULL, NULL)", &[], &["--keep-empty-rows"]),
        ("(NULL, NULL)", &["--widths", "2,2"], &["--keep-empty-rows"]),
        ("('A', 'b')", &[], &["--skip-lines", "1", "--no-header"]),
        ("('a', 'b')", &["--format", "text"], &["--no-header"]),
    ];
    let mut lab = Lab::new(&format!("CREATE TABLE t (a text, b text) {}", whole()));
    for (row, dialect, needed) in cases {
        lab.sql(&format!("TRUNCATE t; INSERT INTO t VALUES {row}, ('x', 'y')"));
        let flags = [&["out"], dialect].concat();
        lab.export(&[&flags[..], &["--overwrite"]].concat()).done().says(&[&needed.join(" ")]);
        lab.assert_loads_back(&[&flags, needed].concat());
    }
    lab.sql("DELETE FROM t WHERE a = 'a'");
    assert_eq!(lab.export(&["out", "--overwrite"]).done().report["notes"], serde_json::json!([]));
}

#[test]
fn one_column_and_odd_names_load_back_with_no_flags() {
    let mut lab = Lab::new(
        r#"CREATE TABLE t (v text);
        INSERT INTO t VALUES (NULL), (''), ('\.'), ('\N'), ('a;b'), (' '), (E'a\tb|c'), (NULL)"#,
    );
    for round in 0..2 {
        for file in ["t.csv", "t", "t.tsv", "t.json", "t.jsonl"] {
            lab.export(&[file, "--overwrite"]).done();
            lab.assert_loads_back(&[file]);
        }
        lab.sql(&format!(
            r#"ALTER TABLE t ADD "a, ""b"" {round}" int DEFAULT 1, ADD "x.y{round}" int DEFAULT 2"#
        ));
    }
}

#[test]
fn a_header_can_come_from_a_file() {
    let lab = items();
    lab.write("head.txt", "\u{feff}Nº\r\nsecond line\r\n");
    lab.export(&["out", "--columns", "id", "--header-file", "head.txt", "--encoding", "latin1"])
        .done();
    assert_eq!(lab.read("out"), b"N\xba\n1\n2\n30\n");
    lab.write("empty.txt", "");
    lab.export(&["-", "--header-file", "empty.txt"]).fails(1, &["first line is empty"]);
    lab.export(&["-", "--widths", "2,3,4", "--header"]).fails(1, &["in the header", "\"name\""]);
}

#[test]
fn options_that_cannot_work_are_wrong_usage() {
    let lab = items();
    let cases: [(&[&str], &str); 15] = [
        (&["t.xlsx"], "cannot write a .xlsx"),
        (&["s3://key:secret@bucket/t"], "s3:// addresses"),
        (&["a.csv", "b.csv"], "must all be folders"),
        (&["t.csv", "--prefix", "x"], "--prefix names"),
        (&["out/", "--prefix", "../x"], "--prefix takes"),
        (&["t.csv", "--split-size", "100"], "with its unit"),
        (&["-", "--md5"], "not a pipe"),
        (&["-", "--report", "-"], "separate places"),
        (&["t.gz", "--compression", "zstd"], "says gzip"),
        (&["t.gz", "--compression-level", "10"], "from 1 to 9"),
        (&["t.json", "--header"], "does not apply"),
        (&["t.csv", "--delimiter", "\""], "quote"),
        (&["t.csv", "--delimiter", "§", "--encoding", "ascii"], "cannot be written in US-ASCII"),
        (&["t", "--widths", "5,5"], "a field for each column: 3, not 2"),
        (&["t", "--page-size", "5"], "--order-by"),
    ];
    for (arguments, cause) in cases {
        assert!(!lab.export(arguments).fails(2, &[cause]).stderr.contains("secret"));
    }
    assert_eq!(lab.tree(), [""; 0]);
}
