//! Where a writable table's rows go: a file, a pipe or a command.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use longshore_storage::Compression;
use longshore_storage::publish::Compressor;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::pipe::{Claim, GLANCE, Pipe};
use super::root::unopened;
use super::transform::Running;
use super::{Direction, Served, failed};
use crate::store::{Refusal, Sink, Wish};

pub(super) fn open(served: Arc<Served>, wish: &Wish) -> Result<Box<dyn Sink>, Refusal> {
    let folder = &served.folder;
    if !folder.fixed_paths.is_empty() {
        return Err(Refusal::new(403, "a server with fixed paths (-f) is read-only"));
    }
    let path = folder.root.find_for_writing(&wish.path)?;
    if let Some(transform) = folder.transform(wish, Direction::Output)? {
        folder.root.check(&path)?;
        let running = transform.start(folder.path(), &path, served.limits.idle_time, None);
        return Ok(Box::new(running.map_err(|error| Refusal::new(500, error.to_string()))?));
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if extension == "zip" || extension == "z" {
        return Err(Refusal::new(415, "Unsupported File Type"));
    }
    let is_pipe = path.metadata().is_ok_and(|found| found.file_type().is_fifo());
    let compression = Compression::from_name(&path);
    let terminator = wish.shape.terminator.clone().unwrap_or(b"\n".into());
    let mut appender = Appender { served, path, is_pipe, compression, terminator, open: None };
    // A pipe's reader may come later.
    if !is_pipe {
        let file = appender.open_file()?.map_err(|error| unopened(&appender.path, error))?;
        appender.open = Some(appender.ready(Output::File(file)));
    }
    Ok(Box::new(appender))
}

struct Appender {
    served: Arc<Served>,
    path: PathBuf,
    is_pipe: bool,
    compression: Option<Compression>,
    terminator: Vec<u8>,
    open: Option<(Output, Option<Compressor<()>>)>,
}

enum Output {
    File(File),
    Pipe { pipe: Pipe, _claim: Claim },
}

impl Appender {
    fn open_file(&self) -> Result<io::Result<File>, Refusal> {
        let flags = OFlags::RDWR | OFlags::APPEND | OFlags::CREATE;
        Ok(self.served.folder.root.open(&self.path, flags)?.and_then(|mut file| {
            // Or the first new row would join the last old one.
            let (size, mut end) = (file.metadata()?.len(), self.terminator.clone());
            if size > 0 && self.compression.is_none() {
                let from = size.saturating_sub(end.len() as u64);
                if file.read_at(&mut end, from)? < end.len() || end != self.terminator {
                    file.write_all(&self.terminator)?;
                }
            }
            Ok(file)
        }))
    }

    fn open_pipe(&self) -> Result<io::Result<Output>, Refusal> {
        let Served { folder, limits, pipes, .. } = &*self.served;
        let metadata = self.path.metadata().map_err(|error| unopened(&self.path, error))?;
        let (_claim, started) = (pipes.claim(&metadata, false)?, Instant::now());
        let file = loop {
            match folder.root.open(&self.path, OFlags::WRONLY)? {
                Err(error) if Errno::from_io_error(&error) != Some(Errno::NXIO) => {
                    break Err(error);
                }
                Err(_) if started.elapsed() < limits.session_time => thread::sleep(GLANCE),
                opened => break opened.map_err(|_| io::Error::other("nothing reads the pipe")),
            }
        };
        let pipe = file.and_then(|file| Pipe::new(file, "the pipe".into(), limits.idle_time, None));
        Ok(pipe.map(|pipe| Output::Pipe { pipe, _claim }))
    }

    fn ready(&self, output: Output) -> (Output, Option<Compressor<()>>) {
        (output, self.compression.map(|kind| Compressor::new(kind, kind.usual_level(), 1)))
    }

    fn append(&mut self, rows: &[u8]) -> io::Result<()> {
        let (output, compressor) = match self.open {
            Some(ref mut open) => open,
            None => {
                let opened = match self.is_pipe {
                    true => self.open_pipe(),
                    false => self.open_file().map(|file| file.map(Output::File)),
                };
                let output = opened.map_err(|refusal| io::Error::other(refusal.reason))??;
                self.open.insert(self.ready(output))
            }
        };
        // Each batch is a member of its own, so the file is whole even if the statement fails.
        let packed = compressor.as_mut().map(|compressor| {
            compressor.push((), rows.into());
            compressor.pop(true)
        });
        let packed = packed.transpose()?.flatten();
        let bytes = packed.as_ref().map_or(rows, |(_, packed)| packed);
        match output {
            Output::Pipe { pipe, .. } => pipe.write_all(bytes),
            Output::File(file) if self.served.folder.syncs_each_write => {
                file.write_all(bytes).and_then(|()| file.sync_data())
            }
            Output::File(file) => file.write_all(bytes),
        }
    }
}

impl Sink for Appender {
    fn write(&mut self, rows: &[u8]) -> io::Result<()> {
        self.append(rows).map_err(|error| failed("write into file", &self.path, error))
    }

    fn close(&mut self) -> io::Result<()> {
        match self.open.take() {
            Some((Output::File(file), _)) => {
                file.sync_data().map_err(|error| failed("write into file", &self.path, error))
            }
            _ => Ok(()),
        }
    }

    fn is_ended_by_closing(&self) -> bool {
        self.is_pipe
    }
}

impl Sink for Running {
    fn write(&mut self, rows: &[u8]) -> io::Result<()> {
        self.feed(rows)
    }

    fn close(&mut self) -> io::Result<()> {
        self.finish()
    }

    fn is_ended_by_closing(&self) -> bool {
        true
    }
}
