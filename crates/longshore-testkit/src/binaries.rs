use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Where packages put each version: a parent folder, and how the version's folder name begins.
const SYSTEM_FOLDERS: &[(&str, &str)] = &[
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/lib", "postgresql"),
    ("/usr/local", "pgsql"),
    ("/opt/homebrew/opt", "postgresql@"),
    ("/usr/local/opt", "postgresql@"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql@"),
    ("/Applications/Postgres.app/Contents/Versions", ""),
];

/// The folder of PostgreSQL's server programs: `LONGSHORE_PG_BIN`, else the first on `PATH`, else
/// the newest in the usual system folders. The error is `NotFound` only if none is installed.
pub fn find_binaries() -> io::Result<PathBuf> {
    if let Some(named) = env::var_os("LONGSHORE_PG_BIN").filter(|value| !value.is_empty()) {
        return server_folder(Path::new(&named)).ok_or_else(|| {
            let named = named.display();
            io::Error::other(format!("LONGSHORE_PG_BIN is {named}, which has no PostgreSQL server"))
        });
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .find_map(|folder| server_folder(&folder))
        .or_else(newest_in_system_folders)
        .ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::NotFound,
                "no PostgreSQL server is installed: run `cargo xtask test`, which installs one, \
                 or set LONGSHORE_PG_BIN to the folder that holds initdb",
            )
        })
}

/// Follows a link to `initdb`, as the other programs are beside the real one.
fn server_folder(folder: &Path) -> Option<PathBuf> {
    let real = folder.join("initdb").canonicalize().ok()?.parent()?.to_owned();
    ["pg_ctl", "postgres"].iter().all(|name| real.join(name).is_file()).then_some(real)
}

fn newest_in_system_folders() -> Option<PathBuf> {
    let installed = SYSTEM_FOLDERS.iter().flat_map(|(parent, prefix)| {
        fs::read_dir(parent).into_iter().flatten().flatten().filter_map(move |entry| {
            let name = entry.file_name();
            let version: u32 = name.to_str()?.strip_prefix(prefix)?.parse().unwrap_or(0);
            Some((version, server_folder(&entry.path().join("bin"))?))
        })
    });
    installed.max().map(|(_, folder)| folder)
}
