//! A failed export leaves the folder as it was.

use std::io::Read;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::NUMBERS;
use crate::lab::{Lab, Run};

/// Sends many rows, and then waits for a lock that the test holds.
const STALLS: &str =
    "SELECT n, CASE n WHEN 50000 THEN pg_advisory_xact_lock_shared(1)::text END AS v
    FROM generate_series(1, 50000) n";
const PARTS: [&str; 7] =
    ["out/t.csv", "--query", STALLS, "--split-size", "50KB", "--md5", "--overwrite"];
const WAITER: &str = "FROM pg_locks l JOIN pg_database d ON d.oid = l.database
    WHERE datname = current_database() AND locktype = 'advisory' AND NOT granted";

fn stalled_export(lab: &mut Lab, arguments: &[&str]) -> Child {
    lab.sql("SELECT pg_advisory_unlock_all(); SELECT pg_advisory_lock(1)");
    let export = lab.start_export(arguments);
    lab.await_true(&format!("SELECT count(*) = 1 {WAITER}"));
    export
}

fn send(signal: Signal, child: &Child) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[test]
fn ctrl_c_or_a_lost_connection_leaves_the_earlier_export() {
    let mut lab = Lab::new("");
    lab.write("out/t.csv", "earlier");
    let arguments = [&PARTS[..], &["--success-marker", "out/_done"]].concat();

    let export = stalled_export(&mut lab, &arguments);
    send(Signal::INT, &export);
    let run = Run::of(export).fails(1, &["interrupted", "Nothing was exported"]);
    assert_eq!((run.count("rows_exported"), run.count("files")), (0, 0));
    lab.await_no_sessions();
    assert_eq!(lab.tree(), ["out/t.csv"]);

    let export = stalled_export(&mut lab, &arguments);
    lab.sql(&format!("SELECT pg_terminate_backend(pid) {WAITER}"));
    Run::of(export).fails(1, &["connection to the server was lost", "administrator command"]);
    assert_eq!((lab.tree(), lab.text("out/t.csv")), (vec!["out/t.csv".into()], "earlier".into()));
}

#[test]
fn a_running_export_keeps_its_names_and_a_killed_one_is_cleared_away() {
    let mut lab = Lab::new(NUMBERS);
    let export = stalled_export(&mut lab, &PARTS);
    lab.export(&["out/t.csv"]).fails(1, &["already being written"]);
    send(Signal::KILL, &export);
    assert_eq!(Run::of(export).code, None);
    let left = lab.tree();
    assert!(!left.is_empty() && left.iter().all(|name| name.starts_with("out/.")), "{left:?}");
    lab.export(&["out/t.csv"]).done();
    assert_eq!(lab.tree(), ["out/t.csv"]);
}

#[test]
fn a_file_that_appears_meanwhile_is_not_replaced() {
    let mut lab = Lab::new("");
    let export = stalled_export(&mut lab, &["t.csv", "--query", STALLS]);
    lab.write("t.csv", "theirs");
    lab.sql("SELECT pg_advisory_unlock_all()");
    Run::of(export).fails(1, &["already exists"]);
    assert_eq!((lab.tree(), lab.text("t.csv")), (vec!["t.csv".into()], "theirs".into()));
}

#[test]
fn an_error_in_mid_query_leaves_no_file_or_folder() {
    let lab = Lab::new("");
    let query = "SELECT 1 / (50000 - n) FROM generate_series(1, 50000) n";
    lab.export(&[
        "new/a/",
        "new/b/",
        "--query",
        query,
        "--split-size",
        "9KB",
        "--compression",
        "gzip",
    ])
    .fails(1, &["division by zero"]);
    assert_eq!(lab.tree(), [""; 0]);
    lab.export(&["-", "--query", query]).fails(1, &["division by zero", "pipe is incomplete"]);
}

#[test]
fn a_disk_that_takes_no_more_fails_the_export() {
    let lab = Lab::new(NUMBERS);
    for file in ["t.csv", "t.csv.gz"] {
        let export = Command::new("sh")
            .args([
                "-c",
                "trap '' XFSZ; ulimit -f 8; exec \"$@\"",
                "sh",
                env!("CARGO_BIN_EXE_longshore"),
            ])
            .args(["export", file, "--table", "t", "--streams", "3", "--db", &lab.url])
            .current_dir(lab.path(""))
            .stderr(Stdio::piped())
            .spawn();
        Run::of(export.unwrap()).fails(1, &[&format!("cannot write {file}")]);
        assert_eq!(lab.tree(), [""; 0]);
    }
}

#[test]
fn a_pipe_that_closes_or_stalls_does_not_pass_or_hang() {
    let mut lab =
        Lab::new("CREATE TABLE t AS SELECT repeat('x', 1000) FROM generate_series(1, 5000)");
    for closes in [true, false] {
        let mut export = lab.start_export(&["-", "--streams", "3"]);
        let mut pipe = export.stdout.take();
        pipe.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        if pipe.take_if(|_| closes).is_none() {
            send(Signal::TERM, &export);
        }
        Run::of(export).fails(1, &[if closes { "Broken pipe" } else { "interrupted" }]);
        lab.await_no_sessions();
    }
}

#[test]
fn a_marker_that_cannot_be_written_needs_attention() {
    let lab = Lab::new(NUMBERS);
    lab.write("plain", "");
    lab.export(&["t.csv", "--success-marker", "plain/_done"]).fails(3, &["export is complete"]);
    assert_eq!(lab.tree(), ["plain", "t.csv"]);
}
