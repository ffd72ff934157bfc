//! A port that is bound but not yet served.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::ops::RangeInclusive;

use socket2::{Domain, Socket, Type};

/// Every segment of a cluster connects in the same instant.
const BACKLOG: i32 = 4096;

/// A bound port.
pub struct Listener {
    pub(crate) socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Binds the first free port; 0 asks for any. `::` takes IPv4 clients too.
    pub fn bind(address: IpAddr, ports: RangeInclusive<u16>) -> io::Result<Listener> {
        let mut cause = io::Error::new(io::ErrorKind::InvalidInput, "the range is empty");
        for port in ports.clone() {
            match Listener::bind_one(SocketAddr::new(address, port)) {
                Err(error) => cause = error,
                bound => return bound,
            }
        }
        let ports = match ports.into_inner() {
            (first, last) if first == last => format!("port {first}"),
            (first, last) => format!("ports {first} to {last}"),
        };
        Err(io::Error::new(cause.kind(), format!("cannot listen on {address}, {ports}: {cause}")))
    }

    fn bind_one(address: SocketAddr) -> io::Result<Listener> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        socket.set_reuse_address(true)?;
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        socket.set_nonblocking(true)?;
        let socket = TcpListener::from(socket);
        Ok(Listener { address: socket.local_addr()?, socket })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
