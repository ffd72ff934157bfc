//! The rows of a `COPY ... TO STDOUT`, handed on in the buffer that the socket filled.

use std::thread;
use std::time::Duration;

use rustix::event::PollFlags;

use super::{Connection, socket};
use crate::error::Error;

/// A message's type and length.
const HEAD: usize = 5;
const COPY_DATA: u8 = b'd';
const BUFFER_SIZE: usize = 256 << 10;

/// The server sends 8 KB at a time. Waking for each costs both sides more than the rows do, so
/// a reader that has caught up lets this much time's worth gather.
const GATHER: Duration = Duration::from_micros(400);

/// A COPY that is under way. Dropping it before its end ends the session.
pub struct CopyOut<'a> {
    connection: &'a mut Connection,
    buffer: Vec<u8>,
    /// How much of the buffer has been received, and how much of that handed on.
    filled: usize,
    taken: usize,
    rows: u64,
}

/// Whole rows, as the server wrote them. Each is one message, and text ends with its LF.
#[derive(Clone, Copy)]
pub struct CopyRows<'a> {
    messages: &'a [u8],
}

impl Connection {
    /// Starts a `COPY ... TO STDOUT`. No reply may be pending.
    pub fn copy_out(&mut self, sql: &str) -> Result<CopyOut<'_>, Error> {
        assert_eq!(self.pending(), 0, "a COPY's rows must not follow other replies");
        self.send_simple(sql)?;
        self.flush()?;
        let mut buffer = vec![0; BUFFER_SIZE.max(self.inbox.bytes.len())];
        let begun = self.inbox.bytes.split();
        buffer[..begun.len()].copy_from_slice(&begun);
        Ok(CopyOut { connection: self, buffer, filled: begun.len(), taken: 0, rows: 0 })
    }
}

impl CopyOut<'_> {
    /// The next rows, or `None` once the server has ended the COPY.
    pub fn next_rows(&mut self) -> Result<Option<CopyRows<'_>>, Error> {
        while self.connection.inbox.owed > 0 {
            let start = self.taken;
            while let Some((COPY_DATA, len)) = self.whole_message() {
                self.taken += len;
                self.rows += 1;
            }
            if self.taken > start {
                return Ok(Some(CopyRows { messages: &self.buffer[start..self.taken] }));
            }
            match self.whole_message() {
                Some((_, len)) => self.hand_to_inbox(len)?,
                None => self.receive()?,
            }
        }
        self.hand_to_inbox(self.filled - self.taken)?;
        Ok(None)
    }

    /// The number of rows, if the COPY succeeded and the server counted as many as arrived.
    pub fn finish(self) -> Result<u64, Error> {
        let counted = self.connection.reply()?.into_result()?.pop().and_then(|copy| copy.count());
        if counted != Some(self.rows) {
            let (counted, rows) = (counted.unwrap_or(0), self.rows);
            return Err(Error::Protocol(format!("it counted {counted} rows, but {rows} arrived")));
        }
        Ok(self.rows)
    }

    #[inline]
    fn whole_message(&self) -> Option<(u8, usize)> {
        let rest = &self.buffer[self.taken..self.filled];
        head(rest).filter(|(_, len)| *len <= rest.len())
    }

    fn hand_to_inbox(&mut self, len: usize) -> Result<(), Error> {
        let connection = &mut *self.connection;
        connection.inbox.bytes.extend_from_slice(&self.buffer[self.taken..][..len]);
        self.taken += len;
        connection.inbox.digest().map_err(|error| connection.end(error))
    }

    /// Adds at least one byte after the unfinished message.
    fn receive(&mut self) -> Result<(), Error> {
        if self.taken > 0 {
            self.buffer.copy_within(self.taken..self.filled, 0);
            (self.filled, self.taken) = (self.filled - self.taken, 0);
        }
        let needed = head(&self.buffer[..self.filled]).map_or(0, |(_, len)| len);
        self.buffer.resize(self.buffer.len().max(needed), 0);

        let (connection, before) = (&mut *self.connection, self.filled);
        connection.check_open()?;
        connection.patience.check().map_err(|error| connection.fail(&error))?;
        let mut has_paused = self.rows == 0;
        while self.filled < self.buffer.len() {
            match connection.stream.read_into(&mut self.buffer[self.filled..]) {
                // What came first may hold the server's last words.
                Ok(0) | Err(_) if self.filled > before => break,
                Ok(0) if !has_paused => {
                    thread::sleep(GATHER);
                    has_paused = true;
                }
                Ok(0) => {
                    socket::wait(connection.stream.socket(), PollFlags::IN, &connection.patience)
                        .map_err(|error| connection.fail(&error))?;
                }
                Ok(len) => self.filled += len,
                Err(error) => {
                    let lost = connection.inbox.lost(&error);
                    return Err(connection.end(lost));
                }
            }
        }
        Ok(())
    }
}

impl Drop for CopyOut<'_> {
    fn drop(&mut self) {
        if self.connection.inbox.owed > 0 && self.connection.ended.is_none() {
            self.connection.cancel();
            self.connection.end(Error::Stopped);
        }
    }
}

impl<'a> Iterator for CopyRows<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (message, rest) = self.messages.split_at(head(self.messages)?.1);
        self.messages = rest;
        Some(&message[HEAD..])
    }
}

/// The type and whole length of the message that `bytes` start with.
#[inline]
fn head(bytes: &[u8]) -> Option<(u8, usize)> {
    let [kind, len @ ..] = *bytes.first_chunk::<HEAD>()?;
    Some((kind, HEAD.max(1 + u32::from_be_bytes(len) as usize)))
}
