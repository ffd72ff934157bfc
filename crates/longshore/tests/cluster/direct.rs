//! `--direct`: the segments read and parse the files themselves.

use std::io::{BufRead, BufReader};
use std::process::Child;

use crate::cluster;
use crate::lab::{Lab, Run, numbered};

/// `longshore serve` on a folder of the lab.
struct Host {
    server: Child,
    url: String,
}

impl Host {
    fn new(lab: &Lab, folder: &str) -> Host {
        let mut server =
            lab.command(&["serve", folder, "--port", "0", "--log", "log"]).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let port = line.split([' ', ',']).nth(4).expect("the server starts");
        Host { server, url: format!("gpfdist://127.0.0.1:{port}/*") }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn the_limit_counts_over_all_hosts_and_the_rejects_load_again() {
    let Some(mut lab) = cluster("CREATE TABLE t (id int, v varchar(3))") else { return };
    lab.write("a/f.csv", "id,v\n3,c\n1,\"a\nb\"\n2,long\n");
    lab.write("b/f.csv", b"id,v\n4,\xe9\n5,\xe9\xe9\xe9\xe9\n6,more\n");
    lab.become_role("CREATEEXTTABLE", "GRANT ALL ON t TO {role}");
    let hosts = ["a", "b"].map(|folder| Host::new(&lab, folder));
    let dialect = ["--header", "--encoding", "latin1"];
    let load = |lab: &Lab, more: &[&str]| {
        let fixed = [&*hosts[0].url, &hosts[1].url, "--direct", "--rejects", "r.csv"];
        lab.run(&[&fixed, &dialect[..], more].concat())
    };
    load(&lab, &[]).fails(1, &["f.csv", "value too long", "--reject-limit N"]);
    load(&lab, &["--reject-limit", "2"]).fails(1, &["more than 2 bad rows"]);
    assert_eq!(load(&lab, &["--reject-limit", "3", "--dry-run"]).ok().count("rows_read"), 6);
    assert!(lab.rows().is_empty());

    load(&lab, &["--reject-limit", "3"]).ok().by("gpfdist");
    assert_eq!(lab.rows(), ["1|a\nb", "3|c", "4|é"]);
    let mut lines = lab.rejected_lines("r.csv");
    lines.sort();
    assert_eq!(lines, [3, 4, 5]);
    lab.sql("TRUNCATE t; ALTER TABLE t ALTER v TYPE text");
    lab.run(&[&["r.csv"], &dialect[..]].concat()).ok();
    assert_eq!(lab.rows(), ["2|long", "5|éééé", "6|more"]);
    lab.assert_no_external_table();
}

#[test]
fn the_dialect_reaches_the_segments() {
    let ddl = "CREATE TABLE t (id int, a text, b text DEFAULT 'default', c text)";
    let Some(mut lab) = cluster(ddl) else { return };
    lab.write("csv/f", "x;'a;\\'';1;-\r\ny;-;2\r\n");
    lab.write("text/f", "3|a\\b|\\N|\n");
    let csv = Host::new(&lab, "csv");
    let flags = "--direct --no-header --delimiter ; --quote ' --escape \\ --null - --eol crlf \
        --columns=-,a,id,c --force-not-null a --fill-missing-fields";
    lab.run(&[&[&*csv.url], &Vec::from_iter(flags.split(' '))[..]].concat()).ok();
    let text = Host::new(&lab, "text");
    lab.run(&[&text.url, "--direct", "--format", "text", "--delimiter", "|", "--escape", "off"])
        .ok();
    assert_eq!(lab.rows(), ["1|a;'|default|∅", "2|-|default|∅", "3|a\\b|∅|"]);
}

#[test]
fn a_bad_start_is_within_the_limit_and_a_broken_constraint_is_not() {
    let ddl = "CREATE TABLE t (id int CHECK (id > 0)); INSERT INTO t VALUES (7)";
    let Some(mut lab) = cluster(ddl) else { return };
    lab.write("in/f.csv", numbered("id", 1500, |_| "x".into()) + "-1\n");
    let host = Host::new(&lab, "in");
    let flags = [&host.url, "--direct", "--header", "--truncate", "--reject-limit", "unlimited"];
    lab.run(&flags).fails(1, &["check constraint", "leave --direct out"]);
    assert_eq!(lab.rows(), ["7"]);
    lab.write("in/f.csv", numbered("id", 1500, |_| "x".into()) + "1\n");
    assert_eq!(lab.run(&flags).ok().count("rows_rejected"), 1500);
    assert_eq!(lab.rows(), ["1"]);
}

#[test]
fn what_segments_cannot_do_is_refused_before_connecting() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, cause) in [
        ("--header f.csv", "only gpfdist:// sources"),
        ("", "--header or --no-header"),
        ("--format json", "CSV or TEXT"),
        ("--header --delimiter ||", "several bytes"),
        ("--header --eol $", "--eol"),
        ("--header --quote off", "--quote off"),
        ("--header --decimal-comma", "--decimal-comma"),
        ("--header --ignore-extra-data", "--ignore-extra-data"),
        ("--header --mode merge", "--mode"),
        ("--header --on-conflict skip", "--on-conflict"),
        ("--header --create", "creating the table"),
        ("--header --exclude x", "file filter"),
        ("--header --method copy", "--method"),
    ] {
        let mut load = std::process::Command::new(env!("CARGO_BIN_EXE_longshore"));
        load.args("load -t t --db host=/nowhere --direct gpfdist://127.0.0.1:1/f".split(' '));
        load.args(flags.split_whitespace()).current_dir(&folder);
        Run::of(load.stderr(std::process::Stdio::piped()).spawn().unwrap()).fails(2, &[cause]);
    }
}
