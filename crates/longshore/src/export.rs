//! `longshore export`.

use std::path::Path;

use clap::Args;
use indicatif::DecimalBytes;
use longshore_engine::export::{ExportJob, export};
use longshore_engine::{Control, Error, Report, Status};

use crate::cli::OutputOptions;
use crate::summary::rows;
use crate::task::Task;

pub const EXAMPLES: &str = "\
Examples:
  longshore export orders.csv --table orders --db postgresql://etl@db/shop
  longshore export orders.jsonl.zst --table orders --overwrite
  longshore export out/ --table orders --compression gzip --split-size 500MB --md5
  longshore export /disk1/out/ /disk2/out/ --table orders --format text
  longshore export - --query 'SELECT region, sum(total) FROM orders GROUP BY 1'
  longshore export page3.json --table orders --order-by id --page 3 --page-size 1000";

#[derive(Args)]
pub struct ExportCommand {
    #[command(flatten)]
    pub job: ExportJob,

    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,
}

impl Task for ExportCommand {
    fn inputs(&self) -> &[String] {
        &self.job.destinations
    }

    fn run(&self, control: &Control) -> Report {
        let is_report = |to: &String| self.output.report.as_deref() == Some(Path::new(to));
        if self.job.destinations.iter().any(is_report) {
            return Report::failed(Error::Usage(
                "the rows and --report need separate places".into(),
            ));
        }
        export(&self.job, control)
    }

    fn summary(&self, report: &Report) -> String {
        match &report.error {
            None => success(report, &self.job.destinations),
            Some(error) if report.status != Status::Failed => format!("error: {error}"),
            Some(error) if report.bytes > 0 && self.job.is_to_a_pipe() => {
                format!("error: {error}\nWhat went through the pipe is incomplete.")
            }
            Some(error) => format!("error: {error}\nNothing was exported."),
        }
    }
}

fn success(report: &Report, destinations: &[String]) -> String {
    let place = match (&report.output_files[..], destinations) {
        ([], [only]) if only == "-" => "standard output".into(),
        ([], _) => destinations.join(", "),
        ([only], _) => only.display().to_string(),
        (all @ [first, .., last], _) => {
            format!("{} files, {} to {},", all.len(), first.display(), last.display())
        }
    };
    format!(
        "Exported {} to {place} in {:.2} s ({}, {} stream{}).",
        rows(report.rows_exported),
        report.runtime_ms as f64 / 1000.0,
        DecimalBytes(report.bytes),
        report.streams,
        if report.streams == 1 { "" } else { "s" },
    )
}
