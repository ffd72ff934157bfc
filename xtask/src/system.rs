//! Finding and running programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs a command on this terminal, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

pub fn is_on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

pub fn without_variables(mut command: Command, prefixes: &[&str]) -> Command {
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command
}

pub fn cargo() -> Command {
    let command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // Build scripts watch the variables that `cargo run` set for this program, and would run again.
    without_variables(command, &["CARGO_PKG_", "CARGO_MANIFEST_"])
}

/// Cargo's target folder, wherever that is configured to be.
pub fn target_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    program.ancestors().nth(2).map(Path::to_owned).context("run this as `cargo xtask`")
}

/// The binary that `LONGSHORE_BIN` names, or else a fresh release build.
pub fn longshore_binary() -> Result<PathBuf> {
    if let Some(path) = env::var_os("LONGSHORE_BIN") {
        return Path::new(&path).canonicalize().context("cannot find LONGSHORE_BIN");
    }
    run(cargo().args(["build", "--release", "--package", "longshore"]))?;
    Ok(target_folder()?.join("release/longshore"))
}
