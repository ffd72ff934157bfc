//! Lines as gpload writes them, to standard output and to its log file.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::ZonedDateTime;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Level {
    Error,
    Warn,
    Info,
    Log,
    Debug,
}

pub struct Log {
    shown: Level,
    file: Option<File>,
    pub path: Option<PathBuf>,
}

pub fn now() -> impl Display {
    ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S").to_string()
}

impl Log {
    pub fn new(shown: Level) -> Log {
        Log { shown, file: None, path: None }
    }

    pub fn append_to(&mut self, given: Option<&Path>) -> Result<(), String> {
        let path = given.map(PathBuf::from).unwrap_or_else(|| {
            let home = std::env::var_os("HOME").map_or(".".into(), PathBuf::from);
            let folder = home.join("gpAdminLogs");
            // If this fails, so does opening the file.
            let _ = fs::create_dir(&folder);
            folder.join(ZonedDateTime::now().strftime("gpload_%Y%m%d.log").to_string())
        });
        let opened = File::options().create(true).append(true).open(&path);
        let cannot = |error| format!("could not open logfile {}: {error}", path.display());
        self.file = Some(opened.map_err(cannot)?);
        self.path = Some(path);
        Ok(())
    }

    /// A closed output or a full disk must not change a job's outcome.
    pub fn write(&self, level: Level, message: impl Display) {
        let label = format!("{level:?}").to_uppercase();
        let line = format!("{}|{label}|{}\n", now(), defused(&message.to_string()));
        if level <= self.shown {
            let _ = io::stdout().write_all(line.as_bytes());
        }
        if let Some(mut file) = self.file.as_ref()
            && (level <= self.shown || level <= Level::Info)
        {
            let _ = file.write_all(line.as_bytes());
        }
    }
}

/// One line, in which a quoted value cannot pass for a line that a scheduler looks for.
fn defused(message: &str) -> String {
    let line = message.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    let line = line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}");
    ["INFO", "WARN", "ERROR"]
        .iter()
        .fold(line, |line, label| line.replace(&format!("{label}|"), &format!("{label}¦")))
}
