//! Reads a source's bytes as they are stored, straight into the caller's buffer.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;

use crate::error::{Context, Error};
use crate::fingerprint::Fingerprinter;
use crate::source::{Kind, OpenOptions, Source, stdin_file};

pub(crate) struct Stored {
    source: Source,
    input: Input,
    progress: Arc<AtomicU64>,
    fingerprinter: Option<Fingerprinter>,
}

enum Input {
    /// Read by offset, so that several readers can share the file. `end` is its size when found.
    File {
        file: Arc<File>,
        offset: u64,
        end: u64,
    },
    /// Once it has ended it is not read again, as a terminal or a second writer would go on.
    Pipe {
        file: File,
        timeout: Option<Duration>,
        ended: bool,
    },
    Remote(Box<dyn Read + Send>),
}

impl Stored {
    pub fn open(
        source: &Source,
        options: &OpenOptions,
        fingerprinter: Option<Fingerprinter>,
    ) -> Result<Stored, Error> {
        let name = source.name();
        let input = match &*source.kind {
            Kind::File { path, stamp, .. } => {
                let file = match File::open(path) {
                    Ok(file) => stamp.check(name, file.metadata()).map(|()| file),
                    Err(error) => source.check_unchanged().and(Err(Error::io("read", name, error))),
                }?;
                Input::File { file: Arc::new(file), offset: 0, end: stamp.size }
            }
            Kind::OpenFile { file, start, stamp } => {
                Input::File { file: file.clone(), offset: *start, end: stamp.size.max(*start) }
            }
            Kind::Pipe { taken, .. } | Kind::Remote { taken, .. }
                if taken.swap(true, Ordering::Relaxed) =>
            {
                return Err(Error::NotRereadable { name: name.into() });
            }
            Kind::Remote { connect, .. } => Input::Remote(connect.0(options).doing("read", name)?),
            Kind::Pipe { path, .. } => {
                let timeout = options.pipe_timeout;
                let file = open_pipe(path.as_deref(), timeout.is_some()).doing("read", name)?;
                Input::Pipe { file, timeout, ended: false }
            }
        };
        let progress = options.progress.clone();
        Ok(Stored { source: source.clone(), input, progress, fingerprinter })
    }

    fn read_once(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let name = self.source.name();
        match &mut self.input {
            Input::File { file, offset, end } => {
                let count = file.read_at(buffer, *offset)?;
                *offset += count as u64;
                if count == 0 || offset > end {
                    self.source.check_unchanged()?;
                    if offset != end {
                        return Err(
                            Error::Changed { name: name.into(), how: "changed size" }.into()
                        );
                    }
                }
                Ok(count)
            }
            Input::Remote(reader) => reader.read(buffer),
            Input::Pipe { ended: true, .. } => Ok(0),
            Input::Pipe { file, timeout, ended } => {
                // Until a writer appears, a read of a pipe opened without waiting finds an end.
                if let Some(wait) = *timeout
                    && !await_data(file, Some(wait))?
                {
                    return Err(Error::PipeTimeout { name: name.into(), wait }.into());
                }
                let result = file.read(buffer);
                match &result {
                    Ok(count) => *ended = *count == 0,
                    // Whoever started this process may have left its input non-blocking.
                    Err(error)
                        if error.kind() == io::ErrorKind::WouldBlock && timeout.is_none() =>
                    {
                        await_data(file, None)?;
                    }
                    Err(_) => {}
                }
                result
            }
        }
    }
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{Interrupted, WouldBlock};
        if buffer.is_empty() {
            return Ok(0);
        }
        let count = loop {
            match self.read_once(buffer) {
                Err(error) if matches!(error.kind(), Interrupted | WouldBlock) => {}
                result => break result.doing("read", self.source.name())?,
            }
        };
        self.progress.fetch_add(count as u64, Ordering::Relaxed);
        if let Some(fingerprinter) = &mut self.fingerprinter {
            fingerprinter.add(&buffer[..count]);
            if count == 0 {
                fingerprinter.finish();
            }
        }
        Ok(count)
    }
}

fn open_pipe(path: Option<&Path>, without_waiting: bool) -> io::Result<File> {
    let flags = if without_waiting { OFlags::NONBLOCK } else { OFlags::empty() };
    let file = match path {
        Some(path) => File::options().read(true).custom_flags(flags.bits() as i32).open(path)?,
        None => stdin_file()?,
    };
    // A larger pipe lets the writer run ahead. It is only a wish: this may be no pipe at all.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
    Ok(file)
}

/// Whether data, or the end of it, came in time.
fn await_data(file: &File, wait: Option<Duration>) -> io::Result<bool> {
    let limit = wait.and_then(|wait| Timespec::try_from(wait).ok());
    Ok(poll(&mut [PollFd::new(file, PollFlags::IN)], limit.as_ref())? > 0)
}
