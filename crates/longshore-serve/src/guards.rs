//! Who may connect, and how much a client may ask for.

use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use openssl::error::ErrorStack;
use openssl::ssl::{SslAcceptor, SslContextBuilder, SslFiletype, SslMethod, SslVerifyMode};
use openssl::x509::store::X509StoreBuilder;

/// What a connection must pass before, and while, it is served.
#[derive(Clone)]
pub struct Guards {
    pub allow: Allow,
    /// With this, the port speaks only TLS.
    pub tls: Option<Tls>,
    pub limits: Limits,
}

/// The bounds on what clients can hold.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Connections at once.
    pub connections: usize,
    /// The bytes of one request's body.
    pub request_size: usize,
    /// How far the end of a row is sought.
    pub row_size: usize,
    /// The time for the handshake and a request's head.
    pub request_time: Option<Duration>,
    /// How long a client or a pipe may move nothing during a transfer.
    pub idle_time: Option<Duration>,
    /// How long a statement may be silent before its output is closed and its ids are free again.
    pub session_time: Duration,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            connections: 4096,
            request_size: 256 << 20,
            row_size: longshore_formats::MAX_RECORD_BYTES,
            request_time: Some(Duration::from_secs(5)),
            idle_time: Some(Duration::from_secs(3600)),
            session_time: Duration::from_secs(300),
        }
    }
}

/// A range of addresses, written as `10.0.0.0/8` or as one address.
#[derive(Clone, Copy, Debug)]
pub struct Network(IpNet);

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Network, Self::Err> {
        let text = text.trim();
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Network).or(Err("write an address, or a range such as 10.0.0.0/8"))
    }
}

/// The addresses that clients may come from.
#[derive(Clone, Debug)]
pub enum Allow {
    Anyone,
    /// Loopback, link-local and the private ranges of IPv4 and IPv6.
    Private,
    Only(Vec<Network>),
}

impl Allow {
    pub fn admits(&self, client: IpAddr) -> bool {
        // A socket that takes both families shows an IPv4 client as `::ffff:a.b.c.d`.
        match (self, client.to_canonical()) {
            (Allow::Anyone, _) => true,
            (Allow::Private, IpAddr::V4(ip)) => {
                ip.is_loopback() || ip.is_private() || ip.is_link_local()
            }
            (Allow::Private, IpAddr::V6(ip)) => {
                ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local()
            }
            (Allow::Only(networks), ip) => networks.iter().any(|network| network.0.contains(&ip)),
        }
    }
}

/// A server's certificate, and whose certificates it accepts.
#[derive(Clone)]
pub struct Tls(pub(crate) SslAcceptor);

impl Tls {
    /// Reads `server.crt` and `server.key`, and `root.crt` if clients must show a certificate.
    pub fn from_folder(folder: &Path, verify_clients: bool) -> io::Result<Tls> {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
        identify(&mut builder, folder, "server")?;
        if verify_clients {
            trust_only(&mut builder, folder)?;
            builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
            // Without this, a verified client that resumes its session is refused.
            builder.set_session_id_context(b"longshore")?;
        }
        Ok(Tls(builder.build()))
    }
}

/// Takes `ROLE.crt` and `ROLE.key` from the folder.
pub(crate) fn identify(tls: &mut SslContextBuilder, folder: &Path, role: &str) -> io::Result<()> {
    use_pem(&folder.join(format!("{role}.crt")), |path| tls.set_certificate_chain_file(path))?;
    use_pem(&folder.join(format!("{role}.key")), |path| {
        tls.set_private_key_file(path, SslFiletype::PEM).and_then(|()| tls.check_private_key())
    })
}

/// Trusts the folder's `root.crt` in place of the system's authorities.
pub(crate) fn trust_only(tls: &mut SslContextBuilder, folder: &Path) -> io::Result<()> {
    tls.set_cert_store(X509StoreBuilder::new()?.build());
    use_pem(&folder.join("root.crt"), |path| tls.set_ca_file(path))
}

fn use_pem(path: &Path, take: impl FnOnce(&Path) -> Result<(), ErrorStack>) -> io::Result<()> {
    let refused = |cause: &str| io::Error::other(format!("cannot use {}: {cause}", path.display()));
    std::fs::File::open(path).map_err(|error| refused(&error.to_string()))?;
    take(path).map_err(|stack| {
        refused(stack.errors().first().and_then(|it| it.reason()).unwrap_or("it is not PEM"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted<'a>(allow: &Allow, clients: &'a str) -> Vec<&'a str> {
        clients.split(' ').filter(|client| allow.admits(client.parse().unwrap())).collect()
    }

    #[test]
    fn private_ranges_are_told_from_public_ones() {
        let private = "127.0.0.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.0.1 169.254.1.1 ::1 \
                       fd00::1 fe80::1 ::ffff:10.0.0.1";
        assert_eq!(admitted(&Allow::Private, private).join(" "), private);
        let public = "172.15.255.255 172.32.0.0 192.0.2.1 2001:db8::1 ::ffff:192.0.2.1 0.0.0.0";
        assert_eq!(admitted(&Allow::Private, public), [""; 0]);
    }

    #[test]
    fn a_list_admits_only_its_ranges() {
        let networks = ["192.0.2.77/24", " 198.51.100.7", "2001:db8::/32"];
        let allow = Allow::Only(networks.map(|text| text.parse().unwrap()).into());
        let inside = "192.0.2.0 ::ffff:192.0.2.255 198.51.100.7 2001:db8::5";
        assert_eq!(admitted(&allow, inside).join(" "), inside);
        assert_eq!(admitted(&allow, "192.0.3.0 198.51.100.8 127.0.0.1 10.0.0.1 ::1"), [""; 0]);
        for text in ["", "10.0.0.0/33", "10.0.0", "example.com"] {
            assert!(text.parse::<Network>().is_err(), "{text}");
        }
    }
}
