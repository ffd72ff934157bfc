use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::compression::{self, Compression};
use crate::error::{Context, Error};
use crate::fingerprint::{Fingerprint, Fingerprinter};
use crate::stamp::Stamp;
use crate::stored::Stored;

const STDIN_NAME: &str = "stdin";
const BUFFER_SIZE: u64 = 256 << 10;

/// One file or pipe, as [`find`](crate::find) found it. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Source {
    name: Arc<str>,
    /// A server has already undone the compression that the name shows.
    is_expanded: bool,
    pub(crate) kind: Arc<Kind>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    /// `below` is the path below the searched folder, which an archive keeps.
    File { path: PathBuf, below: PathBuf, stamp: Stamp },
    /// A file that has no path: a spooled pipe, or standard input redirected from a file.
    OpenFile { file: Arc<File>, start: u64, stamp: Stamp },
    /// A pipe or device; standard input if there is no path.
    Pipe { path: Option<PathBuf>, taken: AtomicBool },
    /// A file on a server. That may be a pipe there, so it is read only once.
    Remote { connect: Connect, taken: AtomicBool },
}

type Reader = Box<dyn Read + Send>;
type Open = dyn Fn(&OpenOptions) -> io::Result<Reader> + Send + Sync;

pub(crate) struct Connect(pub Box<Open>);

impl fmt::Debug for Connect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Connect")
    }
}

/// How to read a source.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// The longest wait for a pipe's writer to appear, and then for each read.
    pub pipe_timeout: Option<Duration>,
    /// The count of stored bytes read is added to this.
    pub progress: Arc<AtomicU64>,
    /// Whether to work out [`Opened::fingerprint`].
    pub fingerprint: bool,
}

/// A source that is being read.
pub struct Opened {
    /// The content, decompressed. As with any reader, a short read is not the end.
    pub reader: Box<dyn Read + Send>,
    /// The compression that the content turned out to have.
    pub compression: Option<Compression>,
    /// Set by the time `reader` ends, if it was asked for.
    pub fingerprint: Arc<OnceLock<Fingerprint>>,
}

impl Source {
    pub(crate) fn at(path: PathBuf, below: PathBuf, metadata: &Metadata) -> Source {
        let name = path.to_string_lossy().into();
        let kind = if metadata.is_file() {
            Kind::File { path, below, stamp: Stamp::of(metadata) }
        } else {
            Kind::Pipe { path: Some(path), taken: AtomicBool::new(false) }
        };
        Source { name, is_expanded: false, kind: Arc::new(kind) }
    }

    pub(crate) fn stdin() -> Result<Source, Error> {
        let file = stdin_file().doing("read", STDIN_NAME)?;
        let kind = if file.metadata().doing("read", STDIN_NAME)?.is_file() {
            open_file_kind(file).doing("read", STDIN_NAME)?
        } else {
            Kind::Pipe { path: None, taken: AtomicBool::new(false) }
        };
        Ok(Source { name: STDIN_NAME.into(), is_expanded: false, kind: Arc::new(kind) })
    }

    /// An ordinary file that the caller has opened.
    pub fn of_file(name: &str, file: File) -> Result<Source, Error> {
        let kind = open_file_kind(file).doing("read", name)?;
        Ok(Source { name: name.into(), is_expanded: false, kind: Arc::new(kind) })
    }

    /// A file that a server sends decompressed. The reader must fail if it is cut off.
    pub fn remote(
        name: &str,
        connect: impl Fn(&OpenOptions) -> io::Result<Reader> + Send + Sync + 'static,
    ) -> Source {
        let kind = Kind::Remote { connect: Connect(Box::new(connect)), taken: false.into() };
        Source { name: name.into(), is_expanded: true, kind: Arc::new(kind) }
    }

    /// The name for messages: the path as the user would write it, or `stdin`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path of a file or named pipe.
    pub fn path(&self) -> Option<&Path> {
        match &*self.kind {
            Kind::File { path, .. } => Some(path),
            Kind::OpenFile { .. } | Kind::Remote { .. } => None,
            Kind::Pipe { path, .. } => path.as_deref(),
        }
    }

    /// The size as stored, before any decompression. A pipe has none.
    pub fn size(&self) -> Option<u64> {
        match &*self.kind {
            Kind::File { stamp, .. } => Some(stamp.size),
            Kind::OpenFile { start, stamp, .. } => Some(stamp.size.saturating_sub(*start)),
            Kind::Pipe { .. } | Kind::Remote { .. } => None,
        }
    }

    /// Whether it can be opened more than once.
    pub fn is_rereadable(&self) -> bool {
        !matches!(*self.kind, Kind::Pipe { .. } | Kind::Remote { .. })
    }

    /// Whether it is an ordinary file with a path, and so can be removed or archived.
    pub fn is_file(&self) -> bool {
        matches!(*self.kind, Kind::File { .. })
    }

    /// Whether the name has a compression suffix. Only the content is proof.
    pub fn is_compressed(&self) -> bool {
        Compression::from_name(Path::new(self.name())).is_some()
    }

    /// The extension under any compression suffix, in lower case: `csv` for `x.CSV.gz`.
    pub fn extension(&self) -> Option<String> {
        let path = Path::new(self.name());
        let inner = if self.is_compressed() { Path::new(path.file_stem()?) } else { path };
        Some(inner.extension()?.to_string_lossy().to_lowercase())
    }

    /// Opens the source and looks at its first bytes, which for a pipe means waiting for them.
    pub fn open(&self, options: &OpenOptions) -> Result<Opened, Error> {
        let fingerprinter = options.fingerprint.then(Fingerprinter::default);
        let fingerprint = fingerprinter.as_ref().map(|it| it.result.clone()).unwrap_or_default();
        let stored = Stored::open(self, options, fingerprinter)?;
        // Content that is not UTF-8 would otherwise be taken for what the suffix says.
        let name = match self.is_expanded && self.is_compressed() {
            true => format!("{} (expanded)", self.name).into(),
            false => self.name.clone(),
        };
        let (reader, compression) = compression::decode(stored, &name, self.buffer_size())?;
        Ok(Opened { reader, compression, fingerprint })
    }

    /// Copies a pipe to an anonymous temporary file, and gives that as a source of the same name
    /// that can be read again. Any other source is given as it is.
    pub fn spool(&self, options: &OpenOptions) -> Result<Source, Error> {
        const SAVING: &str = "save in the temporary folder (TMPDIR) a copy of";
        if self.is_rereadable() {
            return Ok(self.clone());
        }
        let mut file = tempfile::tempfile().doing(SAVING, self.name())?;
        self.read_stored(options, |bytes| file.write_all(bytes).doing(SAVING, self.name()))?;
        let kind = file.rewind().and_then(|()| open_file_kind(file)).doing(SAVING, self.name())?;
        Ok(Source { kind: Arc::new(kind), ..self.clone() })
    }

    /// Reads the stored bytes through. A pipe must be spooled first.
    pub fn fingerprint(&self) -> Result<Fingerprint, Error> {
        if !self.is_rereadable() {
            return Err(Error::NotRereadable { name: self.name().into() });
        }
        let mut fingerprinter = Fingerprinter::default();
        self.read_stored(&OpenOptions::default(), |bytes| {
            fingerprinter.add(bytes);
            Ok(())
        })?;
        Ok(fingerprinter.finish())
    }

    /// Fails if the file has been changed, replaced or removed since it was found.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        match &*self.kind {
            Kind::File { path, stamp, .. } => stamp.check(self.name(), path.metadata()),
            Kind::OpenFile { file, stamp, .. } => stamp.check(self.name(), file.metadata()),
            Kind::Pipe { .. } | Kind::Remote { .. } => Ok(()),
        }
    }

    fn read_stored(
        &self,
        options: &OpenOptions,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let stored = Stored::open(self, options, None)?;
        let mut reader = BufReader::with_capacity(self.buffer_size(), stored);
        loop {
            let bytes = reader.fill_buf().doing("read", self.name())?;
            let count = bytes.len();
            if count == 0 {
                return Ok(());
            }
            take(bytes)?;
            reader.consume(count);
        }
    }

    /// No larger than a small file needs, as a job may have thousands.
    fn buffer_size(&self) -> usize {
        self.size().map_or(BUFFER_SIZE, |size| size.clamp(1, BUFFER_SIZE)) as usize
    }
}

/// The content of a stream that the caller has opened, as [`Source::open`] would give it.
pub fn decompress(stored: impl Read + Send + 'static, name: &str) -> Result<Reader, Error> {
    Ok(compression::decode(stored, &name.into(), BUFFER_SIZE as usize)?.0)
}

/// Standard input without the standard library's buffer.
pub(crate) fn stdin_file() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// A script may have read a first line itself, so the source starts where the file stands.
fn open_file_kind(mut file: File) -> io::Result<Kind> {
    let (start, stamp) = (file.stream_position()?, Stamp::of(&file.metadata()?));
    Ok(Kind::OpenFile { file: Arc::new(file), start, stamp })
}
