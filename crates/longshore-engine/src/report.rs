//! What a job did.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Instant;

use serde::{Serialize, Serializer};

use crate::job::Method;
use crate::rejects::Reject;
use crate::{Control, Error, Plan};

/// How a job ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Done, also with rejects within the limit.
    #[default]
    Ok,
    /// Nothing changed.
    Failed,
    /// The options were wrong, and nothing changed.
    WrongUsage,
    /// Something was or may have been committed, and the error says what to do.
    NeedsAttention,
}

/// The counts and outcome of a job. It serializes to what `--report` writes.
///
/// When the job is done, read = inserted + updated + deleted + rejected + skipped + diverted.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub status: Status,
    pub dry_run: bool,
    pub table: Option<String>,
    /// Files loaded, written or copied.
    pub files: usize,
    /// Files that a copy left alone.
    pub files_skipped: usize,
    /// Records, not counting headers.
    pub rows_read: u64,
    pub rows_inserted: u64,
    pub rows_updated: u64,
    pub rows_deleted: u64,
    /// Blank lines, empty rows, title lines, and rows that had nothing to change.
    pub rows_skipped: u64,
    pub rows_rejected: u64,
    pub rows_exported: u64,
    /// Rows sent minus rows that the server counted, where triggers, rules or keys that match several rows make them differ.
    pub rows_diverted: i64,
    /// Bytes read by a load or written by an export, as stored.
    pub bytes: u64,
    pub runtime_ms: u64,
    pub method: Option<Method>,
    pub streams: usize,
    /// Why the load ran on one stream, if it did.
    pub one_stream_reason: Option<String>,
    /// What an export wrote.
    pub output_files: Vec<PathBuf>,
    pub rejects_files: Vec<PathBuf>,
    /// The first few rejects.
    #[serde(skip)]
    pub first_rejects: Vec<Reject>,
    /// What was detected, and whatever else the user should know.
    pub notes: Vec<String>,
    #[serde(serialize_with = "as_message")]
    pub error: Option<Error>,
}

impl Report {
    /// The report of a job that failed before it began.
    pub fn failed(error: Error) -> Report {
        Report { status: error.status(), error: Some(error), ..Report::default() }
    }

    /// Runs a job that fills in its counts, and adds its outcome, notes and time.
    pub(crate) fn of(
        control: &Control,
        job: impl FnOnce(&mut Report) -> Result<(), Error>,
    ) -> Report {
        let (started, mut report) = (Instant::now(), Report::default());
        report.error = job(&mut report).err();
        report.status = report.error.as_ref().map_or(Status::Ok, Error::status);
        report.bytes = control.progress.bytes.load(Ordering::Relaxed);
        report.notes = control.take_notes();
        report.runtime_ms = started.elapsed().as_millis() as u64;
        report
    }

    pub(crate) fn follow(&mut self, plan: &Plan) {
        self.table = Some(plan.table.clone());
        self.method = Some(plan.method);
        self.streams = plan.streams;
        self.one_stream_reason = plan.one_stream.as_ref().map(ToString::to_string);
    }
}

fn as_message<S: Serializer>(error: &Option<Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(ToString::to_string).serialize(serializer)
}
