//! Making a copy last, and giving it its source's modes and times.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, futimens, utimensat};

use super::Error;
use super::plan::Plan;
use crate::error::Context;
use crate::paths::{sync, sync_parent};

/// Up to this many files are synced one by one, which does not wait for other programs' writes.
const FEW_FILES: usize = 32;

/// The file systems that are synced whole. With none, each file and folder is synced.
pub(super) struct Disk(Vec<(PathBuf, File)>);

impl Disk {
    /// Call it before writing: a sync tells only of errors since its handle was opened.
    pub fn new(plan: &Plan) -> Disk {
        let is_worth_it = cfg!(target_os = "linux") && plan.tally.files > FEW_FILES;
        let folders = plan.folders.file_systems().filter(|_| is_worth_it);
        let handles = folders.map(|folder| Some((folder.into(), File::open(folder).ok()?)));
        Disk(handles.collect::<Option<_>>().unwrap_or_default())
    }

    /// For a file that has just been written; [`save_files`](Self::save_files) must follow.
    pub fn save_file(&self, file: &File) -> io::Result<()> {
        if self.0.is_empty() { sync(file) } else { Ok(()) }
    }

    pub fn save_files(&self) -> Result<(), Error> {
        #[cfg(target_os = "linux")]
        for (folder, handle) in &self.0 {
            rustix::fs::syncfs(handle)
                .map_err(io::Error::from)
                .doing("save the files in", folder)?;
        }
        Ok(())
    }

    pub fn save_names<'a>(&self, folders: impl Iterator<Item = &'a PathBuf>) -> Result<(), Error> {
        for folder in folders.filter(|_| self.0.is_empty()) {
            sync_parent(&folder.join("any"))?;
        }
        self.save_files()
    }
}

/// What a copy keeps besides the content.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Attributes {
    /// Without a file's set-ID bits, since the copy has another owner.
    pub mode: u32,
    modified: (i64, i64),
}

impl Attributes {
    pub fn of(metadata: &Metadata) -> Attributes {
        let kept = if metadata.is_dir() { 0o3777 } else { 0o777 };
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Attributes { mode: metadata.mode() & kept, modified }
    }

    /// Returns false where the file system has no such attributes.
    pub fn give_to(&self, file: &File) -> io::Result<bool> {
        let has_time = is_kept(futimens(file, &self.times()).map_err(Into::into))?;
        Ok(is_kept(file.set_permissions(Permissions::from_mode(self.mode)))? && has_time)
    }

    pub fn give_to_link(&self, link: &Path) -> io::Result<bool> {
        is_kept(utimensat(CWD, link, &self.times(), AtFlags::SYMLINK_NOFOLLOW).map_err(Into::into))
    }

    fn times(&self) -> Timestamps {
        Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
            last_modification: Timespec { tv_sec: self.modified.0, tv_nsec: self.modified.1 as _ },
        }
    }
}

fn is_kept(setting: io::Result<()>) -> io::Result<bool> {
    use io::ErrorKind::{PermissionDenied, Unsupported};
    match setting {
        Err(error) if matches!(error.kind(), PermissionDenied | Unsupported) => Ok(false),
        other => other.map(|()| true),
    }
}
