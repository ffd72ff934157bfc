//! Queries, COPY and pipelining against a real server.

use std::thread;
use std::time::{Duration, Instant};

use longshore_postgres::{Config, Connection, Error, Stop, quote_identifier, quote_literal};
use longshore_testkit::Database;

fn open(db: &Database) -> Connection {
    let config = Config::resolve_in(Some(&db.url()), &|_| None).unwrap();
    Connection::open(&config, Stop::default()).unwrap()
}

/// A database with the table `t`, and a connection to it.
fn setup() -> (Database, Connection) {
    let db = Database::new();
    let mut connection = open(&db);
    connection.execute("CREATE TABLE t (n int CONSTRAINT positive CHECK (n > 0), s text)").unwrap();
    (db, connection)
}

fn value(connection: &mut Connection, sql: &str) -> String {
    connection.query(sql, &[]).unwrap()[0].text(0).into()
}

fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

/// Waits until `count` other sessions on the database meet the condition.
fn await_sessions(observer: &mut Connection, condition: &str, count: u32) {
    let sql = format!(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
         AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND {condition}"
    );
    eventually(|| (value(observer, &sql) == count.to_string()).then_some(()));
}

/// About a megabyte of rows for `t`.
fn hundred_rows() -> Vec<u8> {
    format!("1\t{}\n", "x".repeat(10_000)).repeat(100).into()
}

#[test]
fn statements_give_their_tags_and_rows() {
    let (_db, mut connection) = setup();
    let outcomes = connection.execute("INSERT INTO t VALUES (1, ''), (2, NULL); TABLE t; BEGIN");
    let outcomes = outcomes.unwrap();
    let counts: Vec<_> = outcomes.iter().map(|outcome| outcome.count()).collect();
    assert_eq!(counts, [Some(2), Some(2), None]);
    assert_eq!((outcomes[1].rows[0].get(1), outcomes[1].rows[1].get(1)), (Some(""), None));
    assert!(connection.execute("").unwrap().is_empty());

    let long = "é".repeat(500_000);
    let rows = connection.query("SELECT $1::int + 1, $2::text, true", &["41", &long]).unwrap();
    assert_eq!(rows[0].parse::<i32>(0).unwrap(), 42);
    assert!(rows[0].text(1) == long && rows[0].flag(2));
    assert!(matches!(rows[0].parse::<i32>(2), Err(Error::Protocol(_))));

    connection.execute("SET TimeZone = 'Asia/Tokyo'").unwrap();
    assert_eq!(connection.parameter("TimeZone"), Some("Asia/Tokyo"));
}

#[test]
fn an_error_has_its_fields_and_leaves_the_connection_usable() {
    let (_db, mut connection) = setup();
    connection.send_simple("SELECT 1; INSERT INTO t VALUES (0); SELECT 2").unwrap();
    let reply = connection.reply().unwrap();
    assert_eq!(reply.outcomes.len(), 1);
    let error = reply.error.unwrap();
    assert_eq!((error.code.as_str(), error.fatal), ("23514", false));
    assert_eq!(error.constraint.as_deref(), Some("positive"));
    assert_eq!(error.table.as_deref(), Some("t"));
    assert_eq!(error.routine.as_deref(), Some("ExecConstraints"));

    assert!(connection.query("SELECT 1 / (2 - n) FROM generate_series(1, 2) n", &[]).is_err());
    assert!(matches!(connection.execute("SELECT '\0'"), Err(Error::Settings(_))));
    assert!(matches!(connection.reply(), Err(Error::Protocol(_))));
    assert_eq!(value(&mut connection, "SELECT 3"), "3");
}

#[test]
fn quoted_names_and_values_come_back_unchanged() {
    let (_db, mut connection) = setup();
    for setting in ["on", "off"] {
        connection.execute(&format!("SET standard_conforming_strings = {setting}")).unwrap();
        for text in ["Plain", "it's", r"\", r"\'; --", "\"a\"\n密", r"\x41"] {
            let (name, literal) = (quote_identifier(text), quote_literal(text));
            let sql = format!(
                "SELECT key, value FROM json_each_text(
                    (SELECT to_json(r) FROM (SELECT {literal}::text AS {name}) r))"
            );
            let rows = connection.query(&sql, &[]).unwrap();
            assert_eq!((rows[0].text(0), rows[0].text(1)), (text, text));
        }
    }
}

#[test]
fn replies_come_in_order_around_a_waiting_call() {
    let (_db, mut connection) = setup();
    connection.send_simple("SELECT 'a'").unwrap();
    connection.send_query("SELECT $1", &["b"]).unwrap();
    assert!(connection.try_reply().unwrap().is_none());
    assert_eq!(value(&mut connection, "SELECT 'c'"), "c");
    assert_eq!(connection.pending(), 2);
    for expected in ["a", "b"] {
        assert_eq!(connection.reply().unwrap().outcomes[0].rows[0].text(0), expected);
    }
}

#[test]
fn copy_data_may_be_cut_anywhere() {
    let (_db, mut connection) = setup();
    let data: String = (1..=60_000).map(|n| format!("{n}\trow {n}\n")).collect();
    let sizes = [7, 65_531, 65_536, 262_144, 262_145, data.len()];
    for size in sizes {
        connection.send_simple("COPY t FROM STDIN").unwrap();
        data.as_bytes().chunks(size).for_each(|piece| connection.send_copy_data(piece).unwrap());
        connection.send_copy_done().unwrap();
    }
    for _ in sizes {
        assert_eq!(connection.reply().unwrap().into_result().unwrap()[0].count(), Some(60_000));
    }
    assert_eq!(value(&mut connection, "SELECT count(*) FROM t WHERE s = 'row ' || n"), "360000");
}

#[test]
fn an_error_in_mid_copy_is_seen_while_sending() {
    let (_db, mut connection) = setup();
    connection.send_simple("BEGIN; SAVEPOINT s; COPY t FROM STDIN").unwrap();
    connection.send_copy_data(b"1\ta\nx\tb\n").unwrap();
    let reply = eventually(|| {
        connection.send_copy_data(&hundred_rows()).unwrap();
        connection.try_reply().unwrap()
    });
    assert!(reply.error.unwrap().context.unwrap().contains("line 2"));

    connection.send_copy_data(b"3\tdiscarded\n").unwrap();
    connection.send_copy_done().unwrap();
    connection.send_simple("ROLLBACK TO s; COPY t FROM STDIN").unwrap();
    connection.send_copy_data(b"4\tkept\n").unwrap();
    connection.send_copy_done().unwrap();
    assert_eq!(value(&mut connection, "SELECT string_agg(s, ',') FROM t"), "kept");
}

#[test]
fn a_copy_that_is_failed_or_never_fed_loads_nothing() {
    let (_db, mut connection) = setup();
    connection.send_simple("COPY t FROM STDIN").unwrap();
    connection.send_copy_data(b"1\ta\n").unwrap();
    connection.send_copy_fail("the file was cut off").unwrap();
    assert!(connection.reply().unwrap().error.unwrap().message.contains("the file was cut off"));

    assert_eq!(connection.execute("COPY t FROM STDIN").unwrap_err().code(), Some("57014"));
    assert_eq!(connection.execute("COPY (SELECT 1) TO STDOUT").unwrap()[0].count(), Some(1));
    assert_eq!(value(&mut connection, "SELECT count(*) FROM t"), "0");
    assert!(matches!(connection.query("COPY t FROM STDIN", &[]), Err(Error::Protocol(_))));
}

#[test]
fn a_notice_for_every_row_blocks_neither_side() {
    let (_db, mut connection) = setup();
    let trigger = "CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE NOTICE '%', NEW.s; RETURN NULL; END $$;
        CREATE TRIGGER echo BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION echo()";
    connection.execute(trigger).unwrap();
    connection.send_simple("COPY t FROM STDIN").unwrap();
    connection.send_copy_data(&hundred_rows().repeat(50)).unwrap();
    connection.send_copy_done().unwrap();
    assert_eq!(connection.reply().unwrap().into_result().unwrap()[0].tag, "COPY 0");
}

#[test]
fn prepared_statements_run_until_the_first_error() {
    let (_db, mut connection) = setup();
    let long = vec![b'x'; 200_000];
    connection.send_parse("add", "INSERT INTO t VALUES ($1, $2)").unwrap();
    connection.send_execute("add", 2, &[b"\0\0\0\x011", &(-1i32).to_be_bytes()]).unwrap();
    connection.send_execute("add", 2, &[b"\0\0\0\x012", &200_000i32.to_be_bytes(), &long]).unwrap();
    connection.send_sync().unwrap();
    for n in [b"3", b"0", b"4"] {
        connection.send_execute("add", 2, &[b"\0\0\0\x01", n, b"\0\0\0\0"]).unwrap();
    }
    connection.send_sync().unwrap();
    assert_eq!(connection.reply().unwrap().into_result().unwrap().len(), 2);
    let failed = connection.reply().unwrap();
    assert_eq!((failed.outcomes.len(), failed.error.unwrap().code.as_str()), (1, "23514"));
    let lengths = "SELECT array_agg(length(s) ORDER BY n) FROM t";
    assert_eq!(value(&mut connection, lengths), "{NULL,200000}");

    // Past 32767 the count no longer fits a signed field.
    connection.send_parse("", &format!("SELECT {}", sum_of_parameters(40_000))).unwrap();
    connection.send_execute("", 40_000, &[&b"\0\0\0\x011".repeat(40_000)]).unwrap();
    connection.send_sync().unwrap();
    assert_eq!(connection.reply().unwrap().into_result().unwrap()[0].rows[0].text(0), "40000");
}

fn sum_of_parameters(count: usize) -> String {
    let parameters: Vec<_> = (1..=count).map(|n| format!("${n}::int")).collect();
    format!("sum(n) FROM unnest(ARRAY[{}]) n", parameters.join(","))
}

#[test]
fn stop_cancels_the_statement_and_rolls_back() {
    type Call = fn(&mut Connection) -> Result<(), Error>;
    let waits_to_read: Call = |connection| connection.reply().map(drop);
    let waits_to_write: Call = |connection| loop {
        connection.send_copy_data(&hundred_rows())?;
    };
    let (db, mut observer) = setup();
    for call in [waits_to_read, waits_to_write] {
        let (mut connection, stop) = (open(&db), Stop::default());
        connection.set_stop(stop.child());
        connection.execute("BEGIN; INSERT INTO t VALUES (1)").unwrap();
        connection.send_simple("SELECT pg_sleep(600); COMMIT").unwrap();
        let result = thread::scope(|scope| {
            let waiting = scope.spawn(|| call(&mut connection));
            await_sessions(&mut observer, "wait_event = 'PgSleep'", 1);
            stop.stop();
            waiting.join().unwrap()
        });
        assert!(matches!(result, Err(Error::Stopped)));
        await_sessions(&mut observer, "true", 0);
        connection.set_stop(Stop::default());
        assert!(matches!(connection.execute("SELECT"), Err(Error::Stopped)));
    }
    assert_eq!(value(&mut observer, "SELECT count(*) FROM t"), "0");
}

#[test]
fn a_child_stops_alone_and_nothing_is_sent_once_stopped() {
    let (db, mut connection) = setup();
    let parent = Stop::default();
    let child = parent.child();
    connection.execute("BEGIN; INSERT INTO t VALUES (1)").unwrap();
    connection.set_stop(child.child());
    child.stop();
    assert!(!parent.is_stopped());
    assert!(matches!(connection.execute("COMMIT"), Err(Error::Stopped)));
    let mut observer = open(&db);
    await_sessions(&mut observer, "true", 0);
    assert_eq!(value(&mut observer, "SELECT count(*) FROM t"), "0");
}

#[test]
fn a_terminated_backend_leaves_its_last_words_even_to_a_writer() {
    let (db, mut observer) = setup();
    let mut connection = open(&db);
    let pid = value(&mut connection, "SELECT pg_backend_pid()");
    connection.send_simple("SELECT 'earlier'").unwrap();
    connection.send_simple("COPY t FROM STDIN").unwrap();
    connection.flush().unwrap();
    await_sessions(&mut observer, "query LIKE 'COPY%'", 1);
    observer.query("SELECT pg_terminate_backend($1)", &[&pid]).unwrap();
    await_sessions(&mut observer, "true", 0);

    let lost = eventually(|| connection.send_copy_data(&hundred_rows()).err());
    assert!(
        matches!(&lost, Error::Lost { last_words: Some(words), .. } if words.fatal),
        "{lost:?}"
    );
    assert_eq!(lost.code(), Some("57P01"));
    assert_eq!(connection.reply().unwrap().outcomes[0].rows[0].text(0), "earlier");
    assert_eq!(connection.reply().unwrap_err().code(), Some("57P01"));
    assert_eq!(connection.try_reply().unwrap_err().code(), Some("57P01"));
}

#[test]
fn dropping_a_connection_commits_nothing() {
    let (db, mut observer) = setup();
    let mut copying = open(&db);
    copying.send_simple("COPY t FROM STDIN").unwrap();
    copying.send_copy_data(&hundred_rows()).unwrap();
    copying.flush().unwrap();
    copying.send_copy_done().unwrap();

    let mut committing = open(&db);
    committing.execute("BEGIN; INSERT INTO t VALUES (1)").unwrap();
    committing.send_simple("COMMIT").unwrap();

    let mut unsynced = open(&db);
    unsynced.send_parse("", "INSERT INTO t VALUES (1)").unwrap();
    unsynced.send_execute("", 0, &[]).unwrap();
    unsynced.flush().unwrap();

    drop((copying, committing, unsynced));
    await_sessions(&mut observer, "true", 0);
    assert_eq!(value(&mut observer, "SELECT count(*) FROM t"), "0");
}

#[test]
fn changing_the_client_encoding_ends_the_session() {
    let (_db, mut connection) = setup();
    connection.execute("SET client_encoding = 'utf-8'; RESET ALL").unwrap();
    let error = connection.execute("SET client_encoding = LATIN1").unwrap_err();
    assert!(error.to_string().contains("must stay UTF8"), "{error}");
    assert!(connection.execute("SELECT").is_err());
}
