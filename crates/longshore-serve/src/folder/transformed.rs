//! An input transform's output as the sources of a load.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use longshore_storage::Source;

use super::Transform;
use super::files::write_list;

impl Transform {
    /// What the command prints for these files. It runs when its source is opened.
    pub fn outputs(self, files: &[Source]) -> io::Result<Vec<Source>> {
        let mut paths = Vec::new();
        for file in files {
            let refuse = |why| io::Error::other(format!("{} {why}", file.name()));
            paths.push(
                file.path().ok_or_else(|| refuse("has no path to give the command"))?.to_owned(),
            );
            if self.safe.as_ref().is_some_and(|safe| !safe.is_match(file.name())) {
                return Err(refuse("does not match the pattern of safe paths"));
            }
        }
        let list =
            (self.takes_list && !paths.is_empty()).then(|| write_list(&paths)).transpose()?;
        if let Some(list) = &list {
            paths = vec![list.path().into()];
        }
        // The list's file goes with the last source.
        let shared = Arc::new((self, list));
        let output = |(path, file): (PathBuf, &Source)| {
            let shared = shared.clone();
            Source::remote(file.name(), move |options| {
                Ok(Box::new(shared.0.start(Path::new("."), &path, options.pipe_timeout, None)?))
            })
        };
        Ok(paths.into_iter().zip(files).map(output).collect())
    }
}
