//! The connection service file, `pg_service.conf`.

use std::fs;
use std::path::{Path, PathBuf};

use super::keywords::{self, Settings};
use super::{Environment, in_home};

const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// Fills what is still unset from the first file that defines the service, if one is named.
pub fn fill(settings: &mut Settings, environment: Environment) -> Result<(), String> {
    if let Some(service) = environment("PGSERVICE") {
        settings.fill("service", service);
    }
    let Some(service) = settings.get("service").map(str::to_owned) else { return Ok(()) };

    let personal = environment("PGSERVICEFILE")
        .map(PathBuf::from)
        .or_else(|| in_home(environment, ".pg_service.conf").filter(|file| file.exists()));
    let folder = environment("PGSYSCONFDIR").unwrap_or_else(|| SYSTEM_FOLDER.into());
    let system = Some(Path::new(&folder).join("pg_service.conf")).filter(|file| file.exists());
    for file in personal.iter().chain(&system) {
        let found = fill_from_file(settings, &service, file)
            .map_err(|why| format!("service file {}: {why}", file.display()))?;
        if found {
            return Ok(());
        }
    }
    Err(format!(
        "the service \"{service}\" is not defined; add [{service}] to ~/.pg_service.conf, \
         or name its file with PGSERVICEFILE"
    ))
}

fn fill_from_file(settings: &mut Settings, service: &str, file: &Path) -> Result<bool, String> {
    let text = fs::read_to_string(file).map_err(|error| error.to_string())?;
    let header = format!("[{service}]");
    let mut lines = text.lines().map(str::trim_ascii).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(&header)) {
        return Ok(false);
    }
    for (line, number) in lines.take_while(|(line, _)| !line.starts_with('[')) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match line.split_once('=').map(|(name, value)| (keywords::known(name), value)) {
            Some((Some("service"), _)) => {
                return Err(format!("line {number} names another service; copy its settings here"));
            }
            Some((Some(keyword), value)) => settings.fill(keyword, value.into()),
            _ => {
                return Err(format!(
                    "line {number} must be keyword=value, with a known connection keyword \
                     and no space before the ="
                ));
            }
        }
    }
    Ok(true)
}
