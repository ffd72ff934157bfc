//! A control file with its table and data, and runs of either gpload on them.

use std::process::{Child, Command, Output};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use crate::lab::Lab;

/// Whether Greenplum's own gpload can be run, which is printed if not.
static HAS_ORIGINAL: LazyLock<bool> = LazyLock::new(|| {
    let version = Command::new("gpload").arg("--version").output();
    let is_original = |it: Output| !String::from_utf8_lossy(&it.stderr).contains("Longshore");
    let has = longshore_testkit::on_cluster() && version.is_ok_and(is_original);
    if !has {
        eprintln!("skipped: the comparison needs LONGSHORE_TEST_GREENPLUM, and gpload on PATH");
    }
    has
});

/// What Talend reads from a run.
#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    pub code: i64,
    /// Inserted, updated and bad rows.
    pub counts: [Option<i64>; 3],
    pub status: Option<String>,
    pub has_time: bool,
    pub has_error: bool,
}

pub struct Run {
    pub summary: Summary,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(output: Output) -> Run {
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let last_with = |mark: &str| stdout.lines().rfind(|line| line.contains(mark));
        let count = |name: &str| {
            last_with(&format!("|INFO|{name}")).map(|line| {
                line.rsplit('=').next().unwrap().trim().parse().expect("a count follows the =")
            })
        };
        let status = last_with("|INFO|gpload ").filter(|line| !line.contains("session"));
        let summary = Summary {
            code: output.status.code().unwrap().into(),
            counts: ["rows Inserted", "rows Updated", "data formatting errors ="].map(count),
            status: status.map(|line| line.split_once("|INFO|").unwrap().1.into()),
            has_time: last_with("|INFO|running time:").is_some_and(|it| it.ends_with("seconds")),
            has_error: stdout.contains("|ERROR|"),
        };
        Run { summary, stdout, stderr: String::from_utf8_lossy(&output.stderr).into() }
    }

    pub fn awaited(child: Child) -> Run {
        Run::of(child.wait_with_output().unwrap())
    }

    /// Asserts the exit code, and the inserted, updated and bad rows.
    #[track_caller]
    pub fn gives(self, code: i64, counts: [i64; 3]) -> Run {
        let status = ["gpload succeeded", "gpload succeeded with warnings", "gpload failed"];
        let expected = Summary {
            code,
            counts: counts.map(Some),
            status: Some(status[code as usize].into()),
            has_time: code < 2,
            has_error: code == 2,
        };
        assert_eq!(self.summary, expected, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Run {
        self.gives(2, [0; 3]).says(words)
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Run {
        for word in words {
            assert!(self.stdout.contains(word), "no {word:?} in: {}{}", self.stdout, self.stderr);
        }
        self
    }
}

/// A control file that loads `d.txt` into `t`. The lines of `keys` are its other keys, and one that
/// starts with a section's name, as in `OUTPUT MODE: merge`, goes there instead of under INPUT.
pub fn control(keys: &str) -> String {
    let mut file =
        "VERSION: 1.0.0.1\nDATABASE: {db}\nUSER: {user}\nHOST: {host}\nPORT: {port}\nGPLOAD:\n"
            .to_owned();
    let source =
        "SOURCE: {LOCAL_HOSTNAME: [127.0.0.1], PORT_RANGE: [18030, 18099], FILE: ['{dir}/d.txt']}";
    let keys = format!("{source}\nOUTPUT TABLE: t\n{keys}");
    let sections = ["OUTPUT", "PRELOAD", "SQL", "EXTERNAL"];
    let lines = keys.lines().map(str::trim).filter(|line| !line.is_empty());
    let placed = lines.map(|line| {
        line.split_once(' ')
            .filter(|(first, _)| sections.contains(first))
            .unwrap_or(("INPUT", line))
    });
    for section in ["INPUT"].iter().chain(&sections) {
        let own = placed.clone().filter(|(home, _)| home == section);
        let items: String = own.map(|(_, line)| format!("    - {line}\n")).collect();
        if !items.is_empty() {
            file += &format!("  {section}:\n{items}");
        }
    }
    file
}

impl Lab {
    /// Saves `c.yml`, with the test's own server and folder filled in.
    pub fn write_control(&self, control: &str) {
        static RUNS: AtomicU16 = AtomicU16::new(0);
        let config: longshore_testkit::postgres::Config = self.url.parse().unwrap();
        let (host, port) = self.db.host_port();
        // Two gpfdists that start at once can both believe that they have the same port.
        let first = 18030 + RUNS.fetch_add(1, Ordering::Relaxed) % 60;
        let filled = control
            .replace("{db}", self.db.name())
            .replace("{user}", config.get_user().unwrap())
            .replace("{host}", &host)
            .replace("{port}", &port.to_string())
            .replace("[18030,", &format!("[{first},"))
            .replace("{dir}/", &self.path("").display().to_string());
        self.write("c.yml", filled);
    }

    pub fn with_password(&self, mut command: Command) -> Command {
        let config: longshore_testkit::postgres::Config = self.url.parse().unwrap();
        command.envs(config.get_password().map(|it| ("PGPASSWORD", str::from_utf8(it).unwrap())));
        command
    }

    pub fn gpload_command(&self, flags: &[&str]) -> Command {
        self.with_password(self.command(&[&["gpload", "-f", "c.yml"], flags].concat()))
    }

    pub fn gpload_with(&self, flags: &[&str]) -> Run {
        Run::of(self.gpload_command(flags).output().unwrap())
    }

    /// Writes the data and the control file, and loads them.
    pub fn gpload(&self, keys: &str, data: impl AsRef<[u8]>) -> Run {
        self.write("d.txt", data);
        self.write_control(&control(keys));
        self.gpload_with(&[])
    }

    pub fn original_gpload(&self) -> Run {
        let mut command = self.with_password(Command::new("gpload"));
        command.args(["-f", "c.yml", "-l", "original.log"]).current_dir(self.path(""));
        Run::of(command.output().unwrap())
    }

    /// Runs the job file that the control file converts to, and gives whether that succeeded.
    pub fn run_converted(&self) -> bool {
        let printed = self.gpload_with(&["--print-job"]);
        self.write("job.yaml", &printed.stdout);
        let mut run = self.with_password(self.command(&["run", "job.yaml"]));
        printed.summary.code == 0 && run.output().unwrap().status.success()
    }

    pub fn reset(&mut self, ddl: &str) {
        self.sql("DROP SCHEMA IF EXISTS public, \"Sales\" CASCADE; CREATE SCHEMA public");
        self.sql(ddl);
    }

    /// Runs `c.yml` on what `ddl` makes, in each way that must give the same result.
    pub fn agreed(&mut self, ddl: &str, query: &str) -> (Run, Vec<Vec<Option<String>>>) {
        let control = String::from_utf8(self.read("c.yml")).unwrap();
        self.reset(ddl);
        let (run, rows) = (self.gpload_with(&[]), self.cells(query));
        self.reset(ddl);
        let converted = (self.run_converted(), self.cells(query));
        assert_eq!(converted, (run.summary.code < 2, rows.clone()), "as a job file: {control}");
        if *HAS_ORIGINAL {
            self.reset(ddl);
            let original = self.original_gpload();
            let said = format!("{control}\n{}{}\n{}", original.stdout, original.stderr, run.stdout);
            assert_eq!((&run.summary, &rows), (&original.summary, &self.cells(query)), "{said}");
        }
        (run, rows)
    }

    /// Like `gpload`, by way of `agreed`.
    pub fn like_gpload(&mut self, ddl: &str, keys: &str, data: impl AsRef<[u8]>) -> Run {
        self.write("d.txt", data);
        self.write_control(&control(keys));
        self.agreed(ddl, "SELECT * FROM t ORDER BY t::text").0
    }
}
