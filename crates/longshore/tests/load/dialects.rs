//! Delimiters, quotes, escapes, nulls and line ends, given and detected.

use longshore_testkit::on_cluster;

use crate::lab::Lab;

const TABLE: &str = "CREATE TABLE t (id int, a text, b text)";

#[test]
fn files_as_people_save_them_load_alike() {
    let mut lab = Lab::new(TABLE);
    for (name, contents) in [
        ("f.csv", "id,a,b\n1,x,\n2,y z,w\n"),
        ("f.csv", "1,x,\n2,y z,w"),
        ("F.CSV", "\u{feff}ID;A;B\r\n1;x;\r\n2;y z;w\r\n"),
        ("f.csv", "id,a,b\r1,x,\r2,y z,w\r"),
        ("f.csv", "id,a,b\r\r\n1,x,\r\r\n2,y z,w\r\r\n"),
        ("f.csv", "sep=;\nid;a;b\n1;x;\n2;y z;w\n"),
        ("f.txt", "1\tx\t\n2\ty z\tw\n"),
        ("f.tsv", "b\tid\ta\n\t1\tx\nw\t2\ty z\n"),
        ("f.dat", "1|x|\n2|\"y z\"|w\n"),
        ("f.csv", "Stock report\n\n\"id\",\"a\",\"b\"\n\n1,\"x\",\n,,\n  \n2,y z,w\n\n"),
        ("f.csv", " Id , A , B ,,\n1,x,,,\n2,y z,w,,\n,,,,\n"),
    ] {
        lab.load(name, contents, &[]).ok();
        assert_eq!(lab.rows(), ["1|x|∅", "2|y z|w"], "{contents:?}");
        lab.sql("TRUNCATE t");
    }
}

#[test]
fn each_option_overrides_detection() {
    let mut lab = Lab::new(TABLE);
    for (contents, arguments, row) in [
        ("1\x01a,b\x01c\n", &["--delimiter", "\\x01"][..], "1|a,b|c"),
        ("1\x01a\x01c\x02\n", &["--delimiter", "%01", "--eol", "%02%0a"], "1|a|c"),
        ("1<>a\nb<>c$$", &["--delimiter", "<>", "--eol", "$$"], "1|a\nb|c"),
        ("1,'a,''b''',\"\n", &["--quote", "'"], "1|a,'b'|\""),
        ("1,\"a,b\"\n", &["--quote", "off"], "1|\"a|b\""),
        ("1,\"a\\\"b\",c\\\n", &["--escape", "\\"], "1|a\"b|c\\"),
        ("1,NA,\"NA\"\n", &["--null", "NA"], "1|∅|NA"),
        ("1,,\"\"\n", &["--force-not-null", "a", "--force-null", "B"], "1||∅"),
        ("1,x\n", &["--fill-missing-fields"], "1|x|∅"),
        ("1,x,y,z\n", &["--ignore-extra-data"], "1|x|y"),
        ("y,junk,1\n", &["--columns", "b,-,id"], "1|∅|y"),
        ("a \"title\nmore\n1,x,y\n", &["--skip-lines", "2"], "1|x|y"),
        ("id,a,b\n,,\n\n", &["--keep-empty-rows"], "∅|∅|∅"),
        ("1\ta\\tb\\\\\t\\N\n\\.\n", &["--format", "text"], "1|a\tb\\|∅"),
        ("1\tC:\\new\t\\N\n", &["--format", "text", "--escape", "off"], "1|C:\\new|∅"),
    ] {
        lab.load("f.csv", contents, arguments).ok();
        assert_eq!(lab.rows(), [row], "{arguments:?}");
        lab.sql("TRUNCATE t");
    }
}

#[test]
fn what_was_detected_is_printed() {
    let lab = Lab::new(TABLE);
    lab.load("f.csv", "Title\rid;a;b\r1;x;y\r", &[]).ok().says(&[
        "delimiter ';'",
        "CR line ends",
        "header below 1 line",
    ]);
}

#[test]
fn the_columns_types_settle_the_delimiter_and_a_tie_is_refused() {
    let mut lab = Lab::new("CREATE TABLE t (id int, a text); CREATE TABLE u (a text, b text)");
    lab.load("f.csv", "1;x,y\n2;z,w\n", &[]).ok();
    assert_eq!(lab.rows(), ["1|x,y", "2|z,w"]);
    lab.run(&["f.csv", "--table", "u", "--no-header"]).fails(1, &["--delimiter", "';'", "','"]);
}

#[test]
fn a_backslash_n_is_not_guessed_at() {
    let mut lab = Lab::new(TABLE);
    lab.load("f.tsv", "1\t\\N\tx\n", &["--reject-limit", "9"])
        .fails(1, &["--format text", "--format csv"]);
    let late = "1\tx\ty\n".repeat(5000) + "2\t\\N\ty\n";
    lab.load("f.txt", late, &[]).fails(1, &["line 5001", "--format text"]);
    lab.run(&["f.tsv", "--format", "csv"]).ok();
    assert_eq!(lab.rows(), ["1|\\N|x"]);
}

#[test]
fn in_one_column_a_blank_line_is_null_and_a_comma_is_not_absorbed() {
    let mut lab = Lab::new("CREATE TABLE t (v text)");
    lab.load("f.csv", "v\na;b\n\n\"\"\n", &[]).ok();
    assert_eq!(lab.rows(), ["", "a;b", "∅"]);
    lab.load("f.csv", "v\na,b\n", &[]).fails(1, &["line 2", "extra data"]);
}

#[test]
fn an_unclosed_quote_fails_the_job_and_names_where_it_opened() {
    let mut lab = Lab::new(TABLE);
    let contents = "id,a,b\n1,\"x\ny\",z\n2,\"open,z\n".to_owned() + &"3,x,y\n".repeat(1000);
    lab.load("f.csv", contents, &["--reject-limit", "unlimited", "--batch-size", "100"])
        .fails(1, &["f.csv", "line 4"]);
    assert!(lab.rows().is_empty());
}

#[test]
fn other_bytes_than_utf8_name_the_encoding_flag() {
    Lab::new(TABLE)
        .load("f.csv", b"id,a,b\n1,caf\xe9,x\n", &[])
        .fails(1, &["line 2", "column a", "caf\\xe9", "--encoding"]);
}

#[test]
fn a_date_that_depends_on_datestyle_never_reaches_the_server() {
    // Greenplum 6 has no arrays of domains.
    let element = if on_cluster() { "date" } else { "due" };
    let mut lab = Lab::new(&format!(
        "CREATE DOMAIN due AS date; CREATE TYPE stay AS (guest text, arrives date);
         CREATE TABLE t (d date, due due, ds {element}[], r daterange, s stay, at timestamptz)"
    ));
    for (column, value) in [
        ("d", "03/04/2025"),
        ("due", "03.04.25"),
        ("ds", "{2025-01-01,03/04/2025}"),
        ("r", "[03/04/2025,)"),
        ("s", "(x,03/04/2025)"),
        ("at", "03/04/2025 10:00"),
    ] {
        for method in ["copy", "insert"] {
            lab.load("f.csv", format!("{column}\n\"{value}\"\n"), &["--method", method])
                .fails(1, &["--date-format"]);
        }
    }
    assert!(lab.rows().is_empty());
}
