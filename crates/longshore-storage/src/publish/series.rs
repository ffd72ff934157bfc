//! The files of one export, which take their names together or not at all.
//!
//! They are written in a hidden staging folder beside their final place. Its lock keeps a second
//! job off the same names, and shows the next job that what a killed one left can be cleared.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::draft::{Draft, Finished, md5_line, md5_path};
use crate::error::{Context, Error};
use crate::paths::{create_parents, or_current, parent_of, sync_parent, tagged};

const PART_TAG: &str = "part-";

/// How a series' files are named after the path given for each folder, such as `out/x.csv.gz`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    /// One file at that path.
    Single,
    /// `x.part-00001.csv.gz` and so on, standing for a file at that path.
    Split,
    /// The same parts. A file at the path itself is someone else's.
    PartsOnly,
}

/// Dropping it removes whatever was not published.
#[derive(Debug)]
pub struct Series {
    finished: Vec<Finished>,
    places: Vec<Place>,
    naming: Naming,
    overwrite: bool,
    with_md5: bool,
    started: usize,
    /// Those of the files being replaced, which may be stricter than the umask's.
    permissions: Option<Permissions>,
}

#[derive(Debug)]
struct Place {
    path: PathBuf,
    staging: PathBuf,
    /// The folders made for this job, innermost first.
    made: Vec<PathBuf>,
    _lock: File,
}

impl Series {
    /// Claims the names, making any missing folders. Earlier files are an error unless `overwrite`.
    pub fn begin(
        paths: &[PathBuf],
        naming: Naming,
        overwrite: bool,
        with_md5: bool,
    ) -> Result<Series, Error> {
        let (finished, places) = (Vec::new(), Vec::new());
        let mut series =
            Series { finished, places, naming, overwrite, with_md5, started: 0, permissions: None };
        for path in paths {
            // A link stays a link, as it does under a shell's `>`.
            let is_link = naming == Naming::Single && path.is_symlink();
            let path =
                if is_link { path.canonicalize().doing("follow", path)? } else { path.into() };
            series.places.push(Place::claim(path)?);
        }
        let earlier = series.earlier_files()?;
        let first = earlier.first().and_then(|(_, path)| path.metadata().ok());
        series.permissions = first.map(|found| found.permissions());
        Ok(series)
    }

    /// Starts the next file, in the folder of the path with this index.
    pub fn start(&mut self, place: usize) -> Result<Draft, Error> {
        let place = &self.places[place];
        self.started += 1;
        let path = match self.naming {
            Naming::Single => place.path.clone(),
            _ => tagged(&place.path, &format!("{PART_TAG}{:05}", self.started)),
        };
        let draft = Draft::create(&path, &place.staging, self.with_md5)?;
        self.permissions.clone().map_or(Ok(()), |mode| draft.set_permissions(mode))?;
        Ok(draft)
    }

    /// Takes back a complete file that was started in this place.
    pub fn add(&mut self, place: usize, draft: Draft) -> Result<(), Error> {
        let file = draft.finish()?;
        let digest = file.md5().map(|digest| (digest, file.path().to_owned()));
        self.finished.push(file);
        if let Some((digest, path)) = digest {
            let mut sum = Draft::create(&md5_path(&path), &self.places[place].staging, false)?;
            sum.write(&md5_line(digest, &path))?;
            self.finished.push(sum.finish()?);
        }
        Ok(())
    }

    /// Puts the new files in place of all earlier ones, or else leaves those as they were.
    /// Returns their paths, without the `.md5` files.
    pub fn publish(mut self) -> Result<Vec<PathBuf>, Error> {
        let (mut aside, mut published) = (Vec::new(), Vec::new());
        if let Err(error) = self.exchange(&mut aside, &mut published) {
            published.iter().for_each(|path| drop(fs::remove_file(path)));
            aside.iter().for_each(|(kept, path)| drop(fs::rename(kept, path)));
            return Err(error);
        }
        let mut files: Vec<_> = published.into_iter().step_by(1 + self.with_md5 as usize).collect();
        files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        Ok(files)
    }

    fn exchange(
        &mut self,
        aside: &mut Vec<(PathBuf, PathBuf)>,
        published: &mut Vec<PathBuf>,
    ) -> Result<(), Error> {
        // A lone file replaces its namesake in one step, so the name is never missing.
        let lone =
            if let [only] = &self.finished[..] { Some(only.path().to_owned()) } else { None };
        for (place, path) in self.earlier_files()? {
            let kept = place.staging.join(format!("earlier-{}", aside.len()));
            if lone.as_ref() != Some(&path) || fs::hard_link(&path, &kept).is_err() {
                fs::rename(&path, &kept).doing("replace", &path)?;
            }
            aside.push((kept, path));
        }
        for file in self.finished.drain(..) {
            let path = file.path().to_owned();
            file.publish(self.overwrite)?;
            published.push(path);
        }
        self.places.iter().try_for_each(|place| sync_parent(&place.path))
    }

    /// What an earlier export to the same paths left, however it was split.
    fn earlier_files(&self) -> Result<Vec<(&Place, PathBuf)>, Error> {
        let mut earlier = Vec::new();
        for place in &self.places {
            let mut found = place.parts().doing("list", parent_of(&place.path))?;
            if self.naming != Naming::PartsOnly {
                found.extend([place.path.clone(), md5_path(&place.path)]);
            }
            found.sort();
            for path in found {
                let name = path.display().to_string();
                match path.symlink_metadata() {
                    Err(_) => {}
                    Ok(_) if !self.overwrite => return Err(Error::Exists { name }),
                    Ok(it) if it.is_dir() => {
                        return Err(Error::NotAFile { action: "replace", name });
                    }
                    Ok(_) => earlier.push((place, path)),
                }
            }
        }
        Ok(earlier)
    }
}

impl Place {
    fn claim(path: PathBuf) -> Result<Place, Error> {
        let mut name = OsString::from(".");
        name.extend([path.file_name().unwrap_or_default(), OsStr::new(".longshore")]);
        let staging = path.with_file_name(name);
        let missing = parent_of(&path).ancestors().take_while(|at| !or_current(at).exists());
        let made = missing.map(PathBuf::from).collect();
        create_parents(&path, false)?;
        let open = || {
            fs::DirBuilder::new().recursive(true).create(&staging)?;
            if staging.is_symlink() {
                return Err(io::Error::other(format!("{} is a link", staging.display())));
            }
            File::open(&staging)
        };
        let lock = open().doing("create", &path)?;
        // A file system without locks goes unguarded.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::InUse { name: path.display().to_string() });
        }
        let place = Place { path, staging, made, _lock: lock };
        place.clear().doing("clear", &place.staging)?;
        Ok(place)
    }

    fn clear(&self) -> io::Result<()> {
        fs::read_dir(&self.staging)?.try_for_each(|entry| fs::remove_file(entry?.path()))
    }

    /// The numbered parts that exist, and their `.md5` files.
    fn parts(&self) -> io::Result<Vec<PathBuf>> {
        // No name holds a NUL, so it marks where the number goes.
        let pattern = tagged(&self.path, &format!("{PART_TAG}\0"));
        let mut halves = pattern.file_name().unwrap_or_default().as_bytes().split(|&b| b == 0);
        let (start, end) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
        let is_part = |name: &[u8]| {
            let number = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
            number.is_some_and(|number| number.len() >= 5 && number.iter().all(u8::is_ascii_digit))
        };
        let entries = match fs::read_dir(parent_of(&self.path)) {
            // A drop box may be written but not listed.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut parts = Vec::new();
        for entry in entries {
            let name = entry?.file_name();
            if is_part(name.as_bytes())
                || name.as_bytes().strip_suffix(b".md5").is_some_and(is_part)
            {
                parts.push(self.path.with_file_name(name));
            }
        }
        Ok(parts)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let _ = self.clear();
        // Only empty folders go, so those that got their files stay.
        let _ = [&self.staging].into_iter().chain(&self.made).try_for_each(fs::remove_dir);
    }
}

impl Drop for Series {
    fn drop(&mut self) {
        // A later place may lie in a folder that an earlier one made.
        while self.places.pop().is_some() {}
    }
}
