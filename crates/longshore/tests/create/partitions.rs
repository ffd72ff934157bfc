//! Partitions, judged by where the server puts rows.

use longshore_testkit::{cluster_lacks, on_cluster};

use crate::lab::{Lab, Run};

/// Creates table `t` with one column `k`, and loads these values, which have `|` between them.
fn load(lab: &Lab, ty: &str, method: &str, partitions: &[&str], values: &str) -> Run {
    let (ty, by) = (format!("k={ty}"), format!("{method}(k)"));
    let mut options = vec!["--recreate", "--header", "--type", &ty, "--partition-by", &by];
    options.extend(["--delimiter", "|"]);
    options.extend(partitions.iter().flat_map(|partition| ["--partition", partition]));
    lab.load("f.csv", format!("k\n{}\n", values.replace('|', "\n")), &options)
}

/// The partition of each row, in the order of `k`.
fn homes(lab: &mut Lab) -> String {
    lab.query("SELECT tableoid::regclass FROM t ORDER BY k").join(" ")
}

#[test]
fn bounds_include_and_exclude_exactly() {
    let mut lab = Lab::new("");
    lab.sql(&format!("ALTER DATABASE {} SET TimeZone = 'Europe/Berlin'", lab.db.name()));
    // The start, the value after it, the end, and the value after that.
    for (ty, values) in [
        ("int", "-1|0|5|6"),
        ("numeric(6,2)", "-0.01|0|1.5|1.51"),
        ("numeric(50,3)", "1|1.001|2|2.001"),
        ("date", "2024-02-28|2024-02-29|2024-12-31|2025-01-01"),
        ("timestamp(0)", "2024-01-01 00:00|2024-01-01 00:00:01|2024-01-01 23:59:59|2024-01-02"),
        (
            "timestamptz",
            "2024-01-01 00:00Z|2024-01-01 00:00:00.000001Z|2024-10-27 01:59:59.999999|2024-10-27 00:00Z",
        ),
    ] {
        let [start, _, end, _] = values.split('|').collect::<Vec<_>>()[..] else { unreachable!() };
        for (from, to, expected) in
            [("exclusive", "inclusive", "o i i o"), ("inclusive", "exclusive", "i i o o")]
        {
            let range = format!("i=start {start} {from} end '{end}' {to}");
            load(&lab, ty, "range", &[&range, "o=default"], values).ok();
            assert_eq!(homes(&mut lab), expected, "{ty} {range}");
        }
    }
    load(&lab, "smallint", "range", &["start 0 end 32767 inclusive"], "32767").ok();
    load(&lab, "text", "range", &["end m", "start m"], "a|m").ok();
    assert_eq!(homes(&mut lab), "t_to_m t_m");
}

#[test]
fn every_makes_a_series() {
    let mut lab = Lab::new("");
    for (ty, series, values, expected) in [
        ("int", "start -10 end 15 every 10", "-1|0|14", "t_m10 t_0 t_10"),
        ("int", "y=START (2020) END (2022) INCLUSIVE EVERY (1)", "2020|2022", "y_2020 y_2022"),
        ("int", "start 0 exclusive end 3 every 1", "1|2", "t_1 t_2"),
        ("numeric", "start 0 end 0.3 every 0.1", "0.0999|0.1|0.29", "t_0 t_0_1 t_0_2"),
        (
            "date",
            "start 2024-01-31 end 2024-04-30 every 1 month",
            "2024-02-28|2024-03-30|2024-03-31",
            "t_20240131 t_20240229 t_20240331",
        ),
        (
            "timestamptz",
            "start 2024-01-01 00:00+05:30 end 2024-01-02 00:00+05:30 every 12 hours",
            "2024-01-01 06:29Z|2024-01-01 06:30Z",
            "t_20240101 t_20240101_120000",
        ),
    ] {
        load(&lab, ty, "range", &[series], values).ok();
        assert_eq!(homes(&mut lab), expected, "{series}");
    }
}

#[test]
fn lists_and_hashes_take_their_rows() {
    let mut lab = Lab::new("");
    let lists = ["EU=values de, New York", r"values 'it''s, \',null", "values 'null'", "default"];
    load(&lab, "text", "list", &lists, r"de|it's, \|New York|null|x|").ok();
    let homes_by_value = lab.query(r#"SELECT tableoid::regclass FROM t ORDER BY k COLLATE "C""#);
    assert_eq!(homes_by_value, ["eu", "eu", "t_p2", "t_null", "t_default", "t_p2"]);
    if cluster_lacks("hash partitions") {
        return;
    }

    load(&lab, "int", "hash", &["modulus 3"], "1|2|3|4|5|6|7|8|9").ok();
    let used = "SELECT DISTINCT tableoid::regclass::text FROM t ORDER BY 1";
    assert_eq!(lab.query(used), ["t_0", "t_1", "t_2"]);
    let named = ["even=modulus 2 remainder 0", "odd=modulus 2 remainder 1"];
    load(&lab, "int", "hash", &named, "1|2|3|4|5|6|7|8|9").ok();
    assert_eq!(lab.query(used), ["even", "odd"]);
}

#[test]
fn generated_names_fit_and_never_collide() {
    if cluster_lacks("hash partitions") {
        return;
    }
    let stem = "é".repeat(30);
    let mut lab = Lab::new(&format!("CREATE SCHEMA s; CREATE TABLE s.{stem}_0 ()"));
    for table in [format!("s.{stem}_a"), format!("s.{stem}_b")] {
        let options =
            ["--create", "--table", &table, "--primary-key", "k", "--partition-by", "hash(k)"];
        lab.load("f.csv", "k\n1\n", &[&options[..], &["--partition", "modulus 12"]].concat()).ok();
    }
    let sql = "SELECT count(*) FROM pg_class
               WHERE relispartition AND relkind = 'r' AND relnamespace = 's'::regnamespace";
    assert_eq!(lab.number(sql), 24);
}

#[test]
fn what_cannot_be_exact_is_refused() {
    let mut lab = Lab::new("");
    for (ty, partition, why) in [
        ("numeric", "end 1 inclusive", "no next value"),
        ("text", "start a exclusive", "no next value"),
        ("numeric(5,1)", "end 1.25", "not exactly"),
        ("int", "start 0 end 9 every 0.5", "no step"),
        ("int", "start 0 end 9 every -1", "no step"),
        ("int", "start 0 every 1", "both a start and an end"),
        ("bigint", "start 0 end 9000000000000000000 every 1", "at most 2000"),
        ("date", "end 03/04/2025", "like 2025-01-31"),
        ("date", "start 2024-01-01 end 2025-01-01 every 36 hours", "no step"),
        ("timestamp", "end 2024-12-31 inclusive", "midnight or the whole day"),
        ("timestamp", "end 2024-12-31 00:00+01", "not exactly"),
        ("timestamptz", "start 2024-01-01 end 2024-01-02 every 1 hour", "offset"),
        ("int", "values 1", "partitions by RANGE"),
        ("int", "from 1 to 2", "write [NAME=]"),
        ("int", "t=end 1", "used twice"),
    ] {
        load(&lab, ty, "range", &[partition], "").fails(2, &[why]);
    }
    load(&lab, "date", "list", &["values 03/04/2025"], "").fails(2, &["ambiguous"]);
    let too_many = if on_cluster() { "no hash partitions" } else { "at most 2000" };
    load(&lab, "int", "hash", &["modulus 4000000000"], "").fails(2, &[too_many]);
    let overlap = if on_cluster() { "cannot create" } else { "overlap" };
    load(&lab, "int", "range", &["end 5", "start 4"], "1").fails(1, &[overlap]);
    load(&lab, "int", "range", &["start 1", "start 4 end 9"], "1").fails(1, &["overlap"]);
    load(&lab, "int", "range", &["end 5"], "1|5").fails(1, &["line 3", "no partition"]);
    assert_eq!(lab.query("SELECT to_regclass('t')"), ["∅"]);
}
