//! A report in gpload's words.

use std::time::Duration;

use longshore_engine::{Error, Reject, Report};

use super::FAILED;
use super::log::{Level, Log};

/// The flags that start the engine's messages, and the keys that they come from.
const KEYS: [(&str, &str); 14] = [
    ("--before-sql", "BEFORE"),
    ("--after-sql", "AFTER"),
    ("--truncate", "TRUNCATE"),
    ("--columns", "COLUMNS"),
    ("--type", "COLUMNS"),
    ("--expression", "MAPPING"),
    ("--key", "MATCH_COLUMNS"),
    ("--update-columns", "UPDATE_COLUMNS"),
    ("--update-condition", "UPDATE_CONDITION"),
    ("--force-not-null", "FORCE_NOT_NULL"),
    ("--encoding", "ENCODING"),
    ("--error-table", "ERROR_TABLE"),
    ("--table", "TABLE"),
    ("--transform", "TRANSFORM"),
];

/// Logs the summary, and gives the exit code.
pub fn tell(log: &Log, report: &Report, logs_errors: bool, time: Duration) -> u8 {
    let bad_rows = if report.error.is_some() { 0 } else { report.rows_rejected };
    let warns = logs_errors && bad_rows > 0;
    if let Some(error) = &report.error {
        log.write(Level::Error, worded(error));
    } else if warns {
        log.write(
            Level::Warn,
            format!("{bad_rows} bad row{}", if bad_rows == 1 { "" } else { "s" }),
        );
    }
    for path in &report.rejects_files {
        log.write(Level::Info, format!("bad rows are saved in {}", path.display()));
    }
    if report.error.is_none() {
        report.first_rejects.iter().for_each(|reject| log.write(Level::Log, located(reject)));
        log.write(Level::Info, format!("running time: {:.2} seconds", time.as_secs_f64()));
    }
    log.write(Level::Info, format!("rows Inserted          = {}", report.rows_inserted));
    log.write(Level::Info, format!("rows Updated           = {}", report.rows_updated));
    log.write(Level::Info, format!("data formatting errors = {bad_rows}"));
    let (status, code) = match report.error {
        Some(_) => ("gpload failed", FAILED),
        None if warns => ("gpload succeeded with warnings", 1),
        None => ("gpload succeeded", 0),
    };
    log.write(Level::Info, status);
    code
}

fn worded(error: &Error) -> String {
    match error {
        Error::TooManyRejects { reject, limit: 0 } => {
            format!("{}. To set bad rows aside, add ERROR_LIMIT", located(reject))
        }
        Error::TooManyRejects { reject, limit } => format!(
            "reject limit reached: ERROR_LIMIT {} counts bad rows over the whole job, not for each \
             segment. The last is {}",
            limit + 1,
            located(reject)
        ),
        Error::BadStart { reject, rows } => {
            format!("all of the first {rows} rows are bad. The last is {}", located(reject))
        }
        Error::RowRefused(reject) => format!(
            "{}. ERROR_LIMIT does not cover constraints and MAPPING expressions",
            located(reject)
        ),
        Error::NoFiles(error) => error.to_string(),
        Error::Table(message) if message.starts_with("there is no table") => {
            message.rsplit_once(';').map_or(message.as_str(), |(fact, _)| fact).into()
        }
        other => {
            let message = other.to_string();
            let in_keys = |(flag, key)| {
                let rest = message.strip_prefix(flag).filter(|rest| rest.starts_with([':', ' ']));
                rest.map(|rest| format!("{key}{rest}"))
            };
            KEYS.into_iter().find_map(in_keys).unwrap_or(message)
        }
    }
}

/// Without the remedy, which names flags that gpload lacks.
fn located(reject: &Reject) -> String {
    format!("{}, line {}: {}", reject.file, reject.line, reject.reason())
}
