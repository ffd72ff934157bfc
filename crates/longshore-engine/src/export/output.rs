//! Where the finished bytes go: files that appear together, or a pipe.

use std::io::Write;
use std::path::PathBuf;

use crossbeam_channel::{Receiver, SendTimeoutError, Sender};
use longshore_storage::OutputFile;
use longshore_storage::publish::{Draft, Series};

use crate::control::{TICK, receive};
use crate::{Control, Error, Stop};

/// Each lane, one for each folder, has one file open at a time. Dropping it publishes nothing.
pub(super) trait Output: Send {
    /// Appends to the lane's file, starting one if it has none.
    fn write(&mut self, lane: usize, bytes: &[u8]) -> Result<(), Error>;

    fn end_file(&mut self, lane: usize) -> Result<(), Error>;

    /// Makes the ended files visible, and returns their paths.
    fn publish(self: Box<Self>) -> Result<Vec<PathBuf>, Error>;
}

pub(super) struct Files {
    drafts: Vec<Option<Draft>>,
    series: Series,
}

impl Files {
    pub fn new(series: Series, lanes: usize) -> Files {
        Files { drafts: (0..lanes).map(|_| None).collect(), series }
    }

    fn take_draft(&mut self, lane: usize) -> Result<Draft, Error> {
        Ok(self.drafts[lane].take().map_or_else(|| self.series.start(lane), Ok)?)
    }
}

impl Output for Files {
    fn write(&mut self, lane: usize, bytes: &[u8]) -> Result<(), Error> {
        let draft = self.take_draft(lane)?;
        Ok(self.drafts[lane].insert(draft).write(bytes)?)
    }

    fn end_file(&mut self, lane: usize) -> Result<(), Error> {
        let draft = self.take_draft(lane)?;
        Ok(self.series.add(lane, draft)?)
    }

    fn publish(self: Box<Self>) -> Result<Vec<PathBuf>, Error> {
        Ok(self.series.publish()?)
    }
}

/// A pipe may block for ever, so a thread that can be abandoned writes to it.
pub(super) struct Pipe {
    blocks: Sender<Vec<u8>>,
    outcome: Receiver<Result<(), Error>>,
    stop: Stop,
}

impl Pipe {
    /// Waits for a named pipe's reader.
    pub fn open(path: PathBuf, control: &Control) -> Result<Pipe, Error> {
        let mut file = control.interruptibly(move || Ok(OutputFile::create(&path, false)?))?;
        let (blocks, queue) = crossbeam_channel::bounded::<Vec<u8>>(2);
        let (done, outcome) = crossbeam_channel::bounded(1);
        std::thread::spawn(move || {
            let written = queue.into_iter().try_for_each(|block| file.write_all(&block));
            let written = written.map_err(|error| Error::Output(error.to_string()));
            let finished = written.and_then(|()| Ok(file.finish()?));
            drop(file);
            done.send(finished)
        });
        Ok(Pipe { blocks, outcome, stop: control.stop.clone() })
    }
}

impl Output for Pipe {
    fn write(&mut self, _: usize, bytes: &[u8]) -> Result<(), Error> {
        let mut block = bytes.to_vec();
        loop {
            match self.blocks.send_timeout(block, TICK) {
                Ok(()) => return Ok(()),
                Err(SendTimeoutError::Timeout(_)) if self.stop.is_stopped() => {
                    return Err(Error::Stopped);
                }
                Err(SendTimeoutError::Timeout(unsent)) => block = unsent,
                Err(SendTimeoutError::Disconnected(_)) => {
                    return await_end(&self.outcome, &self.stop);
                }
            }
        }
    }

    fn end_file(&mut self, _: usize) -> Result<(), Error> {
        Ok(())
    }

    fn publish(self: Box<Self>) -> Result<Vec<PathBuf>, Error> {
        drop(self.blocks);
        await_end(&self.outcome, &self.stop).map(|()| Vec::new())
    }
}

/// Another stream may have taken the thread's error already.
fn await_end(outcome: &Receiver<Result<(), Error>>, stop: &Stop) -> Result<(), Error> {
    receive(outcome, stop, || Ok(()))?.unwrap_or(Err(Error::Stopped))
}
