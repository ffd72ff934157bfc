//! Non-blocking sockets, with or without TLS, whose every wait can be given up.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, ToSocketAddrs};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{fmt, thread};

use bytes::BytesMut;
use openssl::ssl::{SslRef, SslStream};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use socket2::{SockAddr, Socket, TcpKeepalive, Type};

use super::stop::{Patience, TICK};
use super::tls;
use crate::config::{Host, Tcp};

/// One place where a server may listen.
#[derive(Clone)]
pub enum Address {
    Tcp(SocketAddr),
    /// A socket's path, or after `@` its name in the abstract namespace.
    Unix(String),
}

impl Address {
    /// Every address of the host, in the order to try them.
    pub fn of(host: &Host, patience: &Patience) -> io::Result<Vec<Address>> {
        let (name, port) = (host.to_string(), host.port);
        let folders = host.socket_folders();
        if !folders.is_empty() {
            let socket = |folder| Address::Unix(format!("{folder}/.s.PGSQL.{port}"));
            return Ok(folders.into_iter().map(socket).collect());
        }
        if let Some(address) = host.address.or_else(|| name.parse::<IpAddr>().ok()) {
            return Ok(vec![Address::Tcp((address, port).into())]);
        }
        // The system's resolver cannot be interrupted, so it gets a thread that can be abandoned.
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || sender.send((name, port).to_socket_addrs()))?;
        loop {
            patience.check()?;
            match receiver.recv_timeout(TICK) {
                Ok(addresses) => return Ok(addresses?.map(Address::Tcp).collect()),
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }

    pub fn connect(&self, tcp: &Tcp, patience: &Patience) -> io::Result<Socket> {
        let address = match self {
            Address::Tcp(address) => SockAddr::from(*address),
            Address::Unix(path) => match path.strip_prefix('@') {
                Some(name) => SockAddr::unix(format!("\0{name}"))?,
                None => SockAddr::unix(path)?,
            },
        };
        let socket = Socket::new(address.domain(), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        if !address.is_unix() {
            tune(&socket, tcp)?;
        }
        loop {
            patience.check()?;
            match socket.connect(&address) {
                Ok(()) => return Ok(socket),
                // A Unix socket's queue is full, and there is no event to wait for.
                Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(TICK),
                Err(error) if Errno::from_io_error(&error) == Some(Errno::INPROGRESS) => {
                    wait(&socket, PollFlags::OUT, patience)?;
                    return socket.take_error()?.map_or(Ok(socket), Err);
                }
                Err(error) => return Err(error),
            }
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Address::Tcp(address) => address.ip().fmt(f),
            Address::Unix(path) => f.write_str(path),
        }
    }
}

fn tune(socket: &Socket, tcp: &Tcp) -> io::Result<()> {
    socket.set_tcp_nodelay(true)?;
    #[cfg(target_os = "linux")]
    if tcp.user_timeout.is_some() {
        socket.set_tcp_user_timeout(tcp.user_timeout)?;
    }
    if !tcp.keepalives {
        return Ok(());
    }
    let mut keepalive = TcpKeepalive::new();
    if let Some(idle) = tcp.idle {
        keepalive = keepalive.with_time(idle);
    }
    if let Some(interval) = tcp.interval {
        keepalive = keepalive.with_interval(interval);
    }
    if let Some(count) = tcp.count {
        keepalive = keepalive.with_retries(count);
    }
    socket.set_tcp_keepalive(&keepalive)
}

/// Sleeps until the socket is ready for one of `events`, or has failed.
pub fn wait(socket: &Socket, events: PollFlags, patience: &Patience) -> io::Result<()> {
    let tick = Timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() };
    loop {
        patience.check()?;
        match rustix::event::poll(&mut [PollFd::new(socket, events)], Some(&tick)) {
            Ok(0) | Err(Errno::INTR) => {}
            Ok(_) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
    }
}

/// A connected socket.
pub enum Stream {
    Plain(Socket),
    Tls(SslStream<Socket>),
}

/// The most that a TLS record holds. Reading as much leaves nothing hidden from `poll`.
const READ_SIZE: usize = 16 * 1024;

impl Stream {
    pub fn socket(&self) -> &Socket {
        match self {
            Stream::Plain(socket) => socket,
            Stream::Tls(stream) => stream.get_ref(),
        }
    }

    pub fn tls(&self) -> Option<&SslRef> {
        match self {
            Stream::Plain(_) => None,
            Stream::Tls(stream) => Some(stream.ssl()),
        }
    }

    /// Writes what fits now, and returns how much that was.
    pub fn try_write(&mut self, slices: &[IoSlice]) -> io::Result<usize> {
        let written = match self {
            Stream::Plain(socket) => socket.write_vectored(slices),
            Stream::Tls(stream) => stream.write_vectored(slices).map_err(tls::plainly),
        };
        match written {
            Ok(0) => Err(closed()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            other => other,
        }
    }

    /// Appends some of what has arrived, and says whether there was any.
    pub fn try_read(&mut self, bytes: &mut BytesMut) -> io::Result<bool> {
        let mut piece = [0; READ_SIZE];
        let length = self.read_into(&mut piece)?;
        bytes.extend_from_slice(&piece[..length]);
        Ok(length > 0)
    }

    /// Reads what has arrived and fits, and returns how much that was. Wait only after 0.
    pub fn read_into(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let read = match self {
            Stream::Plain(socket) => socket.read(room),
            Stream::Tls(stream) => stream.read(room).map_err(tls::plainly),
        };
        match read {
            Ok(0) => Err(closed()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            other => other,
        }
    }

    /// Writes all of a message that the server is waiting for.
    pub fn send(&mut self, mut message: &[u8], patience: &Patience) -> io::Result<()> {
        while !message.is_empty() {
            match self.try_write(&[IoSlice::new(message)])? {
                0 => wait(self.socket(), PollFlags::OUT, patience)?,
                written => message = &message[written..],
            }
        }
        Ok(())
    }

    /// Appends at least one byte.
    pub fn receive(&mut self, bytes: &mut BytesMut, patience: &Patience) -> io::Result<()> {
        patience.check()?;
        while !self.try_read(bytes)? {
            wait(self.socket(), PollFlags::IN, patience)?;
        }
        Ok(())
    }

    /// Says goodbye if that takes no waiting. Failing to costs only a line in the server's log.
    pub fn part(&mut self, goodbye: &[u8]) {
        let _ = self.try_write(&[IoSlice::new(goodbye)]);
        if let Stream::Tls(stream) = self {
            let _ = stream.shutdown();
        }
    }

    /// Lets the server see the end of the session now, not when the stream is dropped.
    pub fn hang_up(&self) {
        let _ = self.socket().shutdown(Shutdown::Both);
    }
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the server closed the connection")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stop;

    #[test]
    fn a_name_is_looked_up_unless_an_address_is_given() {
        let addresses = |address| {
            let host = Host { name: Some("localhost".into()), address, port: 1 };
            let found = Address::of(&host, &Patience::new(Stop::default(), None)).unwrap();
            found.iter().map(Address::to_string).collect::<Vec<_>>()
        };
        assert!(addresses(None).contains(&"127.0.0.1".into()));
        assert_eq!(addresses(Some([127, 0, 0, 2].into())), ["127.0.0.2"]);
    }
}
