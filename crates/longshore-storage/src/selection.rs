use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use regex::Regex;

use crate::output::name_before_moving_aside;
use crate::paths::parent_of;
use crate::{Error, wildcard};

/// Which of the files that the sources name are wanted.
///
/// The filters also apply to files named outright, as a shell may have expanded the wildcard.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Search subfolders too. `in/*.csv` then reads as `in/**/*.csv`.
    pub recursive: bool,
    /// If any are given, a file must match one. A wildcard with a `/` is held against the path
    /// below the searched folder, any other against the name.
    pub include: Vec<String>,
    /// Files and subfolders that match one of these wildcards are left out.
    pub exclude: Vec<String>,
    /// A regular expression that the whole of a file's name must match.
    pub name_regex: Option<String>,
    /// Take files modified at or after this time.
    pub modified_after: Option<SystemTime>,
    /// Take files modified before this time.
    pub modified_before: Option<SystemTime>,
    /// The job's own files and folders, which a wildcard or folder never yields: markers, the
    /// archive, and rejects with those of earlier runs.
    pub never: Vec<PathBuf>,
    /// A source that matches nothing is no error.
    pub allow_none: bool,
}

/// A [`Selection`] with its patterns compiled.
pub(crate) struct Filter<'a> {
    selection: &'a Selection,
    include: Vec<PathPattern>,
    exclude: Vec<PathPattern>,
    name_regex: Option<Regex>,
    /// With links resolved.
    never: HashSet<PathBuf>,
}

impl Filter<'_> {
    pub fn new(selection: &Selection) -> Result<Filter<'_>, Error> {
        let compile_all = |wildcards: &[String]| -> Result<Vec<_>, Error> {
            wildcards.iter().map(|text| PathPattern::new(text)).collect()
        };
        Ok(Filter {
            selection,
            include: compile_all(&selection.include)?,
            exclude: compile_all(&selection.exclude)?,
            name_regex: selection.name_regex.as_deref().map(whole_name_regex).transpose()?,
            never: selection.never.iter().filter_map(|path| resolve(path)).collect(),
        })
    }

    pub fn excludes(&self, below: &Path) -> bool {
        self.exclude.iter().any(|pattern| pattern.matches(below))
    }

    pub fn takes_name(&self, below: &Path) -> bool {
        let name = below.file_name().unwrap_or_default().to_string_lossy();
        (self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(below)))
            && self.name_regex.as_ref().is_none_or(|regex| regex.is_match(&name))
            && !self.excludes(below)
    }

    pub fn takes_time(&self, metadata: &Metadata) -> bool {
        let Ok(modified) = metadata.modified() else { return true };
        self.selection.modified_after.is_none_or(|start| modified >= start)
            && self.selection.modified_before.is_none_or(|end| modified < end)
    }

    /// Takes a path with its links resolved.
    pub fn is_jobs_own(&self, real: &Path) -> bool {
        self.never.contains(real)
            || name_before_moving_aside(real).is_some_and(|path| self.never.contains(&path))
    }
}

/// Resolves links in the path of something that need not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    let by_parent = || Some(parent_of(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(by_parent)
}

fn whole_name_regex(pattern: &str) -> Result<Regex, Error> {
    // Compiled alone first, so that an error shows the user's own text.
    Regex::new(pattern)
        .and_then(|_| Regex::new(&format!("^(?:{pattern})$")))
        .map_err(|error| Error::BadPattern { pattern: pattern.into(), reason: error.to_string() })
}

struct PathPattern {
    expression: Regex,
    spans_folders: bool,
}

impl PathPattern {
    fn new(text: &str) -> Result<PathPattern, Error> {
        let text = text.trim_end_matches('/');
        Ok(PathPattern { expression: wildcard::compile(text)?, spans_folders: text.contains('/') })
    }

    fn matches(&self, below: &Path) -> bool {
        let subject = if self.spans_folders {
            below.as_os_str()
        } else {
            below.file_name().unwrap_or_default()
        };
        self.expression.is_match(&subject.to_string_lossy())
    }
}
