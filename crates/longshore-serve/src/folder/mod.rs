//! A folder's files and pipes as a store.

mod append;
mod files;
mod pipe;
mod root;
mod rows;
mod transform;
mod transformed;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use transform::{Direction, Transform};

use self::root::Root;
use crate::sessions::Audience;
use crate::store::{Blocks, Refusal, Sink, Store, Wish};
use crate::{Guards, Limits, Listener, Monitor, Options, Server};

/// What is served, and how.
pub struct Folder {
    root: Root,
    /// Whether writable tables may create files and append to them.
    pub is_writable: bool,
    /// Whether each batch is on disk before it is acknowledged, and not only the last.
    pub syncs_each_write: bool,
    /// The commands that a URL may name.
    pub transforms: HashMap<String, Transform>,
    /// The transforms for reading and for writing when a URL names none.
    pub usual_transforms: [Option<String>; 2],
    /// If there are any, these are read whatever a URL says, and wherever they are.
    pub fixed_paths: Vec<String>,
}

impl Folder {
    /// A folder that is only read.
    pub fn new(path: &Path) -> io::Result<Folder> {
        Ok(Folder {
            root: Root::new(path)?,
            is_writable: false,
            syncs_each_write: false,
            transforms: HashMap::new(),
            usual_transforms: [None, None],
            fixed_paths: Vec::new(),
        })
    }

    /// The absolute path, with links resolved.
    pub fn path(&self) -> &Path {
        &self.root.path
    }

    /// Keeps one of the server's own files from clients, should it be in the folder.
    pub fn withhold(&mut self, file: &Path) {
        self.root.withheld.extend(file.canonicalize());
    }

    /// Serves it until the server is dropped.
    pub fn serve(
        self,
        listener: Listener,
        guards: Guards,
        options: Options,
        monitor: Arc<Monitor>,
    ) -> io::Result<Server> {
        let (limits, pipes) = (guards.limits, pipe::Claims::default());
        let served = Served { folder: self, limits, pipes, monitor: monitor.clone() };
        Server::with_store(listener, guards, Arc::new(Arc::new(served)), options, monitor)
    }

    fn transform(&self, wish: &Wish, direction: Direction) -> Result<Option<&Transform>, Refusal> {
        let usual = &self.usual_transforms[direction as usize];
        let Some(name) = wish.transform.as_ref().or(usual.as_ref()) else { return Ok(None) };
        let invalid = |why| Refusal::new(400, format!("invalid request ({why})"));
        let transform = self.transforms.get(name).filter(|it| it.direction == direction);
        let transform = transform.ok_or_else(|| match direction {
            Direction::Input => invalid("unsupported input #transform"),
            Direction::Output => invalid("unsupported output #transform"),
        })?;
        let path = self.path().join(wish.path.trim_start_matches('/'));
        if transform.safe.as_ref().is_some_and(|safe| !safe.is_match(&path.to_string_lossy())) {
            return Err(invalid("the path does not match the transform's SAFE pattern"));
        }
        Ok(Some(transform))
    }

    fn files(&self, path: &str) -> Result<Vec<PathBuf>, Refusal> {
        match &self.fixed_paths[..] {
            [] => self.root.find(path),
            fixed => root::expand(fixed.iter().map(|path| self.path().join(path))),
        }
    }
}

struct Served {
    folder: Folder,
    limits: Limits,
    pipes: pipe::Claims,
    monitor: Arc<Monitor>,
}

impl Store for Arc<Served> {
    fn read(&self, wish: &Wish, audience: Audience) -> Result<Box<dyn Blocks>, Refusal> {
        Ok(Box::new(files::Files::open(self.clone(), wish, audience)?))
    }

    fn write(&self, wish: &Wish) -> Result<Box<dyn Sink>, Refusal> {
        if !self.folder.is_writable {
            return Err(Refusal::new(403, "this server is read-only; start it with --writable"));
        }
        append::open(self.clone(), wish)
    }

    fn list(&self, path: &str) -> Result<Vec<String>, Refusal> {
        let folder = &self.folder;
        if !folder.fixed_paths.is_empty() || folder.usual_transforms[0].is_some() {
            return Ok(vec![path.into()]);
        }
        let below = |file: &PathBuf| {
            format!("/{}", file.strip_prefix(folder.path()).unwrap_or(file).display())
        };
        Ok(folder.root.find(path)?.iter().map(below).collect())
    }
}

/// Names the file in an error of the system's.
fn failed(action: &str, path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {action} {}: {error}", path.display()))
}
