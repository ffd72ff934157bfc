//! What the two paths of a copy stand for.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::tree::{Entry, Tree};
use super::{Checksums, Error, Transfer};
use crate::error::Context;
use crate::paths::{or_current, parent_of};
use crate::publish::md5_path;
use crate::selection::Filter;

pub(super) struct Route<'a> {
    pub tree: Tree<'a>,
    /// The folder that gets the copies.
    pub root: PathBuf,
    /// The folder that gets the `.md5` files.
    pub md5_root: Option<PathBuf>,
    /// The same for every run of this copy, and different for others into the same folder.
    pub id: u64,
}

impl<'a> Route<'a> {
    pub fn new(transfer: &Transfer<'a>, filter: &'a Filter<'a>) -> Result<Route<'a>, Error> {
        let Transfer { source, destination, .. } = *transfer;
        for path in [source, destination] {
            check_is_path(path)?;
        }
        let is_folder = destination.is_dir()
            || destination.file_name().is_none()
            || ["/", "/."].iter().any(|end| destination.to_string_lossy().ends_with(end));
        let new_name = destination.file_name().filter(|_| source.is_file() && !is_folder);
        let tree = Tree::new(source, new_name, transfer.selection, filter)?;
        let root = resolved(if new_name.is_some() { parent_of(destination) } else { destination })?;
        let md5_root = match transfer.checksums {
            Checksums::None => None,
            Checksums::Beside => Some(root.clone()),
            Checksums::In(folder) => Some(check_is_path(folder).and_then(|()| resolved(folder))?),
        };

        let real_source = resolved(source)?;
        for written in [&root].into_iter().chain(&md5_root) {
            if source.is_dir() && written.starts_with(&real_source) {
                let relation = if *written == real_source { "is" } else { "is inside" };
                return Err(Error::Paths(format!(
                    "{} {relation} the source {}; choose a folder outside it",
                    written.display(),
                    source.display()
                )));
            }
        }
        let names = [real_source.as_os_str(), new_name.unwrap_or_default()].map(OsStrExt::as_bytes);
        let id = twox_hash::XxHash3_128::oneshot(&names.join(&0)) as u64;
        Ok(Route { tree, root, md5_root, id })
    }

    pub fn target(&self, entry: &Entry) -> PathBuf {
        self.root.join(&entry.below)
    }

    pub fn md5_target(&self, entry: &Entry) -> Option<PathBuf> {
        let root = self.md5_root.as_ref().filter(|_| entry.metadata.is_file())?;
        Some(md5_path(&root.join(&entry.below)))
    }
}

fn check_is_path(path: &Path) -> Result<(), Error> {
    let text = path.to_string_lossy();
    let scheme = text.split_once("://").map(|(scheme, _)| scheme).filter(|it| !it.contains('/'));
    Err(Error::Paths(match scheme {
        // The rest of the address may hold a password.
        Some(scheme) => format!("copy takes files and folders, not {scheme}:// addresses"),
        None if text == "-" => "copy takes files and folders, not standard input or output".into(),
        None if text.is_empty() => "a path is empty; write . for this folder".into(),
        None => return Ok(()),
    }))
}

/// The absolute path, without links or `..`, of something that need not exist yet.
fn resolved(path: &Path) -> Result<PathBuf, Error> {
    let mut real = Path::new(".").canonicalize().or_else(|error| match path.is_absolute() {
        true => Ok(PathBuf::new()),
        false => Err(error).doing("find", or_current(path)),
    })?;
    for part in path.components() {
        match part.as_os_str().as_bytes() {
            b"." => {}
            b".." => drop(real.pop()),
            _ => real.push(part),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    Ok(real)
}
