//! Where gpload damages data or misleads, the right result.

use crate::case::{Run, control};
use crate::lab::Lab;

const TABLE: &str = "CREATE TABLE t (id int, v text); INSERT INTO t VALUES (1, 'old'), (2, 'old')";
const OLD: [&str; 2] = ["1|old", "2|old"];
const MERGE: &str = "OUTPUT {MODE: merge, MATCH_COLUMNS: [id], UPDATE_COLUMNS: [v]}";

#[test]
fn a_failure_undoes_the_truncate_and_the_rows_and_counts_none() {
    let mut lab = Lab::new(TABLE);
    for keys in ["PRELOAD TRUNCATE: true", "PRELOAD TRUNCATE: true\nSQL BEFORE: select 1"] {
        lab.gpload(keys, "3\tnew\nx\tnew\n").fails(&["d.txt, line 2", "column id"]);
        assert_eq!(lab.rows(), OLD);
    }
    for keys in ["", MERGE] {
        lab.gpload(&format!("{keys}\nSQL AFTER: select 1 / 0"), "1\tnew\n3\tnew\n")
            .fails(&["AFTER: division by zero"]);
        assert_eq!(lab.rows(), OLD);
    }
}

#[test]
fn a_condition_narrows_the_match_and_its_strings_stay_as_written() {
    let mut lab = Lab::new(&format!("{TABLE}, (3, 'a v b')"));
    let keys = format!("{MERGE}\nOUTPUT UPDATE_CONDITION: v = 'a v b' or v = 'old' -- note");
    lab.gpload(&keys, "1\tnew\n3\tnew\n").gives(0, [0, 2, 0]);
    assert_eq!(lab.rows(), ["1|new", "2|old", "3|new"]);
}

#[test]
fn an_empty_string_is_a_key_like_any_other() {
    let mut lab = Lab::new("CREATE TABLE t (id text, v text); INSERT INTO t VALUES ('', 'old')");
    lab.gpload(MERGE, "\tnew\n").gives(0, [0, 1, 0]);
    assert_eq!(lab.rows(), ["|new"]);
}

#[test]
fn a_merge_numbers_serial_columns() {
    let mut lab = Lab::new("CREATE TABLE t (id int, n bigserial, v text)");
    lab.gpload(MERGE, "5\tnew\n").gives(0, [1, 0, 0]);
    assert_eq!(lab.rows(), ["5|1|new"]);
}

#[test]
fn the_last_of_a_repeated_key_wins_and_a_null_key_is_a_bad_row() {
    let mut lab = Lab::new(TABLE);
    let versions = ["a", "b", "c"].map(|v| (1..=3000).map(move |id| format!("{id}\t{v}\n")));
    lab.gpload(MERGE, versions.into_iter().flatten().collect::<String>()).gives(0, [2998, 2, 0]);
    assert_eq!(lab.query("SELECT v, count(*) FROM t GROUP BY v"), ["c|3000"]);

    let data = "\\N\tx\n\\N\ty\n1\tz\n";
    lab.gpload(MERGE, data).fails(&["line 1", "NULL in the key"]);
    lab.gpload(&format!("{MERGE}\nERROR_LIMIT: 3"), data).gives(0, [0, 1, 2]);
}

#[test]
fn every_before_and_after_runs_and_a_second_table_is_refused() {
    let mut lab = Lab::new(TABLE);
    let append = |key, mark| format!("SQL {key}: update t set v = v || '{mark}' where id = 1\n");
    let keys = [append("AFTER", 3), append("BEFORE", 1), append("BEFORE", 2), append("AFTER", 4)];
    lab.gpload(&keys.concat(), "").gives(0, [0, 0, 0]);
    assert_eq!(lab.rows()[0], "1|old1234");
    lab.gpload("OUTPUT TABLE: u", "").fails(&["TABLE is given twice"]);
}

#[test]
fn a_path_expands_variables_and_meets_no_shell() {
    let mut lab = Lab::new(TABLE);
    lab.write("in box/a $(b) `c`.txt", "3\tnew\n");
    lab.write_control(&control("").replace("d.txt", "$PLACE/${NAME} $(b) `c`.txt"));
    lab.gpload_with(&[]).fails(&["$PLACE, which is not set"]);
    let mut command = lab.gpload_command(&[]);
    Run::of(command.env("PLACE", "in box").env("NAME", "a").output().unwrap()).gives(0, [1, 0, 0]);
    assert_eq!(lab.rows()[2], "3|new");
}

#[test]
fn the_password_is_in_no_output() {
    let mut lab = Lab::new(TABLE);
    lab.become_role("SUPERUSER", "ALTER ROLE {role} PASSWORD 'open sesame'");
    lab.write("d.txt", "3\tnew\n");
    lab.write_control(&format!("PASSWORD: open sesame\n{}", control("")));
    let run = lab.gpload_with(&["-V", "-l", "log"]).gives(0, [1, 0, 0]).says(&["|DEBUG|"]);
    let (log, job) =
        (String::from_utf8(lab.read("log")).unwrap(), lab.gpload_with(&["--print-job"]));
    assert!(job.stdout.contains("table: t"));
    assert!(![run.stdout, run.stderr, log, job.stdout, job.stderr].concat().contains("sesame"));
}

#[test]
fn a_named_staging_table_does_not_keep_an_old_format() {
    let mut lab = Lab::new(TABLE);
    let reuse = "PRELOAD {REUSE_TABLES: true, STAGING_TABLE: stage}";
    lab.gpload(&format!("{reuse}\nDELIMITER: '|'"), "3|a,b\n").gives(0, [1, 0, 0]);
    lab.gpload(&format!("{reuse}\nDELIMITER: ','"), "4,c|d\n").gives(0, [1, 0, 0]);
    assert_eq!(lab.rows()[2..], ["3|a,b", "4|c|d"]);
}

#[test]
fn a_mixed_case_schema_is_found_through_the_search_path() {
    let mut lab = Lab::new(r#"CREATE SCHEMA "Sales"; CREATE TABLE "Sales".t (id int)"#);
    lab.sql(&format!(r#"ALTER DATABASE {} SET search_path = "Sales""#, lab.db.name()));
    lab.gpload("", "1\n").gives(0, [1, 0, 0]);
    assert_eq!(lab.query(r#"SELECT id FROM "Sales".t"#), ["1"]);
}

#[test]
fn a_file_without_its_last_newline_keeps_its_row_to_itself() {
    let mut lab = Lab::new("CREATE TABLE t (v text)");
    lab.write("e.txt", "b");
    lab.write("f.txt", "c\n");
    lab.gpload("SOURCE: {FILE: [e.txt, f.txt]}", "a").gives(0, [3, 0, 0]);
    assert_eq!(lab.rows(), ["a", "b", "c"]);
}
