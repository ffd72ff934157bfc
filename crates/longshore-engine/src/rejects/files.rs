//! The files of rejected records, and the file of reasons beside them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use longshore_storage::{OutputFile, Source};

use super::Reject;
use crate::head::Head;
use crate::{Control, Error};

const FOLDER: &str = "longshore-rejects";

/// Sources that differ in format or header each need their own file, up to this many.
const MOST_FILES: usize = 256;

/// Where rejects go.
#[derive(Clone)]
pub(crate) enum Destination {
    Given(PathBuf),
    /// A new file with this name in the default folder, readable only by its owner.
    Default(String),
}

impl Destination {
    pub fn new(
        given: Option<&Path>,
        table: &str,
        sources: &[Source],
    ) -> Result<Destination, Error> {
        let Some(given) = given else {
            let plain = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "_");
            let extension =
                sources.first().and_then(Source::extension).filter(|extension| extension.len() < 8);
            let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
            // Without its extension, a CSV would not load again the same way.
            let extension = extension.map_or("txt".into(), |extension| plain(&extension));
            return Ok(Destination::Default(format!(
                "{}-{time}-{}.{extension}",
                plain(table),
                std::process::id()
            )));
        };
        if let Ok(real) = given.canonicalize()
            && real.is_file()
            && sources
                .iter()
                .filter_map(Source::path)
                .any(|path| path.canonicalize().is_ok_and(|path| path == real))
        {
            return Err(Error::Usage(format!(
                "--rejects names {}, which is being loaded; choose another file",
                given.display()
            )));
        }
        Ok(Destination::Given(given.into()))
    }

    /// What a wildcard or folder must not pick up.
    pub fn own_files(given: Option<&Path>) -> Vec<PathBuf> {
        let mut own = vec![PathBuf::from(FOLDER)];
        if let Some(given) = given {
            own.push(reasons_path(given));
            let numbered = (1..=MOST_FILES).map(|number| numbered(given, number));
            own.extend(numbered.take_while(|path| path.exists()));
        }
        own
    }

    fn create(&self) -> Result<OutputFile, longshore_storage::Error> {
        match self {
            Destination::Given(path) => OutputFile::create(path, false),
            // A scheduler's working folder is often read-only, and a bad row must still be kept.
            Destination::Default(name) => OutputFile::create(&Path::new(FOLDER).join(name), true)
                .or_else(|_| {
                    OutputFile::create(&std::env::temp_dir().join(format!("{FOLDER}-{name}")), true)
                }),
        }
    }
}

pub(super) struct RejectFiles {
    destination: Destination,
    records: Vec<(Arc<Head>, OutputFile)>,
    reasons: Option<OutputFile>,
}

impl RejectFiles {
    pub fn new(destination: Destination) -> RejectFiles {
        RejectFiles { destination, records: Vec::new(), reasons: None }
    }

    pub fn save(&mut self, head: &Arc<Head>, reject: &Reject) -> io::Result<()> {
        let known = self
            .records
            .iter()
            .position(|(known, _)| Arc::ptr_eq(known, head) || loads_alike(known, head));
        let index = known.map_or_else(|| self.add_file(head), Ok)?;
        let file = &mut self.records[index].1;
        file.write_all(&reject.record)?;
        if reject.lacks_line_end {
            file.write_all(&head.line_end)?;
        }
        if let Some(reasons) = &mut self.reasons {
            serde_json::to_writer(&mut *reasons, reject)?;
            reasons.write_all(b"\n")?;
        }
        Ok(())
    }

    fn add_file(&mut self, head: &Arc<Head>) -> io::Result<usize> {
        let private = matches!(self.destination, Destination::Default(_));
        let mut file = match self.records.first() {
            None => {
                let file = self.destination.create()?;
                // A device or a pipe has no "beside".
                if file.path().is_file() && !file.path().starts_with("/dev") {
                    self.reasons = Some(OutputFile::create(&reasons_path(file.path()), private)?);
                }
                file
            }
            Some(_) if self.records.len() == MOST_FILES => {
                return Err(io::Error::other(format!(
                    "they come from more than {MOST_FILES} kinds of source"
                )));
            }
            Some(_) if self.reasons.is_none() => self.destination.create()?,
            Some((_, first)) => {
                OutputFile::create(&numbered(first.path(), self.records.len() + 1), private)?
            }
        };
        file.write_all(&head.preamble)?;
        self.records.push((head.clone(), file));
        Ok(self.records.len() - 1)
    }

    pub fn discard(&mut self) -> io::Result<()> {
        let records = self.records.drain(..).map(|(_, file)| file);
        Ok(records.chain(self.reasons.take()).try_for_each(OutputFile::discard)?)
    }

    pub fn finish(&mut self, control: &Control) -> io::Result<Vec<PathBuf>> {
        for (_, file) in &mut self.records {
            file.finish()?;
            if let Some(earlier) = file.moved_aside() {
                control.note(&format!(
                    "the earlier {} is now {}",
                    file.path().display(),
                    earlier.display()
                ));
            }
        }
        self.reasons.as_mut().map(OutputFile::finish).transpose()?;
        if let (Destination::Given(path), []) = (&self.destination, &self.records[..])
            && path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0)
            && !path.starts_with("/dev")
        {
            // What an earlier run left must not pass for this run's rejects.
            for stale in [path.clone(), reasons_path(path)].iter().filter(|path| path.is_file()) {
                if let Some(earlier) =
                    OutputFile::create(stale, false)?.moved_aside().filter(|_| stale == path)
                {
                    control.note(&format!(
                        "the earlier {} is now {}",
                        path.display(),
                        earlier.display()
                    ));
                }
            }
        }
        Ok(self.records.iter().map(|(_, file)| file.path().into()).collect())
    }
}

fn loads_alike(a: &Head, b: &Head) -> bool {
    a.preamble == b.preamble
        && a.fields == b.fields
        && a.line_end == b.line_end
        && (a.format == b.format || a.is_keyed() && b.is_keyed())
}

fn reasons_path(records: &Path) -> PathBuf {
    records.with_added_extension("reasons.jsonl")
}

/// `x.csv` for the first, then `x.2.csv`.
fn numbered(first: &Path, number: usize) -> PathBuf {
    match number {
        1 => first.into(),
        _ => first
            .with_extension(number.to_string())
            .with_added_extension(first.extension().unwrap_or_default()),
    }
}
