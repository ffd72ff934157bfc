//! Exports of what only a cluster has, by COPY and from the segments.

use std::io::Read;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Lab, Run};
use crate::{GPFDIST, cluster};

fn start(lab: &Lab, destination: &str, arguments: &[&str]) -> Child {
    let fixed = ["export", destination, "--db", &lab.url, "--table", "t", "--format", "text"];
    lab.command(&[&fixed, arguments].concat()).spawn().unwrap()
}

fn export(lab: &Lab, arguments: &[&str]) -> Run {
    Run::of(start(lab, "out", &[arguments, &["--overwrite", "--report", "-"]].concat()))
}

/// The sorted lines, which both methods must give alike.
fn lines(lab: &Lab) -> Vec<String> {
    let [copied, sent] = ["copy", "gpfdist"].map(|method| {
        export(lab, &["--method", method]).fails(0, &[]).by(method);
        let text = String::from_utf8(lab.read("out")).unwrap();
        let mut lines: Vec<_> = text.lines().map(String::from).collect();
        lines.sort();
        lines
    });
    assert!(copied == sent, "{:?}", copied.iter().zip(&sent).find(|(a, b)| a != b));
    sent
}

#[test]
fn every_storage_and_distribution_gives_each_row_once() {
    let Some(mut lab) = cluster("") else { return };
    let tables = [
        "WITH (appendonly = true, compresstype = zlib)",
        "WITH (appendonly = true, orientation = column) DISTRIBUTED RANDOMLY",
        "DISTRIBUTED REPLICATED",
        "PARTITION BY RANGE (id) (START (1) END (1500) WITH (appendonly = true), DEFAULT PARTITION rest)",
    ];
    for clauses in tables {
        lab.sql(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id int) {clauses};
             INSERT INTO t SELECT generate_series(1000, 2000); DELETE FROM t WHERE id > 1900"
        ));
        assert_eq!(
            lines(&lab),
            Vec::from_iter((1000..=1900).map(|id| id.to_string())),
            "{clauses}"
        );
    }
    lab.assert_no_external_table();
}

#[test]
fn values_are_exact_whatever_the_settings() {
    let ddl = r"CREATE TABLE t (id int, d float8, r float4, a float8[], c char(2), b bytea,
          at timestamptz, i interval, v text);
        INSERT INTO t VALUES (1, 0.1, 0.1, '{1e15,NULL}', 'x', '\x00', '2025-04-03Z', '1 day', E'é\n\\.');
        INSERT INTO t (id, d, r, v) VALUES (2, 0.1::float8 + 0.2, 'NaN', ''), (3, 1, 1, repeat('x', 3000000))";
    let Some(mut lab) = cluster(ddl) else { return };
    for setting in [
        "extra_float_digits = -3",
        "DateStyle = German",
        "IntervalStyle = iso_8601",
        "bytea_output = escape",
    ] {
        lab.sql(&format!("ALTER DATABASE {} SET {setting}", lab.db.name()));
    }
    assert_eq!(
        lines(&lab)[..2].iter().map(|line| line.replace('\t', "|")).collect::<Vec<_>>(),
        [
            r"1|0.1|0.1|{1e+15,NULL}|x |\\x00|2025-04-03 00:00:00+00|1 day|é\n\\.",
            r"2|0.30000000000000004|NaN|\N|\N|\N|\N|\N|"
        ]
    );
}

#[test]
fn auto_goes_by_size_and_rights() {
    let ddl =
        "CREATE TABLE t (id int) PARTITION BY LIST (id) (VALUES (1)); INSERT INTO t VALUES (1)";
    let Some(mut lab) = cluster(ddl) else { return };
    let eager = ["--gpfdist-min-segments", "1", "--gpfdist-min-size", "1"];
    export(&lab, &eager[..2]).fails(0, &[]).by("copy");
    export(&lab, &eager).fails(0, &[]).by("gpfdist");
    export(&lab, &[&GPFDIST[..], &["--order-by", "id"]].concat()).fails(2, &["--order-by"]);
    lab.become_role("CREATEEXTTABLE", "GRANT SELECT ON t TO {role}");
    export(&lab, &GPFDIST).fails(1, &["no writable external table"]);
    export(&lab, &eager).fails(0, &["exporting by copy"]).by("copy");
    assert_eq!(lab.read("out"), b"1\n");
}

#[test]
fn a_failed_export_frees_the_segments_and_leaves_nothing() {
    let ddl = "CREATE TABLE t AS SELECT n, repeat('é', 500) FROM generate_series(1, 30000) n";
    let Some(mut lab) = cluster(ddl) else { return };
    let in_schema = [&GPFDIST[..], &["--staging-schema", "public"]].concat();
    export(&lab, &[&in_schema[..], &["--encoding", "ascii"]].concat()).fails(1, &["U+00E9"]);
    assert!(!lab.path("out").exists());

    let mut stalled = start(&lab, "-", &in_schema);
    let mut pipe = stalled.stdout.take().unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&stalled), Signal::INT).unwrap();
    Run::of(stalled).fails(1, &["interrupted"]);
    lab.await_no_sessions();
    lab.assert_no_external_table();
}
