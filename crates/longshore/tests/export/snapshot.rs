//! An export is the table at one moment, whatever others do to it.

use std::sync::Mutex;
use std::thread;

use longshore_testkit::{Database, Server, cluster_lacks, on_cluster};

use crate::lab::{Lab, Run};
use crate::proxy::{Action, interpose};
use crate::{NUMBERS, ids};

const LOCK_IS_AWAITED: &str =
    "SELECT count(*) > 0 FROM pg_locks l JOIN pg_database d ON d.oid = l.database
    WHERE datname = current_database() AND NOT granted";
const PARTITIONED: &str = "CREATE TABLE t (id int, v text) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (1) TO (1001);
    CREATE TABLE high PARTITION OF t FOR VALUES FROM (1001) TO (2001);
    INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 2000) n";
const PARTITIONED_ON_A_CLUSTER: &str = "CREATE TABLE t (id int, v text) PARTITION BY RANGE (id)
      (PARTITION low START (1) END (1001), PARTITION high START (1001) END (2001));
    INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 2000) n";

/// Runs `act` before each message to the server that holds one of the phrases.
fn before(lab: &mut Lab, phrases: &'static [&str], act: impl FnMut() + Send + 'static) {
    let act = Mutex::new(act);
    interpose(lab, move |sent| {
        if phrases.iter().any(|phrase| String::from_utf8_lossy(sent).contains(phrase)) {
            act.lock().unwrap()();
        }
        Action::Forward
    });
}

#[track_caller]
fn assert_whole(lab: &Lab) {
    assert_eq!(ids(&lab.text("t.csv")), Vec::from_iter(1..=2000));
}

#[test]
fn streams_share_one_snapshot_while_every_row_is_updated() {
    let mut lab = Lab::new(&format!("{NUMBERS}; UPDATE t SET v = ''"));
    let mut other = lab.db.client();
    before(&mut lab, &["SET TRANSACTION SNAPSHOT", "COPY ("], move || {
        other.batch_execute("UPDATE t SET v = v || 'x'").unwrap();
        other.batch_execute("VACUUM t").unwrap();
    });
    let run = lab.export(&["t.csv", "--streams", "4"]).done();
    assert_eq!(run.count("streams"), if lab.can_split() { 4 } else { 1 });
    assert_whole(&lab);
    let text = lab.text("t.csv");
    let mut versions: Vec<_> = text.lines().skip(1).map(|row| row.split(',').nth(1)).collect();
    versions.dedup();
    assert_eq!(versions.len(), 1, "{versions:?}");
    assert!(lab.number("SELECT min(length(v)) FROM t") >= run.count("streams"));
}

#[test]
fn a_reload_that_commits_during_the_wait_for_the_lock_is_seen_whole() {
    let mut lab = Lab::new(if on_cluster() { PARTITIONED_ON_A_CLUSTER } else { PARTITIONED });
    let mut other = lab.db.client();
    for source in [&["--streams", "3"][..], &["--streams", "1"], &["--query", "TABLE t"]] {
        let high = if on_cluster() { "t_1_prt_high" } else { "high" };
        let reload = "INSERT INTO t SELECT generate_series(1001, 2000)";
        other.batch_execute(&format!("BEGIN; TRUNCATE {high}; {reload}")).unwrap();
        let export = lab.start_export(&[&["t.csv", "--overwrite"], source].concat());
        lab.await_true(LOCK_IS_AWAITED);
        other.batch_execute("COMMIT").unwrap();
        Run::of(export).done();
        assert_whole(&lab);
    }
}

#[test]
fn followers_do_not_queue_behind_a_waiting_lock() {
    let mut lab = Lab::new(NUMBERS);
    let (mut other, mut watcher) = (Some(lab.db.client()), lab.db.client());
    before(&mut lab, &["SET TRANSACTION SNAPSHOT", "COPY ("], move || {
        let Some(mut other) = other.take() else { return };
        thread::spawn(move || other.batch_execute("TRUNCATE t"));
        while !watcher.query_one(LOCK_IS_AWAITED, &[]).unwrap().get::<_, bool>(0) {}
    });
    let reason = lab.split_obstacle().unwrap_or("waited for a lock");
    lab.export(&["t.csv", "--streams", "3"]).done().on_one_stream(reason);
    assert_whole(&lab);
    lab.await_true("SELECT count(*) = 0 FROM t");
}

#[test]
fn a_partition_attached_in_mid_export_is_left_out() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab =
        Lab::new(&format!("{PARTITIONED}; CREATE TABLE late AS SELECT id + 2000 AS id, v FROM t"));
    let (mut other, mut copies) = (lab.db.client(), 0);
    before(&mut lab, &["COPY ("], move || {
        copies += 1;
        if copies == 2 {
            other.batch_execute("ALTER TABLE t ATTACH PARTITION late DEFAULT").unwrap();
        }
    });
    lab.export(&["t.csv", "--streams", "3"]).done();
    assert_whole(&lab);
}

#[test]
fn a_standby_is_read_on_several_streams() {
    let server = Server::start();
    let mut lab = Lab::in_database(Database::on(&server), NUMBERS);
    std::fs::write(server.data_dir().join("standby.signal"), "").unwrap();
    server.restart();
    lab.client = lab.db.client();
    assert_eq!(lab.query("SELECT pg_is_in_recovery()"), ["t"]);
    let run = lab.export(&["t.csv", "--streams", "2"]).done();
    assert_eq!(run.count("streams"), if lab.can_split() { 2 } else { 1 });
    assert_whole(&lab);
}
