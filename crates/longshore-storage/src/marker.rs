//! The empty files by which jobs tell each other that data is ready.

use std::fs::File;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};

use crate::error::{Context, Error};
use crate::paths::{create_parents, sync, sync_parent};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Waits up to `wait` for `path` to exist, giving up early once `stopped` returns true.
pub fn wait_for_marker(
    path: &Path,
    wait: Duration,
    stopped: &dyn Fn() -> bool,
) -> Result<(), Error> {
    let start = Instant::now();
    while !path.try_exists().doing("look for the marker", path)? {
        let name = path.display().to_string();
        let left = wait.saturating_sub(start.elapsed());
        if stopped() {
            return Err(Error::Stopped { name });
        }
        if left.is_zero() {
            return Err(Error::NoMarker { name, wait });
        }
        thread::sleep(left.min(POLL_INTERVAL));
    }
    Ok(())
}

/// Creates an empty file and any missing folders. A file that is already there keeps its content
/// and gets the present time.
pub fn write_marker(path: &Path) -> Result<(), Error> {
    create_parents(path, false)?;
    // Setting an explicit time would need ownership of the file; this needs only leave to write.
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let touch = |file: File| {
        futimens(&file, &Timestamps { last_access: now, last_modification: now })?;
        sync(&file)
    };
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .and_then(touch)
        .doing("write the marker", path)?;
    sync_parent(path)
}
