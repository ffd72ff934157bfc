//! A folder of job files, and runs of the binary in it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// The keys that a load cannot do without, as they are printed.
pub const LEAST: &str = "sources: a.csv\ntable: t\n";

pub struct Desk {
    folder: TempDir,
    pub variables: Vec<(&'static str, String)>,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn new() -> Desk {
        Desk { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn report(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn longshore(&self, arguments: &[&str]) -> Run {
        let output = Command::new(env!("CARGO_BIN_EXE_longshore"))
            .args(arguments)
            .current_dir(&self.folder)
            .envs(self.variables.iter().cloned())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Runs `job` as job.yaml.
    pub fn run(&self, job: impl AsRef<[u8]>, flags: &[&str]) -> Run {
        self.write("job.yaml", job);
        self.longshore(&[&["run", "job.yaml"], flags].concat())
    }

    /// Checks that the job with these overrides is the same load as the command line `same_as`.
    #[track_caller]
    pub fn assert_means(&self, job: impl AsRef<[u8]>, overrides: &[&str], same_as: &[&str]) {
        let from_file = self.run(job, &[overrides, &["--print-job"]].concat()).ok().stdout;
        let typed = self.longshore(&[&["load", "--print-job", "--table=t"], same_as].concat());
        assert_eq!(from_file, typed.ok().stdout);
    }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Run {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn refused(self, words: &[&str]) -> Run {
        assert_eq!(self.code, Some(2), "{words:?}: {}{}", self.stdout, self.stderr);
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?}: {}", self.stderr);
        self
    }
}
