//! One TCP connection, with or without TLS, whose reads and writes cannot wait for ever.

use std::io::{self, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use openssl::ssl::{HandshakeError, Ssl, SslStream};
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};

pub(crate) enum Connection {
    Plain(Socket),
    Tls(SslStream<Socket>),
}

pub(crate) struct Socket {
    tcp: Arc<TcpStream>,
    idle_time: Option<Duration>,
    /// While this is set it bounds all reads together, however slowly the bytes drip in.
    deadline: Option<Instant>,
}

impl Socket {
    pub fn new(tcp: Arc<TcpStream>, idle_time: Option<Duration>) -> io::Result<Socket> {
        tcp.set_nodelay(true)?;
        tcp.set_write_timeout(idle_time)?;
        socket2::SockRef::from(&*tcp).set_keepalive(true)?;
        Ok(Socket { tcp, idle_time, deadline: None })
    }

    /// Gives the reads from now on this long in all, or returns to the idle time for each.
    pub fn allow(&mut self, time: Option<Duration>) {
        self.deadline = time.map(|time| Instant::now() + time);
    }

    /// Runs `handshake`, which is [`Ssl::accept`] or [`Ssl::connect`].
    pub fn secure(
        self,
        ssl: Ssl,
        handshake: fn(Ssl, Socket) -> Result<SslStream<Socket>, HandshakeError<Socket>>,
    ) -> io::Result<Connection> {
        let cause = match handshake(ssl, self) {
            Ok(stream) => return Ok(Connection::Tls(stream)),
            Err(HandshakeError::SetupFailure(error)) => return Err(error.into()),
            Err(HandshakeError::Failure(stream) | HandshakeError::WouldBlock(stream)) => {
                let (verdict, error) = (stream.ssl().verify_result(), stream.error());
                let reason = error.ssl_error().and_then(|stack| stack.errors().first()?.reason());
                match verdict.as_raw() {
                    0 => reason.map_or_else(|| error.to_string(), Into::into),
                    _ => verdict.error_string().into(),
                }
            }
        };
        Err(io::Error::other(format!("the TLS handshake failed: {cause}")))
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.tcp.set_read_timeout(left.or(self.idle_time))?;
        patiently(|| (&*self.tcp).read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        patiently(|| (&*self.tcp).write(bytes))
    }

    fn write_vectored(&mut self, parts: &[IoSlice]) -> io::Result<usize> {
        patiently(|| (&*self.tcp).write_vectored(parts))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Outlasts signals. A socket's timeout shows as `WouldBlock`, which TLS would take for "try again".
fn patiently(mut call: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                return Err(io::ErrorKind::TimedOut.into());
            }
            result => return result,
        }
    }
}

impl Connection {
    pub fn socket(&mut self) -> &mut Socket {
        match self {
            Connection::Plain(socket) => socket,
            Connection::Tls(stream) => stream.get_mut(),
        }
    }

    pub fn peer(&mut self) -> Peer {
        Peer(self.socket().tcp.clone())
    }

    /// Writes both parts, in one call where it can.
    pub fn send(&mut self, head: &[u8], body: &[u8]) -> io::Result<()> {
        let mut parts = &mut [IoSlice::new(head), IoSlice::new(body)][..];
        IoSlice::advance_slices(&mut parts, 0);
        while !parts.is_empty() {
            let count = match self {
                Connection::Plain(socket) => socket.write_vectored(parts)?,
                Connection::Tls(stream) => stream.write(&parts[0])?,
            };
            IoSlice::advance_slices(&mut parts, count);
        }
        Ok(())
    }

    /// Ends this side, and waits for the other to close: closing first could discard what it has
    /// not yet read.
    pub fn finish(&mut self, wait: Option<Duration>) {
        if let Connection::Tls(stream) = self {
            let _ = stream.shutdown();
        }
        let socket = self.socket();
        socket.allow(wait);
        if socket.tcp.shutdown(Shutdown::Write).is_ok() {
            let _ = io::copy(socket, &mut io::sink());
        }
    }

    /// Lets a block's last bytes wait for the next block's, which wakes the reader less often.
    pub fn fill_packets(&mut self) {
        let _ = self.socket().tcp.set_nodelay(false);
    }

    /// A reset, which no client takes for the end of the data, is sent even if the process dies.
    pub fn reset_on_close(&mut self, resets: bool) {
        let linger = resets.then_some(Duration::ZERO);
        let _ = socket2::SockRef::from(&*self.socket().tcp).set_linger(linger);
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Connection::Plain(socket) => socket.read(buffer),
            Connection::Tls(stream) => stream.read(buffer),
        }
    }
}

/// A client that has sent its whole request, as other threads see it.
#[derive(Clone)]
pub(crate) struct Peer(Arc<TcpStream>);

impl Peer {
    /// All that such a client can still send is its goodbye.
    pub fn has_left(&self) -> bool {
        recv(&self.0, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT) != Err(Errno::AGAIN)
    }
}

impl PartialEq for Peer {
    fn eq(&self, other: &Peer) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
