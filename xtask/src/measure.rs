//! Measures a command's wall time, CPU time and peak memory.
//!
//! A fresh copy of this program starts the command, because a process inherits its parent's peak
//! memory, and the system adds up the use of all of a parent's children.

use std::env;
use std::ffi::OsStr;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::system;

pub const SUBCOMMAND: &str = "measure";
const MAX_RSS_UNIT: f64 = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };

#[derive(Clone, Copy)]
pub struct Usage {
    pub wall_seconds: f64,
    /// User and system time of the command and its children, but not of the database server.
    pub cpu_seconds: f64,
    /// The peak resident size of the largest process.
    pub megabytes: f64,
}

/// The start of a command for [`output`], to which the program's arguments are added.
pub fn command(program: impl AsRef<OsStr>) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(SUBCOMMAND).arg(program);
    Ok(command)
}

/// Runs a [`command`], and gives what it used and its standard output.
pub fn output(command: &mut Command) -> Result<(Usage, String)> {
    let output = command.output()?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = errors.lines().collect();
        bail!("the run failed\n{}", lines[lines.len().saturating_sub(12)..].join("\n"));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let (printed, figures) = text.rsplit_once('\n').context("no figures")?;
    let [wall_seconds, cpu_seconds, megabytes] = serde_json::from_str(figures)?;
    Ok((Usage { wall_seconds, cpu_seconds, megabytes }, printed.into()))
}

/// The other half of [`output`].
pub fn run_and_print(program: &str, arguments: &[&str]) -> Result<()> {
    let start = Instant::now();
    system::run(Command::new(program).args(arguments))?;
    let wall_seconds = start.elapsed().as_secs_f64();
    let used = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu_seconds = (used.user_time() + used.system_time()).num_microseconds() as f64 / 1e6;
    print!("\n{:?}", [wall_seconds, cpu_seconds, used.max_rss() as f64 * MAX_RSS_UNIT / 1e6]);
    Ok(())
}
