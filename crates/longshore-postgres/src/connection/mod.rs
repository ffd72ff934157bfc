//! A blocking, pipelining PostgreSQL client.
//!
//! Commands are buffered and sent without waiting for replies. Whenever a write would block,
//! the connection reads instead, so the two sides never wait for each other.

mod copy_out;
mod failure;
mod inbox;
mod login;
mod open;
mod quote;
mod reply;
mod send;
mod socket;
mod stop;
mod tls;

use std::io::{self, IoSlice};
use std::time::Duration;
use std::{fmt, mem};

use bytes::BytesMut;
use postgres_protocol::message::frontend;
use rustix::event::PollFlags;

pub use self::copy_out::{CopyOut, CopyRows};
use self::inbox::Inbox;
pub use self::open::Opener;
pub use self::quote::{quote_identifier, quote_literal};
pub use self::reply::{Outcome, Reply, Row};
use self::socket::Stream;
use self::stop::Patience;
pub use self::stop::Stop;
use crate::config::Config;
use crate::error::Error;

/// How many reads a call that must not wait makes at most, so that a flood cannot hold it.
const READS_AT_ONCE: usize = 512;

/// One session on a server.
///
/// A call that is stopped or loses the server ends the session, and the server rolls back what
/// is open. Replies that had arrived can still be collected; after them, every call repeats the
/// error. Dropping the connection also rolls back: it never waits, and sends nothing buffered.
pub struct Connection {
    stream: Stream,
    opener: Opener,
    patience: Patience,
    inbox: Inbox,
    outbox: BytesMut,
    last_command: Command,
    ended: Option<Error>,
}

/// The command sent last.
#[derive(Clone, Copy, PartialEq)]
enum Command {
    /// A simple query, and how many COPYs have been ended since.
    Simple {
        copies_ended: usize,
    },
    /// A step of the extended protocol that no sync has followed yet.
    Unsynced,
    Sync,
}

impl Connection {
    /// Connects to the first of the configured hosts that suits.
    pub fn open(config: &Config, stop: Stop) -> Result<Connection, Error> {
        open::search(config, &stop)
    }

    /// Finishes starting a session whose login was accepted.
    fn start(
        stream: Stream,
        received: BytesMut,
        opener: Opener,
        patience: Patience,
    ) -> Result<Connection, Error> {
        let mut inbox = Inbox::default();
        (inbox.bytes, inbox.owed) = (received, 1);
        inbox.digest()?;
        let (outbox, last_command) = (BytesMut::new(), Command::Sync);
        let mut connection =
            Connection { stream, opener, patience, inbox, outbox, last_command, ended: None };
        connection.reply()?.into_result()?;
        Ok(connection)
    }

    /// Another connection with the same settings and [`Stop`], to the very same address.
    pub fn sibling(&self, timeout: Duration) -> Result<Connection, Error> {
        self.opener.open(self.patience.stop.clone(), timeout)
    }

    /// A way to open siblings from another thread, or after this connection is gone.
    pub fn opener(&self) -> Opener {
        self.opener.clone()
    }

    /// The flag that ends this connection's waits.
    pub fn stop(&self) -> &Stop {
        &self.patience.stop
    }

    /// Replaces the flag that ends this connection's waits.
    pub fn set_stop(&mut self, stop: Stop) {
        self.patience.stop = stop;
    }

    /// The current value of a setting that the server reports, such as `TimeZone`.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.inbox.parameters.get(name).map(String::as_str)
    }

    /// The server's version in the form of `server_version_num`, such as 150018.
    pub fn version(&self) -> u32 {
        version_number(self.parameter("server_version").unwrap_or_default())
    }

    /// Whether the session runs over TLS.
    pub fn is_encrypted(&self) -> bool {
        self.stream.tls().is_some()
    }

    /// This machine's address on the way to the server, unless that is a Unix socket.
    pub fn local_address(&self) -> Option<std::net::IpAddr> {
        Some(self.stream.socket().local_addr().ok()?.as_socket()?.ip())
    }

    /// How many replies have been earned and not yet collected.
    pub fn pending(&self) -> usize {
        self.inbox.owed + self.inbox.ready.len()
    }

    /// Runs one or more statements. Replies to earlier commands stay for [`reply`](Self::reply).
    pub fn execute(&mut self, sql: &str) -> Result<Vec<Outcome>, Error> {
        self.send_simple(sql)?;
        self.last_reply()?.into_result()
    }

    /// Like [`execute`](Self::execute), but the session ends if that takes longer than `timeout`.
    pub fn execute_within(&mut self, sql: &str, timeout: Duration) -> Result<Vec<Outcome>, Error> {
        self.patience = Patience::new(self.patience.stop.clone(), Some(timeout));
        let outcomes = self.execute(sql);
        self.patience.deadline = None;
        outcomes
    }

    /// Runs one statement with text parameters, in one round trip. Replies to earlier commands
    /// stay for [`reply`](Self::reply).
    pub fn query(&mut self, sql: &str, params: &[&str]) -> Result<Vec<Row>, Error> {
        self.send_query(sql, params)?;
        let last = self.last_reply()?.into_result()?.pop();
        Ok(last.map_or(Vec::new(), |outcome| outcome.rows))
    }

    /// Writes out everything buffered.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.write(&[])
    }

    /// Flushes, and waits for the oldest reply not yet collected.
    pub fn reply(&mut self) -> Result<Reply, Error> {
        let waited = self.wait_until(|inbox| !inbox.ready.is_empty() || inbox.owed == 0);
        self.inbox.ready.pop_front().ok_or_else(|| no_reply(waited))
    }

    /// The oldest reply not yet collected, if it has arrived. Neither waits nor flushes.
    pub fn try_reply(&mut self) -> Result<Option<Reply>, Error> {
        for _ in 0..READS_AT_ONCE {
            if !self.inbox.ready.is_empty() || !matches!(self.read(), Ok(true)) {
                break;
            }
        }
        match self.inbox.ready.pop_front() {
            None => self.check_open().map(|()| None),
            reply => Ok(reply),
        }
    }

    /// Asks the server to cancel the running statement. This is best effort, and takes at most
    /// two seconds; the statement's reply tells whether it worked.
    pub fn cancel(&self) {
        if let Some(key) = self.inbox.cancel_key {
            let _ = self.opener.cancel(key);
        }
    }

    fn last_reply(&mut self) -> Result<Reply, Error> {
        let waited = self.wait_until(|inbox| inbox.owed == 0);
        let reply = if self.inbox.owed == 0 { self.inbox.ready.pop_back() } else { None };
        reply.ok_or_else(|| no_reply(waited))
    }

    fn wait_until(&mut self, done: impl Fn(&Inbox) -> bool) -> Result<(), Error> {
        self.flush()?;
        let mut flowing = self.read()?;
        while !done(&self.inbox) {
            self.refuse_unfed_copy()?;
            match flowing {
                true => self.patience.check(),
                false => socket::wait(self.stream.socket(), PollFlags::IN, &self.patience),
            }
            .map_err(|error| self.fail(&error))?;
            flowing = self.read()?;
        }
        Ok(())
    }

    /// Fails a COPY that wants data while we wait for its reply, as `COPY FROM STDIN` in a user's
    /// own SQL would, for ever.
    fn refuse_unfed_copy(&mut self) -> Result<(), Error> {
        const WHY: &str = "no data can be supplied to this COPY";
        match (self.inbox.owed, self.inbox.copies_begun, self.last_command) {
            (1, begun, Command::Simple { copies_ended }) if begun > copies_ended => {
                self.send_copy_fail(WHY)?;
                self.flush()
            }
            // The server may or may not have swallowed the sync, so replies can't be matched up.
            (1, 1.., Command::Sync) => Err(self.end(Error::Protocol(WHY.into()))),
            _ => Ok(()),
        }
    }

    /// Writes the outbox and then `tail`, reading whenever the socket is full.
    fn write(&mut self, tail: &[u8]) -> Result<(), Error> {
        self.check_open()?;
        let mut outbox = mem::take(&mut self.outbox);
        let mut slices = &mut [IoSlice::new(&outbox), IoSlice::new(tail)][..];
        IoSlice::advance_slices(&mut slices, 0);
        while !slices.is_empty() {
            let written = self.patience.check().and_then(|()| self.stream.try_write(slices));
            match written.map_err(|error| self.fail(&error))? {
                0 if self.read()? => {}
                0 => {
                    let events = PollFlags::IN | PollFlags::OUT;
                    socket::wait(self.stream.socket(), events, &self.patience)
                        .map_err(|error| self.fail(&error))?;
                }
                written => IoSlice::advance_slices(&mut slices, written),
            }
        }
        outbox.clear();
        self.outbox = outbox;
        Ok(())
    }

    /// Takes in some of what has arrived, and says whether there was any.
    fn read(&mut self) -> Result<bool, Error> {
        self.check_open()?;
        let arrived = self.stream.try_read(&mut self.inbox.bytes);
        let arrived = arrived.map_err(|error| self.inbox.lost(&error));
        arrived.and_then(|any| self.inbox.digest().map(|()| any)).map_err(|error| self.end(error))
    }

    /// Ends the session after a write or a wait failed.
    fn fail(&mut self, error: &io::Error) -> Error {
        if error.kind() == io::ErrorKind::Interrupted {
            if !self.is_idle() {
                self.cancel();
            }
            return self.end(Error::Stopped);
        }
        // The server's reason for hanging up may be waiting unread.
        for _ in 0..READS_AT_ONCE {
            match self.read() {
                Ok(true) => {}
                Ok(false) => break,
                Err(lost) => return lost,
            }
        }
        let lost = self.inbox.lost(error);
        self.end(lost)
    }

    fn end(&mut self, error: Error) -> Error {
        self.stream.hang_up();
        self.ended.insert(error).clone()
    }

    fn check_open(&self) -> Result<(), Error> {
        self.ended.clone().map_or(Ok(()), Err)
    }

    fn is_idle(&self) -> bool {
        self.inbox.owed == 0 && self.last_command != Command::Unsynced
    }
}

fn no_reply(waited: Result<(), Error>) -> Error {
    waited.err().unwrap_or_else(|| Error::Protocol("no command is waiting for a reply".into()))
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.ended.is_none() && self.is_idle() {
            self.outbox.clear();
            frontend::terminate(&mut self.outbox);
            self.stream.part(&self.outbox);
        }
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("pending", &self.pending()).finish_non_exhaustive()
    }
}

fn version_number(version: &str) -> u32 {
    let numbers = version.split(|c: char| !c.is_ascii_digit() && c != '.').next();
    let mut parts = numbers.unwrap_or_default().split('.').map(|part| part.parse().unwrap_or(0u8));
    let mut next = || u32::from(parts.next().unwrap_or(0));
    match next() {
        major @ 10.. => major * 10_000 + next(),
        major => major * 10_000 + next() * 100 + next(),
    }
}

#[cfg(test)]
mod tests {
    use super::version_number;

    #[test]
    fn versions_are_numbered_as_the_server_numbers_them() {
        assert_eq!(version_number("15.18 (Debian 15.18-0+deb12u1)"), 150_018);
        assert_eq!(version_number("19beta2"), 190_000);
        assert_eq!(version_number("9.4.26"), 90_426);
        assert_eq!(version_number(""), 0);
    }
}
