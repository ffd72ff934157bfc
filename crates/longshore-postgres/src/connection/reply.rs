//! What the server answers.

use std::any::type_name;
use std::str::FromStr;

use crate::error::{Error, ServerError};

/// The whole answer to one simple query or one sync.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The statements that completed, in order.
    pub outcomes: Vec<Outcome>,
    /// The error that kept the rest from running.
    pub error: Option<ServerError>,
}

impl Reply {
    /// The outcomes, unless there was an error.
    pub fn into_result(self) -> Result<Vec<Outcome>, Error> {
        self.error.map_or(Ok(self.outcomes), |error| Err(error.into()))
    }
}

/// The result of one statement.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The command tag, such as `COPY 12`. `COMMIT` in a failed transaction gives `ROLLBACK`.
    pub tag: String,
    /// The rows returned.
    pub rows: Vec<Row>,
    /// The type and modifier of each column, with domains resolved to their base.
    pub types: Vec<(u32, i32)>,
    /// The name of each column.
    pub names: Vec<String>,
}

impl Outcome {
    /// How many rows the statement handled, if its tag says.
    pub fn count(&self) -> Option<u64> {
        self.tag.rsplit(' ').next()?.parse().ok()
    }
}

/// One row of a result, as text. A column past the last reads as NULL.
#[derive(Clone, Debug)]
pub struct Row(pub(super) Vec<Option<String>>);

impl Row {
    /// The value, or `None` for NULL.
    pub fn get(&self, column: usize) -> Option<&str> {
        self.0.get(column)?.as_deref()
    }

    /// The value, or `""` for NULL.
    pub fn text(&self, column: usize) -> &str {
        self.get(column).unwrap_or_default()
    }

    /// Whether the value is the boolean true.
    pub fn flag(&self, column: usize) -> bool {
        self.get(column) == Some("t")
    }

    /// The value as a `T`. NULL is an error.
    pub fn parse<T: FromStr>(&self, column: usize) -> Result<T, Error> {
        self.get(column).and_then(|text| text.parse().ok()).ok_or_else(|| {
            let found = self.get(column).unwrap_or("NULL");
            Error::Protocol(format!("column {column} holds {found}, not a {}", type_name::<T>()))
        })
    }
}
