//! Compression on all cores. Each block becomes a member, frame or stream of its own, and the
//! four formats all define a file of several to mean their contents joined.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::thread;

use crossbeam_channel::{Receiver, Sender};
use liblzma::stream::{Check, Filters, LzmaOptions, Stream};

use crate::Compression;
use crate::error::{Context, Error};

type Packed = io::Result<Vec<u8>>;

/// Packs blocks side by side, and hands them back in order, each with the tag that it came with.
pub struct Compressor<Tag> {
    work: Sender<(Vec<u8>, Sender<Packed>)>,
    under_way: VecDeque<(Tag, Receiver<Packed>)>,
    most_under_way: usize,
}

impl Compression {
    /// Enough to compress well, and no more than one block of bzip2.
    pub const BLOCK_SIZE: usize = 880_000;

    /// The levels that the format's own program takes.
    pub fn levels(self) -> RangeInclusive<u32> {
        match self {
            Compression::Gzip | Compression::Bzip2 => 1..=9,
            Compression::Zstd => 1..=19,
            Compression::Xz => 0..=9,
        }
    }

    /// What the format's own program uses unless told otherwise, except for zstd: on rows, its
    /// level 3 is much slower than 2 and gains little.
    pub fn usual_level(self) -> u32 {
        match self {
            Compression::Gzip | Compression::Xz => 6,
            Compression::Zstd => 2,
            Compression::Bzip2 => 9,
        }
    }

    /// The usual end of a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Compression::Gzip => "gz",
            Compression::Zstd => "zst",
            Compression::Bzip2 => "bz2",
            Compression::Xz => "xz",
        }
    }
}

impl<Tag> Compressor<Tag> {
    /// `level` is one of [`Compression::levels`]. The threads end when this is dropped.
    pub fn new(compression: Compression, level: u32, threads: usize) -> Compressor<Tag> {
        let (work, blocks) = crossbeam_channel::unbounded::<(Vec<u8>, Sender<Packed>)>();
        for blocks in vec![blocks; threads] {
            thread::spawn(move || {
                let mut zstd = None;
                for (block, done) in blocks {
                    if done.send(pack(compression, level, &block, &mut zstd)).is_err() {
                        break;
                    }
                }
            });
        }
        Compressor { work, under_way: VecDeque::new(), most_under_way: 2 * threads }
    }

    /// Queues a block. Call [`pop`](Self::pop) until it gives nothing, to keep memory flat.
    pub fn push(&mut self, tag: Tag, block: Vec<u8>) {
        let (done, packed) = crossbeam_channel::bounded(1);
        self.work.send((block, done)).expect("the threads outlive the compressor");
        self.under_way.push_back((tag, packed));
    }

    /// The oldest block, waiting for it if too many are under way or if `all` are wanted.
    pub fn pop(&mut self, all: bool) -> Result<Option<(Tag, Vec<u8>)>, Error> {
        let must_wait = all || self.under_way.len() > self.most_under_way;
        let oldest = self.under_way.pop_front_if(|(_, packed)| must_wait || !packed.is_empty());
        let Some((tag, packed)) = oldest else { return Ok(None) };
        let packed = packed.recv().expect("no thread panics");
        Ok(Some((tag, packed.doing("compress", "the output")?)))
    }
}

/// `zstd` keeps that format's costly context from one block to the next.
fn pack(
    compression: Compression,
    level: u32,
    block: &[u8],
    zstd: &mut Option<zstd::bulk::Compressor<'static>>,
) -> Packed {
    let out = Vec::with_capacity(block.len() / 2);
    match compression {
        Compression::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::new(level));
            encoder.write_all(block).and_then(|()| encoder.finish())
        }
        Compression::Zstd => {
            let context = match zstd {
                Some(context) => context,
                None => zstd.insert(zstd::bulk::Compressor::new(level as i32)?),
            };
            context.include_checksum(true)?;
            context.compress(block)
        }
        Compression::Bzip2 => {
            let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::new(level));
            encoder.write_all(block).and_then(|()| encoder.finish())
        }
        Compression::Xz => {
            // A dictionary larger than the block would only take memory.
            let mut options = LzmaOptions::new_preset(level)?;
            options.dict_size(1 << 20);
            let stream = Stream::new_stream_encoder(Filters::new().lzma2(&options), Check::Crc64)?;
            let mut encoder = liblzma::write::XzEncoder::new_stream(out, stream);
            encoder.write_all(block).and_then(|()| encoder.finish())
        }
    }
}
