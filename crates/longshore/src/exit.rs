//! Exit codes, and the signals that stop a job.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use longshore_engine::{Status, Stop};
use signal_hook::consts::{SIGINT, SIGTERM};

pub fn code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Ok => 0,
        Status::Failed => 1,
        Status::WrongUsage => 2,
        Status::NeedsAttention => 3,
    })
}

/// Raised by Ctrl-C or SIGTERM, so that the job rolls back and still tells its outcome.
pub fn stop_on_signals() -> Stop {
    let raised = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, raised.clone()).expect("these signals may be handled");
    }
    raised.into()
}
