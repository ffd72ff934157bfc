//! Standard error, and the file that `--report` names.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use longshore_engine::Report;

/// Writes a line to standard error. A closed one must not change a job's outcome.
pub fn say(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Opened before the job runs, so that a path that cannot be written fails first and an
/// earlier run's report never passes for this one's.
pub struct ReportFile(Box<dyn Write>);

impl ReportFile {
    /// `sources` are files that must not be written over.
    pub fn open(path: &Path, sources: &[String]) -> io::Result<ReportFile> {
        if path == Path::new("-") {
            return Ok(ReportFile(Box::new(io::stdout())));
        }
        let real = path.canonicalize().ok().filter(|real| real.is_file());
        if real.is_some()
            && sources.iter().any(|source| Path::new(source).canonicalize().ok() == real)
        {
            return Err(io::Error::other("it is being loaded"));
        }
        Ok(ReportFile(Box::new(File::create(path)?)))
    }

    pub fn write(mut self, report: &Report) -> io::Result<()> {
        self.0.write_all(format!("{}\n", serde_json::to_string(report)?).as_bytes())?;
        self.0.flush()
    }
}
