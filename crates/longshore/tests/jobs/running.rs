use longshore_testkit::Database;
use longshore_testkit::postgres::Config;

use crate::desk::{Desk, LEAST};

fn database(ddl: &str) -> Database {
    let db = Database::new();
    db.client().batch_execute(ddl).unwrap();
    db
}

fn rows(db: &Database, table: &str) -> Vec<String> {
    let rows = db.client().query(&format!("SELECT r::text FROM {table} r ORDER BY 1"), &[]);
    rows.unwrap().iter().map(|row| row.get(0)).collect()
}

#[test]
fn a_version_1_file_still_loads() {
    let db = database(
        "CREATE TABLE accounts (id int, holder text, opened date, cents int, label text,
                                branch text, line int, rate text)",
    );
    let (config, (host, port)) = (db.url().parse::<Config>().unwrap(), db.host_port());
    let mut desk = Desk::new();
    desk.variables = vec![
        ("DB_HOST", host),
        ("DB_PORT", port.to_string()),
        ("DB_NAME", db.name().into()),
        ("DB_USER", config.get_user().unwrap().into()),
        ("DB_PASSWORD", String::from_utf8_lossy(config.get_password().unwrap_or(b"")).into()),
    ];
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/jobs/version1/accounts.yaml");
    desk.longshore(&["run", sample]).ok();
    let expected = [
        r#"(1,leba,2025-03-01,1200,"no. 1",007,1,1.10)"#,
        r#"(3,丰三张,2024-12-31,10000,"no. 3",007,3,1.10)"#,
    ];
    assert_eq!(rows(&db, "accounts"), expected);
    assert!(std::fs::read_to_string(desk.path("bad.txt")).unwrap().starts_with("002xxBob"));
}

#[test]
fn a_printed_job_runs_and_takes_overrides() {
    let (db, desk) = (database("CREATE TABLE t (id int, name text, day text)"), Desk::new());
    desk.write("a.csv", "1|NULL\n");
    desk.write("b.csv", "2|b\n");
    let flags = "load a.csv -t t --delimiter | --null NULL --constant day=mon --remove-sources \
                 --report report.json --print-job";
    let job = desk.longshore(&flags.split(' ').collect::<Vec<_>>()).ok().stdout;
    assert!(!desk.path("report.json").exists());

    desk.run(&job, &["--db", &db.url()]).ok();
    desk.run(&job, &["b.csv", "-d", &db.url(), "--constant", "day=tue", "--remove-sources=no"])
        .ok();
    assert_eq!(rows(&db, "t"), ["(1,,mon)", "(2,b,tue)"]);
    assert!(!desk.path("a.csv").exists() && desk.path("b.csv").exists());
    assert_eq!(desk.report("report.json")["rows_inserted"], 1);
}

#[test]
fn a_value_that_only_the_engine_can_judge_gets_its_line() {
    let (db, desk) = (database("CREATE TABLE t (id int, day date)"), Desk::new());
    desk.write("a.csv", "1,2025-03-01\n");
    for (keys, line) in [
        ("date-format: QQQ", "date-format is set in job.yaml, line 3"),
        ("encoding: klingon", "encoding is set in job.yaml, line 3"),
        ("type:\n  id: int\n  dya: date", "type is set in job.yaml, line 5"),
    ] {
        desk.run(format!("{LEAST}{keys}"), &["--db", &db.url(), "--report=r.json"])
            .refused(&[line]);
        assert!(desk.report("r.json")["error"].as_str().unwrap().contains(line));
    }
}
