//! Rule 7: a bad row is named and kept.

use std::os::unix::fs::PermissionsExt;

use longshore_testkit::on_cluster;

use crate::lab::{Lab, PARALLEL, numbered};

const GUARDED: &str = "
    CREATE TABLE shelf (id int PRIMARY KEY); INSERT INTO shelf VALUES (1);
    CREATE DOMAIN code AS text CHECK (VALUE ~ '^[a-z]+$');
    CREATE TABLE t (id int PRIMARY KEY, shelf int REFERENCES shelf DEFERRABLE INITIALLY DEFERRED,
                    qty int NOT NULL CHECK (qty >= 0), code code, host inet, words tsvector) PARTITION BY RANGE (id);
    CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (1000)";

/// A check stands in for the foreign key, which a cluster does not enforce.
const GUARDED_ON_CLUSTER: &str = r#"
    CREATE DOMAIN code AS text CHECK (VALUE ~ '^[a-z]+$');
    CREATE TABLE t (id int PRIMARY KEY, shelf int CONSTRAINT "no shelf (7)" CHECK (shelf <> 7),
                    qty int NOT NULL CHECK (qty >= 0), code code, host inet, words tsvector)
    PARTITION BY RANGE (id) (START (0) END (1000))"#;

fn guarded() -> Lab {
    Lab::new(if on_cluster() { GUARDED_ON_CLUSTER } else { GUARDED })
}

/// A bad record of each kind, with its column and words of its cause.
const BAD: [(&str, &str, &str); 11] = [
    ("900,1,few,a,,", "qty", "whole number"),
    ("901,1,,a,,", "qty", "NULL"),
    ("902,1,-1,a,,", "qty", "t_qty_check"),
    ("903,7,1,a,,", "shelf", "(7)"),
    ("1,1,1,a,,", "", "already exists"),
    ("904,1,1,A1,,", "code", "code_check"),
    ("1000,1,1,a,,", "", "no partition"),
    ("905,1,1,a,300.1.1.1,", "host", "inet"),
    ("906,1,1,a,,'open", "words", "tsvector"),
    ("907,1,1", "code", "missing data"),
    ("908,1,1,\"a\"b,,", "code", "closing quote"),
];

fn good(id: usize) -> String {
    format!("{id},1,5,abc,,")
}

#[test]
fn each_kind_fails_the_job_by_default_and_names_its_line() {
    let mut lab = guarded();
    for (record, column, cause) in BAD {
        let contents = numbered("id,shelf,qty,code,host,words", 300, |id| {
            if id == 250 { record.into() } else { good(id) }
        });
        for arguments in [&[][..], &["--batch-size", "100"]] {
            let run = lab
                .load("f.csv", &contents, arguments)
                .fails(1, &["f.csv, line 251", column, cause, "Remedy"]);
            assert_eq!((run.count("rows_inserted"), run.count("rows_rejected")), (0, 1));
        }
    }
    assert!(lab.rows().is_empty());
}

#[test]
fn each_kind_is_set_aside_byte_for_byte_by_every_method() {
    let mut lab = guarded();
    let header = "id,shelf,qty,code,host,words";
    let contents =
        numbered(header, 222, |id| if id % 20 == 0 { BAD[id / 20 - 1].0.into() } else { good(id) })
            .replace('\n', "\r\n");
    let expected: String = [header]
        .into_iter()
        .chain(BAD.map(|bad| bad.0))
        .map(|line| format!("{line}\r\n"))
        .collect();
    for arguments in [&[][..], &PARALLEL, &["--method", "insert"]] {
        let run = lab.load(
            "f.csv",
            &contents,
            &[arguments, &["--reject-limit", "11", "--rejects", "bad.csv"]].concat(),
        );
        if arguments.contains(&"insert")
            && lab.number("SELECT current_setting('server_version_num')") < 130_000
        {
            // Version 12 does not say that tsvector's syntax error came from a parameter.
            run.fails(1, &["tsvector"]);
            continue;
        }
        run.ok();
        assert_eq!(lab.number("SELECT count(*) FROM t"), 211);
        assert_eq!(String::from_utf8(lab.read("bad.csv")).unwrap(), expected);
        assert_eq!(lab.rejected_lines("bad.csv"), (1..=11).map(|n| n * 20 + 1).collect::<Vec<_>>());
        lab.sql("TRUNCATE t");
    }
}

#[test]
fn the_earliest_bad_row_is_the_one_named() {
    let lab = guarded();
    lab.load("f.csv", "1,1,1,a,,\n2,7,1,a,,\n3,1,-1,a,,\n4,1,x,a,,\n", &[]).fails(1, &["line 2,"]);
}

#[test]
fn mended_rejects_load_with_the_same_options() {
    let mut lab = Lab::new("CREATE TABLE t (id int, note text)");
    let options = ["--skip-lines", "1", "--reject-limit", "5"];
    let contents = "1;2\nnote;id\n\"two\nlines\";x1\nfine;2\nlast;x3";
    lab.load("f.csv", contents, &[&options[..], &["--rejects", "bad.csv"]].concat()).ok();
    assert_eq!(lab.rejected_lines("bad.csv"), [3, 6]);
    lab.load(
        "mended.csv",
        String::from_utf8(lab.read("bad.csv")).unwrap().replace('x', ""),
        &options,
    )
    .ok();
    assert_eq!(lab.rows(), ["1|two\nlines", "2|fine", "3|last"]);
}

#[test]
fn one_over_the_limit_changes_nothing_but_keeps_the_rejects() {
    let mut lab = Lab::new("CREATE TABLE t (id int CHECK (id % 100 <> 0))");
    let contents =
        numbered("id", 1000, |id| if id == 150 { "x\0\u{e9}".into() } else { id.to_string() });
    let arguments = [
        &PARALLEL[..],
        &["--reject-limit", "2", "--rejects", "bad.csv", "--error-table", "Errors"],
    ]
    .concat();
    lab.load("f.csv", contents, &arguments).fails(1, &["more than 2", "line 201", "bad.csv"]);
    assert!(lab.rows().is_empty());
    assert_eq!(lab.read("bad.csv"), "id\n100\nx\0\u{e9}\n200\n".as_bytes());
    assert_eq!(
        lab.query("SELECT nodeid, begintime <= now(), filename, rownum, rawrecord, detail ~ 'column id' FROM errors ORDER BY rownum"),
        ["0|t|f.csv|101|100|t", "0|t|f.csv|151|x\\x00\u{e9}|t", "0|t|f.csv|201|200|t"]
    );
}

#[test]
fn the_error_table_gathers_the_rejects_of_each_load() {
    let mut lab = Lab::new("CREATE TABLE t (id int, note text)");
    for _ in 0..2 {
        lab.load("f.csv", "1,a\nx,\"tab\t\\\"\n", &["--reject-limit", "1", "--error-table", "err"])
            .ok();
    }
    assert_eq!(
        lab.query("SELECT count(DISTINCT begintime), min(rawrecord) FROM err"),
        ["2|x,\"tab\t\\\""]
    );
    lab.run(&["f.csv", "--reject-limit", "1", "--error-table", "t"]).fails(1, &["nodeid"]);
}

#[test]
fn rejects_are_saved_privately_when_no_file_is_named() {
    let lab = Lab::new("CREATE TABLE t (id int)");
    let run = lab.load("f.csv", "id\n1\nx\n", &["--reject-limit", "1"]).ok();
    let saved = run.report["rejects_files"][0].as_str().unwrap().to_owned();
    assert_eq!(lab.read(&saved), b"id\nx\n");
    assert_eq!(lab.path(&saved).metadata().unwrap().permissions().mode() & 0o077, 0);
    // A later load of the folder does not pick them up.
    assert_eq!(run.says(&[&saved]).count("rows_rejected"), 1);
    assert_eq!(lab.run(&[".", "--recursive", "--reject-limit", "1"]).ok().count("files"), 1);
}

#[test]
fn earlier_rejects_are_neither_lost_nor_taken_for_new_ones() {
    let lab = Lab::new("CREATE TABLE t (id int)");
    let options = ["--reject-limit", "1", "--rejects", "bad.csv"];
    lab.load("f.csv", "id\nx\n", &options).ok();
    lab.run(&["bad.csv", "--rejects", "bad.csv"]).fails(2, &["being loaded"]);
    lab.load("f.csv", "id\n1\n", &options).ok();
    assert_eq!((lab.read("bad.csv"), lab.read("bad.earlier-1.csv")), (vec![], b"id\nx\n".to_vec()));
}

#[test]
fn sources_with_different_headers_get_their_own_rejects_file() {
    let lab = Lab::new("CREATE TABLE t (id int, note text)");
    lab.write("a.csv", "id,note\nx,a");
    lab.write("b.csv", "note;id\nb;y\n");
    lab.write("c.csv", "id,note\nz,c\n");
    lab.run(&["?.csv", "--reject-limit", "3", "--rejects", "bad.csv"]).ok();
    assert_eq!(
        (lab.read("bad.csv"), lab.read("bad.2.csv")),
        (b"id,note\nx,a\nz,c\n".to_vec(), b"note;id\nb;y\n".to_vec())
    );
}

#[test]
fn rejects_that_cannot_be_saved_fail_the_job() {
    let mut lab = Lab::new("CREATE TABLE t (id int)");
    lab.load("f.csv", "1\nx\n", &["--reject-limit", "1", "--rejects", "f.csv/bad.csv"])
        .fails(1, &["cannot save"]);
    assert!(lab.rows().is_empty());
}

#[test]
fn a_failure_that_is_no_rows_fault_is_never_a_reject() {
    let mut lab = Lab::new(
        "CREATE TABLE t (id int);
         CREATE FUNCTION broken() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM FROM missing; RETURN NEW; END';
         CREATE TRIGGER broken BEFORE INSERT ON t FOR EACH ROW EXECUTE PROCEDURE broken();
         CREATE SEQUENCE short MAXVALUE 2; CREATE TABLE u (n int DEFAULT nextval('short'), id int)",
    );
    lab.load("f.csv", "id\n1\n2\n3\n", &["--reject-limit", "unlimited"])
        .fails(1, &["\"missing\" does not exist"]);
    lab.run(&["f.csv", "--table", "u", "--reject-limit", "unlimited"]).fails(1, &["maximum value"]);
    lab.become_role("", "");
    lab.run(&["f.csv", "--table", "u", "--reject-limit", "unlimited"])
        .fails(1, &["permission denied"]);
}

#[test]
fn a_dry_run_finds_bad_rows_and_changes_nothing() {
    let mut lab = Lab::new(
        "CREATE TABLE t (n serial, qty int CHECK (qty >= 0), host inet, doc jsonb);
         CREATE TABLE plain (id int, host inet)",
    );
    let contents = "qty,host,doc\n1,,\n-1,,\nx,,\n2,nowhere,\n3,,{\n4,::1,{}\n";
    let arguments =
        ["--dry-run", "--reject-limit", "4", "--rejects", "bad.csv", "--error-table", "err"];
    lab.load("f.csv", contents, &arguments).ok().says(&[
        "Streams:",
        "Defaults:     n",
        "2 rows would be sent",
    ]);
    assert_eq!(lab.rejected_lines("bad.csv"), [3, 4, 5, 6]);
    lab.run(&["f.csv", "--dry-run"]).fails(1, &["line 3"]);
    lab.load("g.csv", "1,\n2,nowhere\n", &["--dry-run", "--table", "plain", "--streams", "2"])
        .fails(1, &["line 2"]);
    let untouched = "SELECT count(*), (SELECT is_called FROM t_n_seq), to_regclass('err'), (SELECT oid FROM pg_namespace WHERE nspname = 'longshore') FROM t";
    assert_eq!(lab.query(untouched), ["0|f|∅|∅"]);
    assert!(!lab.path("longshore-rejects").exists());
}
