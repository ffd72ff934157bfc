//! Exports of what only a cluster has.

use crate::cluster;
use crate::lab::{Lab, Run};

fn lines(lab: &Lab, arguments: &[&str]) -> Vec<String> {
    let fixed = ["export", "-", "--db", &lab.url, "--format", "text"];
    let run = Run::of(lab.command(&[&fixed, arguments].concat()).spawn().unwrap());
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    run.stdout.lines().map(String::from).collect()
}

#[test]
fn every_storage_and_distribution_gives_each_row_once() {
    let Some(mut lab) = cluster("") else { return };
    let tables = [
        "WITH (appendonly = true, compresstype = zlib)",
        "WITH (appendonly = true, orientation = column) DISTRIBUTED RANDOMLY",
        "DISTRIBUTED REPLICATED",
        "PARTITION BY RANGE (id) (START (1) END (500) WITH (appendonly = true), DEFAULT PARTITION rest)",
    ];
    for clauses in tables {
        lab.sql(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id int) {clauses};
             INSERT INTO t SELECT generate_series(1, 1000); DELETE FROM t WHERE id > 900"
        ));
        let lines = lines(&lab, &["--table", "t", "--streams", "3"]);
        let mut ids: Vec<u32> = lines.iter().map(|line| line.parse().unwrap()).collect();
        ids.sort();
        assert_eq!(ids, Vec::from_iter(1..=900), "{clauses}");
    }
}

#[test]
fn floats_are_short_and_exact() {
    let Some(mut lab) = cluster("CREATE TABLE t (id int, d float8, r float4, a float8[])") else {
        return;
    };
    lab.sql(
        "INSERT INTO t VALUES (1, 0.1, 0.1, '{1e15,NULL}'), (2, 0.1::float8 + 0.2, 'NaN', NULL)",
    );
    assert_eq!(
        lines(&lab, &["--table", "t", "--order-by", "id"]),
        ["1\t0.1\t0.1\t{1e+15,NULL}", "2\t0.30000000000000004\tNaN\t\\N"]
    );
}
