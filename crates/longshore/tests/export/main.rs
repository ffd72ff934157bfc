//! `longshore export` against a real server.

mod failures;
mod files;
mod formats;
#[allow(dead_code, reason = "shared with the tests of load")]
#[path = "../load/lab.rs"]
mod lab;
#[allow(dead_code, reason = "shared with the tests of load")]
#[path = "../load/proxy.rs"]
mod proxy;
mod round_trip;
mod snapshot;
mod tables;

use std::path::Path;
use std::process::Child;

use lab::{Lab, Run};
use longshore_testkit::on_cluster;

/// Enough pages for several streams to share.
const NUMBERS: &str =
    "CREATE TABLE t AS SELECT n AS id, md5(n::text) AS v FROM generate_series(1, 2000) n";

impl Lab {
    /// Starts an export of table `t`, unless the arguments name another or a query.
    fn start_export(&self, arguments: &[&str]) -> Child {
        let table: &[_] = if arguments.contains(&"--query") { &[] } else { &["--table", "t"] };
        let report: &[_] = if arguments.contains(&"-") { &[] } else { &["--report", "-"] };
        let fixed = [&["export", "--db", &self.url], table, report].concat();
        self.command(&[&fixed, arguments].concat()).spawn().unwrap()
    }

    fn export(&self, arguments: &[&str]) -> Run {
        Run::of(self.start_export(arguments))
    }

    /// What an export that succeeds writes to standard output.
    #[track_caller]
    fn printed(&self, arguments: &[&str]) -> String {
        self.export(&[&["-"], arguments].concat()).done().stdout
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Every file and empty folder, hidden ones too.
    fn tree(&self) -> Vec<String> {
        fn walk(path: &Path) -> Vec<std::path::PathBuf> {
            let inside = path.read_dir().into_iter().flatten();
            let found: Vec<_> = inside.flat_map(|entry| walk(&entry.unwrap().path())).collect();
            if found.is_empty() { vec![path.into()] } else { found }
        }
        let root = self.path("");
        let relative = |path: &Path| path.strip_prefix(&root).unwrap().display().to_string();
        let mut names: Vec<_> = walk(&root).iter().map(|path| relative(path)).collect();
        names.retain(|name| !name.is_empty());
        names.sort();
        names
    }

    fn can_split(&mut self) -> bool {
        self.split_obstacle().is_none()
    }

    /// Words of the reason why this server's tables are all read on one stream.
    fn split_obstacle(&mut self) -> Option<&'static str> {
        match self.number("SELECT count(*) FROM pg_settings WHERE name = 'gp_role'") {
            0 => (self.number("SHOW server_version_num") < 140_000).then_some("PostgreSQL 14"),
            _ => Some("segments"),
        }
    }

    /// Whether `back` holds exactly the rows of `t`.
    #[track_caller]
    fn assert_same(&mut self, context: &str) {
        let mut rows = |table: &str| {
            let mut rows = self.cells(&format!("SELECT * FROM {table}"));
            rows.sort();
            rows
        };
        let (original, back) = (rows("t"), rows("back"));
        let odd = original.iter().zip(&back).find(|(original, back)| original != back);
        assert_eq!((odd, original.len()), (None, back.len()), "{context}");
    }

    /// Loads into a fresh table `back`, which must then equal `t`.
    #[track_caller]
    fn assert_loads_back(&mut self, arguments: &[&str]) {
        let generated = if on_cluster() { "" } else { "INCLUDING GENERATED" };
        self.sql(&format!("DROP TABLE IF EXISTS back; CREATE TABLE back (LIKE t {generated})"));
        let run = self.run(&[arguments, &["--table", "back"]].concat());
        assert_eq!(run.code, Some(0), "{arguments:?}: {}", run.stderr);
        self.assert_same(&format!("{arguments:?}"));
    }
}

impl Run {
    #[track_caller]
    fn done(self) -> Run {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }
}

/// The first fields of a CSV's rows, as sorted numbers.
fn ids(csv: &str) -> Vec<u32> {
    let first = |line: &str| line.split(',').next().unwrap().parse().unwrap();
    let mut ids: Vec<_> = csv.lines().skip(1).map(first).collect();
    ids.sort();
    ids
}
