//! Working through sources' chunks on all cores, in flat memory.

use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use longshore_formats::{Chunk, ReadError};
use longshore_storage::Source;

use super::Survey;
use crate::Error;

/// Hands chunks to the workers, each with a `T` that says how to read it.
pub(super) struct Dealer<'a, T> {
    survey: &'a Survey<'a>,
    work: Sender<(T, Chunk)>,
    buffers: Receiver<Vec<u8>>,
}

impl Survey<'_> {
    /// Runs `work` on each chunk that `read` deals, and gives the threads' states. `work` hands
    /// the chunk back, for its memory.
    pub(super) fn scan<T: Send, State: Send>(
        &self,
        state: impl Fn() -> State + Sync,
        work: impl Fn(&mut State, &T, Chunk) -> Chunk + Sync,
        read: impl FnOnce(Dealer<T>) -> Result<(), Error>,
    ) -> Result<Vec<State>, Error> {
        let cores = || thread::available_parallelism().map_or(1, |cores| cores.get().min(16));
        let threads = self.job.run.threads.map_or_else(cores, usize::from);
        let (sender, chunks) = bounded::<(T, Chunk)>(2 * threads);
        let (recycle, buffers) = unbounded();
        let run = |chunks: Receiver<(T, Chunk)>| {
            let mut state = state();
            for (how, chunk) in chunks {
                let chunk = work(&mut state, &how, chunk);
                // One huge record must not keep its memory.
                if chunk.bytes.capacity() <= 8 * self.job.batch_size() {
                    let _ = recycle.send(chunk.bytes);
                }
            }
            state
        };
        thread::scope(|scope| {
            // Only workers hold the queue, so that dealing fails if they are gone.
            let queues = std::iter::repeat_n(chunks, threads);
            let workers: Vec<_> = queues.map(|chunks| scope.spawn(move || run(chunks))).collect();
            read(Dealer { survey: self, work: sender, buffers })?;
            Ok(workers.into_iter().map(|it| it.join().expect("no worker panics")).collect())
        })
    }
}

impl<T: Clone> Dealer<'_, T> {
    /// Deals what `next` cuts, given a size and a buffer. Gives the bytes of text that were read
    /// if a glance left some unread.
    pub fn deal(
        &self,
        source: &Source,
        how: T,
        mut next: impl FnMut(usize, Vec<u8>) -> Result<Option<Chunk>, ReadError>,
    ) -> Result<Option<u64>, Error> {
        let Survey { job, control, glance, .. } = self.survey;
        let limit = glance.as_ref().map_or(u64::MAX, |glance| glance.limit);
        let mut read = 0;
        while let Some(chunk) = next(job.batch_size(), self.buffers.try_recv().unwrap_or_default())
            .map_err(|error| Error::in_source(source.name(), error))?
        {
            if read >= limit {
                return Ok(Some(read));
            }
            read = chunk.offset + chunk.bytes.len() as u64;
            if control.stop.is_stopped() || self.work.send((how.clone(), chunk)).is_err() {
                return Err(Error::Stopped);
            }
        }
        Ok(None)
    }
}
