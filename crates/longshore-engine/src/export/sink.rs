//! Dealing formatted rows to folders, cutting them into files, and compressing those.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use longshore_formats::write::Framing;
use longshore_storage::Compression;
use longshore_storage::publish::Compressor;

use super::output::Output;
use crate::{Error, Progress};

/// Formatted rows, back to back.
#[derive(Default)]
pub(super) struct Batch {
    pub bytes: Vec<u8>,
    /// Where each row ends.
    pub ends: Vec<usize>,
}

pub(super) struct Sink {
    framing: Framing,
    split_size: u64,
    /// For each lane, the size before compression of its open file, if it has one.
    open_files: Vec<Option<u64>>,
    rows: u64,
    packer: Packer,
}

/// The way to the output, through a compressor or not.
pub(super) struct Packer {
    output: Box<dyn Output>,
    /// Its tags are the lane, and whether the block ends its file.
    compressor: Option<Compressor<(usize, bool)>>,
    /// What each lane has gathered for the compressor.
    blocks: Vec<Vec<u8>>,
    progress: Arc<Progress>,
}

impl Sink {
    pub fn new(packer: Packer, framing: Framing, split_size: Option<u64>) -> Sink {
        let open_files = vec![None; packer.blocks.len()];
        Sink { framing, split_size: split_size.unwrap_or(u64::MAX), open_files, rows: 0, packer }
    }

    /// Gives each lane a run of the rows, so that their totals differ by one at most.
    /// `starts_file` hears of each row that is a file's first.
    pub fn write(
        &mut self,
        batch: &Batch,
        mut starts_file: impl FnMut(usize),
    ) -> Result<(), Error> {
        let (lanes, count) = (self.open_files.len(), batch.ends.len());
        let mut from = 0;
        for turn in 0..lanes {
            let to = from + count / lanes + usize::from(turn < count % lanes);
            let lane = ((self.rows + turn as u64) % lanes as u64) as usize;
            self.write_run(lane, batch, from..to, &mut starts_file)?;
            from = to;
        }
        self.rows += count as u64;
        self.packer.progress.rows.store(self.rows, Relaxed);
        Ok(())
    }

    /// Ends every file, and gives a lane that had no rows an empty one. Returns the number of rows.
    pub fn finish(mut self) -> Result<(Box<dyn Output>, u64), Error> {
        for lane in 0..self.open_files.len() {
            if self.open_files[lane].is_none() {
                self.packer.write(lane, &self.framing.head)?;
            }
            self.end_file(lane)?;
        }
        self.packer.deliver(true)?;
        Ok((self.packer.output, self.rows))
    }

    fn write_run(
        &mut self,
        lane: usize,
        batch: &Batch,
        mut rows: Range<usize>,
        starts_file: &mut impl FnMut(usize),
    ) -> Result<(), Error> {
        while !rows.is_empty() {
            let mut start = rows.start.checked_sub(1).map_or(0, |before| batch.ends[before]);
            let is_new = self.open_files[lane].is_none();
            if is_new {
                self.packer.write(lane, &self.framing.head)?;
                start += self.framing.joiner;
                starts_file(rows.start);
            }
            let frame = (self.framing.head.len() + self.framing.tail.len()) as u64;
            let size = self.open_files[lane].unwrap_or(frame);
            let fits = |&end: &usize| size + (end - start) as u64 <= self.split_size;
            // A row that is larger than a file may be gets one to itself.
            let count = batch.ends[rows.clone()].partition_point(fits).max(usize::from(is_new));
            if count > 0 {
                rows.start += count;
                let bytes = &batch.bytes[start..batch.ends[rows.start - 1]];
                self.packer.write(lane, bytes)?;
                self.open_files[lane] = Some(size + bytes.len() as u64);
            }
            if !rows.is_empty() {
                self.end_file(lane)?;
            }
        }
        Ok(())
    }

    fn end_file(&mut self, lane: usize) -> Result<(), Error> {
        self.open_files[lane] = None;
        self.packer.write(lane, &self.framing.tail)?;
        self.packer.end_block(lane, true)
    }
}

impl Packer {
    pub fn new(
        output: Box<dyn Output>,
        lanes: usize,
        compressor: Option<Compressor<(usize, bool)>>,
        progress: Arc<Progress>,
    ) -> Packer {
        Packer { output, compressor, blocks: vec![Vec::new(); lanes], progress }
    }

    fn write(&mut self, lane: usize, mut bytes: &[u8]) -> Result<(), Error> {
        if self.compressor.is_none() {
            return self.store(lane, bytes);
        }
        loop {
            let block = &mut self.blocks[lane];
            let room = Compression::BLOCK_SIZE - block.len();
            block.reserve_exact(room);
            block.extend_from_slice(bytes.split_off(..room.min(bytes.len())).unwrap_or_default());
            if bytes.is_empty() {
                return Ok(());
            }
            self.end_block(lane, false)?;
        }
    }

    fn end_block(&mut self, lane: usize, ends_file: bool) -> Result<(), Error> {
        let Some(compressor) = &mut self.compressor else { return self.output.end_file(lane) };
        compressor.push((lane, ends_file), mem::take(&mut self.blocks[lane]));
        self.deliver(false)
    }

    /// Stores the blocks that are ready, or `all`.
    fn deliver(&mut self, all: bool) -> Result<(), Error> {
        while let Some(compressor) = &mut self.compressor
            && let Some(((lane, ends_file), packed)) = compressor.pop(all)?
        {
            self.store(lane, &packed)?;
            if ends_file {
                self.output.end_file(lane)?;
            }
        }
        Ok(())
    }

    fn store(&mut self, lane: usize, bytes: &[u8]) -> Result<(), Error> {
        self.output.write(lane, bytes)?;
        self.progress.bytes.fetch_add(bytes.len() as u64, Relaxed);
        Ok(())
    }
}
