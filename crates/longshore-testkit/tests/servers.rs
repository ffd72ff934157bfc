use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use longshore_testkit::postgres::{Client, NoTls};
use longshore_testkit::{Database, Server};

fn text(client: &mut Client, query: &str) -> String {
    client.query_one(query, &[]).unwrap().get(0)
}

#[test]
fn a_database_is_dropped_even_with_a_client_connected() {
    let (first, second) = (Database::new(), Database::new());
    let mut client = Client::connect(&first.url(), NoTls).unwrap();
    assert_eq!(text(&mut client, "SHOW timezone"), "UTC");
    assert_eq!(text(&mut client, "SELECT current_database()::text"), first.name());

    let query =
        format!("SELECT count(*)::text FROM pg_database WHERE datname = '{}'", first.name());
    drop(first);
    assert_eq!(text(&mut second.client(), &query), "0");
}

#[test]
fn a_server_wants_its_password_survives_a_crash_and_leaves_nothing() {
    let server = Server::start();
    let database = Database::on(&server);
    assert!(Client::connect(&database.url_as("postgres", "wrong"), NoTls).is_err());
    let setup = "CREATE TABLE t AS SELECT 'kept' AS word; CREATE ROLE \"a b\" LOGIN PASSWORD '@/:'";
    database.client().batch_execute(setup).unwrap();
    assert!(Client::connect(&database.url_as("a b", "@/:"), NoTls).is_ok());

    server.crash();
    assert!(Client::connect(&server.url(), NoTls).is_err());
    server.restart();
    let mut client = Client::connect(&database.url(), NoTls).unwrap();
    assert_eq!(text(&mut client, "SELECT word FROM t"), "kept");

    let folder = server.socket_dir().to_owned();
    drop(server);
    assert!(!folder.exists());
    assert!(client.batch_execute("SELECT 1").is_err());
}

#[test]
fn the_builder_sets_parameters_rules_and_files() {
    let server = Server::builder()
        .setting("cluster_name", r"it's a \ name")
        .hba("host postgres all 127.0.0.1/32 scram-sha-256")
        .file("server.key", "secret")
        .start();
    let mut client = Client::connect(&server.url(), NoTls).unwrap();
    assert_eq!(text(&mut client, "SHOW cluster_name"), r"it's a \ name");
    assert_eq!(text(&mut client, "SELECT pg_read_file('server.key')"), "secret");
    assert!(Client::connect(&Database::on(&server).url(), NoTls).is_err());
}

#[test]
fn a_server_goes_when_its_owner_is_killed() {
    const OWNER: &str = "LONGSHORE_TESTKIT_OWNER";
    if env::var_os(OWNER).is_some() {
        let server = Server::start();
        eprintln!("{} {}", server.port(), server.socket_dir().display());
        io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let mut owner = Command::new(env::current_exe().unwrap())
        .args(["--exact", "a_server_goes_when_its_owner_is_killed", "--nocapture"])
        .env(OWNER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(owner.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let (port, folder) = line.split_once(' ').unwrap();
    let (address, folder) = (format!("127.0.0.1:{port}"), Path::new(folder));
    assert!(folder.exists() && TcpStream::connect(&address).is_ok());

    owner.kill().unwrap();
    owner.wait().unwrap();
    for _ in 0..1200 {
        if folder.exists() {
            thread::sleep(Duration::from_millis(50));
        }
    }
    assert!(!folder.exists() && TcpStream::connect(&address).is_err());
}
