//! Keys mean what they mean to gpload.

use longshore_testkit::Database;

use crate::lab::Lab;

const TABLE: &str = "CREATE TABLE t (id int, a text, b text)";

#[test]
fn dialects() {
    let mut lab = Lab::new("");
    for (keys, data, row) in [
        ("FORMAT: CSV", &b"1,a\"b,c\"d,\"e\" \n"[..], "1|ab,cd|e "),
        ("FORMAT: csv", b",,\n", "∅|∅|∅"),
        ("FORMAT: csv\nQUOTE: E'\\''\nESCAPE: '\\'", b"1,'a\\'b',\"\n", "1|a'b|\""),
        ("FORMAT: csv\nNULL_AS: NA\nESCAPE: ''", b"1,NA,\"NA\"\n", "1|∅|NA"),
        ("FORMAT: csv\nHEADER: yes", b"b,\"a\n\",id,more\n1,x,y\n", "1|x|y"),
        ("HEADER: on\nQUOTE: ''", b"1\tx\ty\n1\tx\ty\n", "1|x|y"),
        ("NULL_AS: ''", b"1\t\tx\n", "1|∅|x"),
        ("NULL_AS: NULL\nESCAPE: OFF", b"1\tNULL\t\\x41\n", "1|NULL|A"),
        ("DELIMITER: '\\u001c'\nDELIMITER: ','", b"1\x1ca,b\x1cc\n", "1|a,b|c"),
        ("DELIMITER: E'\\001'\nNEWLINE: CRLF", b"1\x01a\x01b\r\n", "1|a|b"),
        ("DELIMITER: '%'\nNEWLINE: CR", b"1%20%b\r", "1|20|b"),
        ("DELIMITER: ' '", b"1 a b\r\n", "1|a|b"),
        ("ENCODING: LATIN1", b"1\tcaf\xe9\tx\n", "1|café|x"),
        ("{MAX_LINE_LENGTH: 65536, error_percent: 5}\nEXTERNAL SCHEMA: '%'", b"1\ta\tb\n", "1|a|b"),
        (
            "PRELOAD {REUSE_TABLES: true, FAST_MATCH: true}\nEXTERNAL SCHEMA: public",
            b"1\ta\tb\n",
            "1|a|b",
        ),
    ] {
        lab.like_gpload(TABLE, keys, data).gives(0, [1, 0, 0]);
        assert_eq!(lab.rows(), [row], "{keys}");
    }
}

#[test]
fn dates_are_read_by_the_servers_style() {
    let mut lab = Lab::new("");
    let keys = "SQL BEFORE: set datestyle = 'ISO, DMY'";
    lab.like_gpload("CREATE TABLE t (d date)", keys, "03/04/2025\n").gives(0, [1, 0, 0]);
    assert_eq!(lab.rows(), ["2025-04-03"]);
}

#[test]
fn files_are_in_the_servers_encoding() {
    let mut admin = Lab::in_database(Database::new(), "");
    let name = format!("{}_latin", admin.db.name());
    let options = "ENCODING 'LATIN1' LC_COLLATE 'C' LC_CTYPE 'C' TEMPLATE template0";
    admin.sql(&format!("CREATE DATABASE {name} {options}"));
    admin.write("d.txt", b"caf\xe9\n");
    let check =
        "DO $$BEGIN IF (SELECT ascii(right(v, 1)) FROM t) <> 233 THEN RAISE 'wrong'; END IF; END$$";
    let keys = format!("SQL BEFORE: create table t (v text)\nSQL AFTER: {check}");
    admin.write_control(&crate::case::control(&keys));
    let run = admin.gpload_with(&["-d", &name]);
    admin
        .await_true(&format!("SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '{name}'"));
    admin.sql(&format!("DROP DATABASE {name}"));
    run.gives(0, [1, 0, 0]);
}

#[test]
fn columns_and_mappings() {
    let mut lab = Lab::new("");
    let table = "CREATE TABLE t (id int, n serial, a text DEFAULT 'none', b varchar(9))";
    for (keys, data, row) in [
        ("COLUMNS: [{n: serial}, {id: }]", "7\t1\n", "1|7|none|∅"),
        ("COLUMNS: [{id: 'numeric(3,1)'}]", "1.45\n", "2|1|none|∅"),
        ("OUTPUT MAPPING: {id: id + 1, b: a}", "1\tx\ty\n", "2|1|none|x"),
        (
            "COLUMNS: [{a: int}, {b: char(3)}]\nOUTPUT MAPPING: {id: a * 2, b: b || '!'}",
            "4\tx\n",
            "8|1|none|x!",
        ),
        (
            "COLUMNS: [{a: text}, {b: text}, {c: text}]\nOUTPUT MAPPING: {a: b, B: '\"a\"'}",
            "x\ty\tz\n",
            "∅|1|y|x",
        ),
        ("COLUMNS: [{x: int}]\nOUTPUT MAPPING: {id: x, n: x, a: \"'x'\"}", "5\n", "5|5|x|∅"),
        (
            "FORMAT: csv\nCOLUMNS: [{x: text}, {a: text}]\nFORCE_NOT_NULL: [x]\nOUTPUT MAPPING: {a: x, b: a}",
            ",\n",
            "∅|1||∅",
        ),
    ] {
        lab.like_gpload(table, keys, data).gives(0, [1, 0, 0]);
        assert_eq!(lab.rows(), [row], "{keys}");
    }
}

#[test]
fn a_mapping_that_only_renames_still_uses_copy() {
    let lab = Lab::new(TABLE);
    lab.gpload("COLUMNS: [{x: int}, {y: text}]\nOUTPUT MAPPING: {id: x, b: Y}", "1\ty\n");
    lab.gpload_with(&["-v"]).gives(0, [1, 0, 0]).says(&["|LOG|Method:       copy"]);
}

#[test]
fn a_merge_takes_mapped_rows_and_a_condition_on_the_target() {
    let mut lab = Lab::new("");
    let table = format!("{TABLE}; INSERT INTO t VALUES (1, 'open', 'old'), (2, 'shut', 'old')");
    let keys = "OUTPUT {MODE: MERGE, MATCH_COLUMNS: [ID], UPDATE_COLUMNS: [b]}
                OUTPUT UPDATE_CONDITION: a = 'open'
                OUTPUT MAPPING: {id: id, a: a, b: upper(b)}";
    lab.like_gpload(&table, keys, "1\tshut\tx\n2\topen\ty\n3\topen\tz\n").gives(0, [1, 1, 0]);
    assert_eq!(lab.rows(), ["1|open|X", "2|shut|old", "3|open|Z"]);
}

#[test]
fn an_empty_file_is_a_success_and_still_truncates() {
    let mut lab = Lab::new("");
    let table = format!("{TABLE}; INSERT INTO t VALUES (1)");
    lab.like_gpload(&table, "PRELOAD TRUNCATE: true", "").gives(0, [0, 0, 0]);
    assert!(lab.rows().is_empty());
}

#[test]
fn the_error_limit_covers_only_rows_that_cannot_be_read() {
    let mut lab = Lab::new("");
    let table = "CREATE TABLE t (id int PRIMARY KEY, a inet NOT NULL CHECK (a <> '::2'))";
    let unreadable = b"1\t::1\nx\t::1\n2\tnowhere\n3\n\n4\t\xff\n";
    let divided = "OUTPUT MAPPING: {id: 10 / id, a: a}";
    for keys in ["", "FORMAT: csv\nDELIMITER: \"\\t\"", divided] {
        lab.like_gpload(table, &format!("ERROR_LIMIT: 9\n{keys}"), unreadable).gives(0, [1, 0, 5]);
    }
    for (keys, second) in [("", "1\t::1"), ("", "2\t\\N"), ("", "2\t::2"), (divided, "0\t::1")] {
        lab.like_gpload(table, &format!("ERROR_LIMIT: 9\n{keys}"), format!("1\t::1\n{second}\n"))
            .fails(&["line 2", "ERROR_LIMIT does not cover"]);
    }
}

#[test]
fn filling_leaves_an_empty_line_bad() {
    Lab::new("")
        .like_gpload(TABLE, "FILL_MISSING_FIELDS: true\nERROR_LIMIT: 2\nLOG_ERRORS: true", "1\n\n")
        .gives(1, [1, 0, 1])
        .says(&["|WARN|1 bad row\n"]);
}

#[test]
fn a_file_of_nothing_but_bad_rows_fails_under_any_limit() {
    Lab::new("")
        .like_gpload(TABLE, "ERROR_LIMIT: 1_000_000", "1,a,b\n".repeat(3000))
        .fails(&["all of the first 1000 rows"]);
}

#[test]
fn the_limit_counts_over_the_job_and_the_error_table_is_filled() {
    let mut lab = Lab::new(TABLE);
    let data = "1\ta\tb\nx\ta\tb\ny\ta\tb\n";
    lab.gpload("ERROR_LIMIT: 2", data).fails(&["ERROR_LIMIT 2", "whole job", "line 3"]);
    lab.gpload("ERROR_LIMIT: 3\nERROR_TABLE: public.bad", data)
        .gives(1, [1, 0, 2])
        .says(&["|WARN|2 bad rows", "saved in longshore-rejects/"]);
    let kept = lab.query("SELECT rownum, rawrecord FROM bad ORDER BY 1");
    assert_eq!(kept, ["2|x\ta\tb", "3|y\ta\tb"]);
}

#[test]
fn a_transform_stands_between_the_files_and_the_rows() {
    let mut lab = Lab::new("");
    lab.write("warn.sh", "cat \"$1\"; echo careful >&2\n");
    let mut run = |settings: &str| {
        let settings = settings.replace("; ", "\n    ");
        let config = "---\nVERSION: 1.0.0.1\nTRANSFORMATIONS:\n  mine:\n    TYPE: input";
        lab.write("transforms.yml", format!("{config}\n    {settings}\n"));
        let keys = "TRANSFORM: mine\nTRANSFORM_CONFIG: transforms.yml";
        (lab.like_gpload(TABLE, keys, "1\ta\tb\n"), lab.rows())
    };
    for (settings, row) in [
        ("COMMAND: /bin/sed 's/a/x y/' %filename%; SAFE: d.txt", "1|x y|b"),
        ("COMMAND: /usr/bin/xargs -a %filename% /bin/cat; CONTENT: paths", "1|a|b"),
        ("COMMAND: /bin/sh warn.sh %filename%; STDERR: console", "1|a|b"),
    ] {
        let (run, rows) = run(settings);
        run.gives(0, [1, 0, 0]);
        assert_eq!(rows, [row], "{settings}");
    }
    run("COMMAND: /bin/sh warn.sh %filename%").0.fails(&["careful"]);
    run("COMMAND: /bin/cat %filename%; SAFE: xml$").0.fails(&["TRANSFORM: ", "safe paths"]);
}

#[test]
fn the_source_says_where_segments_pull_from_unless_it_wants_tls() {
    let mut lab = Lab::new(TABLE);
    lab.write("d.txt", "1\ta\tb\nx\ta\tb\n");
    let control = crate::case::control("ERROR_LIMIT: 2\nEXTERNAL SCHEMA: Public");
    let tls = ["no-gpfdist: true", "sslmode=require", "gpfdist-port: 18100-18101"];
    let plain = ["gpfdist-host: 127.0.0.1", "-18099", "staging-schema: public"];
    for (keys, lines, method) in [
        ("SSL: true, CERTIFICATES_PATH: certs, PORT: 18100, FILE", tls, "copy"),
        ("FILE", plain, "gpfdist"),
    ] {
        lab.write_control(&control.replace("FILE", keys));
        lab.write("job.yaml", lab.gpload_with(&["--print-job"]).says(&lines).stdout);
        if longshore_testkit::on_cluster() {
            let eager = ["--gpfdist-min-segments=1", "--gpfdist-min-size=1", "--report=-"];
            let arguments = [&["run", "job.yaml", "--db", &lab.url], &eager[..]].concat();
            let run = crate::lab::Run::of(lab.command(&arguments).spawn().unwrap()).ok();
            assert_eq!(
                (run.report["method"].as_str(), run.count("rows_rejected")),
                (Some(method), 1)
            );
            assert_eq!(lab.rows(), ["1|a|b"]);
            lab.sql("TRUNCATE t");
        }
    }
}
