//! Commands that do not wait for their reply. They reach the socket when the buffer is large,
//! or on [`Connection::flush`] or [`Connection::reply`].

use std::io;

use bytes::{BufMut, BytesMut};
use postgres_protocol::message::frontend;

use super::{Command, Connection};
use crate::error::Error;

/// A buffer of this size is written out, and a slice of this size is never copied into it.
const LARGE: usize = 64 * 1024;
/// The server holds each CopyData message whole, so small ones stay in its cache.
const COPY_MESSAGE: usize = 256 * 1024;
/// The server hangs up on a longer message.
const LONGEST_MESSAGE: usize = (1 << 30) - 2;

impl Connection {
    /// Sends one or more statements. Earns one reply.
    pub fn send_simple(&mut self, sql: &str) -> Result<(), Error> {
        self.encode(|out| frontend::query(sql, out))?;
        self.earn_reply(Command::Simple { copies_ended: 0 })
    }

    /// Sends one statement with text parameters. Earns one reply.
    pub fn send_query(&mut self, sql: &str, params: &[&str]) -> Result<(), Error> {
        let count = u16::try_from(params.len())
            .map_err(|_| Error::Settings("a statement takes at most 65535 parameters".into()))?;
        let lengths = params.iter().map(|param| fits(param.len()).map(u32::to_be_bytes));
        let lengths = lengths.collect::<Result<Vec<_>, _>>()?;
        let encoded: Vec<&[u8]> = lengths
            .iter()
            .zip(params)
            .flat_map(|(length, text)| [length, text.as_bytes()])
            .collect();
        self.send_parse("", sql)?;
        self.send_execute("", count, &encoded)?;
        self.send_sync()
    }

    /// Sends data for the `COPY ... FROM STDIN` last sent, which need not have been answered.
    /// If that statement has failed, the server discards the data.
    pub fn send_copy_data(&mut self, data: &[u8]) -> Result<(), Error> {
        self.check_open()?;
        for piece in data.chunks(COPY_MESSAGE) {
            self.outbox.put_u8(b'd');
            self.outbox.put_u32(message_length(piece.len())?);
            self.push(piece)?;
        }
        Ok(())
    }

    /// Ends the COPY's data.
    pub fn send_copy_done(&mut self) -> Result<(), Error> {
        self.check_open()?;
        frontend::copy_done(&mut self.outbox);
        self.end_copy()
    }

    /// Makes the COPY fail, with `why` in its error.
    pub fn send_copy_fail(&mut self, why: &str) -> Result<(), Error> {
        self.encode(|out| frontend::copy_fail(why, out))?;
        self.end_copy()
    }

    /// Prepares a statement, leaving its parameters' types to the server.
    pub fn send_parse(&mut self, name: &str, sql: &str) -> Result<(), Error> {
        self.encode(|out| frontend::parse(name, sql, [], out))?;
        self.last_command = Command::Unsynced;
        self.push(&[])
    }

    /// Runs a prepared statement. Joined together, `encoded` is `count` text parameters, each a
    /// big-endian `i32` length (-1 for NULL) and that many bytes.
    pub fn send_execute(&mut self, name: &str, count: u16, encoded: &[&[u8]]) -> Result<(), Error> {
        const ALL_TEXT: [u8; 2] = [0, 0];
        self.check_open()?;
        if name.contains('\0') {
            return Err(Error::Settings("a statement's name cannot contain NUL".into()));
        }
        let unnamed_portal = b"\0";
        let head = [unnamed_portal, name.as_bytes(), b"\0", &ALL_TEXT, &count.to_be_bytes()];
        let body = || head.iter().chain(encoded).copied().chain([&ALL_TEXT[..]]);
        let length = message_length(body().map(<[u8]>::len).sum())?;
        self.last_command = Command::Unsynced;
        self.outbox.put_u8(b'B');
        self.outbox.put_u32(length);
        body().try_for_each(|part| self.push(part))?;
        self.encode(|out| frontend::execute("", 0, out))
    }

    /// Ends a run of parses and executes, of which the server skips all after an error.
    /// Earns one reply.
    pub fn send_sync(&mut self) -> Result<(), Error> {
        self.check_open()?;
        frontend::sync(&mut self.outbox);
        self.earn_reply(Command::Sync)
    }

    /// Buffers a whole message, or nothing.
    fn encode(
        &mut self,
        message: impl FnOnce(&mut BytesMut) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.check_open()?;
        let start = self.outbox.len();
        message(&mut self.outbox).map_err(|error| {
            self.outbox.truncate(start);
            Error::Settings(format!("cannot send this to the server: {error}"))
        })
    }

    fn earn_reply(&mut self, command: Command) -> Result<(), Error> {
        self.inbox.owed += 1;
        self.last_command = command;
        self.push(&[])
    }

    fn end_copy(&mut self) -> Result<(), Error> {
        if let Command::Simple { copies_ended } = &mut self.last_command {
            *copies_ended += 1;
        }
        self.push(&[])
    }

    /// Buffers the bytes, or writes them after the buffer if together they are large.
    fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.outbox.len() + bytes.len() >= LARGE {
            return self.write(bytes);
        }
        self.outbox.extend_from_slice(bytes);
        Ok(())
    }
}

/// The length field of a message with a body of this size.
fn message_length(body: usize) -> Result<u32, Error> {
    fits(body + size_of::<u32>())
}

fn fits(length: usize) -> Result<u32, Error> {
    match length {
        ..=LONGEST_MESSAGE => Ok(length as u32),
        _ => Err(Error::Settings("a statement's parameters must total less than 1 GB".into())),
    }
}
