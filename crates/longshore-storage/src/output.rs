use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::error::{Context, Error};
use crate::paths::{create_parents, is_absent, rename_to_free_name, sync, sync_parent, tagged};

const BUFFER_SIZE: usize = 64 << 10;
const ASIDE_TAG: &str = "earlier-";

/// A buffered output file that never destroys what was at its path.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<File>,
    origin: Origin,
}

#[derive(Debug)]
enum Origin {
    /// Made by this value. `at` is where the path leads, if it is a link.
    Created { at: PathBuf, moved_aside: Option<PathBuf> },
    /// An empty file that was already there, perhaps to give it an owner and mode.
    Empty,
    /// A pipe, a device or an inherited descriptor.
    Stream,
}

impl OutputFile {
    /// Opens `path` for writing, making any missing folders. If `private`, only this user may read
    /// what is created. A file with content is first moved aside, `x.csv` as `x.earlier-1.csv`.
    pub fn create(path: &Path, private: bool) -> Result<OutputFile, Error> {
        let (file, origin) = open(path, private).doing("create", path)?;
        let writer = BufWriter::with_capacity(BUFFER_SIZE, file);
        Ok(OutputFile { path: path.into(), writer, origin })
    }

    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the file that was at this path went.
    pub fn moved_aside(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Created { moved_aside, .. } => moved_aside.as_deref(),
            Origin::Empty | Origin::Stream => None,
        }
    }

    /// Puts everything written so far on disk. More may be written afterwards.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.writer
            .flush()
            .and_then(|()| sync(self.writer.get_ref()))
            .doing("write", &self.path)?;
        match &self.origin {
            Origin::Created { at, .. } => sync_parent(at),
            Origin::Empty | Origin::Stream => Ok(()),
        }
    }

    /// Removes what was written, and moves any earlier file back.
    pub fn discard(self) -> Result<(), Error> {
        let (file, _unwritten) = self.writer.into_parts();
        match self.origin {
            Origin::Created { at, moved_aside: Some(earlier) } => {
                fs::rename(&earlier, at).doing("move back", &earlier)
            }
            Origin::Created { at, moved_aside: None } => {
                fs::remove_file(at).doing("remove", self.path)
            }
            Origin::Empty => file.set_len(0).doing("empty", self.path),
            Origin::Stream => Ok(()),
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.writer.write(bytes).doing("write", &self.path)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.writer.flush().doing("write", &self.path)?)
    }
}

fn open(path: &Path, private: bool) -> io::Result<(File, Origin)> {
    let append = || File::options().append(true).open(path);
    // These may lead to a log file, which is neither ours to move nor to write from its start.
    match path.to_str() {
        Some("/dev/stdout") => return Ok((duplicate(io::stdout())?, Origin::Stream)),
        Some("/dev/stderr") => return Ok((duplicate(io::stderr())?, Origin::Stream)),
        _ if path.starts_with("/dev/fd") || path.starts_with("/proc") => {
            return Ok((append()?, Origin::Stream));
        }
        _ => {}
    }
    match path.metadata() {
        Err(error) if is_absent(&error) => {
            create_parents(path, private)?;
            let file = create_new(path, private)?;
            Ok((file, Origin::Created { at: path.into(), moved_aside: None }))
        }
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => Ok((append()?, Origin::Stream)),
        Ok(found) if found.len() == 0 => {
            let file = claim(append()?, path)?;
            if private {
                file.set_permissions(Permissions::from_mode(0o600))?;
            }
            Ok((file, Origin::Empty))
        }
        Ok(_) => {
            let _claim = File::open(path).ok().map(|file| claim(file, path)).transpose()?;
            let at = if path.is_symlink() { path.canonicalize()? } else { path.into() };
            let names = (1u64..).map(|number| tagged(&at, &format!("{ASIDE_TAG}{number}")));
            let moved_aside = Some(rename_to_free_name(&at, names)?);
            Ok((create_new(&at, private)?, Origin::Created { at, moved_aside }))
        }
    }
}

fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

fn create_new(path: &Path, private: bool) -> io::Result<File> {
    let mode = if private { 0o600 } else { 0o666 };
    claim(File::options().write(true).create_new(true).mode(mode).open(path)?, path)
}

/// Keeps two jobs from sharing a file, as one could discard the other's rows. A file system without
/// locks goes unguarded.
fn claim(file: File, path: &Path) -> io::Result<File> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::InUse { name: path.display().to_string() }.into())
        }
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// The path from which [`OutputFile::create`] would have moved this file, if its name says so.
pub(crate) fn name_before_moving_aside(path: &Path) -> Option<PathBuf> {
    let (start, rest) = path.file_name()?.to_str()?.rsplit_once(ASIDE_TAG)?;
    let end = rest.trim_start_matches(|character: char| character.is_ascii_digit());
    let start = start.strip_suffix('.').filter(|_| end.len() < rest.len())?;
    Some(path.with_file_name(format!("{start}{end}")))
}
