//! Protocol 1: a type byte, a big-endian length of four bytes, and the payload.

use std::io;

use crate::connection::Connection;
use crate::store::{Block, Origin};

/// A longer name fails the query.
const MOST_NAME_BYTES: usize = 255;
const MOST_MESSAGE_BYTES: usize = 8 << 10;

/// Sends a connection's blocks, in frames or bare.
pub(super) struct Framer {
    is_framed: bool,
    zstd: Option<zstd::bulk::Compressor<'static>>,
    head: Vec<u8>,
}

impl Framer {
    pub fn new(is_framed: bool, zstd: bool) -> io::Result<Framer> {
        let zstd = zstd.then(|| zstd::bulk::Compressor::new(1)).transpose()?;
        Ok(Framer { is_framed, zstd, head: Vec::new() })
    }

    pub fn send(&mut self, connection: &mut Connection, block: &Block) -> io::Result<()> {
        let rows = &block.buffer[block.rows.clone()];
        if let Some(Origin { file, offset, line }) = &block.origin {
            let name = &file[file.ceil_char_boundary(file.len().saturating_sub(MOST_NAME_BYTES))..];
            self.frame(b'F', name.len(), name.as_bytes());
            self.frame(b'O', 8, &offset.to_be_bytes());
            self.frame(b'L', 8, &line.to_be_bytes());
        }
        // With zstd too, the length is that of the rows.
        self.frame(b'D', rows.len(), &[]);
        let packed = self.zstd.as_mut().map(|zstd| zstd.compress(rows)).transpose()?;
        self.flush(connection, packed.as_deref().unwrap_or(rows))
    }

    pub fn end(&mut self, connection: &mut Connection) -> io::Result<()> {
        self.frame(b'D', 0, &[]);
        self.flush(connection, &[])
    }

    pub fn fail(&mut self, connection: &mut Connection, message: &str) -> io::Result<()> {
        let message = &message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)];
        self.frame(b'E', message.len(), message.as_bytes());
        self.flush(connection, &[])
    }

    fn frame(&mut self, kind: u8, length: usize, payload: &[u8]) {
        if self.is_framed {
            self.head.push(kind);
            self.head.extend((length as u32).to_be_bytes());
            self.head.extend(payload);
        }
    }

    fn flush(&mut self, connection: &mut Connection, rest: &[u8]) -> io::Result<()> {
        let sent = connection.send(&self.head, rest);
        self.head.clear();
        sent
    }
}
