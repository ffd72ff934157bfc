//! Copies that end early. A sparse file too large to finish holds each one open.

use std::fs;
use std::os::unix::fs::FileExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::yard::{LONGSHORE, Running, Yard, await_true};

/// Digests slow the copy down, and each file has a thread.
const SLOWLY: &str = "in out --md5-folder sums --threads 8";

fn with_endless_file(others: &[&str]) -> Yard {
    let yard = Yard::with(&[others, &["in/sub/endless"]].concat());
    yard.open("in/sub/endless").set_len(1 << 36).unwrap();
    yard
}

fn start_and_await_bytes(yard: &Yard) -> Running {
    let running = yard.start(SLOWLY);
    let has_bytes = |entry: fs::DirEntry| entry.metadata().is_ok_and(|found| found.len() > 0);
    await_true(|| fs::read_dir(yard.path("out/sub")).is_ok_and(|all| all.flatten().any(has_bytes)));
    running
}

fn signal(running: &Running, signal: Signal) {
    kill_process(Pid::from_child(&running.0), signal).unwrap();
}

/// Ends a copy once its small files have their names, and lets the same command finish it.
fn resume_after(ending: Signal, code: Option<i32>, flags: &str) {
    let (yard, line) = (with_endless_file(&["in/a", "in/other/b"]), format!("{SLOWLY}{flags}"));
    let running = yard.start(&line);
    await_true(|| ["sums/a.md5", "sums/other/b.md5"].iter().all(|name| yard.path(name).exists()));
    yard.copy(&line).fails(1, "already being written by a running job");
    signal(&running, ending);
    assert_eq!(running.wait().code, code);
    assert!(!yard.path("out/sub/endless").exists());

    yard.open("in/sub/endless").set_len(1000).unwrap();
    yard.write("out/a", "in/x");
    if flags.is_empty() {
        yard.copy(&line).fails(1, "out/a already exists");
        fs::remove_file(yard.path("out/a")).unwrap();
    }
    yard.copy(&line).counts(2, 1);
    assert_eq!(yard.state("out"), yard.state("in"));
    assert_eq!(yard.names("sums"), ["a.md5", "other", "other/b.md5", "sub", "sub/endless.md5"]);
    yard.refuses(SLOWLY, 1, "already exists");
}

#[test]
fn the_same_command_finishes_a_killed_copy() {
    resume_after(Signal::KILL, None, "");
}

#[test]
fn an_interrupted_copy_that_named_files_exits_3_and_resumes() {
    resume_after(Signal::TERM, Some(3), " --on-duplicate replace");
}

#[test]
fn an_interrupted_copy_that_named_nothing_leaves_nothing() {
    let yard = with_endless_file(&[]);
    let running = start_and_await_bytes(&yard);
    signal(&running, Signal::INT);
    running.wait().fails(1, "interrupted");
    assert!(!yard.path("out").exists() && !yard.path("sums").exists());
}

#[test]
fn a_source_that_changes_fails_the_copy() {
    let yard = with_endless_file(&[]);
    let running = start_and_await_bytes(&yard);
    yard.open("in/sub/endless").set_len(5).unwrap();
    running.wait().fails(1, "endless shrank");
    assert!(!yard.path("out").exists());
}

#[test]
fn a_source_that_is_rewritten_in_place_fails_the_copy() {
    let yard = Yard::with(&["in/sub/busy"]);
    let busy = yard.open("in/sub/busy");
    busy.set_len(32 << 20).unwrap();
    let mut running = yard.start(SLOWLY);
    while running.0.try_wait().unwrap().is_none() {
        busy.write_all_at(b"x", 0).unwrap();
        std::thread::yield_now();
    }
    running.wait().fails(1, "let whatever writes it finish first");
    assert!(!yard.path("out").exists());
}

#[test]
fn a_failed_write_keeps_the_file_that_was_there() {
    let yard = Yard::with(&["out/large"]);
    yard.write("in/large", vec![1; 1 << 20]);
    let before = yard.state("out");
    let limited = r#"trap '' XFSZ; ulimit -f 100; exec "$0" copy in out --on-duplicate replace"#;
    yard.spawn("sh", "", &["-c", limited, LONGSHORE]).wait().fails(1, "Nothing was copied");
    assert_eq!(yard.state("out"), before);
}
