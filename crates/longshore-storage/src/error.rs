use std::io;
use std::path::Path;
use std::time::Duration;

use crate::Compression;

/// Why a file could not be found, read or written. Each message is complete and names the file.
///
/// Readers and writers return it inside an [`io::Error`], which displays the same message.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A source names no file, or none that the selection takes.
    #[error("no file matches {spec}{}", left_out_note(*.left_out))]
    NoMatch { spec: String, left_out: usize },

    /// A wildcard or regular expression is malformed.
    #[error("the pattern {pattern} is not valid: {reason}")]
    BadPattern { pattern: String, reason: String },

    /// A source is a URL. Only its scheme is kept, as the rest may hold a password.
    #[error("cannot read from {scheme}:// addresses; download the file, or pipe it in as -")]
    UnsupportedScheme { scheme: String },

    /// The operating system refused.
    #[error("cannot {action} {name}: {cause}")]
    Io { action: &'static str, name: String, cause: io::Error },

    /// A file is no longer as it was found.
    #[error("{name} {how} after this job found it; let whatever writes it finish first")]
    Changed { name: String, how: &'static str },

    /// Compressed data is cut off, corrupt, or followed by something else.
    #[error("{name} is not a whole {compression} file: {reason}; get a fresh copy")]
    Damaged { name: String, compression: Compression, reason: String },

    /// The content is an archive, or is compressed in a way that is not read.
    #[error("{name} holds {what}, which cannot be loaded as it is; {remedy}")]
    Packed { name: String, what: &'static str, remedy: &'static str },

    /// A pipe stayed silent for too long.
    #[error("nothing came through {name} for {wait:?}; check its writer, or allow a longer wait")]
    PipeTimeout { name: String, wait: Duration },

    /// A pipe was to be read a second time.
    #[error("{name} is a pipe and can be read only once; save its data to a file first")]
    NotRereadable { name: String },

    /// Something other than a file was to be removed or archived.
    #[error("cannot {action} {name}, as it is not an ordinary file")]
    NotAFile { action: &'static str, name: String },

    /// An export would replace a file unasked.
    #[error("{name} already exists; pass --overwrite to replace the earlier export")]
    Exists { name: String },

    /// Another job is writing to the same output file.
    #[error("{name} is already being written by a running job; give this one another path")]
    InUse { name: String },

    /// The start marker did not appear in time.
    #[error("the marker {name} is not there after a wait of {wait:?}")]
    NoMarker { name: String, wait: Duration },

    /// The caller ended the wait for a marker.
    #[error("stopped while waiting for the marker {name}")]
    Stopped { name: String },
}

fn left_out_note(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!(" ({count} left out as hidden, filtered, a subfolder or the job's own)"),
    }
}

impl Error {
    /// Names the file in an I/O error, unless it already carries one of these.
    pub(crate) fn io(action: &'static str, name: impl AsRef<Path>, cause: io::Error) -> Error {
        cause.downcast().unwrap_or_else(|cause| Error::Io {
            action,
            name: name.as_ref().display().to_string(),
            cause,
        })
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        let kind = match &error {
            Error::Io { cause, .. } => cause.kind(),
            Error::Damaged { .. } | Error::Packed { .. } => io::ErrorKind::InvalidData,
            Error::PipeTimeout { .. } => io::ErrorKind::TimedOut,
            _ => io::ErrorKind::Other,
        };
        io::Error::new(kind, error)
    }
}

pub(crate) trait Context<T> {
    /// Words a failure as "cannot `action` `name`".
    fn doing(self, action: &'static str, name: impl AsRef<Path>) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn doing(self, action: &'static str, name: impl AsRef<Path>) -> Result<T, Error> {
        self.map_err(|cause| Error::io(action, name, cause))
    }
}
