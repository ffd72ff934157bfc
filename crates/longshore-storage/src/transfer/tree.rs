//! The files, links and folders of a copy's source.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Error, journal};
use crate::Selection;
use crate::error::Context;
use crate::find::split_pattern;
use crate::selection::Filter;
use crate::walk::{Found, Walk};

pub(super) struct Entry {
    pub path: PathBuf,
    /// Its path below the destination folder.
    pub below: PathBuf,
    pub metadata: Metadata,
}

pub(super) enum Tree<'a> {
    /// Everything in a folder, as it is: hidden files too, and links as links.
    Folder { real: PathBuf, filter: &'a Filter<'a>, keeps_empty_folders: bool },
    /// What a name or a wildcard gives, as a load finds it: each file's real path and `below`.
    Files { files: Vec<(PathBuf, PathBuf)>, left_out: usize },
}

impl<'a> Tree<'a> {
    pub fn new(
        source: &Path,
        new_name: Option<&OsStr>,
        selection: &Selection,
        filter: &'a Filter<'a>,
    ) -> Result<Tree<'a>, Error> {
        if source.is_dir() {
            let Selection { include, name_regex, modified_after, modified_before, .. } = selection;
            let keeps_empty_folders = include.is_empty()
                && name_regex.is_none()
                && modified_after.or(*modified_before).is_none();
            let real = source.canonicalize().doing("read", source)?;
            return Ok(Tree::Folder { real, filter, keeps_empty_folders });
        }
        if let Ok(metadata) = source.metadata() {
            if !metadata.is_file() {
                return Err(not_a_file(source));
            }
            let name = Path::new(source.file_name().unwrap_or_default());
            let file = (
                source.canonicalize().doing("read", source)?,
                new_name.map_or(name, Path::new).into(),
            );
            let is_wanted = filter.takes_name(name) && filter.takes_time(&metadata);
            let files = is_wanted.then_some(file).into_iter().collect();
            return Ok(Tree::Files { files, left_out: usize::from(!is_wanted) });
        }
        let pattern = source.to_string_lossy();
        let (base, steps) = split_pattern(&pattern)?;
        let mut walk = Walk::new(base, filter);
        if !steps.is_empty() {
            walk.search(&steps)?;
        }
        let files = walk.found.into_iter().map(|Found { below, real, metadata }| {
            if below.iter().any(|part| part == "..") {
                return Err(Error::Paths("a wildcard to copy cannot be followed by ..".into()));
            }
            if metadata.is_file() { Ok((real, below)) } else { Err(not_a_file(&real)) }
        });
        Ok(Tree::Files { files: files.collect::<Result<_, _>>()?, left_out: walk.left_out.len() })
    }

    pub fn folder(&self) -> Option<&Path> {
        if let Tree::Folder { real, .. } = self { Some(real) } else { None }
    }

    /// Visits the files and links, and the folders that are wanted even if they stay empty.
    /// Returns how many entries were left out.
    pub fn walk(&self, mut visit: impl FnMut(Entry) -> Result<(), Error>) -> Result<usize, Error> {
        let (real, filter, keeps_empty_folders) = match self {
            Tree::Folder { real, filter, keeps_empty_folders } => {
                (real, filter, *keeps_empty_folders)
            }
            Tree::Files { files, left_out } => {
                for (path, below) in files.iter().cloned() {
                    let metadata = path.symlink_metadata().doing("read", &path)?;
                    visit(Entry { path, below, metadata })?;
                }
                return Ok(*left_out);
            }
        };
        let (mut pending, mut left_out) = (vec![PathBuf::new()], 0);
        while let Some(above) = pending.pop() {
            let folder = real.join(&above);
            for listed in fs::read_dir(&folder).doing("list the folder", &folder)? {
                let listed = listed.doing("list the folder", &folder)?;
                let (name, path) = (listed.file_name(), listed.path());
                let below = above.join(&name);
                let is_folder = listed.file_type().doing("read", &path)?.is_dir();
                let is_wanted =
                    if is_folder { !filter.excludes(&below) } else { filter.takes_name(&below) };
                let is_unfinished = name.as_bytes().starts_with(journal::PREFIX.as_bytes());
                if !is_wanted || is_unfinished || filter.is_jobs_own(&path) {
                    left_out += 1;
                    continue;
                }
                let metadata = listed.metadata().doing("read", &path)?;
                if is_folder {
                    pending.push(below.clone());
                    if !keeps_empty_folders {
                        continue;
                    }
                } else if !filter.takes_time(&metadata) {
                    left_out += 1;
                    continue;
                } else if !metadata.is_file() && !metadata.is_symlink() {
                    return Err(not_a_file(&path));
                }
                visit(Entry { path, below, metadata })?;
            }
        }
        Ok(left_out)
    }
}

fn not_a_file(path: &Path) -> Error {
    Error::Obstacle(format!(
        "{} is a pipe, socket or device, which cannot be copied; leave it out with --exclude",
        path.display()
    ))
}
