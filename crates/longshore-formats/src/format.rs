//! The formats, and what each says about lines.

use crate::{Dialect, LineEnd, delimited};

/// How bytes form records and fields.
#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    /// CSV or PostgreSQL's TEXT.
    Delimited(Dialect),
}

impl Format {
    /// What ends a line.
    pub fn eol(&self) -> &LineEnd {
        match self {
            Self::Delimited(dialect) => &dialect.eol,
        }
    }

    /// The number of line ends in `text`, which starts at a record.
    pub(crate) fn count_lines(&self, text: &[u8]) -> u64 {
        match self {
            Self::Delimited(dialect) => delimited::count_lines(dialect, text),
        }
    }
}
