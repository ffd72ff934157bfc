//! The reading half of a load: one thread cuts the sources, and several convert the chunks.
//!
//! Batches come out in source order. The threads are never joined, since a pipe may block one
//! for ever; they end when the feed is dropped.

use std::sync::{Arc, OnceLock};

use crossbeam_channel::{Receiver, Sender, bounded};
use longshore_postgres::Stop;
use longshore_postgres::commit::SourceRange;
use longshore_storage::{Fingerprint, Source};

use crate::Error;
use crate::control::receive;
use crate::convert::{Batch, Converter, Coverage, Layout, Piece, Recipe, Scope};
use crate::head::{Head, Started, Starter};

type Converted = Result<Batch, Error>;

/// What a pass reads, and how.
pub(crate) struct Reading {
    pub sources: Arc<[Source]>,
    /// The first source, if planning has already started it.
    pub first: Option<Started>,
    pub starter: Starter,
    pub recipe: Arc<Recipe>,
    /// What an earlier run already loaded.
    pub loaded: Arc<[SourceRange]>,
}

/// What is known once every source has been read.
#[derive(Default)]
pub(crate) struct Summary {
    pub pieces: u64,
    /// Lines above the sources' first rows.
    pub skipped: u64,
    /// One for each source, if they were asked for.
    pub fingerprints: Vec<Fingerprint>,
}

pub(crate) struct Feed {
    batches: Receiver<Receiver<Converted>>,
    summary: Arc<OnceLock<Summary>>,
    chunk_buffers: Pool,
    row_buffers: Pool,
}

impl Feed {
    pub fn start(reading: Reading, threads: usize, streams: usize) -> Feed {
        let ahead = 2 * threads + streams;
        let (ordered, batches) = bounded(ahead);
        let (work, pieces) = bounded::<(Piece, Sender<Converted>)>(ahead);
        let size = reading.starter.job.batch_size();
        let (chunk_buffers, row_buffers) = (Pool::new(size), Pool::new(size));
        for _ in 0..threads {
            let (pieces, row_buffers) = (pieces.clone(), row_buffers.clone());
            std::thread::spawn(move || {
                let mut converter = Converter::default();
                for (piece, result) in pieces {
                    let _ = result.send(converter.convert(piece, row_buffers.take()));
                }
            });
        }
        let summary = Arc::new(OnceLock::new());
        let cutter = Cutter {
            ordered,
            work,
            buffers: chunk_buffers.clone(),
            layouts: Vec::new(),
            summary: Summary::default(),
        };
        let finished = summary.clone();
        std::thread::spawn(move || cutter.run(reading, &finished));
        Feed { batches, summary, chunk_buffers, row_buffers }
    }

    /// The next batch, or `None` at the end. `idle` runs now and then while none is ready.
    pub fn next(
        &self,
        stop: &Stop,
        mut idle: impl FnMut() -> Result<(), Error>,
    ) -> Result<Option<Batch>, Error> {
        let Some(pending) = receive(&self.batches, stop, &mut idle)? else { return Ok(None) };
        let converted = receive(&pending, stop, &mut idle)?;
        converted
            .unwrap_or_else(|| Err(Error::Miscount("a batch was lost while converting".into())))
            .map(Some)
    }

    pub fn recycle(&self, batch: Batch) {
        self.chunk_buffers.give(batch.piece.chunk.bytes);
        self.row_buffers.give(batch.rows.into_buffer());
    }

    /// Call it once [`next`](Self::next) has returned `None`.
    pub fn summary(&self) -> Result<&Summary, Error> {
        self.summary
            .get()
            .ok_or_else(|| Error::Miscount("reading ended before the sources did".into()))
    }
}

struct Cutter {
    ordered: Sender<Receiver<Converted>>,
    work: Sender<(Piece, Sender<Converted>)>,
    buffers: Pool,
    /// The last few kinds of source.
    layouts: Vec<Arc<Layout>>,
    summary: Summary,
}

impl Cutter {
    fn run(mut self, mut reading: Reading, finished: &OnceLock<Summary>) {
        let sources = reading.sources.clone();
        match sources
            .iter()
            .enumerate()
            .try_for_each(|(place, source)| self.cut(&mut reading, place, source))
        {
            Ok(()) => drop(finished.set(self.summary)),
            Err(error) => {
                let (result, pending) = bounded(1);
                let _ = result.send(Err(error));
                let _ = self.ordered.send(pending);
            }
        }
    }

    fn cut(&mut self, reading: &mut Reading, place: usize, source: &Source) -> Result<(), Error> {
        let job = reading.starter.job.clone();
        let Started { mut rest, head, skipped, fingerprint } = match reading.first.take() {
            Some(started) => started,
            None => reading.starter.start(source)?,
        };
        let scope = Scope::new(job.files.shard, &reading.loaded, place, source);
        let lanes = reading.recipe.staging.as_ref().and_then(|staging| staging.lanes);
        if scope.keeps_titles()
            && reading.loaded.is_empty()
            && lanes.is_none_or(|lanes| lanes.has(0))
        {
            self.summary.skipped += skipped;
        }

        let source_name: Arc<str> = source.name().into();
        let mut is_first = true;
        while let Some(chunk) = rest
            .next_chunk(&head.format, job.batch_size(), self.buffers.take())
            .map_err(|error| Error::in_source(source.name(), error))?
        {
            let is_first = std::mem::take(&mut is_first);
            let scope = match scope.coverage(chunk.offset..chunk.offset + chunk.bytes.len() as u64)
            {
                Coverage::All => None,
                Coverage::Some => Some(scope.clone()),
                Coverage::None => {
                    self.buffers.give(chunk.bytes);
                    continue;
                }
            };
            let (number, source_name) = (self.summary.pieces, source_name.clone());
            let layout = self.layout(&head, &reading.recipe)?;
            let piece =
                Piece { number, source: place, source_name, layout, chunk, is_first, scope };
            let (result, pending) = bounded(1);
            if self.work.send((piece, result)).is_err() || self.ordered.send(pending).is_err() {
                return Err(Error::Stopped);
            }
            self.summary.pieces += 1;
        }
        self.summary.fingerprints.extend(fingerprint.get());
        Ok(())
    }

    fn layout(&mut self, head: &Arc<Head>, recipe: &Arc<Recipe>) -> Result<Arc<Layout>, Error> {
        if let Some(known) = self.layouts.iter().find(|layout| layout.head == *head) {
            return Ok(known.clone());
        }
        self.layouts.insert(0, Arc::new(Layout::new(head.clone(), recipe.clone())?));
        self.layouts.truncate(16);
        Ok(self.layouts[0].clone())
    }
}

/// Buffers passed back for reuse, which spares the page faults of fresh ones.
#[derive(Clone)]
struct Pool {
    free: (Sender<Vec<u8>>, Receiver<Vec<u8>>),
    /// One huge record must not keep its memory for the rest of the job.
    largest: usize,
}

impl Pool {
    fn new(batch_size: usize) -> Pool {
        Pool { free: bounded(64), largest: (8 * batch_size).max(1 << 20) }
    }

    fn take(&self) -> Vec<u8> {
        self.free.1.try_recv().unwrap_or_default()
    }

    fn give(&self, buffer: Vec<u8>) {
        if buffer.capacity() <= self.largest {
            let _ = self.free.0.try_send(buffer);
        }
    }
}
