//! `--method gpfdist` gives what COPY gives.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Lab, Run, numbered};
use crate::{GPFDIST, cluster};

const CHECKED: &str = "CREATE TABLE t (id int PRIMARY KEY, v int CHECK (v >= 0))";

/// Loads by each method into the same table, and returns the run that the segments pulled.
#[track_caller]
fn same_as_pushed(lab: &mut Lab, arguments: &[&str]) -> Run {
    lab.sql("DROP TABLE IF EXISTS before; CREATE TABLE before AS TABLE t DISTRIBUTED RANDOMLY");
    let mut load = |method| {
        lab.sql("TRUNCATE t; INSERT INTO t TABLE before");
        let run = lab.run(&[arguments, &["--method", method, "--rejects", method]].concat());
        let counts = ["inserted", "updated", "skipped", "rejected"];
        let counts = counts.map(|count| run.count(&format!("rows_{count}")));
        let saved = [method.into(), format!("{method}.reasons.jsonl")]
            .map(|name| std::fs::read_to_string(lab.path(&name)).unwrap_or_default());
        ((run.code, run.report["error"].clone(), counts, saved, lab.rows()), run)
    };
    let ((pushed, _), (pulled, run)) = (load("auto"), load("gpfdist"));
    assert_eq!(pulled, pushed, "{arguments:?}");
    lab.assert_no_external_table();
    run
}

#[test]
fn every_format_and_awkward_value_arrives() {
    let ddl = "CREATE TYPE mood AS ENUM ('ok');
        CREATE TABLE t (id int, v text, b bytea, j json, m mood, at timestamptz)";
    let Some(mut lab) = cluster(ddl) else { return };
    lab.sql(&format!("ALTER DATABASE {} SET TimeZone = 'Asia/Tokyo'", lab.db.name()));
    let long = "é".repeat(3 << 20);
    lab.write(
        "f.csv",
        format!(
            "id,v,b,j,m,at\n1,\"a\r\n\\.\n\tb\",\\x005c0a,\"{{\"\"a\"\": \"\"\\n\"\"}}\",ok,2025-01-02 03:04\n\
             2,\\N,,,,\n3,\"\",,,,\n4,{long},,,,"
        ),
    );
    lab.write("g.csv", "v,id\n\\.,5\n");
    lab.write("h.jsonl", "{\"id\": 6, \"j\": [1, {}]}\n{\"id\": 7, \"v\": \"\\\\\"}\n");
    let run = same_as_pushed(&mut lab, &["f.csv", "g.csv", "h.jsonl"]).ok().by("gpfdist");
    assert_eq!(run.count("rows_inserted"), 7);
    assert_eq!(
        lab.rows()[0],
        "1|a\r\n\\.\n\tb|\\x005c0a|{\"a\": \"\\n\"}|ok|2025-01-01 18:04:00+00"
    );
    lab.pipe("8 x\n", &[&GPFDIST[..], &["--widths", "2,1", "--columns", "id,v"]].concat()).ok();
    assert_eq!(lab.query("SELECT v FROM t WHERE id = 8"), ["x"]);
}

#[test]
fn a_lone_column_keeps_its_empty_values() {
    let Some(mut lab) = cluster("CREATE TABLE t (v text) WITH (appendonly = true)") else { return };
    lab.write("f.csv", "v\n\"\"\n\n\\.\nx\n");
    assert_eq!(same_as_pushed(&mut lab, &["f.csv"]).ok().count("rows_inserted"), 4);
}

#[test]
fn bad_rows_are_the_same_whatever_the_limit() {
    let Some(mut lab) = cluster(CHECKED) else { return };
    let row = |id| match id {
        40 => "40,-1".into(),
        900 => "900,x".into(),
        1500 => "7,1".into(),
        2999 => "40,2".into(),
        id => format!("{id},1"),
    };
    lab.write("f.csv", numbered("id,v", 3000, row));
    let load = |lab: &mut Lab, limit| {
        same_as_pushed(lab, &["f.csv", "--reject-limit", limit, "--batch-size", "2KB"])
    };
    load(&mut lab, "0").fails(1, &["f.csv, line 41", "starting again by copy"]);
    load(&mut lab, "1").fails(1, &["f.csv, line 901"]);
    load(&mut lab, "2").fails(1, &["f.csv, line 1501"]).by("gpfdist");
    load(&mut lab, "3").ok().by("gpfdist");
    assert_eq!(lab.rejected_lines("gpfdist"), [41, 901, 1501]);
}

#[test]
fn a_missing_partition_or_a_failed_expression_is_a_bad_row() {
    let ddl =
        "CREATE TABLE t (id int, v int) PARTITION BY RANGE (id) (START (1) END (5) EVERY (2))";
    let Some(mut lab) = cluster(ddl) else { return };
    lab.write("f.csv", "id,v\n1,1\n9,1\n3,0\n4,2\n");
    let arguments = ["f.csv", "--reject-limit", "5", "--expression", "v=10/v::int"];
    same_as_pushed(&mut lab, &arguments).ok().by("gpfdist");
    assert_eq!(lab.rows(), ["1|10", "4|5"]);
}

#[test]
fn a_value_that_only_the_server_can_refuse_is_set_aside_from_a_pipe_too() {
    let Some(mut lab) = cluster("CREATE TABLE t (id int, m bit(2))") else { return };
    let arguments = [&GPFDIST[..], &["--reject-limit", "2", "--rejects", "r", "--truncate"]];
    lab.pipe("id,m\n1,01\nx,01\n3,1\n4,10\n", &arguments.concat()).ok().by("copy");
    assert_eq!(
        (lab.rows(), lab.rejected_lines("r")),
        (vec!["1|01".into(), "4|10".into()], vec![3, 4])
    );
}

#[test]
fn changes_are_staged_by_the_segments() {
    let Some(mut lab) = cluster(&format!("{CHECKED}; INSERT INTO t VALUES (1, 0), (2, 0)")) else {
        return;
    };
    lab.write("f.csv", "id,v\n1,5\n3,1\n2,-1\n3,2\nx,1\n");
    let arguments = ["f.csv", "--mode", "merge", "--reject-limit", "2", "--batch-size", "8"];
    same_as_pushed(&mut lab, &arguments).ok().by("gpfdist");
    assert_eq!(lab.rows(), ["1|5", "2|0", "3|2"]);
}

#[test]
fn a_damaged_source_is_not_the_end_of_the_rows() {
    let Some(mut lab) = cluster(CHECKED) else { return };
    lab.write("f.csv", numbered("id,v", 200_000, |id| format!("{id},{}", id * 7919)));
    assert!(Command::new("gzip").arg(lab.path("f.csv")).status().unwrap().success());
    let packed = lab.read("f.csv.gz");
    for limit in ["0", "9"] {
        let arguments = [&GPFDIST[..], &["--reject-limit", limit, "--staging-schema", "public"]];
        lab.load("cut.csv.gz", &packed[..packed.len() - 999], &arguments.concat())
            .fails(1, &["cut.csv.gz"]);
        lab.await_no_sessions();
        assert!(lab.rows().is_empty());
        lab.assert_no_external_table();
    }
}

#[test]
fn an_interrupted_or_killed_load_leaves_nothing() {
    let ddl = "CREATE TABLE t (id int, v text CHECK (id <> 1 OR pg_sleep(60) IS NULL))";
    let Some(mut lab) = cluster(ddl) else { return };
    lab.write("f.csv", numbered("id,v", 200_000, |id| format!("{id},{id:0200}")));
    let pulling = "FROM pg_stat_activity WHERE datname = current_database()
        AND query LIKE 'CREATE READABLE%INSERT%' AND state = 'active'";
    for signal in [Signal::INT, Signal::KILL] {
        let load = lab.spawn(&[&GPFDIST[..], &["f.csv", "--staging-schema", "public"]].concat());
        lab.await_true(&format!("SELECT count(*) = 1 {pulling}"));
        kill_process(Pid::from_child(&load), signal).unwrap();
        assert_eq!(Run::of(load).code, (signal == Signal::INT).then_some(1));
        if signal == Signal::KILL {
            lab.sql(&format!("SELECT pg_cancel_backend(pid) {pulling}"));
        }
        lab.await_no_sessions();
        assert!(lab.rows().is_empty());
        lab.assert_no_external_table();
    }
}
