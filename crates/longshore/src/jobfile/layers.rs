//! A job file and the files that it extends.

use std::path::{Path, PathBuf};

use super::fault::{Fault, Place};
use super::text;
use super::yaml::{self, Entry, Node};

/// The version of the format that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;
const MAX_DEPTH: usize = 8;
const MAX_FILES: usize = 32;

#[derive(Default)]
pub struct Layers {
    /// Each file's entries. A file overrides those after it.
    pub files: Vec<Vec<Entry>>,
    /// Every file that was opened.
    pub paths: Vec<PathBuf>,
    /// The files that are being read, each extending the next.
    chain: Vec<PathBuf>,
}

impl Layers {
    /// After a fault, the files read so far remain, so that their `report` can still be found.
    pub fn read(&mut self, path: &Path, named_at: Option<&Place>) -> Result<(), Fault> {
        let fault = |problem: String| match named_at {
            Some(place) => place.fault(format!("cannot extend {}: {problem}", path.display())),
            None => format!("cannot read the job file {}: {problem}", path.display()),
        };
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.chain.contains(&real) {
            return Err(fault("the files extend each other in a circle".into()));
        }
        if self.chain.len() == MAX_DEPTH || self.paths.len() == MAX_FILES {
            return Err(fault(format!("the limit is {MAX_FILES} files, {MAX_DEPTH} deep")));
        }
        self.paths.push(real.clone());
        let entries = yaml::parse(&text::read(path).map_err(fault)?, path)?;
        let [version, bases] = ["version", "extends"].map(|key| yaml::find(&entries, key).cloned());
        self.files.push(entries);
        version.as_ref().map_or(Ok(()), check_version)?;

        self.chain.push(real);
        for base in bases.iter().flat_map(|bases| bases.items().iter().rev()) {
            let folder = path.parent().unwrap_or(Path::new(""));
            self.read(&folder.join(base.text("extends")?), Some(&base.place))?;
        }
        self.chain.pop();
        Ok(())
    }

    pub fn find(&self, key: &str) -> Option<&Node> {
        self.files.iter().find_map(|entries| yaml::find(entries, key))
    }
}

fn check_version(node: &Node) -> Result<(), Fault> {
    match node.text("version")?.parse() {
        Ok(1..=VERSION) => Ok(()),
        Ok(newer @ 1..) => Err(node.place.fault(format!(
            "this is a version {newer} job file, and this Longshore reads up to version {VERSION}; \
             upgrade Longshore"
        ))),
        _ => {
            Err(node.place.fault(format!("version is that of the file's format: write {VERSION}")))
        }
    }
}
