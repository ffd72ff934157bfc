//! `longshore inspect`.

use std::process::ExitCode;

use clap::Args;

pub const EXAMPLES: &str = "";

#[derive(Args)]
pub struct InspectCommand {}

pub fn run(_: &InspectCommand) -> ExitCode {
    crate::output::say("this command is not available yet");
    ExitCode::from(2)
}
