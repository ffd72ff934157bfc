//! The hidden file that marks a copy as unfinished.
//!
//! Its lock keeps a second run off. It lists the folders that the copy writes in, so that the next
//! run can clear away temporary files and knows which folders are the copy's own.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustix::fs::OFlags;

use super::Error;
use super::route::Route;
use crate::error::Context;
use crate::paths::{is_absent, sync};

/// How the names of journals and of temporary files start.
pub(super) const PREFIX: &str = ".longshore-copy-";

/// Records follow it, each a NUL, one of the two marks below and a folder's path.
const HEADER: &[u8] = b"longshore copy journal 1";
const MADE: u8 = b'+';
const FOUND: u8 = b'=';

pub(super) struct Journal {
    path: PathBuf,
    file: Option<File>,
    /// Whether an earlier run left it.
    resumed: bool,
    earlier_folders: HashSet<PathBuf>,
    made: HashSet<PathBuf>,
    temporary_prefix: String,
    temporaries: AtomicU64,
}

impl Journal {
    /// Takes over the journal of an earlier run, if there is one. Writes nothing.
    pub fn open(route: &Route) -> Result<Journal, Error> {
        let name = format!("{PREFIX}{:016x}", route.id);
        let mut journal = Journal {
            path: route.root.join(&name),
            file: None,
            resumed: false,
            earlier_folders: HashSet::new(),
            made: HashSet::new(),
            temporary_prefix: format!("{name}-"),
            temporaries: AtomicU64::new(0),
        };
        let mut file = match journal.claim(false) {
            Err(error) if is_absent(&error) => return Ok(journal),
            claimed => claimed.doing("open", &journal.path)?,
        };
        let mut text = Vec::new();
        file.read_to_end(&mut text).doing("read", &journal.path)?;
        let mut records = text.split(|byte| *byte == 0);
        // A run that was killed before it wrote the header has left an empty file.
        if !text.is_empty() && records.next() != Some(HEADER) {
            return Err(Error::Obstacle(format!(
                "{} marks an unfinished copy by a newer Longshore; finish it with that one",
                journal.path.display()
            )));
        }
        for (mark, folder) in records.filter_map(<[u8]>::split_first) {
            let folder = PathBuf::from(OsStr::from_bytes(folder));
            journal.made.extend((*mark == MADE).then(|| folder.clone()));
            journal.earlier_folders.insert(folder);
        }
        (journal.file, journal.resumed) = (Some(file), true);
        Ok(journal)
    }

    /// Clears away an earlier run's temporary files, and records each folder and whether it is new.
    pub fn begin<'a>(
        &mut self,
        folders: impl Iterator<Item = (&'a Path, bool)>,
    ) -> Result<(), Error> {
        for folder in &self.earlier_folders {
            self.sweep(folder).doing("clear temporary files from", folder)?;
        }
        if self.file.is_none() {
            let root = self.path.parent().expect("the journal is in a folder");
            self.file = Some(self.claim(true).doing("write in", root)?);
        }
        let mut file = self.file.as_ref().expect("it was just opened");
        let is_empty = file.metadata().doing("read", &self.path)?.len() == 0;
        let mut text = if is_empty { HEADER.to_vec() } else { Vec::new() };
        for (folder, is_new) in folders {
            text.extend([0, if is_new { MADE } else { FOUND }]);
            text.extend(folder.as_os_str().as_bytes());
            self.made.extend(is_new.then(|| folder.into()));
        }
        Ok(file.write_all(&text).and_then(|()| sync(file)).doing("write", &self.path)?)
    }

    pub fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// Whether this run or an earlier one made the folder.
    pub fn made(&self, folder: &Path) -> bool {
        self.made.contains(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A new temporary name beside `target`.
    pub fn temporary(&self, target: &Path) -> PathBuf {
        let number = self.temporaries.fetch_add(1, Relaxed);
        target.with_file_name(format!("{}{number}", self.temporary_prefix))
    }

    pub fn remove(self) -> Result<(), Error> {
        let Some(_lock) = self.file else { return Ok(()) };
        Ok(fs::remove_file(&self.path).doing("remove", &self.path)?)
    }

    fn claim(&self, is_new: bool) -> io::Result<File> {
        let in_use = || {
            let name = self.path.parent().unwrap_or(&self.path).display().to_string();
            io::Error::from(crate::Error::InUse { name })
        };
        let no_link = OFlags::NOFOLLOW.bits() as i32;
        let mut options = File::options();
        options.read(true).append(true).create_new(is_new).mode(0o600).custom_flags(no_link);
        let file = match options.open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(in_use()),
            opened => opened?,
        };
        // A file system without locks goes unguarded. With no name, its run has just finished.
        match matches!(file.try_lock(), Err(TryLockError::WouldBlock))
            || file.metadata()?.nlink() == 0
        {
            true => Err(in_use()),
            false => Ok(file),
        }
    }

    fn sweep(&self, folder: &Path) -> io::Result<()> {
        let entries = match fs::read_dir(folder) {
            // The folder above a new one is listed too, and need not be readable.
            Err(error) if is_absent(&error) || error.kind() == io::ErrorKind::PermissionDenied => {
                return Ok(());
            }
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            if entry.file_name().as_bytes().starts_with(self.temporary_prefix.as_bytes()) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}
