//! `longshore load`.

use clap::Args;
use longshore_engine::job::Job;
use longshore_engine::{Control, Report};

use crate::cli::OutputOptions;
use crate::summary;
use crate::task::Task;

pub const EXAMPLES: &str = "\
Examples:
  longshore load orders.csv --table orders --db postgresql://etl@db/shop
  longshore load 'inbox/*.csv.gz' --table orders --reject-limit 100 --rejects bad.csv
  longshore load feed.dat --table items --delimiter '~|~' --columns id,-,name --no-header
  longshore load export.csv --table sales --date-format DD/MM/YYYY --decimal-comma
  psql -c 'COPY t TO STDOUT' old | longshore load - --table t --format text
  longshore load orders.csv --table orders --dry-run";

#[derive(Args)]
pub struct LoadCommand {
    #[command(flatten)]
    pub job: Job,

    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,
}

impl Task for LoadCommand {
    fn inputs(&self) -> &[String] {
        &self.job.sources
    }

    fn shows_plan(&self) -> bool {
        self.job.run.dry_run
    }

    fn run(&self, control: &Control) -> Report {
        let mut job = self.job.clone();
        job.files.own_files.extend(self.output.report.clone());
        longshore_engine::load(&job, control)
    }

    fn summary(&self, report: &Report) -> String {
        match &report.error {
            Some(error) => summary::failure(report, error),
            None => summary::success(report),
        }
    }
}
