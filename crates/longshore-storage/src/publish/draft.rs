//! One file under a temporary name, and its `.md5` file.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use tempfile::TempPath;

use crate::error::{Context, Error};
use crate::paths::sync;

/// The disk is set to work after this many bytes, so that the final sync has little left to do.
pub(crate) const WRITE_BEHIND: u64 = 4 << 20;

/// An unbuffered file that is being written. Dropping it removes it.
#[derive(Debug)]
pub struct Draft {
    file: File,
    temporary: TempPath,
    path: PathBuf,
    md5: Option<Md5>,
    len: u64,
    handed_to_disk: u64,
}

/// A file that is whole and on disk, but lacks its name. Dropping it removes it.
#[derive(Debug)]
pub struct Finished {
    temporary: TempPath,
    path: PathBuf,
    md5: Option<[u8; 16]>,
}

impl Draft {
    /// Starts the file that will become `path`, hidden in `folder` on the same file system.
    pub fn create(path: &Path, folder: &Path, with_md5: bool) -> Result<Draft, Error> {
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".longshore-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)
            .doing("create", path)?
            .into_parts();
        let md5 = with_md5.then(Md5::new);
        Ok(Draft { file, temporary, path: path.into(), md5, len: 0, handed_to_disk: 0 })
    }

    /// Gives the file a mode other than the umask's.
    pub fn set_permissions(&self, permissions: Permissions) -> Result<(), Error> {
        self.file.set_permissions(permissions).doing("set the mode of", &self.path)
    }

    /// Appends all of the bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).doing("write", &self.path)?;
        if let Some(md5) = &mut self.md5 {
            md5.update(bytes);
        }
        self.len += bytes.len() as u64;
        write_behind(&self.file, self.len, &mut self.handed_to_disk);
        Ok(())
    }

    /// Puts the content on disk and closes the file.
    pub fn finish(self) -> Result<Finished, Error> {
        sync(&self.file).doing("write", &self.path)?;
        let md5 = self.md5.map(|md5| md5.finalize().into());
        Ok(Finished { temporary: self.temporary, path: self.path, md5 })
    }
}

impl Finished {
    /// The name that it is to have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The digest of its content, if that was asked for.
    pub fn md5(&self) -> Option<[u8; 16]> {
        self.md5
    }

    /// Gives the file its name, which lasts through a power cut once its folder is synced.
    /// Unless `replace` is set, a file that has the name stays, and the error's kind is
    /// [`AlreadyExists`](io::ErrorKind::AlreadyExists).
    pub fn publish(self, replace: bool) -> Result<(), Error> {
        let Finished { temporary, path, .. } = self;
        let named =
            if replace { temporary.persist(&path) } else { temporary.persist_noclobber(&path) };
        named.map_err(io::Error::from).doing("create", &path)
    }
}

/// Sets the disk to work on a file that has grown to `len`, if enough has been added.
pub(crate) fn write_behind(file: &File, len: u64, handed_to_disk: &mut u64) {
    if len - *handed_to_disk >= WRITE_BEHIND {
        // Linux starts writing dirty pages on this advice, and does not wait for them.
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(file, *handed_to_disk, None, rustix::fs::Advice::DontNeed);
        *handed_to_disk = len;
    }
}

/// `x.csv.md5` for `x.csv`.
pub fn md5_path(path: &Path) -> PathBuf {
    path.with_added_extension("md5")
}

/// The content of a file's `.md5` file, as `md5sum` writes it and `md5sum -c` reads it.
pub fn md5_line(digest: [u8; 16], path: &Path) -> Vec<u8> {
    md5_line_naming(digest, path.file_name().unwrap_or_default().as_ref())
}

/// The same line with all of `path`, for `md5sum -c` in the folder that it is relative to.
pub(crate) fn md5_line_naming(digest: [u8; 16], path: &Path) -> Vec<u8> {
    // To md5sum, - is standard input.
    let name = if path == "-" { b"./-" } else { path.as_os_str().as_bytes() };
    let escaped = name.iter().flat_map(|byte| match byte {
        b'\\' => b"\\\\",
        b'\n' => b"\\n",
        b'\r' => b"\\r",
        _ => std::slice::from_ref(byte),
    });
    let escaped: Vec<u8> = escaped.copied().collect();
    let mark = if escaped.len() > name.len() { "\\" } else { "" };
    [format!("{mark}{:032x}  ", u128::from_be_bytes(digest)).as_bytes(), &escaped, b"\n"].concat()
}
