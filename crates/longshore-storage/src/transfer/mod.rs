//! Copying a file or a tree, bytes unchanged.
//!
//! The source is walked twice, so memory does not grow with the number of files: first to find
//! whatever would stop the copy, before anything is written, and then to copy. Workers write files
//! under temporary names, and whole batches are put on disk and then renamed.

mod crew;
mod disk;
mod file;
mod folders;
mod journal;
mod plan;
mod route;
mod tree;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Selection;
use crate::selection::Filter;
use journal::Journal;
use plan::Plan;
use route::Route;

/// A copy to be made.
pub struct Transfer<'a> {
    /// A file, a folder whose content is copied, or a wildcard.
    pub source: &'a Path,
    pub destination: &'a Path,
    pub selection: &'a Selection,
    pub on_duplicate: OnDuplicate,
    pub checksums: Checksums<'a>,
    pub threads: usize,
    /// The bytes copied are added to this.
    pub bytes: &'a AtomicU64,
    /// Gets the number of bytes that need copying.
    pub total_bytes: &'a AtomicU64,
    /// The copy ends soon after this returns true.
    pub stopped: &'a (dyn Fn() -> bool + Sync),
}

/// What happens when a file's name is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnDuplicate {
    Stop,
    /// Leave a file that has the same content, and replace any other.
    Skip,
    Replace,
}

/// Where `.md5` files go.
#[derive(Clone, Copy, Debug)]
pub enum Checksums<'a> {
    None,
    Beside,
    /// A tree like the destination's. Each line names its file as seen from the destination.
    In(&'a Path),
}

/// What a copy did, also one that failed. Links count as files, and `.md5` files do not.
#[derive(Debug, Default)]
pub struct Outcome {
    pub copied: usize,
    /// Those of the copied files that took the place of another.
    pub replaced: usize,
    pub skipped: usize,
    /// Whether it carried on from a run that did not finish.
    pub resumed: bool,
    /// Whether anything in the destination is not as it was.
    pub changed: bool,
    /// Whether the destination refused a mode or a time.
    pub lost_attributes: bool,
}

/// Why a copy did not finish.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name} already exists{}", and_more(*.others))]
    Duplicate { name: String, others: usize },
    /// The paths given make no sense together.
    #[error("{0}")]
    Paths(String),
    /// Something in the source cannot be copied, or something in the destination is in the way.
    #[error("{0}")]
    Obstacle(String),
    #[error("interrupted")]
    Stopped,
    #[error(transparent)]
    Storage(#[from] crate::Error),
}

fn and_more(others: usize) -> String {
    if others == 0 { String::new() } else { format!(", and so do {others} more") }
}

impl Transfer<'_> {
    /// Makes the copy, which is on disk when this returns. After a failure that has
    /// [`changed`](Outcome::changed) something, or a kill, the same transfer finishes the rest.
    pub fn run(&self, outcome: &mut Outcome) -> Result<(), Error> {
        let filter = Filter::new(self.selection)?;
        let route = Route::new(self, &filter)?;
        let mut journal = Journal::open(&route)?;
        outcome.resumed = journal.is_resumed();
        let plan = Plan::new(self, &route, outcome.resumed)?;
        self.total_bytes.store(plan.tally.bytes, Relaxed);

        let copied = plan
            .folders
            .create(&route.root, &mut journal)
            .and_then(|()| crew::copy(self, &route, &plan, &journal, outcome));
        match copied {
            Ok(disk) => {
                outcome.changed = true;
                plan.folders.finish(&route.root, journal, &disk, outcome)
            }
            Err(error) if outcome.changed || outcome.resumed => Err(error),
            Err(error) => {
                // The failure matters more than one in tidying up after it.
                let _ = journal.remove();
                plan.folders.remove_new();
                Err(error)
            }
        }
    }
}
