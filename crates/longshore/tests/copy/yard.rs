//! A folder to copy in, and runs of the binary there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const LONGSHORE: &str = env!("CARGO_BIN_EXE_longshore");

pub struct Yard(TempDir);

/// An entry's type and mode, its modification time, and its content or where it leads.
pub type State = (u32, (i64, i64), Vec<u8>);

pub struct Run {
    pub code: Option<i32>,
    pub stderr: String,
    pub report: Value,
}

/// A run that is killed if its test fails first.
pub struct Running(pub Child);

impl Yard {
    /// With these files, each holding its own name.
    pub fn with(files: &[&str]) -> Yard {
        let yard = Yard(TempDir::new().unwrap());
        files.iter().for_each(|name| yard.write(name, name));
        yard
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn open(&self, name: &str) -> File {
        File::options().write(true).open(self.path(name)).unwrap()
    }

    /// Everything in a folder, by its path below it.
    pub fn state(&self, folder: &str) -> BTreeMap<PathBuf, State> {
        let (root, mut state) = (self.path(folder), BTreeMap::new());
        let mut pending = vec![root.clone()];
        while let Some(folder) = pending.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let found = path.symlink_metadata().unwrap();
                let content = match fs::read_link(&path) {
                    Ok(leads_to) => leads_to.into_os_string().into_encoded_bytes(),
                    Err(_) if found.is_file() => fs::read(&path).unwrap(),
                    Err(_) => Vec::new(),
                };
                let below = path.strip_prefix(&root).unwrap().to_owned();
                state.insert(below, (found.mode(), (found.mtime(), found.mtime_nsec()), content));
                pending.extend(found.is_dir().then_some(path));
            }
        }
        state
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.state(folder).into_keys().map(|path| path.display().to_string()).collect()
    }

    pub fn spawn(&self, program: &str, folder: &str, arguments: &[&str]) -> Running {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path(folder));
        Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// `line` is split at its spaces.
    pub fn start(&self, line: &str) -> Running {
        let arguments: Vec<_> = ["copy", "--report=-"].into_iter().chain(line.split(' ')).collect();
        self.spawn(LONGSHORE, "", &arguments)
    }

    pub fn copy(&self, line: &str) -> Run {
        self.start(line).wait()
    }

    /// Runs a copy that must fail without changing anything.
    #[track_caller]
    pub fn refuses(&self, line: &str, code: i32, words: &str) {
        let before = self.state("");
        self.copy(line).fails(code, words);
        assert_eq!(self.state(""), before, "{line}");
    }
}

#[track_caller]
pub fn await_true(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came true");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Running {
    pub fn wait(mut self) -> Run {
        let stdout = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        let report = serde_json::from_str(&stdout).unwrap_or_default();
        Run { code: self.0.wait().unwrap().code(), stderr, report }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Run {
        self.fails(0, "")
    }

    #[track_caller]
    pub fn counts(self, copied: usize, skipped: usize) -> Run {
        let run = self.ok();
        assert_eq!([&run.report["files"], &run.report["files_skipped"]], [copied, skipped]);
        run
    }

    #[track_caller]
    pub fn fails(self, code: i32, words: &str) -> Run {
        assert!(
            self.code == Some(code) && self.stderr.contains(words),
            "{:?}: {}",
            self.code,
            self.stderr
        );
        self
    }
}
