//! A server's temporary folder, and the watchdog that clears it away.
//!
//! The watchdog is a shell that waits for a pipe to close. Dropping the folder closes it, and so
//! does the end of this process, however that comes.

use std::fs::{self, Permissions};
use std::io::{self, PipeWriter};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const WATCHDOG: &str =
    r#"trap '' HUP INT TERM; read -r _; "$1" stop -D "$2/data" -m immediate; rm -rf "$2""#;

pub(crate) struct ServerFolder {
    path: PathBuf,
    /// The user and group to run as, when this process is root, which PostgreSQL refuses.
    account: Option<(u32, u32)>,
    lifeline: Option<PipeWriter>,
    watchdog: Child,
}

impl ServerFolder {
    pub fn create(pg_ctl: &Path) -> io::Result<ServerFolder> {
        let folder = tempfile::Builder::new()
            .prefix("longshore-pg-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let is_root = folder.path().metadata()?.uid() == 0;
        let account = if is_root { Some((id_of_nobody("-u")?, id_of_nobody("-g")?)) } else { None };
        give_to(account, folder.path())?;

        let (watched, lifeline) = io::pipe()?;
        let watchdog = run_as(account, &mut Command::new("/bin/sh"))
            .args(["-c", WATCHDOG, "longshore-watchdog"])
            .args([pg_ctl, folder.path()])
            .stdin(watched)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(ServerFolder { path: folder.keep(), account, lifeline: Some(lifeline), watchdog })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file that only the server's user may read.
    pub fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        fs::write(path, contents)?;
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        give_to(self.account, path)
    }

    /// Runs a program as the server's user.
    pub fn run(&self, command: &mut Command) -> io::Result<()> {
        // The program holds the pipe open too, so the watchdog never acts on a half-started server.
        if let Some(lifeline) = &self.lifeline {
            command.stdin(lifeline.try_clone()?);
        }
        let problem = match run_as(self.account, command).output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => error.to_string(),
        };
        let user = if self.account.is_some() { " as the user nobody" } else { "" };
        let program = command.get_program().display();
        Err(io::Error::other(format!("cannot run {program}{user}: {problem}")))
    }
}

impl Drop for ServerFolder {
    fn drop(&mut self) {
        self.lifeline = None;
        let _ = self.watchdog.wait();
    }
}

fn run_as(account: Option<(u32, u32)>, command: &mut Command) -> &mut Command {
    if let Some((user, group)) = account {
        command.uid(user).gid(group);
    }
    // A server takes defaults from these, and on macOS refuses to start without a locale.
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"PG") {
            command.env_remove(name);
        }
    }
    command.env("LC_ALL", "C").current_dir("/")
}

fn give_to(account: Option<(u32, u32)>, path: &Path) -> io::Result<()> {
    account.map_or(Ok(()), |(user, group)| chown(path, Some(user), Some(group)))
}

fn id_of_nobody(flag: &str) -> io::Result<u32> {
    let output = Command::new("id").args([flag, "nobody"]).output()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().map_err(|_| {
        io::Error::other("PostgreSQL will not run as root, and there is no user named nobody")
    })
}
