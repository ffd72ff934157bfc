//! Waits on pipes that end when a client leaves or a limit is reached.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::sessions::Audience;
use crate::store::Refusal;

pub(super) const GLANCE: Duration = Duration::from_millis(100);

/// One end of a named pipe, or of a command's input or output.
pub(super) struct Pipe {
    file: File,
    name: String,
    patience: Option<Duration>,
    /// Once they have left, nothing more is read: it belongs to the next query.
    audience: Option<Audience>,
}

impl Pipe {
    pub fn new(
        file: File,
        name: String,
        patience: Option<Duration>,
        audience: Option<Audience>,
    ) -> io::Result<Pipe> {
        rustix::io::ioctl_fionbio(&file, true)?;
        Ok(Pipe { file, name, patience, audience })
    }

    fn when_ready(
        &mut self,
        flags: PollFlags,
        mut call: impl FnMut(&mut File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (started, name) = (Instant::now(), &self.name);
        loop {
            let mut wanted = [PollFd::new(&self.file, flags)];
            let is_ready = poll(&mut wanted, Timespec::try_from(GLANCE).ok().as_ref()) == Ok(1);
            if self.audience.as_ref().is_some_and(Audience::has_left) {
                return Err(io::Error::other(format!("the readers of {name} hung up")));
            }
            match is_ready.then(|| call(&mut self.file)) {
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                Some(result) => return result,
                None => {}
            }
            if let Some(wait) = self.patience.filter(|wait| started.elapsed() > *wait) {
                return Err(io::Error::other(format!("nothing went through {name} for {wait:?}")));
            }
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::IN, |file| file.read(buffer))
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::OUT, |file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The pipes in use. Two statements at one end of a pipe would tear each other's rows.
#[derive(Clone, Default)]
pub(super) struct Claims(Arc<(Mutex<HashSet<End>>, Condvar)>);

/// The device, the inode, and whether it is the reading end.
type End = (u64, u64, bool);

pub(super) struct Claim(Claims, End);

impl Claims {
    pub fn claim(&self, pipe: &Metadata, is_reader: bool) -> Result<Claim, Refusal> {
        let (end, (taken, freed)) = ((pipe.dev(), pipe.ino(), is_reader), &*self.0);
        // A query that was just cancelled needs a moment to notice.
        let waited =
            freed.wait_timeout_while(taken.lock().unwrap(), 10 * GLANCE, |it| it.contains(&end));
        if !waited.unwrap().0.insert(end) {
            let who = if is_reader { "reader" } else { "writer" };
            return Err(Refusal::new(404, format!("Multiple {who} to a pipe is forbidden.")));
        }
        Ok(Claim(self.clone(), end))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let (taken, freed) = &*self.0.0;
        taken.lock().unwrap().remove(&self.1);
        freed.notify_all();
    }
}
