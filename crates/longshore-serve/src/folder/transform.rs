//! Commands that stand between a file and its rows.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use regex::Regex;

use super::pipe::Pipe;
use crate::sessions::Audience;

const MOST_COMPLAINT_BYTES: u64 = 8 << 10;

/// A command that a URL names after `#transform=`.
#[derive(Clone, Debug)]
pub struct Transform {
    pub direction: Direction,
    /// The program and its arguments. One that is `%filename%` becomes the path.
    pub words: Vec<String>,
    /// Run once, on a file that lists the paths, instead of once for each.
    pub takes_list: bool,
    /// What the requested path must match.
    pub safe: Option<Regex>,
    /// Whether anything on its standard error is a failure. If not, that goes to the server's own.
    pub must_be_silent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Its standard output is the rows.
    Input,
    /// It reads the rows from its standard input.
    Output,
}

/// A running transform. Dropping it ends the command.
pub(super) struct Running {
    child: Child,
    pipe: Option<Pipe>,
    complaints: Option<File>,
    name: String,
}

impl Transform {
    pub(super) fn start(
        &self,
        folder: &Path,
        path: &Path,
        patience: Option<Duration>,
        audience: Option<Audience>,
    ) -> io::Result<Running> {
        let name = format!("the transform of {}", path.display());
        let mut words =
            self.words.iter().map(|word| if word == "%filename%" { path } else { Path::new(word) });
        let mut command = Command::new(words.next().unwrap_or(Path::new("")));
        let (output, input) = io::pipe()?;
        let ours: OwnedFd = match self.direction {
            Direction::Input => (command.stdin(Stdio::null()).stdout(input), output.into()).1,
            Direction::Output => (command.stdin(output), input.into()).1,
        };
        let complaints = self.must_be_silent.then(tempfile::tempfile).transpose()?;
        if let Some(file) = &complaints {
            command.stderr(file.try_clone()?);
        }
        let pipe = Some(Pipe::new(ours.into(), name.clone(), patience, audience)?);
        let child = command.args(words).current_dir(folder).spawn();
        let child =
            child.map_err(|error| io::Error::other(format!("cannot run {name}: {error}")))?;
        Ok(Running { child, pipe, complaints, name })
    }
}

impl Running {
    /// Closes the pipe and waits for the command's verdict.
    pub fn finish(&mut self) -> io::Result<()> {
        self.pipe = None;
        let (status, mut said) = (self.child.wait()?, Vec::new());
        if let Some(file) = &mut self.complaints {
            file.rewind()?;
            file.take(MOST_COMPLAINT_BYTES).read_to_end(&mut said)?;
        }
        let outcome = match status.success() {
            true if said.is_empty() => return Ok(()),
            true => "wrote to its standard error".into(),
            false => format!("failed ({status})"),
        };
        let message = format!("{} {outcome}: {}", self.name, String::from_utf8_lossy(&said));
        Err(io::Error::other(message.trim_end().trim_end_matches(':')))
    }

    pub fn feed(&mut self, rows: &[u8]) -> io::Result<()> {
        let name = &self.name;
        let Some(pipe) = &mut self.pipe else {
            let why = "a slow segment had rows for it; give the server a longer close delay (-w)";
            return Err(io::Error::other(format!("{name} had ended when {why}")));
        };
        match pipe.write_all(rows) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                let early = io::Error::other(format!("{name} ended before it had read all rows"));
                self.finish().and(Err(early))
            }
            // Only so does a command that is stuck come to an end.
            written => written.inspect_err(|_| _ = self.child.kill()),
        }
    }
}

impl Read for Running {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer))? {
            0 => self.finish().map(|()| 0),
            count => Ok(count),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
