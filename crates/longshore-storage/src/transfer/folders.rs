//! The folders that a copy writes in.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::disk::{Attributes, Disk};
use super::journal::Journal;
use super::{Error, Outcome};
use crate::error::Context;
use crate::paths::{is_absent, sync_parent};

/// By absolute path, which puts each before those inside it.
#[derive(Default)]
pub(super) struct Folders(BTreeMap<PathBuf, Folder>);

struct Folder {
    /// `None` for one that has to be made.
    device: Option<u64>,
    /// Those of the source folder that it is a copy of.
    attributes: Option<Attributes>,
}

impl Folders {
    /// Adds a folder, and those above it up to one that is known or exists. `model` is the source
    /// folder that it is a copy of.
    pub fn add(&mut self, path: &Path, model: Option<&Path>) -> Result<(), Error> {
        if self.has(path) {
            return Ok(());
        }
        let is_below_known = path.ancestors().any(|it| self.has(it));
        let found = match path.symlink_metadata() {
            Err(error) if is_absent(&error) => None,
            found => Some(found.doing("read", path)?),
        };
        // Above the destination, the source's parents are no models.
        if let Some(parent) = path.parent().filter(|_| found.is_none() || is_below_known) {
            self.add(parent, model.and_then(Path::parent).filter(|_| is_below_known))?;
        }
        if let Some(found) = found.as_ref().filter(|found| !found.is_dir()) {
            let kind = if found.is_symlink() { "link" } else { "file" };
            return Err(Error::Obstacle(format!(
                "{} is a {kind} where the copy needs a folder; move it away",
                path.display()
            )));
        }
        let attributes = model.map(|model| model.metadata().doing("read", model)).transpose()?;
        let attributes = attributes.as_ref().map(Attributes::of);
        self.0.insert(path.into(), Folder { device: found.map(|it| it.dev()), attributes });
        Ok(())
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub fn is_new(&self, path: &Path) -> bool {
        self.0.get(path).is_some_and(|folder| folder.device.is_none())
    }

    /// One folder on each of the file systems.
    pub fn file_systems(&self) -> impl Iterator<Item = &Path> {
        let existing = self.0.iter().filter_map(|(path, it)| Some((it.device?, path.as_path())));
        existing.collect::<BTreeMap<_, _>>().into_values()
    }

    /// Makes the missing folders. The journal lies in `root`, and names the others first.
    pub fn create(&self, root: &Path, journal: &mut Journal) -> Result<(), Error> {
        let missing = self.0.iter().filter(|(_, folder)| folder.device.is_none());
        let (outer, inner): (Vec<_>, Vec<_>) =
            missing.partition(|(path, _)| root.starts_with(path));
        let create = |(path, folder): (&PathBuf, &Folder)| {
            // It is never more open than its model, and stays writable until it is full.
            let mode = folder.attributes.map_or(0o777, |attributes| attributes.mode | 0o700);
            match DirBuilder::new().mode(mode).create(path) {
                Err(error)
                    if error.kind() == io::ErrorKind::AlreadyExists && !path.is_symlink() =>
                {
                    Ok(())
                }
                created => created.doing("create the folder", path),
            }
        };
        outer.into_iter().try_for_each(create)?;
        journal
            .begin(self.0.iter().map(|(path, folder)| (path.as_path(), folder.device.is_none())))?;
        Ok(inner.into_iter().try_for_each(create)?)
    }

    /// Takes back the folders that were made, if they are empty.
    pub fn remove_new(&self) {
        for path in self.0.keys().rev().filter(|path| self.is_new(path)) {
            let _ = fs::remove_dir(path);
        }
    }

    /// Gives the folders that the copy made their modes and times, puts all names on disk, and
    /// only then removes the journal.
    pub fn finish(
        &self,
        root: &Path,
        journal: Journal,
        disk: &Disk,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let mut restore = |path: &Path, attributes: Option<Attributes>| -> Result<(), Error> {
            if let Some(attributes) = attributes {
                let kept = File::open(path).and_then(|folder| attributes.give_to(&folder));
                outcome.lost_attributes |= !kept.doing("set the mode and time of", path)?;
            }
            Ok(())
        };
        let due = |path: &Path| self.0[path].attributes.filter(|_| journal.made(path));
        for path in self.0.keys().rev().filter(|path| *path != root) {
            restore(path, due(path))?;
        }
        disk.save_names(self.0.keys())?;
        // Removing the journal sets the time of its folder.
        let (roots_due, journal_path) = (due(root), journal.path().to_owned());
        journal.remove()?;
        restore(root, roots_due)?;
        Ok(sync_parent(&journal_path)?)
    }
}
