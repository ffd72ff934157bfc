//! `longshore inspect`, which is given no way to reach a server.

use std::io::Write;

use longshore_testkit::cluster_lacks;

use crate::columns;
use crate::lab::{Lab, Run, numbered};

fn inspect(lab: &Lab, contents: impl AsRef<[u8]>, options: &[&str]) -> Run {
    lab.write("My Sales.csv", contents);
    Run::of(lab.command(&[&["inspect", "My Sales.csv"], options].concat()).spawn().unwrap())
}

#[track_caller]
fn shows(run: Run, words: &[&str]) -> String {
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    words
        .iter()
        .for_each(|word| assert!(run.stdout.contains(word), "no {word:?} in {}", run.stdout));
    run.stdout
}

#[test]
fn it_shows_the_dialect_the_rows_and_the_table() {
    let file = "\u{feff}Sales\n名称;Net\n红茶;1,5\n\x1b[2J\u{202e};\n\" \";2\nshort\n";
    let expected = r#"File:     My Sales.csv, 52 B
Encoding: UTF-8 with a byte-order mark
Format:   CSV, quote '"', escape '"', delimiter ';', null '', line end LF or CRLF
Header:   line 2
Rows:     3 good and 1 bad in the whole file

名称               net
text               text
─────────────────  ────
红茶               1,5
\u{1b}[2J\u{202e}  ∅
" "                2

My Sales.csv, line 6, column net: missing data: 1 field where 2 should be
  Remedy: check the format's options and --columns, or pass --fill-missing-fields to load the rest as NULL.

Note: net is text because of "1,5"; if the comma is a decimal mark, add --decimal-comma.

CREATE TABLE my_sales (
    名称 text,
    net text
);
"#;
    assert_eq!(shows(inspect(&Lab::new(""), file, &[]), &[]), expected);
}

#[test]
fn its_ddl_is_what_create_runs() {
    if cluster_lacks("PARTITION OF") {
        return;
    }
    let mut lab = Lab::new("");
    let file = "id,Select,day,net\n1,a,31.01.2024,2\n";
    let options = [
        ["--table", "t"],
        ["--date-format", "DD.MM.YYYY"],
        ["--type", "net=Numeric(8, 2)"],
        ["--partition-by", "range(net)"],
        ["--partition", "start 0 end 5 inclusive every 2.5"],
    ];
    let shown = shows(inspect(&lab, file, options.as_flattened()), &["TO (5.01)"]);
    let bounds = "SELECT relname, pg_get_expr(relpartbound, oid) FROM pg_class WHERE relispartition ORDER BY 1";
    lab.sql(&shown[shown.find("CREATE TABLE").unwrap()..]);
    let proposed = (columns(&mut lab), lab.query(bounds));
    lab.run(&[&["My Sales.csv", "--recreate"], options.as_flattened()].concat()).ok();
    assert_eq!((columns(&mut lab), lab.query(bounds)), proposed);
}

#[test]
fn it_reads_only_the_start_of_a_large_file_or_an_endless_pipe() {
    let lab = Lab::new("");
    let padding = "x".repeat(1000);
    let file = numbered("id,padding", 9000, |id| format!("{id},{padding}")) + "007,\n";
    shows(inspect(&lab, &file, &[]), &["in the first 8.", "id bigint"]);
    shows(inspect(&lab, &file, &["--whole"]), &["9,001 good and 0 bad in the whole", "id text"]);

    let mut child = lab.command(&["inspect", "-", "--rows", "1"]).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    while pipe.write_all(format!("1,{padding}\n").as_bytes()).is_ok() {}
    shows(Run::of(child), &["Header:   none", "in the first 8.", "column_1 bigint"]);
}

#[test]
fn it_names_the_option_that_would_give_a_column_a_type() {
    let file = "id,a,b,c\n1, 2,03/04/2025,N/A\n";
    shows(inspect(&Lab::new(""), file, &[]), &["'*=trim'", "--date-format", "--null"]);
}

#[test]
fn it_says_what_would_stop_a_load() {
    let lab = Lab::new("");
    shows(inspect(&lab, "name\nAnn\n", &[]), &["(assumed)", "--header or --no-header"]);
    shows(inspect(&lab, "Sales,,\nname,a,b\nAnn,1,2\n", &[]), &["line 2", "--skip-lines"]);
    shows(inspect(&lab, b"n,word\n1,a\n2,\xe9\n", &[]), &["line 3", "--encoding"]);
    inspect(&lab, b"n,\xe9\n1,2\n", &[]).fails(1, &["--encoding"]);
    inspect(&lab, "n,word\n1,\"open\n2,b\n", &[]).fails(1, &["line 2"]);
    inspect(&lab, "\n// note\n", &["--format", "json"]).fails(1, &["line 2: invalid JSON"]);
    inspect(&lab, "n\n1\n", &["--primary-key", "m"]).fails(2, &["no column \"m\""]);
}
