//! Logging in and choosing among hosts, against private servers.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use longshore_postgres::{Config, Connection, Error, Stop};
use longshore_testkit::Server;
use socket2::{Domain, Socket, Type};

const PATIENT: Duration = Duration::from_secs(60);

/// Each role is named for the way it logs in.
static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let server = Server::builder()
        .hba(
            "host all trusted,limited 127.0.0.1/32 trust
             host all clear 127.0.0.1/32 password
             host all hashed 127.0.0.1/32 md5
             host all scram 127.0.0.1/32 scram-sha-256",
        )
        .start();
    let roles = "CREATE USER trusted; CREATE USER limited CONNECTION LIMIT 1;
        CREATE USER clear PASSWORD 'pä ss'; CREATE USER scram PASSWORD 'pä ss';
        SET password_encryption = md5; CREATE USER hashed PASSWORD 'pä ss'";
    server.client().batch_execute(roles).unwrap();
    server
});

fn config(settings: &str) -> Config {
    let db = format!("host=127.0.0.1 port={} dbname=postgres {settings}", SERVER.port());
    Config::resolve_in(Some(&db), &|_| None).unwrap()
}

fn open(settings: &str) -> Result<Connection, Error> {
    Connection::open(&config(settings), Stop::default())
}

fn value(connection: &mut Connection, expression: &str) -> String {
    connection.query(&format!("SELECT {expression}"), &[]).unwrap()[0].text(0).into()
}

#[track_caller]
fn assert_fails(settings: &str, expected: &str) -> Error {
    let error = open(settings).unwrap_err();
    assert!(matches!(error, Error::Connect { .. }), "{error:?}");
    assert!(error.to_string().contains(expected), "{settings}: {error}");
    error
}

/// A port that refuses connections for as long as the socket is kept.
fn closed_port() -> (Socket, u16) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let port = socket.local_addr().unwrap().as_socket().unwrap().port();
    (socket, port)
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A port that answers each message of one client with the next of `answers`.
fn scripted(answers: &'static [&'static [u8]]) -> u16 {
    let (listener, port) = listener();
    thread::spawn(move || {
        let mut client = listener.accept().unwrap().0;
        for answer in answers {
            assert_ne!(client.read(&mut [0; 1024]).unwrap(), 0);
            client.write_all(answer).unwrap();
        }
    });
    port
}

#[test]
fn each_method_takes_the_right_password_only() {
    for user in ["clear", "hashed", "scram"] {
        let mut connection = open(&format!("user={user} password='pä ss'")).unwrap();
        assert_eq!(value(&mut connection, "current_user"), user);

        let whom = format!("127.0.0.1 port {} as user \"{user}\"", SERVER.port());
        let error = assert_fails(&format!("user={user} password=hunter2"), &whom);
        assert_eq!(error.code(), Some("28P01"));
        assert!(!format!("{error:?}").contains("hunter2"));
        assert_fails(&format!("user={user}"), "the server wants a password");
    }
}

#[test]
fn a_refused_login_is_tried_once_on_a_server_without_tls() {
    for mode in ["prefer", "allow"] {
        assert_fails(&format!("user=stranger_{mode} sslmode={mode}"), "pg_hba.conf");
        assert_eq!(SERVER.log().matches(&format!("user \"stranger_{mode}\"")).count(), 1);
    }
}

#[test]
fn the_password_file_is_used_only_when_private() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("127.0.0.1:{}:*:hashed:pä ss\n", SERVER.port())).unwrap();
    let settings = format!("user=hashed passfile={}", file.path().display());
    assert_eq!(value(&mut open(&settings).unwrap(), "current_user"), "hashed");
    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    assert_fails(&settings, "chmod 600");
}

#[test]
fn require_auth_holds_the_server_to_its_methods() {
    for (user, method) in
        [("trusted", "none"), ("clear", "password"), ("hashed", "md5"), ("scram", "scram-sha-256")]
    {
        let login = format!("user={user} password='pä ss'");
        open(&format!("{login} require_auth=gss,{method}")).unwrap();
        assert_fails(&format!("{login} require_auth=gss"), "require_auth does not allow");
        assert_fails(&format!("{login} require_auth=!{method}"), "require_auth does not allow");
        assert_fails(&format!("{login} channel_binding=require"), "channel_binding=require");
    }
    open("user=trusted require_auth=!password,!md5").unwrap();
}

#[test]
fn a_server_that_skips_the_scram_proof_is_refused() {
    let port = scripted(&[b"R\0\0\0\x17\0\0\0\x0aSCRAM-SHA-256\0\0", b"R\0\0\0\x08\0\0\0\0"]);
    assert_fails(&format!("port={port} user=a password=b sslmode=disable"), "did not prove");
}

#[test]
fn odd_answers_are_explained() {
    let cases: [(&[&[u8]], _, _); 5] = [
        (&[b"HTTP/1.1 400 Bad Request\r\n\r\n"], "prefer", "not PostgreSQL"),
        (&[b"HTTP/1.1 400 Bad Request\r\n\r\n"], "disable", "not PostgreSQL"),
        (&[b"Sand more before the handshake"], "require", "not PostgreSQL"),
        (&[b"Ecould not fork new process\n\0"], "disable", "could not fork new process"),
        (&[b"R\0\0\0\x08\0\0\0\x07"], "disable", "GSSAPI"),
    ];
    for (answers, mode, expected) in cases {
        assert_fails(&format!("port={} user=a sslmode={mode}", scripted(answers)), expected);
    }
}

#[test]
fn refusals_keep_their_code_and_say_what_to_try() {
    assert_eq!(assert_fails("user=trusted dbname=absent", "PGDATABASE").code(), Some("3D000"));
    assert_fails("user=trusted sslmode=require", "does not offer TLS");
    let only = open("user=limited").unwrap();
    assert_eq!(only.sibling(PATIENT).unwrap_err().code(), Some("53300"));
}

#[test]
fn a_socket_needs_no_tls_and_the_session_has_its_settings() {
    let folder = SERVER.socket_dir().display();
    let settings = format!("host={folder} user=postgres sslmode=require options='-c work_mem=7MB'");
    let mut connection = open(&settings).unwrap();
    assert_eq!(value(&mut connection, "inet_client_addr() IS NULL"), "t");
    assert_eq!(value(&mut connection, "current_setting('work_mem')"), "7MB");
    assert_eq!(connection.parameter("application_name"), Some("longshore"));
    let version = value(&mut connection, "current_setting('server_version_num')");
    assert_eq!(connection.version().to_string(), version);
}

#[test]
fn dead_and_silent_hosts_are_passed_over() {
    let ((_closed, dead), (_listener, silent)) = (closed_port(), listener());
    let hosts = "user=trusted host=127.0.0.1,127.0.0.1,127.0.0.1";
    let tcp = "keepalives_idle=30 keepalives_interval=5 keepalives_count=3 tcp_user_timeout=9000";
    let live = SERVER.port();
    open(&format!("{hosts} port={dead},{silent},{live} connect_timeout=2 {tcp}")).unwrap();

    let error = assert_fails(
        &format!("{hosts} port={dead},{silent},{dead} connect_timeout=1"),
        &format!("port {silent} as user \"trusted\": timed out"),
    );
    assert!(error.to_string().contains(&format!("port {dead} as user")), "{error}");
}

#[test]
fn random_balancing_reaches_every_host() {
    let hosts = format!("host=127.0.0.1,{}", SERVER.socket_dir().display());
    // Only the socket lets this user in.
    let settings = format!("{hosts} user=postgres load_balance_hosts=random");
    let first = open(&settings).is_ok();
    assert!((0..64).any(|_| open(&settings).is_ok() != first));
}

#[test]
fn stop_ends_a_wait_for_a_silent_host() {
    let (listener, port) = listener();
    let (config, stop) = (config(&format!("user=a port={port}")), Stop::default());
    let child = stop.child();
    let opening = thread::spawn(move || Connection::open(&config, child));
    let _client = listener.accept().unwrap();
    stop.stop();
    assert!(matches!(opening.join().unwrap(), Err(Error::Stopped)));
}

#[test]
fn the_wanted_role_picks_the_host_and_siblings_keep_to_it() {
    let hba = "host all postgres 127.0.0.1/32 trust";
    let primary = Server::builder().hba(hba).start();
    let standby = Server::builder().hba(hba).file("standby.signal", "").start();
    let (first, second) = (primary.port(), standby.port());
    let choose = |ports: [u16; 2], role: &str| {
        open(&format!(
            "user=postgres host=127.0.0.1,127.0.0.1 port={},{} target_session_attrs={role}",
            ports[0], ports[1]
        ))
    };
    for (ports, role, expected) in [
        ([second, first], "any", second),
        ([second, first], "read-write", first),
        ([second, first], "primary", first),
        ([first, second], "read-only", second),
        ([first, second], "standby", second),
        ([first, second], "prefer-standby", second),
        ([first, first], "prefer-standby", first),
    ] {
        let mut sibling = choose(ports, role).unwrap().sibling(PATIENT).unwrap();
        assert_eq!(value(&mut sibling, "inet_server_port()"), expected.to_string(), "{role}");
    }
    let error = choose([first, first], "standby").unwrap_err();
    assert!(error.to_string().contains("target_session_attrs"), "{error}");

    let mut connection = choose([first, second], "any").unwrap();
    primary.crash();
    let lost = connection.execute("SELECT").unwrap_err();
    assert!(matches!(lost, Error::Lost { last_words: Some(_), .. }), "{lost:?}");
    assert!(matches!(connection.sibling(PATIENT), Err(Error::Connect { .. })));
    primary.restart();
    let opener = connection.opener();
    let reopened = thread::spawn(move || opener.open(Stop::default(), PATIENT)).join().unwrap();
    assert_eq!(value(&mut reopened.unwrap(), "inet_server_port()"), first.to_string());
}
