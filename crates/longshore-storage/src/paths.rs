//! Creating and moving files without losing any.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::Compression;
use crate::error::{Context, Error};

/// The empty path, as the system wants it written.
pub(crate) fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

pub(crate) fn parent_of(path: &Path) -> &Path {
    or_current(path.parent().unwrap_or(path))
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Makes the missing folders above `path`, so that they last through a power cut.
pub(crate) fn create_parents(path: &Path, private: bool) -> Result<(), Error> {
    let parent = parent_of(path);
    let missing: Vec<_> = parent.ancestors().take_while(|at| !or_current(at).exists()).collect();
    let mode = if private { 0o700 } else { 0o777 };
    DirBuilder::new()
        .recursive(true)
        .mode(mode)
        .create(parent)
        .doing("create the folder", parent)?;
    missing.into_iter().try_for_each(sync_parent)
}

/// Makes a file's name last through a power cut, where the folder allows.
pub(crate) fn sync_parent(path: &Path) -> Result<(), Error> {
    let parent = parent_of(path);
    match File::open(parent) {
        Ok(folder) => sync(&folder),
        // A drop box may be written but not opened.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        Err(error) => Err(error),
    }
    .doing("save the folder", parent)
}

/// Pipes, terminals and some file systems have nothing to sync, and say so with an error.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match file.sync_all() {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        Err(_) if file.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) => Ok(()),
        result => result,
    }
}

/// `x.csv.gz` as `x.TAG.csv.gz`, which still tells its format.
pub(crate) fn tagged(path: &Path, tag: &str) -> PathBuf {
    let is_compressed = Compression::from_name(path).is_some();
    let inner = if is_compressed { path.with_extension("") } else { path.to_owned() };
    let parts =
        [Some(OsStr::new(tag)), inner.extension(), path.extension().filter(|_| is_compressed)];
    let mut name = OsString::from(inner.file_stem().unwrap_or_default());
    for part in parts.into_iter().flatten() {
        name.extend([OsStr::new("."), part]);
    }
    path.with_file_name(name)
}

/// Renames `from` to the first of the candidates that is free, even while others do the same.
pub(crate) fn rename_to_free_name(
    from: &Path,
    candidates: impl Iterator<Item = PathBuf>,
) -> io::Result<PathBuf> {
    for candidate in candidates {
        // Unlike a rename that refuses to replace, claiming the name works on every file system.
        match File::create_new(&candidate) {
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
            Err(error) => return Err(error),
        }
        if let Err(error) = fs::rename(from, &candidate) {
            let _ = fs::remove_file(&candidate);
            return Err(error);
        }
        return Ok(candidate);
    }
    Err(io::ErrorKind::AlreadyExists.into())
}
