//! Wording a report for a person.

use indicatif::{DecimalBytes, HumanCount};
use longshore_engine::{Error, Report, Status};

/// The first rejects, if any, then one line.
pub fn success(report: &Report) -> String {
    let mut text = String::new();
    for reject in &report.first_rejects {
        text += &format!("rejected: {reject}\n");
    }
    if let more @ 1.. = report.rows_rejected - report.first_rejects.len() as u64 {
        text += &format!("... and {} more\n", HumanCount(more));
    }

    let table = report.table.as_deref().unwrap_or("");
    let seconds = report.runtime_ms as f64 / 1000.0;
    text += &if report.dry_run {
        let good = report.rows_read - report.rows_rejected - report.rows_skipped;
        format!("Dry run: {} would be sent to {table}; checked in {seconds:.2} s", rows(good))
    } else {
        let rate = DecimalBytes(report.bytes * 1000 / report.runtime_ms.max(1));
        let streams = if report.streams == 1 {
            "1 stream".into()
        } else {
            format!("{} streams", report.streams)
        };
        let Report { rows_inserted, rows_updated, rows_deleted, .. } = *report;
        let total = rows(rows_inserted + rows_updated + rows_deleted);
        let mut line =
            format!("Loaded {total} into {table} in {seconds:.2} s ({rate}/s, {streams})");
        for (count, what) in
            [(rows_inserted, "inserted"), (rows_updated, "updated"), (rows_deleted, "deleted")]
        {
            if count > 0 && rows_updated + rows_deleted > 0 {
                line += &format!("; {} {what}", HumanCount(count));
            }
        }
        line
    };
    if report.rows_skipped > 0 {
        text += &format!("; {} skipped", HumanCount(report.rows_skipped));
    }
    if report.rows_rejected > 0 {
        text += &format!("; {} rejected{}", HumanCount(report.rows_rejected), saved_in(report));
    }
    text + "."
}

pub fn failure(report: &Report, error: &Error) -> String {
    let mut text = format!("error: {error}");
    if report.status == Status::Failed {
        text += "\nNothing was loaded.";
    }
    if !report.rejects_files.is_empty() {
        text += &format!("\n{} rejected{}.", rows(report.rows_rejected), saved_in(report));
    }
    text
}

pub fn rows(count: u64) -> String {
    format!("{} row{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

fn saved_in(report: &Report) -> String {
    let files: Vec<_> =
        report.rejects_files.iter().map(|path| path.display().to_string()).collect();
    if files.is_empty() { String::new() } else { format!(", saved in {}", files.join(", ")) }
}
