//! Copying one file or link to a temporary name.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use md5::{Digest, Md5};
use rustix::fs::OFlags;
use tempfile::TempPath;

use super::crew::Job;
use super::disk::Attributes;
use super::tree::Entry;
use super::{Error, OnDuplicate};
use crate::error::Context;
use crate::publish::{WRITE_BEHIND, md5_line_naming, write_behind};
use crate::stamp::Stamp;

const BUFFER_SIZE: usize = 256 << 10;

/// A whole file under a temporary name. Dropping it removes it.
pub(super) struct Staged {
    pub temporary: TempPath,
    pub target: PathBuf,
    pub replaces: bool,
}

/// What became of one entry.
pub(super) struct Copied {
    /// `None` if the destination has it already.
    pub file: Option<Staged>,
    pub md5: Option<Staged>,
    pub bytes: u64,
    pub lost_attributes: bool,
}

pub(super) struct Copier<'a> {
    job: &'a Job<'a>,
    buffer: Vec<u8>,
    other_buffer: Vec<u8>,
    md5: Option<Md5>,
}

impl<'a> Copier<'a> {
    pub fn new(job: &'a Job<'a>) -> Copier<'a> {
        Copier { job, buffer: vec![0; BUFFER_SIZE], other_buffer: vec![0; BUFFER_SIZE], md5: None }
    }

    pub fn copy(&mut self, entry: &Entry) -> Result<Copied, Error> {
        let Job { transfer, route, plan, journal, .. } = self.job;
        let target = route.target(entry);
        let found = plan.existing(&target)?;
        let mut copied = Copied { file: None, md5: None, bytes: 0, lost_attributes: false };
        let may_be_done = |found: &&Metadata| match transfer.on_duplicate {
            OnDuplicate::Skip => true,
            OnDuplicate::Stop => journal.is_resumed(),
            OnDuplicate::Replace => {
                journal.is_resumed() && Attributes::of(found) == Attributes::of(&entry.metadata)
            }
        };
        if let Some(found) = found.as_ref().filter(may_be_done)
            && self.is_same(entry, &target, found)?
        {
            let size = if found.is_file() { found.len() } else { 0 };
            let _ = transfer.total_bytes.try_update(Relaxed, Relaxed, |all| all.checked_sub(size));
        } else {
            self.check_may_replace(&target, found.is_some())?;
            let (temporary, kept_attributes) = match entry.metadata.is_file() {
                true => self.write_file(entry, &target)?,
                false => self.write_link(entry, &target)?,
            };
            copied.file = Some(Staged { temporary, target, replaces: found.is_some() });
            (copied.bytes, copied.lost_attributes) = (entry.metadata.len(), !kept_attributes);
        }
        let name = entry.path.to_string_lossy();
        Stamp::of(&entry.metadata).check(&name, entry.path.symlink_metadata())?;
        if let Some((target, md5)) = route.md5_target(entry).zip(self.md5.take()) {
            copied.md5 = self.write_md5(entry, target, md5)?;
        }
        Ok(copied)
    }

    fn check_may_replace(&self, target: &Path, exists: bool) -> Result<(), Error> {
        match exists && self.job.transfer.on_duplicate == OnDuplicate::Stop {
            true => Err(Error::Duplicate { name: target.display().to_string(), others: 0 }),
            false => Ok(()),
        }
    }

    /// Sizes and times can agree when contents do not, so every byte is compared.
    fn is_same(&mut self, entry: &Entry, target: &Path, found: &Metadata) -> Result<bool, Error> {
        if found.file_type() != entry.metadata.file_type() || found.len() != entry.metadata.len() {
            return Ok(false);
        }
        if found.is_symlink() {
            let [source, copy] =
                [&entry.path, target].map(|link| fs::read_link(link).doing("read", link));
            return Ok(source?.as_os_str() == copy?.as_os_str());
        }
        let (mut source, mut copy) = (self.open_source(entry)?, open(target)?);
        loop {
            let count = self.read(&mut source, entry)?;
            if count == 0 {
                self.job.disk.save_file(&copy).doing("save", target)?;
                return Ok(true);
            }
            match copy.read_exact(&mut self.other_buffer[..count]) {
                Ok(()) if self.buffer[..count] == self.other_buffer[..count] => {}
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                    return Err(crate::Error::io("read", target, error).into());
                }
                _ => return Ok(false),
            }
        }
    }

    fn write_file(&mut self, entry: &Entry, target: &Path) -> Result<(TempPath, bool), Error> {
        let (attributes, size) = (Attributes::of(&entry.metadata), entry.metadata.len());
        let mut source = self.open_source(entry)?;
        let (mut file, temporary) = self.create(target, attributes.mode)?;
        let (mut written, mut handed_to_disk) = (0, 0);
        // A file that keeps growing is not followed.
        while written <= size {
            let count = if self.md5.is_none() && size > BUFFER_SIZE as u64 {
                self.job.check_stop()?;
                // The kernel copies or shares the blocks, without passing them through here.
                io::copy(&mut (&source).take(WRITE_BEHIND), &mut file).doing("copy to", target)?
            } else {
                let count = self.read(&mut source, entry)?;
                file.write_all(&self.buffer[..count]).doing("write", target)?;
                count as u64
            };
            if count == 0 {
                break;
            }
            written += count;
            self.job.transfer.bytes.fetch_add(count, Relaxed);
            write_behind(&file, written, &mut handed_to_disk);
        }
        if written != size {
            let (name, how) =
                (entry.path.display().to_string(), if written > size { "grew" } else { "shrank" });
            return Err(crate::Error::Changed { name, how }.into());
        }
        let kept = attributes.give_to(&file).doing("set the mode and time of", target)?;
        self.job.disk.save_file(&file).doing("write", target)?;
        Ok((temporary, kept))
    }

    fn write_link(&self, entry: &Entry, target: &Path) -> Result<(TempPath, bool), Error> {
        let leads_to = fs::read_link(&entry.path).doing("read", &entry.path)?;
        let path = self.job.journal.temporary(target);
        let created = symlink(leads_to, &path).and_then(|()| TempPath::try_from_path(path));
        let temporary = created.doing("create the link", target)?;
        let kept = Attributes::of(&entry.metadata).give_to_link(&temporary);
        Ok((temporary, kept.doing("set the time of", target)?))
    }

    fn write_md5(&self, entry: &Entry, target: PathBuf, md5: Md5) -> Result<Option<Staged>, Error> {
        let name = match self.job.transfer.checksums {
            super::Checksums::Beside => Path::new(entry.below.file_name().unwrap_or_default()),
            _ => &entry.below,
        };
        let line = md5_line_naming(md5.finalize().into(), name);
        let found = self.job.plan.existing(&target)?;
        let has_length = |found: &Metadata| found.is_file() && found.len() == line.len() as u64;
        if found.as_ref().is_some_and(has_length) && fs::read(&target).is_ok_and(|it| it == line) {
            return Ok(None);
        }
        self.check_may_replace(&target, found.is_some())?;
        // A digest can give away a short secret, so it is no more readable than its file.
        let mode = Attributes::of(&entry.metadata).mode & 0o666 | 0o600;
        let (mut file, temporary) = self.create(&target, mode)?;
        file.write_all(&line)
            .and_then(|()| self.job.disk.save_file(&file))
            .doing("write", &target)?;
        Ok(Some(Staged { temporary, target, replaces: found.is_some() }))
    }

    fn create(&self, target: &Path, mode: u32) -> Result<(File, TempPath), Error> {
        let path = self.job.journal.temporary(target);
        let file = File::options().write(true).create_new(true).mode(mode).open(&path);
        Ok((file.doing("create", target)?, TempPath::try_from_path(path).doing("create", target)?))
    }

    fn open_source(&mut self, entry: &Entry) -> Result<File, Error> {
        self.md5 = self.job.route.md5_root.as_ref().map(|_| Md5::new());
        open(&entry.path)
    }

    /// Reads the next part of the source into the buffer and the digest.
    fn read(&mut self, source: &mut File, entry: &Entry) -> Result<usize, Error> {
        self.job.check_stop()?;
        let count = source.read(&mut self.buffer).doing("read", &entry.path)?;
        if let Some(md5) = &mut self.md5 {
            md5.update(&self.buffer[..count]);
        }
        Ok(count)
    }
}

/// If a link or a pipe has taken the file's place, this neither follows it nor waits for it.
fn open(path: &Path) -> Result<File, Error> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    Ok(File::options().read(true).custom_flags(flags).open(path).doing("read", path)?)
}
