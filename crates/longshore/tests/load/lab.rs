//! A database and a folder for one test, and runs of the binary in them.

use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use longshore_testkit::postgres::{Client, SimpleQueryMessage};
use longshore_testkit::{Database, on_cluster};
use serde_json::Value;
use tempfile::TempDir;

/// Splits the smallest file among three streams.
pub const PARALLEL: [&str; 4] = ["--streams", "3", "--batch-size", "64"];

pub struct Lab {
    pub client: Client,
    pub db: Database,
    /// What the binary connects to.
    pub url: String,
    folder: TempDir,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub report: Value,
}

impl Lab {
    pub fn new(ddl: &str) -> Lab {
        Lab::in_database(Database::new(), ddl)
    }

    pub fn in_database(db: Database, ddl: &str) -> Lab {
        let mut lab =
            Lab { client: db.client(), url: db.url(), db, folder: TempDir::new().unwrap() };
        lab.sql(ddl);
        lab
    }

    /// Connects as a new role, after running `grants` with `{role}` standing for its name.
    pub fn become_role(&mut self, options: &str, grants: &str) {
        let role = format!("{}_role", self.db.name());
        self.sql(&format!(
            "CREATE ROLE {role} LOGIN PASSWORD 'pw' {options}; {}",
            grants.replace("{role}", &role)
        ));
        self.url = self.db.url_as(&role, "pw");
    }

    pub fn sql(&mut self, sql: &str) {
        self.client.batch_execute(sql).unwrap_or_else(|error| panic!("{sql}: {error:?}"));
    }

    pub fn cells(&mut self, sql: &str) -> Vec<Vec<Option<String>>> {
        let messages =
            self.client.simple_query(sql).unwrap_or_else(|error| panic!("{sql}: {error:?}"));
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|i| row.get(i).map(str::to_owned)).collect())
            }
            _ => None,
        });
        rows.collect()
    }

    /// Each row with `|` between its columns and `∅` for NULL.
    pub fn query(&mut self, sql: &str) -> Vec<String> {
        let join = |row: Vec<Option<String>>| {
            row.iter().map(|cell| cell.as_deref().unwrap_or("∅")).collect::<Vec<_>>().join("|")
        };
        self.cells(sql).into_iter().map(join).collect()
    }

    pub fn rows(&mut self) -> Vec<String> {
        self.query("SELECT * FROM t ORDER BY 1")
    }

    pub fn number(&mut self, sql: &str) -> i64 {
        self.query(sql)[0].parse().unwrap()
    }

    /// Waits until the query gives a true value.
    pub fn await_true(&mut self, sql: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.query(sql) != ["t"] {
            assert!(Instant::now() < deadline, "never became true: {sql}");
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn await_a_lock_wait(&mut self) {
        // On a cluster the wait may be a segment's, whose session alone is the coordinator's.
        let session = if on_cluster() { "mppsessionid = sess_id" } else { "l.pid = a.pid" };
        self.await_true(&format!(
            "SELECT count(*) > 0 FROM pg_locks l JOIN pg_stat_activity a ON {session}
             WHERE datname = current_database() AND NOT granted"
        ));
    }

    pub fn await_no_sessions(&mut self) {
        self.await_true(
            "SELECT count(*) = 0 FROM pg_stat_activity
             WHERE datname = current_database() AND application_name = 'longshore'",
        );
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The lines of the reasons beside a rejects file.
    pub fn reasons(&self, rejects: &str) -> Vec<Value> {
        let text = String::from_utf8(self.read(&format!("{rejects}.reasons.jsonl"))).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn rejected_lines(&self, rejects: &str) -> Vec<u64> {
        self.reasons(rejects).iter().map(|reason| reason["line"].as_u64().unwrap()).collect()
    }

    /// The binary in the test's folder, with no settings from the environment.
    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_longshore"));
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .env("HOME", self.folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts `longshore load` into table `t`, unless the arguments name another.
    pub fn spawn(&self, arguments: &[&str]) -> Child {
        let fixed = ["load", "--db", &self.url, "--table", "t", "--report", "-"];
        self.command(&[&fixed, arguments].concat()).spawn().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.spawn(arguments))
    }

    /// Writes a file and loads it.
    pub fn load(&self, name: &str, contents: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
        self.write(name, contents);
        self.run(&[&[name], arguments].concat())
    }

    pub fn pipe(&self, contents: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
        let mut child = self.spawn(&[&["-"], arguments].concat());
        // A load that fails stops reading.
        let _ = child.stdin.take().unwrap().write_all(contents.as_ref());
        Run::of(child)
    }
}

impl Run {
    pub fn of(child: Child) -> Run {
        let output = child.wait_with_output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        Run {
            code: output.status.code(),
            report: serde_json::from_str(&stdout).unwrap_or_default(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            stdout,
        }
    }

    /// Asserts success, and that every record is accounted for.
    #[track_caller]
    pub fn ok(self) -> Run {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        if self.report["dry_run"] == false {
            let parts = [
                "rows_inserted",
                "rows_updated",
                "rows_deleted",
                "rows_rejected",
                "rows_skipped",
                "rows_diverted",
            ];
            assert_eq!(
                self.count("rows_read"),
                parts.map(|part| self.count(part)).iter().sum::<i64>(),
                "{}",
                self.report
            );
        }
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, words: &[&str]) -> Run {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self.says(words)
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Run {
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in: {}", self.stderr);
        }
        self
    }

    #[track_caller]
    pub fn count(&self, key: &str) -> i64 {
        self.report[key].as_i64().unwrap_or_else(|| panic!("no {key} in {}", self.report))
    }

    /// Asserts that the load ran on one stream, for a reason with these words. A cluster needs none.
    #[track_caller]
    pub fn on_one_stream(self, because: &str) -> Run {
        assert_eq!(self.count("streams"), 1, "{}", self.report);
        assert!(
            on_cluster() || self.report["one_stream_reason"].as_str().unwrap().contains(because),
            "{}",
            self.report
        );
        self
    }
}

/// A CSV with a header, and a row for each number from 1.
pub fn numbered(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    [header.to_owned()].into_iter().chain((1..=rows).map(row)).map(|line| line + "\n").collect()
}
