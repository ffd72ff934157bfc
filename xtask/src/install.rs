//! Installs the system's PostgreSQL package, without starting a server of its own.

use std::io::ErrorKind;
use std::process::Command;

use anyhow::{Context, Result};
use longshore_testkit::find_binaries;

use crate::system;

/// Debian's package creates and starts a cluster unless told not to.
const APT: &str = "\
setting=/etc/postgresql-common/createcluster.d/longshore.conf
trap 'rm -f $setting' EXIT
mkdir -p /etc/postgresql-common/createcluster.d
echo 'create_main_cluster = false' > $setting
apt-get update || true
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql";

/// Each package manager, and the script that installs the server and psql with it.
const INSTALLERS: &[(&str, &str)] = &[
    ("apt-get", APT),
    ("dnf", "dnf install -y postgresql-server postgresql-contrib"),
    ("zypper", "zypper --non-interactive install postgresql-server postgresql-contrib"),
    ("pacman", "pacman -S --noconfirm --needed postgresql"),
    ("apk", "apk add postgresql postgresql-contrib"),
    ("brew", "brew install postgresql@18"),
];

pub fn ensure_postgres() -> Result<()> {
    match find_binaries() {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        result => return Ok(result.map(drop)?),
    }
    const REMEDY: &str =
        "install PostgreSQL 12 or later, or set LONGSHORE_PG_BIN to its bin folder";
    let &(manager, script) =
        INSTALLERS.iter().find(|(manager, _)| system::is_on_path(manager)).context(REMEDY)?;
    eprintln!("No PostgreSQL server was found. Installing one with:\n\n{script}\n");

    let needs_sudo = manager != "brew" && !nix::unistd::geteuid().is_root();
    let mut command = Command::new(if needs_sudo { "sudo" } else { "sh" });
    system::run(command.args(needs_sudo.then_some("sh")).args(["-ec", script])).context(REMEDY)?;
    find_binaries().ok().map(drop).context(REMEDY)
}
