//! A loopback relay that lets a test act at an exact point of a load's conversation.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

use crate::lab::Lab;

/// The leader's commit, as sent.
pub const COMMIT: &[u8] = b"Q\0\0\0\x0bCOMMIT\0";

pub enum Action {
    Forward,
    /// Closes both sides without forwarding.
    Cut,
    /// Forwards, and closes the client's side before the reply.
    LoseReply,
}

/// Sends the lab's loads through a relay that asks `decide` about each thing the client sends.
pub fn interpose(lab: &mut Lab, decide: impl Fn(&[u8]) -> Action + Send + Sync + 'static) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    lab.url = lab.db.url_via(listener.local_addr().unwrap().port());
    let (server, decide) = (lab.db.host_port(), Arc::new(decide));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            if let Ok(server) = TcpStream::connect(&server) {
                let decide = decide.clone();
                std::thread::spawn(move || relay(client, server, &*decide));
            }
        }
    });
}

fn relay(
    mut client: TcpStream,
    mut server: TcpStream,
    decide: &dyn Fn(&[u8]) -> Action,
) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut to_client, mut from_server) = (client.try_clone()?, server.try_clone()?);
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut from_server, &mut to_client);
        to_client.shutdown(Shutdown::Both)
    });
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        match decide(&buffer[..length]) {
            Action::Forward => server.write_all(&buffer[..length])?,
            Action::Cut => break,
            Action::LoseReply => {
                client.shutdown(Shutdown::Both)?;
                server.write_all(&buffer[..length])?;
                break;
            }
        }
    }
    server.shutdown(Shutdown::Write)
}
