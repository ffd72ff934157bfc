//! What the user's DEST means: where the files go, what they are called and how they are packed.

use std::path::{Path, PathBuf};

use longshore_storage::Compression;
use longshore_storage::publish::{self, Naming};

use super::job::{CompressionName, ExportJob};
use crate::Error;

pub(super) enum Destination {
    /// A pipe or a device, which gets the rows as they come.
    Stream(PathBuf),
    File(PathBuf),
    Folders(Vec<PathBuf>),
}

impl Destination {
    pub fn new(job: &ExportJob) -> Result<Destination, Error> {
        if let Some((scheme, _)) = job.destinations.iter().find_map(|to| to.split_once("://")) {
            return usage(format!(
                "cannot write to {scheme}:// addresses; the database goes in --db"
            ));
        }
        let is_folder = |typed: &String| typed.ends_with('/') || Path::new(typed).is_dir();
        let destination = match &job.destinations[..] {
            [] => return usage("say where the rows go: a file, a folder or -"),
            [only] if only.is_empty() => return usage("the destination is empty"),
            [only] if only == "-" => Destination::Stream("/dev/stdout".into()),
            [only] if publish::is_stream(only.as_ref()) => Destination::Stream(only.into()),
            [only] if !is_folder(only) => Destination::File(only.into()),
            all if all.iter().all(is_folder) => {
                Destination::Folders(all.iter().map(PathBuf::from).collect())
            }
            _ => return usage("several destinations must all be folders; end a new one with /"),
        };
        let files = &job.files;
        match (&destination, &files.prefix) {
            (Destination::Stream(_), _) if files.split_size.is_some() || files.md5 => {
                usage("--split-size and --md5 need a file or a folder, not a pipe")
            }
            (Destination::Folders(_), Some(prefix)) if safe_name(prefix) != *prefix => {
                usage("--prefix takes letters, digits, _, - and, after the first, dots")
            }
            (Destination::Stream(_) | Destination::File(_), Some(_)) => {
                usage("--prefix names the files in a folder; end the destination with /")
            }
            _ => Ok(destination),
        }
    }

    fn name(&self) -> Option<&Path> {
        match self {
            Destination::Stream(path) | Destination::File(path) => Some(path),
            Destination::Folders(_) => None,
        }
    }

    /// The name's extension in lower case, less any that tells a compression.
    pub fn extension(&self) -> Option<String> {
        let name = self.name()?;
        let is_compressed = Compression::from_name(name).is_some();
        let inner = if is_compressed { Path::new(name.file_stem()?) } else { name };
        Some(inner.extension()?.to_string_lossy().to_lowercase())
    }

    /// The compression and its level.
    pub fn compression(&self, job: &ExportJob) -> Result<Option<(Compression, u32)>, Error> {
        let by_name = self.name().and_then(Compression::from_name);
        let chosen = job.files.compression.map_or(by_name, |name| match name {
            CompressionName::None => None,
            CompressionName::Gzip => Some(Compression::Gzip),
            CompressionName::Zstd => Some(Compression::Zstd),
            CompressionName::Bzip2 => Some(Compression::Bzip2),
            CompressionName::Xz => Some(Compression::Xz),
        });
        if let Some(named) = by_name.filter(|_| chosen != by_name) {
            return usage(format!("--compression contradicts the name, which says {named}"));
        }
        match (chosen, job.files.compression_level) {
            (None, None) => Ok(None),
            (None, Some(_)) => usage("--compression-level needs a compression"),
            (Some(it), Some(level)) if !it.levels().contains(&level) => {
                let (least, most) = it.levels().into_inner();
                usage(format!("--compression-level is from {least} to {most} for {it}"))
            }
            (Some(it), level) => Ok(Some((it, level.unwrap_or(it.usual_level())))),
        }
    }

    /// The path that the files of each folder are named after. `extension` suits their content.
    pub fn paths(&self, job: &ExportJob, extension: &str) -> (Vec<PathBuf>, Naming) {
        match self {
            Destination::Folders(folders) => {
                let by_source = || safe_name(job.table.as_deref().unwrap_or("query"));
                let name =
                    format!("{}.{extension}", job.files.prefix.clone().unwrap_or_else(by_source));
                (folders.iter().map(|folder| folder.join(&name)).collect(), Naming::PartsOnly)
            }
            Destination::Stream(path) | Destination::File(path) => {
                let is_split = job.files.split_size.is_some();
                (vec![path.clone()], if is_split { Naming::Split } else { Naming::Single })
            }
        }
    }
}

/// The name as a file's: not hidden, in no other folder, and needing no quotes in a shell.
fn safe_name(name: &str) -> String {
    let is_safe = |character: char| character.is_alphanumeric() || "_-.".contains(character);
    let name = name.replace('"', "").replace(|character| !is_safe(character), "_");
    if name.is_empty() || name.starts_with('.') { format!("_{name}") } else { name }
}

pub(super) fn usage<T>(problem: impl Into<String>) -> Result<T, Error> {
    Err(Error::Usage(problem.into()))
}

impl ExportJob {
    /// Whether the rows leave as they come, so that a failure cannot take them back.
    pub fn is_to_a_pipe(&self) -> bool {
        matches!(Destination::new(self), Ok(Destination::Stream(_)))
    }
}
