//! `longshore copy`.

use clap::Args;
use longshore_engine::{Control, Error, Report};

use crate::cli::OutputOptions;
use crate::task::Task;

pub const EXAMPLES: &str = "";

#[derive(Args)]
pub struct CopyCommand {
    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,
}

impl Task for CopyCommand {
    fn inputs(&self) -> &[String] {
        &[]
    }

    fn run(&self, _: &Control) -> Report {
        Report::failed(Error::Usage("this command is not available yet".into()))
    }

    fn summary(&self, report: &Report) -> String {
        report.error.iter().map(ToString::to_string).collect()
    }
}
