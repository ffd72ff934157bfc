//! Searches below a folder one name at a time, entering only the folders that could match.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::error::{Context, Error};
use crate::paths::{is_absent, or_current};
use crate::selection::Filter;
use crate::wildcard;

/// What one `/`-separated part of a pattern matches.
#[derive(Clone)]
pub(crate) enum Step {
    /// `**`: any number of folders, none included.
    AnyDepth,
    AnyName,
    Name(String),
    Wildcard {
        expression: Regex,
        matches_hidden: bool,
    },
}

impl Step {
    pub fn parse(part: &str) -> Result<Step, Error> {
        Ok(match part {
            "**" => Step::AnyDepth,
            "*" => Step::AnyName,
            _ if !wildcard::has_wildcards(part) => Step::Name(part.into()),
            _ => Step::Wildcard {
                expression: wildcard::compile(part)?,
                matches_hidden: is_hidden(part),
            },
        })
    }
}

/// Dot files, and the lock files that Office keeps beside an open workbook.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$")
}

pub(crate) struct Found {
    /// The path below the searched folder.
    pub below: PathBuf,
    /// The path with links resolved, which is the same however the file was reached.
    pub real: PathBuf,
    pub metadata: Metadata,
}

struct Entry {
    below: PathBuf,
    /// The path with the links above the entry resolved.
    location: PathBuf,
    kind: fs::FileType,
}

pub(crate) struct Walk<'a> {
    base: &'a Path,
    filter: &'a Filter<'a>,
    pub found: Vec<Found>,
    /// What matched the pattern but was not taken, for the message when nothing was.
    pub left_out: HashSet<PathBuf>,
}

impl<'a> Walk<'a> {
    pub fn new(base: &'a Path, filter: &'a Filter<'a>) -> Walk<'a> {
        Walk { base, filter, found: Vec::new(), left_out: HashSet::new() }
    }

    /// Adds the files that the steps match. The last step may not be [`Step::AnyDepth`].
    pub fn search(&mut self, steps: &[Step]) -> Result<(), Error> {
        let real = or_current(self.base).canonicalize().doing("search", self.base)?;
        // Each folder is searched once for each step, so links that form a loop do no harm.
        let mut visited = HashSet::new();
        let mut pending = vec![(PathBuf::new(), real, 0)];
        while let Some((below, real, index)) = pending.pop() {
            if self.filter.is_jobs_own(&real) {
                self.left_out.insert(below);
                continue;
            }
            if !visited.insert((real.clone(), index)) {
                continue;
            }
            let is_last = index + 1 == steps.len();
            let stays = matches!(steps[index], Step::AnyDepth);
            for entry in self.matching_entries(&below, &real, &steps[index])?.into_iter().rev() {
                if is_last {
                    self.consider_file(entry)?;
                } else if !entry.kind.is_file() && !self.filter.excludes(&entry.below) {
                    let found = self.follow(entry)?;
                    if found.metadata.is_dir() {
                        pending.push((found.below, found.real, index + usize::from(!stays)));
                    }
                }
            }
            if stays {
                pending.push((below, real, index + 1));
            }
        }
        Ok(())
    }

    fn matching_entries(
        &mut self,
        below: &Path,
        real: &Path,
        step: &Step,
    ) -> Result<Vec<Entry>, Error> {
        let folder = self.base.join(below);
        let folder = or_current(&folder);
        if let Step::Name(name) = step {
            return match real.join(name).symlink_metadata() {
                Err(error) if is_absent(&error) => Ok(Vec::new()),
                result => Ok(vec![Entry {
                    kind: result.doing("read", folder.join(name))?.file_type(),
                    below: below.join(name),
                    location: real.join(name),
                }]),
            };
        }
        let mut entries = Vec::new();
        for entry in fs::read_dir(real).doing("list the folder", folder)? {
            let entry = entry.doing("list the folder", folder)?;
            let name = entry.file_name();
            let text = name.to_string_lossy();
            let matches_hidden = match step {
                Step::Wildcard { expression, .. } if !expression.is_match(&text) => continue,
                Step::Wildcard { matches_hidden, .. } => *matches_hidden,
                _ => false,
            };
            if is_hidden(&text) && !matches_hidden {
                self.left_out.insert(below.join(&name));
                continue;
            }
            let kind = entry.file_type().doing("list the folder", folder)?;
            entries.push(Entry { below: below.join(&name), location: entry.path(), kind });
        }
        entries.sort_unstable_by(|a, b| a.below.as_os_str().cmp(b.below.as_os_str()));
        Ok(entries)
    }

    fn consider_file(&mut self, entry: Entry) -> Result<(), Error> {
        if !self.filter.takes_name(&entry.below) {
            self.left_out.insert(entry.below);
            return Ok(());
        }
        let found = self.follow(entry)?;
        if found.metadata.is_dir()
            || self.filter.is_jobs_own(&found.real)
            || !self.filter.takes_time(&found.metadata)
        {
            self.left_out.insert(found.below);
        } else {
            self.found.push(found);
        }
        Ok(())
    }

    fn follow(&self, Entry { below, location, kind }: Entry) -> Result<Found, Error> {
        let shown = self.base.join(&below);
        let real = if kind.is_symlink() || below.ends_with("..") {
            location.canonicalize().doing("follow the link", &shown)?
        } else {
            location
        };
        Ok(Found { metadata: real.metadata().doing("read", &shown)?, below, real })
    }
}
