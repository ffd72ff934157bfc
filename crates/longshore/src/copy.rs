//! `longshore copy`.

use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use longshore_engine::copy::{CopyJob, copy};
use longshore_engine::{Control, Report, Status};

use crate::cli::OutputOptions;
use crate::task::Task;

pub const EXAMPLES: &str = "\
Examples:
  longshore copy orders.csv.gz /mnt/archive/
  longshore copy inbox /mnt/archive/inbox --on-duplicate skip
  longshore copy 'inbox/*.pdf' outbox --md5-folder sums --modified-after 24h
  longshore copy inbox outbox --start-marker inbox/READY --marker-wait 1h --success-marker outbox/DONE";

#[derive(Args)]
pub struct CopyCommand {
    #[command(flatten)]
    pub job: CopyJob,

    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,
}

impl Task for CopyCommand {
    fn inputs(&self) -> &[String] {
        std::slice::from_ref(&self.job.source)
    }

    fn run(&self, control: &Control) -> Report {
        let mut job = self.job.clone();
        job.own_files.extend(self.output.report.clone());
        copy(&job, control)
    }

    fn summary(&self, report: &Report) -> String {
        match &report.error {
            Some(error) if report.status == Status::Failed => {
                format!("error: {error}\nNothing was copied.")
            }
            Some(error) => format!("error: {error}"),
            None => format!(
                "Copied {} file{} to {} in {:.2} s ({}){}.",
                HumanCount(report.files as u64),
                if report.files == 1 { "" } else { "s" },
                self.job.destination.display(),
                report.runtime_ms as f64 / 1000.0,
                DecimalBytes(report.bytes),
                match report.files_skipped {
                    0 => String::new(),
                    skipped => format!("; {} already there", HumanCount(skipped as u64)),
                }
            ),
        }
    }
}
