//! All or nothing, whatever dies and when.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use longshore_testkit::{Database, Server, cluster_lacks};
use proptest::prelude::Rng;
use proptest::test_runner::TestRunner;

use crate::lab::{Lab, PARALLEL, Run, numbered};
use crate::proxy::{Action, COMMIT, interpose};

const TABLE: &str = "CREATE TABLE t (id int, note text)";
const ROWS: usize = 600;
const END_A_FOLLOWER: &str = "
    SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) LIMIT 1) waiting";
const FOLLOWERS_WAITING: &str = "
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";

fn contents() -> String {
    numbered("id,note", ROWS, |id| format!("{id},\"line\n{id}\""))
}

fn load(lab: &Lab, extra: &[&str]) -> Run {
    lab.run(&[&["f.csv"], &PARALLEL[..], extra].concat())
}

#[track_caller]
fn assert_each_row_once(lab: &mut Lab) {
    assert_eq!(lab.query("SELECT count(*), count(DISTINCT id) FROM t"), [format!("{ROWS}|{ROWS}")]);
}

/// Runs `act` when the next commit is about to be sent.
fn at_the_commit(lab: &mut Lab, act: impl FnOnce() -> Action + Send + 'static) {
    let act = Mutex::new(Some(act));
    interpose(lab, move |sent| {
        let act = act.lock().unwrap().take_if(|_| sent == COMMIT);
        act.map_or(Action::Forward, |act| act())
    });
}

/// Leaves a load split, by ending one follower while it waits at the gate.
fn split(lab: &mut Lab, extra: &[&str]) {
    let mut client = lab.db.client();
    at_the_commit(lab, move || {
        client.batch_execute(END_A_FOLLOWER).unwrap();
        while client.query_one(FOLLOWERS_WAITING, &[]).unwrap().get::<_, i64>(0) > 1 {}
        Action::Forward
    });
    let run = load(lab, extra).fails(3, &["2 of 3 streams", "same command"]);
    assert_eq!(run.report["status"], "needs_attention");
}

#[test]
fn killing_the_client_at_any_point_leaves_all_rows_or_none() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(&format!(
        "{TABLE}; DO $$ BEGIN IF current_setting('server_version_num')::int >= 140000 THEN EXECUTE
           format('ALTER DATABASE %I SET client_connection_check_interval = 1', current_database()); END IF; END $$"
    ));
    lab.write("f.csv", contents());
    // The relay reports each thing sent, so that a kill can land between any two.
    let (sent, sendings) = mpsc::channel();
    interpose(&mut lab, move |bytes| {
        let _ = sent.send(bytes.windows(18).any(|window| window == b"load_journal (id, "));
        Action::Forward
    });
    load(&lab, &[]).ok();
    let all: Vec<bool> = sendings.try_iter().collect();
    let at_the_gate = all.len() - all.iter().position(|&is_entry| is_entry).unwrap();

    let mut runner = TestRunner::deterministic();
    let mut outcomes = [0, 0];
    for trial in 0..300 {
        lab.sql("TRUNCATE t");
        sendings.try_iter().for_each(drop);
        let mut child = lab.spawn(&[&["f.csv"], &PARALLEL[..]].concat());
        let next = || sendings.recv_timeout(std::time::Duration::from_millis(200)).ok();
        let near_commit = trial % 3 != 0;
        while near_commit && next() != Some(true) && child.try_wait().unwrap().is_none() {}
        let further =
            runner.rng().next_u32() as usize % if near_commit { at_the_gate } else { all.len() };
        std::iter::from_fn(next).take(further).for_each(drop);
        child.kill().unwrap();
        child.wait().unwrap();
        lab.await_no_sessions();
        let rows = lab.number("SELECT count(*) FROM t") as usize;
        assert!(rows == 0 || rows == ROWS, "trial {trial} left {rows} rows");
        outcomes[rows / ROWS] += 1;
    }
    assert!(
        outcomes.iter().all(|&count| count >= 10),
        "the kills missed one side of the commit: {outcomes:?}"
    );
    load(&lab, &[]).ok();
    assert_eq!(lab.number("SELECT count(*) FROM longshore.load_journal"), 0);
}

#[test]
fn a_split_merge_is_completed_by_the_keys_that_are_missing() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(&format!("{TABLE}; ALTER TABLE t ADD UNIQUE (note)"));
    lab.write("f.csv", contents());
    for mode in [["--mode", "merge"], ["--on-conflict", "reject"]] {
        lab.sql("TRUNCATE t");
        lab.url = lab.db.url();
        split(&mut lab, &mode);
        let missing = ROWS as i64 - lab.number("SELECT count(*) FROM t");
        let run = load(&lab, &mode).ok();
        assert_eq!((run.count("rows_read"), run.count("rows_inserted")), (missing, missing));
        assert_each_row_once(&mut lab);
    }
}

#[test]
fn emptying_the_table_gives_a_split_load_up() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(TABLE);
    lab.write("f.csv", contents());
    split(&mut lab, &[]);
    load(&lab, &["--clear"]).ok();
    assert_each_row_once(&mut lab);
    assert_eq!(lab.number("SELECT count(*) FROM longshore.load_journal"), 0);
}

#[test]
fn a_follower_ended_at_the_gate_gives_exit_3_and_the_rerun_completes_the_load() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(TABLE);
    lab.write("f.csv", contents() + &"bad,row\n".repeat(30));
    let tolerant = ["--reject-limit", "30", "--error-table", "err"];
    split(&mut lab, &tolerant);
    let partial = lab.number("SELECT count(*) FROM t");

    // The journal's ranges hold under another batch size.
    let run = load(&lab, &[&tolerant[..], &["--batch-size", "1000"]].concat())
        .ok()
        .on_one_stream("earlier load");
    assert_eq!(partial + run.count("rows_inserted"), ROWS as i64);
    assert_each_row_once(&mut lab);
    assert_eq!(
        lab.query("SELECT count(*), (SELECT count(*) FROM longshore.load_journal) FROM err"),
        ["30|0"]
    );
}

#[test]
fn a_split_load_is_completed_only_from_the_same_sources_options_and_storage() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(TABLE);
    lab.write("f.csv", contents());
    split(&mut lab, &[]);
    let partial = lab.rows();
    load(&lab, &["--null", "x"]).fails(3, &["options"]);
    lab.load("f.csv", contents().replace("line", "lime"), &[])
        .fails(3, &["f.csv", "changed", "DELETE FROM"]);
    assert_eq!(lab.rows(), partial);

    lab.write("f.csv", contents());
    lab.sql("TRUNCATE t");
    let run = load(&lab, &[]).fails(3, &["emptied"]);
    lab.sql(&run.stderr[run.stderr.find("DELETE FROM").unwrap()..]);
    load(&lab, &[]).ok();
    assert_each_row_once(&mut lab);
}

#[test]
fn a_lost_reply_to_the_commit_is_looked_up() {
    if cluster_lacks("several streams") {
        return;
    }
    for streams in ["1", "3"] {
        let mut lab = Lab::new(TABLE);
        lab.write("f.csv", contents());
        at_the_commit(&mut lab, || Action::Cut);
        load(&lab, &["--streams", streams]).fails(1, &["connection"]);
        assert!(lab.rows().is_empty());

        at_the_commit(&mut lab, || Action::LoseReply);
        let run = load(&lab, &["--streams", streams]);
        // Looking ends the leader's session, which may be before it has read the commit.
        if run.code == Some(1) {
            assert!(lab.rows().is_empty());
        } else {
            run.ok();
            assert_each_row_once(&mut lab);
        }
    }
}

#[test]
fn a_connection_cut_anywhere_gives_a_true_exit_code() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(TABLE);
    lab.write("f.csv", contents());
    let countdown = Arc::new(AtomicUsize::new(usize::MAX));
    let shared = countdown.clone();
    interpose(&mut lab, move |_| {
        if shared.fetch_sub(1, SeqCst) == 0 { Action::Cut } else { Action::Forward }
    });
    load(&lab, &[]).ok();
    let sendings = usize::MAX - countdown.load(SeqCst);
    // The middle is all rows, so a few cuts there will do.
    for cut_at in (0..sendings).filter(|at| *at < 25 || at + 25 > sendings || at % 40 == 0) {
        lab.sql("TRUNCATE t");
        countdown.store(cut_at, SeqCst);
        let run = load(&lab, &["--reject-limit", "unlimited"]);
        lab.await_no_sessions();
        let expected = if run.code == Some(0) { (Some(0), ROWS as i64) } else { (Some(1), 0) };
        assert_eq!(
            (run.code, lab.number("SELECT count(*) FROM t")),
            expected,
            "cut at {cut_at}: {}",
            run.stderr
        );
    }
}

#[test]
fn a_server_crash_at_the_gate_is_a_plain_failure() {
    if cluster_lacks("several streams") {
        return;
    }
    let server = Arc::new(Server::start());
    let mut lab = Lab::in_database(Database::on(&server), &format!("{TABLE}; CHECKPOINT"));
    lab.write("f.csv", contents());
    let crashing = server.clone();
    at_the_commit(&mut lab, move || {
        crashing.crash();
        crashing.restart();
        Action::Cut
    });
    load(&lab, &[]).fails(1, &["connection"]);
    lab.client = lab.db.client();
    load(&lab, &[]).ok();
    assert_each_row_once(&mut lab);
}

#[test]
fn the_same_key_at_both_ends_is_an_error_or_a_reject_and_the_first_wins() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new("CREATE TABLE t (id numeric PRIMARY KEY, note text)");
    // Several repeats, so that some pair is sure to fall on different streams.
    let repeats: String = (1..=12).map(|n| format!("{}.0,second\n", n * 7)).collect();
    lab.write("f.csv", contents() + &repeats);
    load(&lab, &[]).fails(1, &[&format!("line {}", 2 * ROWS + 2), "already exists"]);
    assert!(lab.rows().is_empty());
    assert_eq!(load(&lab, &["--reject-limit", "12"]).ok().count("rows_rejected"), 12);
    assert_eq!(
        lab.query("SELECT count(*), count(*) FILTER (WHERE note = 'second') FROM t"),
        [format!("{ROWS}|0")]
    );
}

#[test]
fn a_lock_queued_between_the_streams_does_not_hang_them() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(TABLE);
    lab.write("f.csv", contents());
    // The followers' first COPY is held until an exclusive lock is queued behind the leader.
    let (locker, watcher) = (Mutex::new(Some(lab.db.client())), Mutex::new(lab.db.client()));
    interpose(&mut lab, move |sent| {
        let mut locker = locker.lock().unwrap();
        if let Some(mut locker) = locker.take_if(|_| sent.windows(5).any(|word| word == b"COPY ")) {
            std::thread::spawn(move || locker.batch_execute("BEGIN; LOCK t; COMMIT"));
            let queued = "SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 't'::regclass AND NOT granted)";
            while !watcher.lock().unwrap().query_one(queued, &[]).unwrap().get::<_, bool>(0) {}
        }
        Action::Forward
    });
    load(&lab, &[]).ok();
    assert_each_row_once(&mut lab);
}

#[test]
fn the_roles_timeouts_do_not_split_a_load() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(TABLE);
    lab.write("f.csv", contents());
    let name = lab.db.name().to_owned();
    lab.sql(&format!("ALTER DATABASE {name} SET lock_timeout = 300; ALTER DATABASE {name} SET default_transaction_isolation = serializable"));
    at_the_commit(&mut lab, || {
        std::thread::sleep(std::time::Duration::from_millis(600));
        Action::Forward
    });
    load(&lab, &[]).ok();
    assert_each_row_once(&mut lab);
}
