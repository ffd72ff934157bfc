//! Where a server's rows come from and go to, whatever the protocol.

use std::fmt;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::sessions::Audience;

pub(crate) trait Store: Send + Sync {
    /// Starts a scan. It must not wait for data, as the reply's head waits for it.
    fn read(&self, wish: &Wish, audience: Audience) -> Result<Box<dyn Blocks>, Refusal>;

    fn write(&self, wish: &Wish) -> Result<Box<dyn Sink>, Refusal>;

    /// Paths that together read what this one does, each of one file if possible.
    fn list(&self, path: &str) -> Result<Vec<String>, Refusal> {
        Ok(vec![path.into()])
    }
}

/// What a statement asks for.
pub(crate) struct Wish {
    pub path: String,
    pub transform: Option<String>,
    pub shape: Shape,
}

/// All that must be known of a format to tell where its rows end.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shape {
    /// CSV has one, and TEXT has none.
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// `None` if the table does not declare it.
    pub terminator: Option<Vec<u8>>,
    pub has_header: bool,
}

/// The rows of one scan.
pub(crate) trait Blocks: Send {
    /// Refills `block` with about `size` bytes of whole rows, or returns false at the end.
    fn next(&mut self, block: &mut Block, size: usize) -> io::Result<bool>;
}

/// Whole rows, in a buffer that its connection reuses.
#[derive(Default)]
pub(crate) struct Block {
    pub buffer: Vec<u8>,
    pub rows: Range<usize>,
    pub origin: Option<Origin>,
}

/// Where a block's first row is.
pub(crate) struct Origin {
    pub file: Arc<str>,
    pub offset: u64,
    pub line: u64,
}

/// Takes the rows of one unload.
pub(crate) trait Sink: Send {
    fn write(&mut self, rows: &[u8]) -> io::Result<()>;

    /// Every segment so far is done. A slower one may still write afterwards.
    fn close(&mut self) -> io::Result<()>;

    /// Whether someone takes a close for the end of the rows, as a pipe's reader does.
    fn is_ended_by_closing(&self) -> bool {
        false
    }
}

/// Why a request is not served, with the HTTP status that says what kind of reason it is.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub status: u16,
    pub reason: String,
}

impl Refusal {
    pub fn new(status: u16, reason: impl Into<String>) -> Refusal {
        Refusal { status, reason: reason.into() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.status, self.reason)
    }
}
