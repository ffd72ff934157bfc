//! Removes or archives a source once it is loaded.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, iter};

use crate::error::{Context, Error};
use crate::paths::{create_parents, parent_of, rename_to_free_name, sync, sync_parent, tagged};
use crate::source::{Kind, Source};

impl Source {
    /// Removes the file, unless it has changed since it was found. Of a link, only the link goes.
    pub fn remove(&self) -> Result<(), Error> {
        let (path, _) = self.unchanged_file("remove")?;
        fs::remove_file(path).doing("remove", path)
    }

    /// Moves the file into `folder`, unless it has changed since it was found, and gives its new
    /// path. It keeps its path below the searched folder. If that is taken, `x.csv` becomes
    /// `x.1.csv`. A link is replaced by a copy of what it leads to.
    pub fn archive(&self, folder: &Path) -> Result<PathBuf, Error> {
        let (path, below) = self.unchanged_file("archive")?;
        // A pattern with `..` after a wildcard must not lead out of the archive.
        let wanted = folder.join(below.iter().filter(|part| *part != "..").collect::<PathBuf>());
        create_parents(&wanted, false)?;
        let failure = |error: io::Error| {
            Error::io("archive", format!("{} as {}", self.name(), wanted.display()), error)
        };
        if !path.is_symlink() {
            match rename_to_free_name(path, archive_names(&wanted)) {
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
                result => return result.map_err(failure),
            }
        }
        let archived = self.copy_to_free_name(path, &wanted).map_err(failure)?;
        if let Err(error) = sync_parent(&archived).and_then(|()| self.remove()) {
            // Once the original has gone or changed, the copy is all there is of what was loaded.
            if self.check_unchanged().is_ok() {
                let _ = fs::remove_file(&archived);
            }
            return Err(error);
        }
        Ok(archived)
    }

    /// The copy takes its name only when it is whole and on disk.
    fn copy_to_free_name(&self, path: &Path, wanted: &Path) -> io::Result<PathBuf> {
        let mut original = File::open(path)?;
        let metadata = original.metadata()?;
        let mut copy = tempfile::NamedTempFile::new_in(parent_of(wanted))?;
        io::copy(&mut original, copy.as_file_mut())?;
        self.check_unchanged()?;
        // Network shares often keep neither, and the content is what matters.
        let _ = copy.as_file().set_permissions(metadata.permissions());
        let _ = copy.as_file().set_modified(metadata.modified()?);
        sync(copy.as_file())?;
        let archived = rename_to_free_name(copy.path(), archive_names(wanted))?;
        copy.disable_cleanup(true);
        Ok(archived)
    }

    fn unchanged_file(&self, action: &'static str) -> Result<(&Path, &Path), Error> {
        let Kind::File { path, below, .. } = &*self.kind else {
            return Err(Error::NotAFile { action, name: self.name().into() });
        };
        self.check_unchanged()?;
        Ok((path, below))
    }
}

fn archive_names(wanted: &Path) -> impl Iterator<Item = PathBuf> {
    iter::once(wanted.to_owned()).chain((1u64..).map(|number| tagged(wanted, &number.to_string())))
}
