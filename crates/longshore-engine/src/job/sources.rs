//! The options that say which files are read, when, and what becomes of them.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;
use longshore_storage::{self as storage, Selection};

use super::syntax::{self, Shard};
use crate::{Control, Error};

#[derive(Args, Clone, Debug, Default)]
pub struct SourceOptions {
    /// Read the subfolders of a folder too
    #[arg(long)]
    pub recursive: bool,

    #[command(flatten)]
    pub filters: FilterOptions,

    #[command(flatten)]
    pub markers: MarkerOptions,

    /// Load only one part of each file: 3-1 is the first of three
    #[arg(long, value_name = "COUNT-NUMBER")]
    pub shard: Option<Shard>,

    /// Fail when a pipe has no writer, or is silent, for this long [default: wait]
    #[arg(long, value_name = "DURATION", value_parser = syntax::duration)]
    pub pipe_timeout: Option<Duration>,

    /// For gpfdists:// sources, the folder with root.crt, client.crt and client.key [default: the
    /// system's authorities, and no client certificate]
    #[arg(long, value_name = "FOLDER")]
    pub gpfdists_certs: Option<PathBuf>,

    /// Remove the source files after the commit
    #[arg(long, conflicts_with_all = ["archive", "shard"])]
    pub remove_sources: bool,

    /// Move the source files to this folder after the commit
    #[arg(long, value_name = "FOLDER", conflicts_with = "shard")]
    pub archive: Option<PathBuf>,

    /// Files that the caller writes, which a wildcard or folder must not pick up.
    #[arg(skip)]
    pub own_files: Vec<PathBuf>,
}

/// Which of the files that are named, or in a folder, are read.
#[derive(Args, Clone, Debug, Default)]
pub struct FilterOptions {
    /// Read only files that match this wildcard; may be repeated
    #[arg(long, value_name = "WILDCARD")]
    pub include: Vec<String>,

    /// Leave out files that match this wildcard; may be repeated
    #[arg(long, value_name = "WILDCARD")]
    pub exclude: Vec<String>,

    /// Read only files whose name matches this regular expression
    #[arg(long, value_name = "REGEX")]
    pub name_regex: Option<String>,

    /// Read only files modified since then: 2025-03-01, 2025-03-01T06:00Z or an age such as 24h
    #[arg(long, value_name = "TIME", value_parser = syntax::moment)]
    pub modified_after: Option<SystemTime>,

    /// Read only files modified before then
    #[arg(long, value_name = "TIME", value_parser = syntax::moment)]
    pub modified_before: Option<SystemTime>,

    /// Succeed when no file matches
    #[arg(long)]
    pub allow_no_files: bool,
}

/// Empty files by which jobs wait for each other.
#[derive(Args, Clone, Debug, Default)]
pub struct MarkerOptions {
    /// Start only when this file exists; it is never read or moved
    #[arg(long, value_name = "FILE")]
    pub start_marker: Option<PathBuf>,

    /// How long to wait for the start marker, such as 90s or 2h [default: 0s]
    #[arg(long, value_name = "DURATION", value_parser = syntax::duration, requires = "start_marker")]
    pub marker_wait: Option<Duration>,

    /// Write this empty file when the job is done
    #[arg(long, value_name = "FILE")]
    pub success_marker: Option<PathBuf>,
}

impl SourceOptions {
    pub(crate) fn selection(&self, rejects: Vec<PathBuf>) -> Selection {
        let own = self.markers.paths().chain(self.archive.iter().chain(&self.own_files).cloned());
        self.filters.selection(self.recursive, own.chain(rejects).collect())
    }
}

impl FilterOptions {
    /// `never` holds the files that a wildcard or folder must not pick up.
    pub(crate) fn selection(&self, recursive: bool, never: Vec<PathBuf>) -> Selection {
        Selection {
            recursive,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            name_regex: self.name_regex.clone(),
            modified_after: self.modified_after,
            modified_before: self.modified_before,
            never,
            allow_none: self.allow_no_files,
        }
    }
}

impl MarkerOptions {
    pub(crate) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.start_marker.iter().chain(&self.success_marker).cloned()
    }

    pub(crate) fn await_start(&self, control: &Control) -> Result<(), Error> {
        let Some(marker) = &self.start_marker else { return Ok(()) };
        let is_stopped = || control.stop.is_stopped();
        Ok(storage::wait_for_marker(marker, self.marker_wait.unwrap_or_default(), &is_stopped)?)
    }
}
