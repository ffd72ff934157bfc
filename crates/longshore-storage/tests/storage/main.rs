mod compression;
mod dispose;
mod find;
mod output;
mod pipes;
mod read;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use longshore_storage::{OpenOptions, Selection, Source};

struct Folder(tempfile::TempDir);

impl Folder {
    /// A temporary folder with these files, each holding its own name.
    fn with(names: &[&str]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for name in names {
            folder.write(name, name);
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn source(&self, name: &str, contents: impl AsRef<[u8]>) -> Source {
        source_at(&self.write(name, contents))
    }
}

fn source_at(path: &Path) -> Source {
    let spec = path.to_str().unwrap().to_owned();
    longshore_storage::find(&[spec], &Selection::default()).unwrap().remove(0)
}

fn read_all(source: &Source) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.open(&OpenOptions::default())?.reader.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn rows(count: u64) -> Vec<u8> {
    (0..count).map(|n| format!("{n},row {}\n", n * n)).collect::<String>().into()
}

#[track_caller]
fn assert_fails<T>(result: Result<T, impl ToString>, words: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
