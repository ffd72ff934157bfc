//! Copying files, bytes unchanged: describe a [`CopyJob`] and run it with [`copy`].

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use clap::{Args, ValueEnum};
use longshore_storage as storage;
use longshore_storage::transfer::{self, Checksums, Outcome, Transfer};

use crate::job::{FilterOptions, MarkerOptions};
use crate::{Control, Error, Report};

/// Everything that says what to copy, where to, and how.
#[derive(Args, Clone, Debug, Default)]
pub struct CopyJob {
    /// A file, a folder whose whole content is copied, or a quoted wildcard
    #[arg(value_name = "SOURCE")]
    pub source: String,

    /// The folder that gets the copies; for one file also its new name, unless it ends in /
    #[arg(value_name = "DEST")]
    pub destination: PathBuf,

    /// What to do when a file's name is taken [default: stop]
    #[arg(long, value_name = "ACTION", ignore_case = true)]
    pub on_duplicate: Option<OnDuplicate>,

    /// Write FILE.md5 beside each file, as md5sum does
    #[arg(long)]
    pub md5: bool,

    /// Write the .md5 files in this folder instead, with each file's path below DEST
    #[arg(long, value_name = "FOLDER")]
    pub md5_folder: Option<PathBuf>,

    /// Files copied at once [default: one a core, from 2 to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    pub threads: Option<u16>,

    #[command(flatten, next_help_heading = "Filters")]
    pub filters: FilterOptions,

    #[command(flatten, next_help_heading = "Markers")]
    pub markers: MarkerOptions,

    /// Files that the caller writes, which are not copied.
    #[arg(skip)]
    pub own_files: Vec<PathBuf>,
}

/// What happens when a file's name is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum OnDuplicate {
    /// Fail before anything is written
    #[default]
    Stop,
    /// Leave a file whose bytes are the source's, and replace any other
    Skip,
    /// Replace the file
    Replace,
}

/// Runs a copy to its end.
pub fn copy(job: &CopyJob, control: &Control) -> Report {
    Report::of(control, |report| {
        job.markers.await_start(control)?;
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        report.streams = job.threads.map_or(cores.clamp(2, 8), |threads| threads.max(1).into());
        let mut outcome = Outcome::default();
        let result = job.transfer(report.streams, control, &mut outcome);
        (report.files, report.files_skipped) = (outcome.copied, outcome.skipped);
        job.tell(&outcome, control);
        match (result.map_err(explain), &job.markers.success_marker) {
            (Err(error), _) if outcome.changed => Err(Error::Attention(format!(
                "{error}\nThe copy is unfinished, but every file that it has named is whole. \
                 Run the same command again to copy the rest."
            ))),
            (Ok(()), Some(marker)) => storage::write_marker(marker).map_err(|error| {
                Error::Attention(format!("the files are copied, but: {error}.\nWrite it by hand."))
            }),
            (result, _) => result,
        }
    })
}

impl CopyJob {
    fn transfer(
        &self,
        threads: usize,
        control: &Control,
        outcome: &mut Outcome,
    ) -> Result<(), transfer::Error> {
        let own =
            [&self.destination].into_iter().chain(&self.md5_folder).chain(&self.own_files).cloned();
        let transfer = Transfer {
            source: Path::new(&self.source),
            destination: &self.destination,
            selection: &self.filters.selection(false, own.chain(self.markers.paths()).collect()),
            on_duplicate: match self.on_duplicate.unwrap_or_default() {
                OnDuplicate::Stop => transfer::OnDuplicate::Stop,
                OnDuplicate::Skip => transfer::OnDuplicate::Skip,
                OnDuplicate::Replace => transfer::OnDuplicate::Replace,
            },
            checksums: match &self.md5_folder {
                Some(folder) => Checksums::In(folder),
                None if self.md5 => Checksums::Beside,
                None => Checksums::None,
            },
            threads,
            bytes: &control.progress.bytes,
            total_bytes: &control.progress.total_bytes,
            stopped: &|| control.stop.is_stopped(),
        };
        transfer.run(outcome)
    }

    fn tell(&self, outcome: &Outcome, control: &Control) {
        if outcome.resumed {
            control.note("carried on from an earlier run that did not finish");
        }
        if outcome.replaced > 0 && self.on_duplicate == Some(OnDuplicate::Skip) {
            control.note(&format!(
                "files replaced because they differed from the source: {}",
                outcome.replaced
            ));
        }
        if outcome.lost_attributes {
            control.note("the destination does not keep permissions or modification times");
        }
    }
}

fn explain(error: transfer::Error) -> Error {
    use transfer::Error::*;
    match error {
        Duplicate { .. } => Error::Output(format!("{error}; pass --on-duplicate skip or replace")),
        Paths(problem) => Error::Usage(problem),
        Obstacle(problem) => Error::Output(problem),
        Stopped => Error::Stopped,
        Storage(error @ storage::Error::BadPattern { .. }) => Error::Usage(error.to_string()),
        Storage(error @ storage::Error::NoMatch { .. }) => Error::NoFiles(error),
        Storage(error) => error.into(),
    }
}
