//! Exit codes, the report, signals and help.

use std::io::Write;

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Lab, PARALLEL, Run, numbered};

const TABLE: &str = "CREATE TABLE t (id int)";

#[test]
fn the_report_has_every_key_whatever_the_outcome() {
    let lab = Lab::new(TABLE);
    lab.write("f.csv", "1\n2\n");
    for (arguments, code, status) in [
        (&["f.csv"][..], 0, "ok"),
        (&["absent.csv"], 1, "failed"),
        (&["f.csv", "--columns", "absent"], 2, "wrong_usage"),
        (&["f.csv", "--no-such-flag"], 2, "wrong_usage"),
    ] {
        let run = lab.run(arguments);
        assert_eq!(
            (run.code, run.report["status"].as_str()),
            (Some(code), Some(status)),
            "{}",
            run.stderr
        );
        assert_eq!(run.report["error"].is_null(), code == 0);
        let keys = "rows_read rows_inserted rows_updated rows_deleted rows_skipped rows_rejected rows_exported bytes runtime_ms method streams";
        assert!(keys.split(' ').all(|key| run.report.get(key).is_some()), "{}", run.report);
    }
}

#[test]
fn success_is_one_line_and_quiet_is_silent() {
    let lab = Lab::new(TABLE);
    let run = lab
        .load(
            "f.csv",
            "1\n2\n",
            &["--format", "csv", "--delimiter", ",", "--no-header", "--report", "r.json"],
        )
        .ok();
    assert!(
        run.stdout.is_empty()
            && run.stderr.starts_with("Loaded 2 rows into public.t in ")
            && run.stderr.lines().count() == 1,
        "{}",
        run.stderr
    );
    let report: serde_json::Value = serde_json::from_slice(&lab.read("r.json")).unwrap();
    assert_eq!(
        (&report["rows_inserted"], &report["bytes"], &report["method"]),
        (&2.into(), &4.into(), &"copy".into())
    );
    assert_eq!(lab.run(&["f.csv", "--quiet"]).ok().stderr, "");
}

#[test]
fn a_report_that_cannot_be_written_stops_the_job_first() {
    let mut lab = Lab::new(TABLE);
    lab.load("f.csv", "1\n", &["--report", "absent/r.json"]).fails(1, &["report"]);
    lab.run(&["f.csv", "--report", "f.csv"]).fails(1, &["being loaded"]);
    assert_eq!((lab.rows().len(), lab.read("f.csv")), (0, b"1\n".to_vec()));
}

#[test]
fn contradictory_options_are_wrong_usage() {
    let lab = Lab::new(TABLE);
    for arguments in [
        &["--header", "--no-header"][..],
        &["--delimiter", ""],
        &["--delimiter", "\""],
        &["--quote", "ab"],
        &["--reject-limit", "-1"],
        &["--streams", "0"],
        &["--columns", "id,id"],
        &["--format", "csv", "--widths", "2"],
        &["--encoding", "klingon"],
        &["--date-format", "hello"],
        &["--type", "id=int; drop table t"],
    ] {
        lab.load("f.csv", "1\n", arguments).fails(2, &["error"]);
    }
}

#[test]
fn a_password_appears_in_no_output() {
    let lab = Lab::new(TABLE);
    lab.write("f.csv", "1\n");
    let url = lab.db.url_as("nobody_here", "hunter2");
    for arguments in [
        &["f.csv", "--db", &url][..],
        &[&url],
        &["f.csv", "--streams", &url],
        &["f.csv", "--db", &format!("{url}?oops")],
    ] {
        let run = lab.run(arguments);
        assert!(
            run.code != Some(0) && !(run.stderr.clone() + &run.stdout).contains("hunter2"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn ctrl_c_rolls_back_while_the_source_or_the_server_is_silent() {
    let mut lab = Lab::new("CREATE TABLE t (id int PRIMARY KEY)");
    let mut waiting_for_input = lab.spawn(&["-", "--batch-size", "100", "--delimiter", ","]);
    let mut stdin = waiting_for_input.stdin.take().unwrap();
    stdin.write_all(numbered("id", 9000, |id| id.to_string()).as_bytes()).unwrap();
    lab.await_true("SELECT pg_relation_size('t') > 0");
    lab.write("f.csv", "1\n");
    let waiting_for_a_lock = lab.spawn(&[&["f.csv"], &PARALLEL[..]].concat());
    lab.await_a_lock_wait();

    for (child, signal) in [(waiting_for_a_lock, Signal::TERM), (waiting_for_input, Signal::INT)] {
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(Run::of(child).fails(1, &["interrupted"]).report["status"], "failed");
    }
    lab.await_no_sessions();
    assert!(lab.rows().is_empty());
}

#[test]
fn help_has_examples_and_exit_codes() {
    let run = Run::of(Lab::new("").command(&["load", "--help"]).spawn().unwrap());
    assert!(
        run.code == Some(0)
            && run.stdout.contains("Examples:")
            && run.stdout.contains("Exit codes:")
    );
}
