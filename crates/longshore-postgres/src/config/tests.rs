use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn resolve(db: &str, variables: &[(&str, &str)]) -> Result<Config, Error> {
    Config::resolve_in(Some(db), &|name| {
        let found = variables.iter().find(|(variable, _)| *variable == name);
        found.map(|(_, value)| value.to_string())
    })
}

fn refusal(db: &str, variables: &[(&str, &str)]) -> String {
    match resolve(db, variables) {
        Err(Error::Settings(message)) => message,
        other => panic!("{db} gave {other:?}"),
    }
}

#[test]
fn every_spelling_names_its_target() {
    for (db, expected) in [
        ("", "database ann on the local socket port 5432 as ann"),
        ("my sales", "database my sales on the local socket port 5432 as ann"),
        ("postgresql://", "database ann on the local socket port 5432 as ann"),
        ("postgres://bo:pw@db:6000/sales", "database sales on db port 6000 as bo"),
        ("postgresql://b%40o@db/a%2Fb+c", "database a/b+c on db port 5432 as b@o"),
        ("postgresql://[::1]:7,db/s", "database s on ::1 port 7 or db port 5432 as ann"),
        ("postgresql://%2Frun%2Fpg/s", "database s on /run/pg port 5432 as ann"),
        ("postgresql://db/s?host=/run/pg&port=7&", "database s on /run/pg port 7 as ann"),
        ("postgresql://db:7?user=bo@corp", "database bo@corp on db port 7 as bo@corp"),
        (r"host = a,b port=7 dbname='it\'s s'", "database it's s on a port 7 or b port 7 as ann"),
        (r"user=x user=b\ o hostaddr=10.0.0.1", "database b o on 10.0.0.1 port 5432 as b o"),
    ] {
        assert_eq!(resolve(db, &[("PGUSER", "ann")]).unwrap().to_string(), expected);
    }
    assert_eq!(resolve("", &[]).unwrap().user(), whoami::username().unwrap());
}

#[test]
fn the_string_beats_the_service_which_beats_the_variables() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().to_str().unwrap();
    let personal = "[other]\nuser=no\n\n[nightly]\n# note\n host=mine\nport=7\n[last]\ndbname=no\n";
    fs::write(folder.path().join(".pg_service.conf"), personal).unwrap();
    let system = "[nightly]\nuser=no\n[shared]\nhost=ours\n[bad]\npassword = hunter2\n";
    fs::write(folder.path().join("pg_service.conf"), system).unwrap();
    let variables = [
        ("HOME", home),
        ("PGSYSCONFDIR", home),
        ("PGSERVICE", "nightly"),
        ("PGHOST", "no"),
        ("PGUSER", "ann"),
    ];
    let target = |db| resolve(db, &variables).unwrap().to_string();
    assert_eq!(target("port=8"), "database ann on mine port 8 as ann");
    assert_eq!(target("service=shared"), "database ann on ours port 5432 as ann");
    assert_eq!(target("host=''"), "database ann on the local socket port 7 as ann");
    assert!(refusal("service=night", &variables).contains("\"night\" is not defined"));
    let bad = refusal("service=bad", &variables);
    assert!(bad.contains("line 6") && !bad.contains("hunter2"), "{bad}");

    let file = format!("{home}/pg_service.conf");
    let named = resolve("service=nightly", &[("HOME", home), ("PGSERVICEFILE", &file)]);
    assert_eq!(named.unwrap().user(), "no");
}

#[test]
fn the_password_file_gives_its_first_matching_line() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(".pgpass");
    let lines = [
        "#db:*:*:*:comment",
        "db:7:*:ann",
        "db:7:sales:ann:exact\r",
        r"\:\:1:*:*:*:a\:b\\c:ignored",
        r"\*:*:*:*:star",
        "localhost:*:*:*:local",
        "/run/pg:*:*:*:folder",
        "db:*:*:ann:any",
    ];
    fs::write(&file, lines.join("\n")).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    let password = |db| {
        let variables = [("HOME", home.path().to_str().unwrap()), ("PGUSER", "ann")];
        let config = resolve(db, &variables).unwrap();
        config.password_for(&config.hosts[0]).map(|bytes| String::from_utf8(bytes).unwrap())
    };
    for (db, expected) in [
        ("host=db port=7 dbname=sales", "exact"),
        ("host=db port=7", "any"),
        ("host=db hostaddr=10.0.0.1", "any"),
        ("hostaddr=::1", r"a:b\c"),
        ("", "local"),
        ("host=/var/run/postgresql", "local"),
        ("host=/run/pg", "folder"),
        ("host=db password=given", "given"),
    ] {
        assert_eq!(password(db).unwrap(), expected, "{db}");
    }
    assert!(password("host=db user=bo").unwrap_err().contains("no line"));
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    assert!(password("host=db").unwrap_err().contains("chmod 600"));
}

#[test]
fn the_startup_message_carries_only_what_was_asked_for() {
    let parameters = |variables| {
        let config = resolve("user=ann client_encoding=GBK", variables).unwrap();
        let pairs = config.startup_parameters().map(|(name, value)| format!("{name}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
    };
    let always = "user=ann database=ann client_encoding=UTF8 application_name=longshore";
    assert_eq!(parameters(&[("PGDATESTYLE", "default")]), always);
    assert_eq!(
        parameters(&[("PGTZ", "UTC"), ("PGDATESTYLE", "ISO"), ("PGOPTIONS", "-cjit=off")]),
        format!("{always} options=-cjit=off timezone=UTC datestyle=ISO")
    );
}

#[test]
fn older_ways_to_demand_tls_are_honoured() {
    let mode = |db, variables| resolve(db, variables).unwrap().tls.mode;
    assert_eq!(mode("", &[]), SslMode::Prefer);
    assert_eq!(mode("", &[("PGREQUIRESSL", "1")]), SslMode::Require);
    assert_eq!(mode("postgresql://?ssl=true", &[]), SslMode::Require);
    assert_eq!(mode("sslrootcert=system", &[]), SslMode::VerifyFull);
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    for (db, expected) in [
        ("sslmod=require", "\"sslmod\" is not a connection keyword"),
        ("postgresql://db?sslmod=require", "\"sslmod\" is not a connection keyword"),
        ("sslmode=verify", "verify-full"),
        ("gssencmode=require", "gssencmode (PGGSSENCMODE) cannot be \"require\""),
        ("sslcertmode=require", "sslcertmode"),
        ("requirepeer=postgres", "requirepeer (PGREQUIREPEER) is not supported"),
        ("min_protocol_version=3.2", "min_protocol_version"),
        ("sslrootcert=system sslmode=require", "needs sslmode=verify-full"),
        ("sslnegotiation=direct", "needs sslmode=require"),
        ("require_auth=md5,!password", "require_auth"),
        ("require_auth=!md5,password", "require_auth"),
        ("host=a,b,c port=1,2", "one for each host"),
        ("host=a,b hostaddr=10.0.0.1", "same number"),
        ("hostaddr=db", "IP address"),
        ("port=0", "1 to 65535"),
        ("connect_timeout=5s", "whole number"),
        ("postgresql://[::1/s", "IPv6"),
        ("postgresql://a%00b@db", "NUL"),
    ] {
        let message = refusal(db, &[]);
        assert!(message.contains(expected), "{db}: {message}");
    }
    assert!(refusal("", &[("PGGSSENCMODE", "require")]).contains("PGGSSENCMODE"));
}

#[test]
fn a_malformed_string_does_not_show_its_password() {
    for db in [
        "postgresql://ann:hunter2",
        "postgresql://ann:hunter2/x@db/s",
        "postgresql://ann:1/hunter2@db/s",
        "postgresql://ann:x@hunter2@db/s",
        "postgresql://ann:hunter2%@db/s",
        "postgresql://ann:hunter2%ff@db/s",
        "postgresql://db/s?password=x&hunter2",
        "postgresql://db/s?password=x&hunter2=y",
        "postgresql+psycopg://ann:hunter2@db/s?sslmode=require",
        "jdbc:postgresql://db/s?password=hunter2",
        " postgresql://ann:hunter2@db/s",
        "ann:hunter2@db/s",
        "host=db password=x hunter2",
        "host=db password=x hunter2=y",
        "host=db password=x hunter2 port=7",
        "host=db password='hunter2",
    ] {
        let shown = refusal(db, &[]) + &without_password(db);
        assert!(!shown.contains("hunter2"), "{db}: {shown}");
    }
}

#[test]
fn removing_the_password_keeps_the_rest_as_written() {
    for (db, expected) in [
        ("sales", "sales"),
        ("postgres://a%40b:p?w@h1:7,[::1]/s?sslsni=0", "postgres://a%40b@h1:7,[::1]/s?sslsni=0"),
        ("postgresql://:pw@db", "postgresql://db"),
        ("postgresql://db:7?password=a@b&user=c&sslpassword=d", "postgresql://db:7?user=c"),
        ("postgresql://db?p%61ssword=a", "postgresql://db"),
        (r"host=db password = 'a \' b' dbname='my s'", "host=db dbname='my s'"),
    ] {
        assert_eq!(without_password(db), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_password_survives_both_spellings_and_is_never_shown(password in "[ -~é密]{1,12}") {
        let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
        let quoted = password.replace('\\', r"\\").replace('\'', r"\'");
        for (db, public) in [
            (format!("postgresql://ann:{encoded}@db"), "postgresql://ann@db"),
            (format!("postgresql://ann@db?password={encoded}"), "postgresql://ann@db"),
            (format!("user=ann password='{quoted}' host=db"), "user=ann host=db"),
        ] {
            let config = resolve(&db, &[]).unwrap();
            prop_assert_eq!(config.password.as_ref(), Some(&password));
            prop_assert_eq!(format!("{config:?}"), "Config(database ann on db port 5432 as ann)");
            prop_assert_eq!(without_password(&db), public);
        }
    }

    #[test]
    fn removing_the_password_changes_nothing_else(
        db in r"(postgresql://|user=)([a1é@:/?&=%,' \\\[\]]|password=|host=){0,10}",
    ) {
        if let Ok(config) = resolve(&db, &[]) {
            let public = resolve(&without_password(&db), &[]).unwrap();
            prop_assert_eq!(public.to_string(), config.to_string());
            prop_assert_eq!(public.password, None);
        }
    }
}
