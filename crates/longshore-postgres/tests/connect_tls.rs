//! TLS against private servers, with certificates made as PostgreSQL's manual makes them.
//! Where psql has the same settings, it must come to the same result.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use longshore_postgres::{Config, Connection, Error, Stop};
use longshore_testkit::Server;

const MAKE_CERTIFICATES: &str = r#"
    set -e; umask 077
    new="-nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    alone() { openssl req -new -x509 -days 9 $3 -out $1.crt -keyout $1.key -subj /CN=$2; }
    signed() {
        openssl req -new $new -out $1.csr -keyout $1.key -subj /CN=$2
        openssl x509 -req -in $1.csr -days 9 -CA root.crt -CAkey root.key -CAcreateserial \
            -out $1.crt $3
    }
    alone root root.test "$new"
    alone own db.test "-nodes -sha384"
    alone stranger certified "$new"
    signed server db.test
    signed client certified
    echo 'subjectAltName = DNS:*.pool.test, IP:127.0.0.1' > names
    signed named db.test "-extfile names"
    openssl pkey -in client.key -aes128 -passout pass:sesame -out locked.key
    openssl pkey -in client.key -outform DER -out client.der
    cp client.key open.key; chmod 644 open.key

    printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n' > ca.conf; : > index
    ca="openssl ca -config ca.conf -cert root.crt -keyfile root.key -crldays 9"
    $ca -gencrl -out empty.crl
    $ca -revoke server.crt
    $ca -gencrl -out revoked.crl
    mkdir crls; cp revoked.crl crls/$(openssl crl -hash -noout -in revoked.crl).r0

    mkdir -p home/.postgresql wrong/.postgresql
    cp root.crt home/.postgresql
    cp client.crt home/.postgresql/postgresql.crt; cp client.key home/.postgresql/postgresql.key
    cp stranger.crt wrong/.postgresql/root.crt
"#;

static FILES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    let made = Command::new("sh").args(["-c", MAKE_CERTIFICATES]).current_dir(&folder).output();
    let made = made.unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    folder
});

/// Its certificate has only a common name, and is signed by `root.crt`.
static SERVER: LazyLock<Server> = LazyLock::new(|| start("server"));

fn start(certificate: &str) -> Server {
    let read = |name: &str| fs::read(FILES.join(name)).unwrap();
    let server = Server::builder()
        .setting("ssl", "on")
        .setting("ssl_ca_file", "root.crt")
        .file("root.crt", read("root.crt"))
        .file("server.crt", read(&format!("{certificate}.crt")))
        .file("server.key", read(&format!("{certificate}.key")))
        .hba(
            "host all postgres 127.0.0.1/32 trust
             hostssl all encrypted 127.0.0.1/32 trust
             hostnossl all clear 127.0.0.1/32 trust
             hostssl all certified 127.0.0.1/32 cert
             host all scram 127.0.0.1/32 scram-sha-256",
        )
        .start();
    let roles = "CREATE USER encrypted; CREATE USER clear; CREATE USER certified;
        CREATE USER scram PASSWORD 'pw'";
    server.client().batch_execute(roles).unwrap();
    server
}

/// In `settings`, `~` stands for the folder of certificates.
fn conninfo(server: &Server, settings: &str) -> String {
    let settings = settings.replace('~', FILES.to_str().unwrap());
    let port = server.port();
    format!("host=db.test hostaddr=127.0.0.1 port={port} user=postgres dbname=postgres {settings}")
}

fn open(server: &Server, home: &str, settings: &str) -> Result<Connection, Error> {
    let home = |name: &str| (name == "HOME").then(|| FILES.join(home).display().to_string());
    let config = Config::resolve_in(Some(&conninfo(server, settings)), &home)?;
    Connection::open(&config, Stop::default())
}

const IS_ENCRYPTED: &str = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

/// Whether the session is encrypted, or words from the error.
type Expected = Result<bool, &'static str>;
const TLS: Expected = Ok(true);
const CLEAR: Expected = Ok(false);

#[track_caller]
fn check(server: &Server, home: &str, settings: &str, expected: Expected) {
    match (open(server, home, settings), expected) {
        (Ok(connection), Ok(encrypted)) => {
            let mut sibling = connection.sibling(Duration::from_secs(60)).unwrap();
            assert_eq!(
                sibling.query(IS_ENCRYPTED, &[]).unwrap()[0].flag(0),
                encrypted,
                "{settings}"
            );
        }
        (Err(error), Err(words)) => {
            assert!(error.to_string().contains(words), "{settings}: {error}")
        }
        (result, _) => panic!("{settings}: {result:?}"),
    }
}

#[track_caller]
fn check_with_psql(server: &Server, home: &str, cases: &[(&str, Expected)]) {
    let major = fs::read_to_string(server.data_dir().join("PG_VERSION")).unwrap();
    // An older psql ignores HOME, and would read the real user's files.
    let comparable = major.trim().parse::<u32>().unwrap() >= 15;
    for (settings, expected) in cases {
        check(server, home, settings, *expected);
        if !comparable {
            continue;
        }
        let mut psql = Command::new(server.bin("psql"));
        psql.env_clear().env("HOME", FILES.join(home));
        let output = psql.args(["-XAtwc", IS_ENCRYPTED, &conninfo(server, settings)]).output();
        let output = output.unwrap();
        let encrypted = output.status.success().then_some(output.stdout == b"t\n");
        assert_eq!(encrypted, expected.ok(), "psql, {settings}: {output:?}");
    }
}

#[test]
fn each_sslmode_encrypts_and_falls_back_as_psql_does() {
    let cases = [
        ("sslmode=disable", CLEAR),
        ("sslmode=disable user=encrypted", Err("pg_hba.conf")),
        ("sslmode=allow", CLEAR),
        ("sslmode=allow user=encrypted", TLS),
        ("", TLS),
        ("sslmode=prefer user=clear", CLEAR),
        ("sslmode=prefer sslrootcert=~/stranger.crt", CLEAR),
        ("sslmode=require", TLS),
        ("sslmode=require user=clear", Err("pg_hba.conf")),
        ("sslmode=require sslrootcert=~/stranger.crt", Err("not trusted")),
        ("sslmode=require ssl_max_protocol_version=TLSv1.2", TLS),
        ("sslmode=verify-ca", Err("no root certificate")),
        ("sslmode=verify-ca sslrootcert=~/root.crt host=other.test", TLS),
        ("sslmode=verify-ca sslrootcert=~/stranger.crt", Err("not trusted")),
        ("sslmode=verify-full sslrootcert=~/root.crt", TLS),
        ("sslmode=verify-full sslrootcert=~/root.crt host=other.test", Err("[\"db.test\"]")),
        ("sslmode=verify-full sslrootcert=~/root.crt host=127.0.0.1", Err("[\"db.test\"]")),
        ("sslmode=verify-full sslrootcert=~/root.crt host=''", Err("needs host")),
    ];
    check_with_psql(&SERVER, "empty", &cases);
    check(&SERVER, "empty", "sslrootcert=system", Err("not trusted"));
}

#[test]
fn files_in_the_home_folder_are_the_defaults() {
    check_with_psql(&SERVER, "home", &[("sslmode=verify-full user=certified", TLS)]);
    check_with_psql(&SERVER, "wrong", &[("sslmode=require", Err("not trusted"))]);
    let anonymous = "sslmode=require user=certified sslcertmode=disable";
    check(&SERVER, "home", anonymous, Err("client certificate"));
}

#[test]
fn a_named_file_that_is_missing_is_an_error() {
    for keyword in ["sslrootcert", "sslcrl", "sslcrldir", "sslcert", "sslkey"] {
        check(&SERVER, "home", &format!("{keyword}=~/absent"), Err(keyword));
    }
}

#[test]
fn a_revoked_certificate_is_refused() {
    let cases = [
        ("sslmode=verify-ca sslcrl=~/empty.crl", TLS),
        ("sslmode=verify-ca sslcrl=~/revoked.crl", Err("revoked")),
    ];
    check_with_psql(&SERVER, "home", &cases);
    check(&SERVER, "home", "sslmode=verify-ca sslcrldir=~/crls", Err("revoked"));
}

#[test]
fn a_client_certificate_logs_in() {
    for (files, expected) in [
        ("sslcert=~/client.crt sslkey=~/client.key", TLS),
        ("sslcert=~/client.crt sslkey=~/client.der", TLS),
        ("sslcert=~/client.crt sslkey=~/locked.key sslpassword=sesame", TLS),
        ("sslcert=~/client.crt sslkey=~/locked.key sslpassword=wrong", Err("sslpassword")),
        ("sslcert=~/client.crt sslkey=~/open.key", Err("chmod 600")),
        ("sslcert=~/client.crt sslkey=~/stranger.key", Err("sslkey")),
        ("sslcert=~/client.crt", Err("has no key")),
        ("sslcert=~/stranger.crt sslkey=~/stranger.key", Err("unknown ca")),
        ("", Err("client certificate")),
    ] {
        let settings = format!("sslmode=require user=certified {files}");
        check_with_psql(&SERVER, "empty", &[(&settings, expected)]);
    }
    check(&SERVER, "empty", "sslcert=~/client.crt sslkey=~/locked.key", Err("sslpassword"));
}

#[test]
fn scram_binds_to_the_channel() {
    let cases = [
        ("user=scram password=pw channel_binding=require", TLS),
        ("user=scram password=pw channel_binding=disable", TLS),
        ("user=scram password=pw channel_binding=require sslmode=disable", Err("not bound")),
        ("channel_binding=require", Err("not bound")),
    ];
    for (settings, expected) in cases {
        check(&SERVER, "empty", settings, expected);
    }
}

#[test]
fn a_self_signed_certificate_is_its_own_root() {
    let server = start("own");
    let settings = "sslmode=verify-full sslrootcert=~/own.crt";
    check_with_psql(&server, "empty", &[(settings, TLS)]);
    // Its signature uses SHA-384, so the binding must too.
    check(&server, "empty", "user=scram password=pw channel_binding=require", TLS);
}

#[test]
fn alternative_names_replace_the_common_name() {
    let cases = [
        ("sslmode=verify-full host=a.pool.test", TLS),
        ("sslmode=verify-full host=a.b.pool.test", Err("*.pool.test")),
        ("sslmode=verify-full host=db.test", Err("*.pool.test")),
    ];
    let server = start("named");
    check_with_psql(&server, "home", &cases);
    check(&server, "home", "sslmode=verify-full host=127.0.0.1", TLS);
    check(&server, "home", "sslmode=verify-full host=127.0.0.2", Err("127.0.0.1\"]"));
}

#[test]
fn direct_negotiation_needs_a_server_that_knows_it() {
    let version = open(&SERVER, "empty", "").unwrap().version();
    let expected = if version >= 170_000 { TLS } else { Err("PostgreSQL 17") };
    check(&SERVER, "empty", "sslmode=require sslnegotiation=direct", expected);
}

#[test]
fn an_encrypted_session_copies_under_a_flood_cancels_and_hears_last_words() {
    let mut connection = open(&SERVER, "empty", "sslmode=require").unwrap();
    let table = "CREATE TEMP TABLE t (line text);
        CREATE FUNCTION pg_temp.echo() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE NOTICE '%', NEW.line; RETURN NEW; END $$;
        CREATE TRIGGER echo BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION pg_temp.echo()";
    connection.execute(table).unwrap();
    let lines = format!("{}\n", "x".repeat(9_999)).repeat(3_000);
    connection.send_simple("COPY t FROM STDIN").unwrap();
    connection.send_copy_data(lines.as_bytes()).unwrap();
    connection.send_copy_done().unwrap();
    let intact = connection.query("SELECT count(*) FROM t WHERE line = repeat('x', 9999)", &[]);
    assert_eq!(intact.unwrap()[0].text(0), "3000");
    assert_eq!(connection.reply().unwrap().outcomes[0].count(), Some(3_000));

    connection.send_simple("SELECT pg_sleep(600)").unwrap();
    connection.flush().unwrap();
    let reply = loop {
        connection.cancel();
        if let Some(reply) = connection.try_reply().unwrap() {
            break reply;
        }
    };
    assert_eq!(reply.error.unwrap().code, "57014");

    connection.send_simple("SELECT pg_terminate_backend(pg_backend_pid())").unwrap();
    let lost = loop {
        if let Err(error) = connection.send_copy_data(lines.as_bytes()) {
            break error;
        }
    };
    assert_eq!(lost.code(), Some("57P01"), "{lost:?}");
}
