//! The second walk: one thread lists, several copy, and the caller's gives the files their names.

use std::io;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::disk::Disk;
use super::file::{Copied, Copier, Staged};
use super::journal::Journal;
use super::plan::{Plan, Tally};
use super::route::Route;
use super::tree::Entry;
use super::{Error, Outcome, Transfer};

/// A worker takes files until they reach one of these. Neighbours then go to the same worker, and
/// workers seldom wait for each other's hold on a folder.
const LOT_FILES: usize = 128;
const LOT_BYTES: u64 = 4 << 20;

/// Finished files get their names when they reach one of these, which bounds what a kill wastes.
const BATCH_FILES: usize = 4096;
const BATCH_BYTES: u64 = 256 << 20;
const BATCH_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Job<'a> {
    pub transfer: &'a Transfer<'a>,
    pub route: &'a Route<'a>,
    pub plan: &'a Plan,
    pub journal: &'a Journal,
    pub disk: Disk,
    /// The first failure, which stops all threads.
    failure: OnceLock<Error>,
}

pub(super) fn copy(
    transfer: &Transfer,
    route: &Route,
    plan: &Plan,
    journal: &Journal,
    outcome: &mut Outcome,
) -> Result<Disk, Error> {
    let job =
        Job { transfer, route, plan, journal, disk: Disk::new(plan), failure: OnceLock::new() };
    thread::scope(|scope| {
        let job = &job;
        let (listed, lots) = bounded(transfer.threads);
        // Enough for the workers to carry on while a batch goes to disk.
        let (done, finished) = bounded(BATCH_FILES / LOT_FILES);
        scope.spawn(move || job.note(job.list(&listed)));
        for (lots, done) in vec![(lots, done); transfer.threads] {
            scope.spawn(move || job.note(job.work(&lots, &done)));
        }
        job.note(job.publish(&finished, outcome));
        drop(finished);
    });
    job.failure.into_inner().map_or(Ok(job.disk), Err)
}

impl Job<'_> {
    pub fn check_stop(&self) -> Result<(), Error> {
        match self.failure.get().is_some() || (self.transfer.stopped)() {
            true => Err(Error::Stopped),
            false => Ok(()),
        }
    }

    fn note(&self, result: Result<(), Error>) {
        if let Err(error) = result {
            let _ = self.failure.set(error);
        }
    }

    fn list(&self, lots: &Sender<Vec<Entry>>) -> Result<(), Error> {
        let changed = || {
            let name = self.transfer.source.display().to_string();
            crate::Error::Changed { name, how: "had files added, changed or removed" }.into()
        };
        let (mut tally, mut lot, mut bytes) = (Tally::default(), Vec::new(), 0);
        // Few files are shared out evenly.
        let most_files = (self.plan.tally.files / self.transfer.threads).clamp(1, LOT_FILES);
        self.route.tree.walk(|entry| {
            let target = self.route.target(&entry);
            let folder = if entry.metadata.is_dir() { Some(&*target) } else { target.parent() };
            if !folder.is_some_and(|folder| self.plan.folders.has(folder)) {
                return Err(changed());
            }
            if entry.metadata.is_dir() {
                return Ok(());
            }
            tally.add(&entry);
            bytes += entry.metadata.len();
            lot.push(entry);
            if lot.len() == most_files || bytes >= LOT_BYTES {
                bytes = 0;
                lots.send(std::mem::take(&mut lot)).map_err(|_| Error::Stopped)?;
            }
            Ok(())
        })?;
        if tally != self.plan.tally {
            return Err(changed());
        }
        lots.send(lot).map_err(|_| Error::Stopped)
    }

    fn work(&self, lots: &Receiver<Vec<Entry>>, done: &Sender<Vec<Copied>>) -> Result<(), Error> {
        let mut copier = Copier::new(self);
        for lot in lots {
            let copied =
                lot.iter().map(|entry| self.check_stop().and_then(|()| copier.copy(entry)));
            done.send(copied.collect::<Result<_, _>>()?).map_err(|_| Error::Stopped)?;
        }
        Ok(())
    }

    fn publish(
        &self,
        finished: &Receiver<Vec<Copied>>,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let mut is_over = false;
        while !is_over {
            let (mut batch, mut bytes, due) = (Vec::new(), 0, Instant::now() + BATCH_WAIT);
            while batch.len() < BATCH_FILES && bytes < BATCH_BYTES {
                let lot = finished.recv_deadline(due);
                is_over = matches!(lot, Err(RecvTimeoutError::Disconnected));
                let Ok(lot) = lot else { break };
                bytes += lot.iter().map(|copied| copied.bytes).sum::<u64>();
                batch.extend(lot);
            }
            self.check_stop()?;
            if batch.iter().any(|copied| copied.file.is_some() || copied.md5.is_some()) {
                self.disk.save_files()?;
            }
            for Copied { file, md5, lost_attributes, .. } in batch {
                outcome.lost_attributes |= lost_attributes;
                match file {
                    Some(file) => {
                        let replaces = file.replaces;
                        rename(file, outcome)?;
                        outcome.copied += 1;
                        outcome.replaced += usize::from(replaces);
                    }
                    None => outcome.skipped += 1,
                }
                md5.map_or(Ok(()), |md5| rename(md5, outcome))?;
            }
        }
        Ok(())
    }
}

fn rename(
    Staged { temporary, target, replaces }: Staged,
    outcome: &mut Outcome,
) -> Result<(), Error> {
    let renamed =
        if replaces { temporary.persist(&target) } else { temporary.persist_noclobber(&target) };
    renamed.map_err(io::Error::from).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::Obstacle(format!(
            "{} appeared during the copy; something else writes there, or the destination does \
             not tell upper from lower case",
            target.display()
        )),
        _ => crate::Error::io("create", &target, error).into(),
    })?;
    outcome.changed = true;
    Ok(())
}
