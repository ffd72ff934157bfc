//! Accepts connections, applies the guards, and hands each to the protocol on a thread of its own.

use std::collections::HashMap;
use std::io;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use openssl::ssl::Ssl;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::connection::{Connection, Socket};
use crate::monitor::{Level, Monitor};
use crate::sessions::Sessions;
use crate::store::{Refusal, Store};
use crate::{Guards, Listener, gpfdist};

/// The connections beyond the limit that are told why they are refused. Any more are just closed.
const MOST_BEING_REFUSED: usize = 64;
const TICK: Duration = Duration::from_secs(1);

/// A running server. Dropping it closes the port and cuts every connection.
pub struct Server {
    shared: Arc<Shared>,
    /// Shutting this down wakes the acceptor.
    alarm: UnixStream,
    acceptor: Option<JoinHandle<()>>,
}

/// What the protocols work with.
pub(crate) struct Shared {
    pub guards: Guards,
    pub store: Arc<dyn Store>,
    pub monitor: Arc<Monitor>,
    pub sessions: Sessions,
    pub gpfdist: gpfdist::Options,
    admitted: Connections,
    refused: Connections,
}

type Connections = Mutex<HashMap<RawFd, Arc<TcpStream>>>;

impl Server {
    pub(crate) fn with_store(
        listener: Listener,
        guards: Guards,
        store: Arc<dyn Store>,
        gpfdist: gpfdist::Options,
        monitor: Arc<Monitor>,
    ) -> io::Result<Server> {
        let sessions = Sessions::new(guards.limits.session_time, monitor.clone());
        let (admitted, refused) = Default::default();
        let shared =
            Arc::new(Shared { guards, store, monitor, sessions, gpfdist, admitted, refused });
        let (alarm, bell) = UnixStream::pair()?;
        let acceptor = thread::Builder::new().spawn({
            let shared = shared.clone();
            move || shared.accept_all(&listener, &bell)
        })?;
        Ok(Server { shared, alarm, acceptor: Some(acceptor) })
    }

    /// Refuses new statements from now on. Those under way go on, with their late segments.
    pub fn drain(&self) {
        self.shared.sessions.drain();
    }

    /// Whether a transfer is under way, or a statement has more to write.
    pub fn is_busy(&self) -> bool {
        self.shared.sessions.is_busy()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.alarm.shutdown(Shutdown::Both);
        let _ = self.acceptor.take().map(JoinHandle::join);
        for connections in [&self.shared.admitted, &self.shared.refused] {
            for tcp in connections.lock().unwrap().values() {
                let _ = tcp.shutdown(Shutdown::Both);
            }
        }
    }
}

impl Shared {
    fn accept_all(self: &Arc<Self>, listener: &Listener, bell: &UnixStream) {
        let mut swept = Instant::now();
        loop {
            let mut ready =
                [PollFd::new(&listener.socket, PollFlags::IN), PollFd::new(bell, PollFlags::IN)];
            let _ = poll(&mut ready, Timespec::try_from(TICK).ok().as_ref());
            if !ready[1].revents().is_empty() {
                return;
            }
            match listener.socket.accept().and_then(|(tcp, client)| self.admit(tcp, client)) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                    self.monitor.log(Level::Warning, format_args!("cannot accept: {error}"));
                    // Descriptors or threads have run out, and need time to come back.
                    thread::sleep(TICK / 10);
                }
                _ => {}
            }
            if swept.elapsed() >= TICK {
                self.sessions.sweep();
                swept = Instant::now();
            }
        }
    }

    fn admit(self: &Arc<Self>, tcp: TcpStream, client: SocketAddr) -> io::Result<()> {
        let (ip, most) = (client.ip().to_canonical(), self.guards.limits.connections);
        let refusal = if !self.guards.allow.admits(ip) {
            Some(Refusal::new(403, format!("{ip} may not connect; see the server's --allow")))
        } else if self.admitted.lock().unwrap().len() >= most {
            Some(Refusal::new(503, format!("the server has its limit of {most} connections")))
        } else {
            None
        };
        if refusal.is_some() && self.refused.lock().unwrap().len() >= MOST_BEING_REFUSED {
            self.monitor.refusals.add(1);
            return Ok(());
        }
        tcp.set_nonblocking(false)?;
        let tcp = Arc::new(tcp);
        let seat = Seat::take(self.clone(), tcp.clone(), refusal.is_none());
        let serve = move || {
            let (shared, client) = (&seat.shared, SocketAddr::new(ip, client.port()));
            match shared.open(tcp) {
                Ok(connection) => gpfdist::converse(shared, connection, client, refusal),
                Err(error) => shared.monitor.refuse(client, &error),
            }
        };
        thread::Builder::new().spawn(serve).map(drop)
    }

    fn open(&self, tcp: Arc<TcpStream>) -> io::Result<Connection> {
        let mut socket = Socket::new(tcp, self.guards.limits.idle_time)?;
        socket.allow(self.guards.limits.request_time);
        match &self.guards.tls {
            Some(tls) => socket.secure(Ssl::new(tls.0.context())?, Ssl::accept),
            None => Ok(Connection::Plain(socket)),
        }
    }
}

/// A connection's place in the count, which it gives up however its thread ends.
struct Seat {
    shared: Arc<Shared>,
    number: RawFd,
    is_admitted: bool,
}

impl Seat {
    fn take(shared: Arc<Shared>, tcp: Arc<TcpStream>, is_admitted: bool) -> Seat {
        let seat = Seat { shared, number: tcp.as_raw_fd(), is_admitted };
        seat.among().lock().unwrap().insert(seat.number, tcp);
        seat.shared.monitor.connections.add(1);
        seat
    }

    fn among(&self) -> &Connections {
        if self.is_admitted { &self.shared.admitted } else { &self.shared.refused }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.among().lock().unwrap().remove(&self.number);
        self.shared.monitor.connections.subtract(1);
    }
}
