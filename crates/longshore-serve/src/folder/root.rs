//! Turns a client's paths into files, none of them outside the served folder.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use longshore_storage::{self as storage, Selection};
use rustix::fs::{CWD, Mode, OFlags, openat};

use super::failed;
use crate::store::Refusal;

/// Enough to pass through a folder that may not be listed, where the system has a flag for that.
const PASS_THROUGH: OFlags = cfg_select! {
    target_os = "linux" => OFlags::PATH,
    _ => OFlags::RDONLY,
};

pub(super) struct Root {
    pub path: PathBuf,
    pub withheld: Vec<PathBuf>,
}

impl Root {
    pub fn new(path: &Path) -> io::Result<Root> {
        let real = path.join(".").canonicalize().map_err(|error| failed("serve", path, error))?;
        if real.parent().is_none() || real.to_str().is_none() || !real.is_dir() {
            let why = "name a folder other than /, whose path is UTF-8";
            return Err(failed("serve", path, io::Error::other(why)));
        }
        Ok(Root { path: real, withheld: Vec::new() })
    }

    /// The files that a request's path matches.
    pub fn find(&self, request: &str) -> Result<Vec<PathBuf>, Refusal> {
        let files = expand(self.paths(request)?)?;
        files.iter().try_for_each(|file| self.resolve(file).map(drop))?;
        Ok(files)
    }

    /// The one file that a request's path names, which need not exist.
    pub fn find_for_writing(&self, request: &str) -> Result<PathBuf, Refusal> {
        let mut paths = self.paths(request)?;
        if request.contains(['*', '?', '[']) {
            paths = self.find(request)?;
        }
        let several = "More than 1 file found for writing. Unsupported operation.";
        let [path] = paths.try_into().map_err(|_| Refusal::new(404, several))?;
        Ok(path)
    }

    /// Spaces separate paths, unless the whole is the name of something.
    fn paths(&self, request: &str) -> Result<Vec<PathBuf>, Refusal> {
        if request.contains('\\') || request.split(['/', ' ']).any(|name| name == "..") {
            return Err(Refusal::new(400, "invalid request due to relative path"));
        }
        let place = |part: &str| self.path.join(part.trim_start_matches('/'));
        let paths = match place(request) {
            whole if whole.exists() => vec![whole],
            _ => request.split(' ').filter(|part| !part.is_empty()).map(place).collect(),
        };
        // Not even a search may go through a link that leads out.
        for path in &paths {
            self.resolve(path.ancestors().find(|known| known.exists()).unwrap_or(path))?;
        }
        Ok(paths)
    }

    /// The path with its links resolved. Its last name need not exist.
    fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal> {
        let real = match (path.symlink_metadata(), path.parent(), path.file_name()) {
            (Err(_), Some(parent), Some(name)) => parent.canonicalize().map(|it| it.join(name)),
            _ => path.canonicalize(),
        };
        match real.map_err(|error| unopened(path, error))? {
            real if !real.starts_with(&self.path) => {
                Err(Refusal::new(403, "the path leads out of the served folder by a link"))
            }
            real if self.withheld.contains(&real) => {
                Err(Refusal::new(403, "the path names one of the server's own files"))
            }
            real => Ok(real),
        }
    }

    /// Opens a file or a pipe without waiting. No link is followed once the path is resolved, so
    /// one that appears in the meantime leads nowhere.
    pub fn open(&self, path: &Path, flags: OFlags) -> Result<io::Result<File>, Refusal> {
        let real = self.resolve(path)?;
        let step = |folder: OwnedFd, name: &Path, flags| {
            let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
            openat(folder, name, flags, Mode::RUSR | Mode::WUSR)
        };
        let mut names: Vec<&Path> =
            real.iter().skip(self.path.iter().count()).map(Path::new).collect();
        let last = names.pop().unwrap_or(Path::new("."));
        let walk = || {
            let root = openat(CWD, &self.path, PASS_THROUGH | OFlags::CLOEXEC, Mode::empty())?;
            let parent = names.iter().try_fold(root, |at, name| step(at, name, PASS_THROUGH))?;
            let file = File::from(step(parent, last, flags)?);
            match file.metadata()?.file_type() {
                kind if kind.is_file() || kind.is_fifo() => Ok(file),
                _ => Err(io::Error::other("it is neither a file nor a pipe")),
            }
        };
        Ok(walk())
    }

    /// Fails unless a command may be given this path.
    pub fn check(&self, path: &Path) -> Result<(), Refusal> {
        self.resolve(path).map(drop)
    }
}

/// Expands wildcards and folders. A wildcard that matches only folders means their files.
pub(super) fn expand(paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<PathBuf>, Refusal> {
    let find = |spec: String| storage::find(&[spec], &Selection::default());
    let mut files = Vec::new();
    for path in paths {
        let spec = path.to_string_lossy();
        let found = find(spec.to_string()).or_else(|error| match error {
            storage::Error::NoMatch { left_out: 1.., .. } => find(format!("{spec}/")),
            error => Err(error),
        });
        let found = found.map_err(|error| match error {
            storage::Error::NoMatch { .. } if path.is_dir() => {
                Refusal::new(404, "No matching file(s) found")
            }
            storage::Error::NoMatch { .. } => Refusal::new(404, "file not found"),
            storage::Error::BadPattern { .. } => Refusal::new(400, error.to_string()),
            _ => Refusal::new(404, format!("file open failure: {error}")),
        })?;
        files.extend(found.iter().filter_map(|source| source.path().map(Path::to_owned)));
    }
    Ok(files)
}

pub(super) fn unopened(path: &Path, error: io::Error) -> Refusal {
    Refusal::new(404, format!("file open failure {}: {error}", path.display()))
}
