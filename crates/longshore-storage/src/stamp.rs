use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;

use crate::error::Error;
use crate::paths::is_absent;

/// What tells, without reading a file, that it is still the one that was found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    pub size: u64,
    identity: (u64, u64),
    modified: (i64, i64),
    status_changed: (i64, i64),
    links: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        Stamp {
            size: metadata.len(),
            identity: (metadata.dev(), metadata.ino()),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            status_changed: (metadata.ctime(), metadata.ctime_nsec()),
            links: metadata.nlink(),
        }
    }

    pub fn check(&self, name: &str, now: io::Result<Metadata>) -> Result<(), Error> {
        let how = match now.map(|metadata| Stamp::of(&metadata)) {
            Err(error) if is_absent(&error) => "was moved or removed",
            Err(error) => return Err(Error::io("read", name, error)),
            Ok(now) if now.identity != self.identity => "was replaced",
            Ok(now) if now.size > self.size => "grew",
            Ok(now) if now.size < self.size => "shrank",
            Ok(now) if now.modified != self.modified => "was modified",
            // Removing another source that is a hard link to this one changes the status too.
            Ok(now) if now.status_changed != self.status_changed && now.links == self.links => {
                "was modified, or had its owner or mode set,"
            }
            Ok(_) => return Ok(()),
        };
        Err(Error::Changed { name: name.into(), how })
    }
}
