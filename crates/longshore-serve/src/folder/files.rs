//! The files of one scan, read one after another.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use longshore_storage::{self as storage, Compression, OpenOptions, Source};
use rustix::fs::OFlags;
use tempfile::NamedTempFile;

use super::pipe::{Claim, Pipe};
use super::root::unopened;
use super::rows::{Content, Rows, Rule};
use super::{Direction, Served, Transform};
use crate::sessions::Audience;
use crate::store::{Block, Blocks, Refusal, Shape, Wish};

pub(super) struct Files {
    served: Arc<Served>,
    shape: Shape,
    transform: Option<Transform>,
    audience: Audience,
    current: Option<Rows>,
    waiting: VecDeque<PathBuf>,
    /// For a file that shows none of its own.
    last_terminator: Vec<u8>,
    _pipes: Vec<Claim>,
    _list: Option<NamedTempFile>,
}

impl Files {
    /// Refuses what it can before any row is sent.
    pub fn open(served: Arc<Served>, wish: &Wish, audience: Audience) -> Result<Files, Refusal> {
        let transform = served.folder.transform(wish, Direction::Input)?.cloned();
        let last_terminator = wish.shape.terminator.clone().unwrap_or(b"\n".into());
        Rule::new(&wish.shape, &last_terminator)
            .map_err(|error| Refusal::new(400, format!("invalid request ({error})")))?;
        let (mut paths, mut pipes) = (served.folder.files(&wish.path)?, Vec::new());
        for path in &paths {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            if transform.is_none() && (extension == "zip" || extension == "z") {
                return Err(Refusal::new(415, "Unsupported File Type"));
            }
            let metadata = path.metadata().map_err(|error| unopened(path, error))?;
            if metadata.is_file() {
                served.open(path)?;
                served.monitor.stored_bytes.add(metadata.len());
            } else {
                // Opening a pipe and closing it again would break its writer.
                pipes.push(served.pipes.claim(&metadata, true)?);
            }
        }
        let list = transform.as_ref().filter(|it| it.takes_list).map(|_| write_list(&paths));
        let list = list.transpose().map_err(|error| Refusal::new(500, error.to_string()))?;
        if let Some(list) = &list {
            paths = vec![list.path().into()];
        }
        Ok(Files {
            served,
            shape: wish.shape.clone(),
            transform,
            audience,
            current: None,
            waiting: paths.into(),
            last_terminator,
            _pipes: pipes,
            _list: list,
        })
    }

    /// The content, and whether it may be slow to come.
    fn content(&self, path: &Path) -> io::Result<(Box<dyn Read + Send>, bool)> {
        let Served { folder, limits, monitor, .. } = &*self.served;
        let (name, audience) = (path.to_string_lossy(), Some(self.audience.clone()));
        if let Some(transform) = &self.transform {
            let running = transform.start(folder.path(), path, limits.idle_time, audience)?;
            return Ok((Box::new(running), true));
        }
        let file = self.served.open(path).map_err(|refusal| io::Error::other(refusal.reason))?;
        if file.metadata()?.is_file() {
            let progress = monitor.stored_bytes_read.0.clone();
            let options = OpenOptions { progress, ..OpenOptions::default() };
            return Ok((Source::of_file(&name, file)?.open(&options)?.reader, false));
        }
        let pipe = Pipe::new(file, name.to_string(), limits.idle_time, audience)?;
        // A look at the first bytes would hold back the first rows of a slow writer.
        match Compression::from_name(path) {
            Some(_) => Ok((storage::decompress(pipe, &name)?, true)),
            None => Ok((Box::new(pipe), true)),
        }
    }
}

impl Blocks for Files {
    fn next(&mut self, block: &mut Block, size: usize) -> io::Result<bool> {
        loop {
            if let Some(rows) = &mut self.current {
                if rows.next(block, size, !self.waiting.is_empty())? {
                    return Ok(true);
                }
                self.last_terminator = rows.terminator().into();
            }
            self.current = None;
            let Some(path) = self.waiting.pop_front() else { return Ok(false) };
            let (content, is_live) = self.content(&path)?;
            let (name, longest) = (path.to_string_lossy().into(), self.served.limits.row_size);
            let content = Content::new(content, name, is_live, longest);
            self.current = Some(content.begin(&self.shape, &self.last_terminator)?);
        }
    }
}

impl Served {
    fn open(&self, path: &Path) -> Result<File, Refusal> {
        let opened = match self.folder.fixed_paths[..] {
            [] => self.folder.root.open(path, OFlags::RDONLY)?,
            _ => File::options().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path),
        };
        opened.map_err(|error| unopened(path, error))
    }
}

pub(super) fn write_list(paths: &[PathBuf]) -> io::Result<NamedTempFile> {
    let mut list = NamedTempFile::new()?;
    for path in paths {
        if path.as_os_str().as_bytes().contains(&b'\n') {
            return Err(io::Error::other("a name with a line break cannot be listed"));
        }
        list.write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    }
    Ok(list)
}
