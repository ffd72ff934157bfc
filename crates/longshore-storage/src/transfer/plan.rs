//! The first walk, which finds whatever would stop a copy before anything is written.

use std::collections::HashSet;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::folders::Folders;
use super::route::Route;
use super::tree::Entry;
use super::{Error, OnDuplicate, Transfer};
use crate::error::Context;
use crate::paths::is_absent;

pub(super) struct Plan {
    pub folders: Folders,
    pub tally: Tally,
}

/// Tells whether two walks met the same files.
#[derive(Default, PartialEq)]
pub(super) struct Tally {
    pub files: usize,
    pub bytes: u64,
    hashes: u64,
}

impl Tally {
    pub fn add(&mut self, Entry { below, metadata, .. }: &Entry) {
        let mut hasher = DefaultHasher::new();
        (below.as_os_str(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
            .hash(&mut hasher);
        self.hashes ^= hasher.finish();
        self.files += 1;
        self.bytes += if metadata.is_file() { metadata.len() } else { 0 };
    }
}

impl Plan {
    pub fn new(transfer: &Transfer, route: &Route, resumed: bool) -> Result<Plan, Error> {
        let mut plan = Plan { folders: Folders::default(), tally: Tally::default() };
        let source = route.tree.folder();
        plan.folders.add(&route.root, source)?;
        let (mut first_duplicate, mut duplicates) = (None, 0);
        let mut named_like_md5 = HashSet::new();
        let left_out = route.tree.walk(|entry| {
            if (transfer.stopped)() {
                return Err(Error::Stopped);
            }
            let target = route.target(&entry);
            if entry.metadata.is_dir() {
                return plan.folders.add(&target, Some(&entry.path));
            }
            plan.tally.add(&entry);
            let model = source.and(entry.path.parent());
            // What an unfinished run has copied is no duplicate. Its content is compared later.
            let is_done = |found: &Metadata| resumed && found.len() == entry.metadata.len();
            let found = plan.add_file(&target, model, &entry)?;
            let mut taken = found.filter(|found| !is_done(found)).map(|_| target.clone());
            if let Some(md5) = route.md5_target(&entry) {
                let found = plan.add_file(&md5, None, &entry)?;
                taken = taken.or(found.filter(|_| !resumed).map(|_| md5));
            }
            if let Some(path) = taken.filter(|_| transfer.on_duplicate == OnDuplicate::Stop) {
                first_duplicate.get_or_insert(path);
                duplicates += 1;
            }
            if route.md5_root.is_some() && target.extension().is_some_and(|it| it == "md5") {
                named_like_md5.insert(target);
            }
            Ok(())
        })?;

        if !named_like_md5.is_empty() {
            route.tree.walk(|entry| match route.md5_target(&entry) {
                Some(md5) if named_like_md5.contains(&md5) => Err(Error::Obstacle(format!(
                    "{} would be both a copied file and a new .md5 file; pass --md5-folder, or \
                     --exclude '*.md5'",
                    md5.display()
                ))),
                _ => Ok(()),
            })?;
        }
        if plan.tally.files == 0 && !transfer.selection.allow_none {
            let spec = transfer.source.display().to_string();
            return Err(crate::Error::NoMatch { spec, left_out }.into());
        }
        if let Some(source) = source.filter(|source| plan.folders.has(source)) {
            return Err(Error::Paths(format!(
                "part of the copy would land in the source {}; choose another destination",
                source.display()
            )));
        }
        match first_duplicate {
            Some(path) => {
                Err(Error::Duplicate { name: path.display().to_string(), others: duplicates - 1 })
            }
            None => Ok(plan),
        }
    }

    /// Plans the folders above `target`, after the source folder `model`. Returns what is there.
    fn add_file(
        &mut self,
        target: &Path,
        model: Option<&Path>,
        entry: &Entry,
    ) -> Result<Option<Metadata>, Error> {
        self.folders.add(target.parent().expect("a file is in a folder"), model)?;
        let found = self.existing(target)?;
        if found.is_some() && target == entry.path {
            return Err(Error::Paths(format!("{} would be copied onto itself", target.display())));
        }
        Ok(found)
    }

    /// The file or link that has this name.
    pub fn existing(&self, target: &Path) -> Result<Option<Metadata>, Error> {
        if target.parent().is_some_and(|folder| self.folders.is_new(folder)) {
            return Ok(None);
        }
        match target.symlink_metadata() {
            Err(error) if is_absent(&error) => Ok(None),
            Ok(found) if !found.is_file() && !found.is_symlink() => Err(Error::Obstacle(format!(
                "{} is a folder, pipe or device where the copy has a file; move it away",
                target.display()
            ))),
            found => Ok(Some(found.doing("read", target)?)),
        }
    }
}
