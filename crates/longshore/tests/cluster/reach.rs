//! When the segments pull, and what happens when they cannot.

use std::net::TcpListener;

use longshore_testkit::{Database, Server};

use crate::lab::{Lab, numbered};
use crate::{GPFDIST, cluster};

const TABLE: &str = "CREATE TABLE t (id int, v text)";
const ROWS: &str = "id,v\n1,a\n2,b\n";

/// Makes `auto` take any cluster and file for large.
const EAGER: [&str; 4] = ["--gpfdist-min-segments", "1", "--gpfdist-min-size", "1"];

fn taken_port() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[test]
fn postgresql_has_no_segments() {
    let server = Server::start();
    let lab = Lab::in_database(Database::on(&server), TABLE);
    lab.load("f.csv", ROWS, &GPFDIST).fails(2, &["needs a Greenplum-family cluster"]);
    lab.run(&["gpfdist://127.0.0.1:1/f.csv", "--direct", "--header"])
        .fails(2, &["--direct needs a Greenplum-family cluster"]);
    lab.load("f.csv", ROWS, &EAGER).ok().by("copy");
    for (flag, value) in [("port", "9-8"), ("port", "0"), ("host", "a:1"), ("host", "0.0.0.0")] {
        lab.run(&["f.csv", &format!("--gpfdist-{flag}"), value]).fails(2, &["invalid value"]);
    }
}

#[test]
fn auto_goes_by_the_sizes_of_the_cluster_and_the_input() {
    let Some(mut lab) = cluster(TABLE) else { return };
    lab.load("f.csv", ROWS, &EAGER[..2]).ok().by("copy");
    lab.load("f.csv", ROWS, &[&EAGER[2..], &["--gpfdist-min-segments", "9999"]].concat())
        .ok()
        .by("copy");
    lab.pipe(ROWS, &EAGER).ok().by("copy");
    lab.load("f.csv", ROWS, &EAGER).ok().by("gpfdist");
    lab.load("f.csv", ROWS, &[&EAGER[..], &["--dry-run"]].concat()).ok().by("gpfdist");
    assert_eq!(lab.rows().len(), 8);
}

#[test]
fn rows_that_a_sequence_numbers_are_not_pulled() {
    let Some(mut lab) = cluster("CREATE TABLE t (n serial, id int)") else { return };
    lab.load("f.csv", numbered("id", 500, |id| id.to_string()), &GPFDIST).fails(2, &["column n"]);
    lab.run(&[&EAGER[..], &["f.csv"]].concat()).ok().by("copy");
    assert_eq!(lab.number("SELECT count(*) FROM t WHERE n = id"), 500);

    lab.sql("TRUNCATE t RESTART IDENTITY");
    lab.load("first.csv", "n,id\n0,0\n", &[&GPFDIST[..], &["f.csv"]].concat()).ok().by("copy");
    assert_eq!(lab.number("SELECT count(*) FROM t WHERE n = id"), 501);
}

#[test]
fn segments_that_cannot_connect_leave_it_to_copy() {
    let Some(mut lab) = cluster(TABLE) else { return };
    let closed = taken_port().1.to_string();
    let elsewhere =
        ["--gpfdist-host", "127.0.0.1", "--gpfdist-port", &closed, "--gpfdist-listen", "127.0.0.2"];
    let cause = format!("the segments cannot reach gpfdist://127.0.0.1:{closed}");
    lab.load("f.csv", ROWS, &[&elsewhere[..], &GPFDIST].concat()).fails(1, &[&cause]);
    lab.load("f.csv", ROWS, &[&elsewhere[..], &EAGER].concat()).ok().by("copy").says(&[&cause]);
    assert_eq!(lab.rows().len(), 2);
}

#[test]
fn the_first_free_port_of_a_range_is_used() {
    let Some(lab) = cluster(TABLE) else { return };
    let (_listener, port) = taken_port();
    let load = |ports: String| {
        let place = ["--gpfdist-host", "localhost", "--gpfdist-port", &ports];
        lab.load("f.csv", ROWS, &[&GPFDIST[..], &place].concat())
    };
    load(port.to_string()).fails(1, &["cannot listen on 127.0.0.1", "--gpfdist-port"]);
    load(format!("{port}-{}", port + 50)).ok().by("gpfdist");
}

#[test]
fn a_role_needs_the_right_to_external_tables_and_a_place_for_them() {
    let Some(mut lab) = cluster(&format!("{TABLE}; CREATE SCHEMA \"Work\"")) else { return };
    let database = lab.db.name().to_owned();
    lab.become_role("", r#"GRANT ALL ON t TO {role}; GRANT ALL ON SCHEMA "Work" TO {role}"#);
    lab.load("f.csv", ROWS, &GPFDIST).fails(1, &["CREATEEXTTABLE"]);
    lab.load("f.csv", ROWS, &EAGER).ok().by("copy").says(&["may not create external tables"]);
    lab.sql(&format!("ALTER ROLE {database}_role CREATEEXTTABLE"));
    lab.load("f.csv", ROWS, &GPFDIST).ok();
    lab.sql(&format!("REVOKE TEMP ON DATABASE {database} FROM PUBLIC"));
    lab.load("f.csv", ROWS, &GPFDIST).fails(1, &["--staging-schema"]);
    let in_schema = |name| [&GPFDIST[..], &["--staging-schema", name]].concat();
    lab.load("f.csv", ROWS, &in_schema("nowhere")).fails(1, &["\"nowhere\" does not exist"]);
    lab.load("f.csv", ROWS, &in_schema("\"Work\"")).ok().by("gpfdist");
    assert_eq!(lab.rows().len(), 6);
    lab.assert_no_external_table();
}
