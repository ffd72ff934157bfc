//! Where to connect: the host list, the kind of server wanted, and TCP's options.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::time::Duration;

use super::keywords::{Settings, label};

/// Where packages, and then builds from source, put the server's socket.
const DEFAULT_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT: u16 = 5432;

/// One entry of the host list.
#[derive(Clone)]
pub struct Host {
    /// `host`: a name, an IP address or a socket's folder.
    pub name: Option<String>,
    /// `hostaddr`, which replaces looking the name up.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Host {
    pub(super) fn list(settings: &Settings) -> Result<Vec<Host>, String> {
        let list = |keyword| -> Vec<&str> {
            settings.get(keyword).map_or(Vec::new(), |list| list.split(',').collect())
        };
        let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
        let count = names.len().max(addresses.len()).max(1);
        if ![0, count].contains(&names.len()) || ![0, count].contains(&addresses.len()) {
            return Err("host and hostaddr must list the same number of entries".into());
        }
        if ![0, 1, count].contains(&ports.len()) {
            return Err(format!("{} must list one port, or one for each host", label("port")));
        }
        let host = |index| {
            let address = entry(&addresses, index).map(str::parse).transpose();
            let port = entry(&ports, if ports.len() == 1 { 0 } else { index });
            let port = port.map(str::parse).transpose();
            Ok(Host {
                name: entry(&names, index).map(str::to_owned),
                address: address
                    .map_err(|_| format!("{} must be an IP address", label("hostaddr")))?,
                port: port
                    .map_err(|_| format!("{} must be a number from 1 to 65535", label("port")))?
                    .map_or(DEFAULT_PORT, NonZeroU16::get),
            })
        };
        (0..count).map(host).collect()
    }

    /// The folders in which to look for a Unix socket; none for a TCP host.
    pub fn socket_folders(&self) -> Vec<&str> {
        match (&self.name, self.address) {
            (None, None) => DEFAULT_FOLDERS.into(),
            (Some(name), None) if name.starts_with(['/', '@']) => vec![name],
            _ => Vec::new(),
        }
    }

    /// Whether the password file knows this host as `localhost`.
    pub(super) fn is_default_socket(&self) -> bool {
        self.socket_folders().iter().any(|folder| DEFAULT_FOLDERS.contains(folder))
    }
}

fn entry<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).map(|entry| entry.trim()).filter(|entry| !entry.is_empty())
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.address) {
            (Some(name), _) => f.write_str(name),
            (None, Some(address)) => address.fmt(f),
            (None, None) => f.write_str("the local socket"),
        }
    }
}

/// A kind of server that `target_session_attrs` asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

impl Role {
    /// The roles to look for, each in one pass over the hosts.
    pub(super) fn passes(settings: &Settings) -> Result<&'static [Role], String> {
        settings.choice::<&[Role]>(
            "target_session_attrs",
            &[
                ("any", &[Role::Any]),
                ("read-write", &[Role::ReadWrite]),
                ("read-only", &[Role::ReadOnly]),
                ("primary", &[Role::Primary]),
                ("standby", &[Role::Standby]),
                ("prefer-standby", &[Role::Standby, Role::Any]),
            ],
        )
    }
}

/// How a dead peer is noticed. `None` leaves the system's value.
#[derive(Clone)]
pub struct Tcp {
    pub keepalives: bool,
    pub idle: Option<Duration>,
    pub interval: Option<Duration>,
    pub count: Option<u32>,
    pub user_timeout: Option<Duration>,
}

impl Tcp {
    pub(super) fn new(settings: &Settings) -> Result<Tcp, String> {
        let number = |keyword| settings.positive(keyword).map(|number| number.map(u64::from));
        Ok(Tcp {
            keepalives: settings.integer("keepalives")? != Some(0),
            idle: number("keepalives_idle")?.map(Duration::from_secs),
            interval: number("keepalives_interval")?.map(Duration::from_secs),
            count: settings.positive("keepalives_count")?,
            user_timeout: number("tcp_user_timeout")?.map(Duration::from_millis),
        })
    }
}
