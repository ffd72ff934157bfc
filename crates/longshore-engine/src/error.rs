//! Why a job did not finish.

use longshore_postgres as postgres;
use longshore_postgres::commit::CommitError;

use crate::plan::OneStream;
use crate::rejects::Reject;
use crate::report::Status;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options are wrong or contradict each other.
    #[error("{0}")]
    Usage(String),
    /// The table cannot take this load.
    #[error("{0}")]
    Table(String),
    /// A source cannot be read as a whole, as opposed to a bad row in it.
    #[error("{}", in_source(.name, .problem))]
    Source { name: String, problem: String },
    /// An export's or a copy's files cannot be written as asked.
    #[error("{0}")]
    Output(String),
    #[error("{}", over_the_limit(.reject, *.limit))]
    TooManyRejects { reject: Box<Reject>, limit: u64 },
    #[error("{0}\nNo limit covers such a row (--reject-only-malformed).")]
    RowRefused(Box<Reject>),
    #[error(
        "the first {rows} rows are all bad (--initial-reject-limit). The last of them is\n{reject}"
    )]
    BadStart { reject: Box<Reject>, rows: u64 },
    #[error("cannot save the rejected rows: {0}")]
    Rejects(String),
    /// Rule 1 failed, so the load was not committed.
    #[error("the rows do not add up: {0}")]
    Miscount(String),
    #[error("{0}; if no file is no error, pass --allow-no-files")]
    NoFiles(longshore_storage::Error),
    #[error(transparent)]
    Storage(#[from] longshore_storage::Error),
    #[error(transparent)]
    Database(postgres::Error),
    #[error("interrupted")]
    Stopped,
    /// Something was or may have been committed. The text says what to do.
    #[error("{0}")]
    Attention(String),
    /// Found in mid-load; the engine rolls back and starts again on one stream.
    #[error("the load needs one stream: {0}")]
    NeedsOneStream(OneStream),
    /// An index could not be built after the rows. The engine starts again with the indexes in
    /// place, which shows the row to blame.
    #[error("{0}")]
    NeedsIndexes(postgres::Error),
}

impl Error {
    pub fn status(&self) -> Status {
        match self {
            Error::Usage(_) => Status::WrongUsage,
            Error::Attention(_) => Status::NeedsAttention,
            _ => Status::Failed,
        }
    }

    pub(crate) fn in_source(name: &str, problem: impl ToString) -> Error {
        Error::Source { name: name.into(), problem: problem.to_string() }
    }
}

/// The errors of reading and decompressing name the file themselves.
fn in_source(name: &str, problem: &str) -> String {
    let is_named =
        problem.starts_with(&format!("{name} ")) || problem.contains(&format!(" {name}: "));
    if is_named { problem.into() } else { format!("{name}: {problem}") }
}

fn over_the_limit(reject: &Reject, limit: u64) -> String {
    match limit {
        0 => format!(
            "{reject}\nTo load the good rows and set the bad ones aside, pass --reject-limit N."
        ),
        _ => format!("more than {limit} bad rows (--reject-limit). The one too many is\n{reject}"),
    }
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Error {
        match error {
            postgres::Error::Stopped => Error::Stopped,
            postgres::Error::Settings(problem) => Error::Usage(problem),
            other => Error::Database(other),
        }
    }
}

impl From<CommitError> for Error {
    fn from(error: CommitError) -> Error {
        match error {
            CommitError::RolledBack(error) => error.into(),
            CommitError::Split { .. } => Error::Attention(format!(
                "{error}.\nRun the same command again: it will load exactly the missing rows."
            )),
            CommitError::Unknown { .. } => Error::Attention(format!("{error}.")),
        }
    }
}
