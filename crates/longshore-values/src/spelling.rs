//! What the user declared about how values are written.

use std::sync::Arc;

use crate::{DatePattern, SessionZone};

/// How a source writes its dates and numbers. The default is PostgreSQL's own way.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// For date columns, and for timestamp columns while `timestamp_format` is unset.
    pub date_format: Option<Arc<DatePattern>>,
    /// For time columns.
    pub time_format: Option<Arc<DatePattern>>,
    /// For timestamp and timestamptz columns.
    pub timestamp_format: Option<Arc<DatePattern>>,
    /// A comma starts a number's fraction.
    pub decimal_comma: bool,
    /// What may stand between groups of three digits.
    pub thousands_separator: Option<char>,
    /// The zone of a timestamptz that has no offset.
    pub zone: Arc<SessionZone>,
    /// Leave every unusual date to the server, even one whose meaning depends on `DateStyle`.
    pub server_datestyle: bool,
    /// Refuse invalid JSON here instead of leaving that to the server.
    pub check_json: bool,
}

/// Options under which values cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum SpellingError {
    #[error("the pattern of {0} has no date; give it a year, a month and a day")]
    PatternWithoutDate(&'static str),
    #[error("the pattern of --time-format has no hour; write it like HH24:MI:SS")]
    PatternWithoutTime,
    #[error("--thousands-separator cannot be a comma together with --decimal-comma")]
    CommaTwice,
    #[error("--thousands-separator cannot be {0:?}; use a comma, point, space or apostrophe")]
    Separator(char),
}

impl Spelling {
    /// Finds options that make no sense, so that they fail once and not on every row.
    pub fn validate(&self) -> Result<(), SpellingError> {
        let dated =
            [("--date-format", &self.date_format), ("--timestamp-format", &self.timestamp_format)];
        for (flag, pattern) in dated {
            if pattern.as_ref().is_some_and(|pattern| !pattern.has_date()) {
                return Err(SpellingError::PatternWithoutDate(flag));
            }
        }
        if self.time_format.as_ref().is_some_and(|pattern| !pattern.has_time()) {
            return Err(SpellingError::PatternWithoutTime);
        }
        match self.thousands_separator {
            Some(',') if self.decimal_comma => Err(SpellingError::CommaTwice),
            Some(mark) if mark.is_alphanumeric() || matches!(mark, '+' | '-') => {
                Err(SpellingError::Separator(mark))
            }
            _ => Ok(()),
        }
    }
}
