//! A folder, and a server process that serves it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub const LONGSHORE: &str = env!("CARGO_BIN_EXE_longshore");

/// `data` is served. What is beside it is not.
pub struct Site {
    pub top: TempDir,
    pub port: u16,
    pub startup_line: String,
    child: Option<Child>,
}

impl Site {
    pub fn new() -> Site {
        let top = TempDir::new().unwrap();
        fs::create_dir(top.path().join("data")).unwrap();
        Site { top, port: 0, startup_line: String::new(), child: None }
    }

    pub fn serving(flags: &str) -> Site {
        Site::new().serve(flags)
    }

    pub fn serve(self, flags: &str) -> Site {
        let words = format!("serve data --port 0 --log log {flags}");
        self.start(Command::new(LONGSHORE).args(words.split_whitespace()))
    }

    pub fn gpfdist<'a>(self, flags: impl IntoIterator<Item = &'a str>) -> Site {
        let usual = "gpfdist -b 127.0.0.1 -p 0 -d data -l log".split(' ');
        self.start(Command::new(LONGSHORE).args(usual).args(flags))
    }

    pub fn start(mut self, command: &mut Command) -> Site {
        let command = command.current_dir(self.top.path()).stdout(Stdio::piped());
        let child = self.child.insert(command.spawn().unwrap());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut self.startup_line).unwrap();
        let port = self.startup_line.split([' ', ',']).nth(4).expect("the server starts");
        self.port = port.parse().unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.top.path().canonicalize().unwrap().join("data").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn make_pipe(&self, name: &str) {
        run(&self.path(""), &format!("mkfifo {name}"));
    }

    /// Waits for the pipe's reader.
    pub fn open_pipe(&self, name: &str) -> File {
        File::options().write(true).open(self.path(name)).unwrap()
    }

    /// Has `longshore` itself write these rows compressed, so that no other program is needed.
    pub fn write_compressed(&self, name: &str, batches: &[&str]) {
        let writer = Site::serving("--writable");
        let path = format!("/t.{}", name.rsplit_once('.').unwrap().1);
        for batch in batches {
            assert_eq!(writer.segment(&path).private().post("", batch), "200 ok");
        }
        fs::copy(writer.path(&path[1..]), self.path(name)).unwrap();
    }

    /// Makes an authority and its two certificates in a folder beside the data.
    pub fn make_certificates(&self, name: &str) -> PathBuf {
        let folder = self.top.path().join(name);
        fs::create_dir(&folder).unwrap();
        let new = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        run(&folder, &format!("{new} -subj /CN={name} -keyout root.key -out root.crt"));
        for role in ["server", "client"] {
            let signed = "-CA root.crt -CAkey root.key -addext subjectAltName=IP:127.0.0.1";
            run(
                &folder,
                &format!("{new} {signed} -subj /CN={role} -keyout {role}.key -out {role}.crt"),
            );
        }
        folder
    }

    pub fn await_log(&self, text: &str) {
        await_true(text, || self.read("../log").contains(text));
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(self.child.as_ref().unwrap()), Signal::TERM).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.child.as_mut().unwrap().wait().unwrap().code()
    }

    /// The most memory that the server has held, where the system tells.
    pub fn peak_megabytes(&self) -> Option<u64> {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.child.as_ref()?.id())).ok()?;
        let kilobytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
        Some(kilobytes.parse::<u64>().ok()? / 1000)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

fn run(folder: &Path, line: &str) {
    let (program, rest) = line.split_once(' ').unwrap();
    let output = Command::new(program).args(rest.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Says so past the harness, which hides what a passing test prints.
pub fn skip(why: &str) {
    let line = format!("skipped {}: {why}\n", std::thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

pub fn await_true(what: &str, mut is_true: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_true() {
        assert!(Instant::now() < deadline, "never came: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn numbered(count: usize, row: impl Fn(usize) -> String) -> String {
    (1..=count).map(row).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
