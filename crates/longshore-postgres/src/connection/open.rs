//! Finding a server among the hosts, and reaching that same server again.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::BytesMut;
use openssl::ssl::SslContext;
use postgres_protocol::message::frontend;

use super::failure::{Failure, Failures};
use super::login::Login;
use super::socket::{Address, Stream};
use super::stop::{Patience, Stop};
use super::{Connection, tls};
use crate::config::{Config, Host, Role, SslMode};
use crate::error::Error;

const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// Opens more connections to the very address of an existing one, from any thread.
#[derive(Clone)]
pub struct Opener {
    config: Arc<Config>,
    /// Loaded when a server first agrees to TLS, and then shared.
    context: Arc<OnceLock<SslContext>>,
    host: Host,
    address: Address,
    role: Role,
    encryption: Encryption,
}

#[derive(Clone, Copy, PartialEq)]
enum Encryption {
    Off,
    IfOffered,
    On,
}

impl Encryption {
    /// What to try at an address, in order.
    fn attempts(mode: SslMode, address: &Address) -> &'static [Encryption] {
        match (address, mode) {
            (Address::Unix(_), _) | (_, SslMode::Disable) => &[Encryption::Off],
            (_, SslMode::Allow) => &[Encryption::Off, Encryption::IfOffered],
            (_, SslMode::Prefer) => &[Encryption::IfOffered, Encryption::Off],
            _ => &[Encryption::On],
        }
    }
}

/// Connects to the first address of the first host that suits.
pub fn search(config: &Config, stop: &Stop) -> Result<Connection, Error> {
    let (config, context) = (Arc::new(config.clone()), Arc::default());
    let patience = || Patience::new(stop.clone(), config.connect_timeout);
    let mut hosts: Vec<_> = config.hosts.iter().collect();
    if config.shuffle_hosts {
        shuffle(&mut hosts);
    }
    let mut failures = Failures::default();
    for &role in config.roles {
        for &host in &hosts {
            let mut addresses = match Address::of(host, &patience()) {
                Ok(addresses) => addresses,
                Err(error) => {
                    failures.note(&describe(&config, host, None), &error.into())?;
                    continue;
                }
            };
            if config.shuffle_hosts {
                shuffle(&mut addresses);
            }
            for address in addresses {
                let attempts = Encryption::attempts(config.tls.mode, &address);
                let opener = Opener {
                    config: Arc::clone(&config),
                    context: Arc::clone(&context),
                    host: host.clone(),
                    address,
                    role,
                    encryption: attempts[0],
                };
                if let Some(connection) = opener.try_each(attempts, &patience(), &mut failures)? {
                    return Ok(connection);
                }
            }
        }
    }
    Err(failures.error())
}

fn shuffle<T>(items: &mut [T]) {
    items.sort_by_cached_key(|_| RandomState::new().hash_one(()));
}

fn describe(config: &Config, host: &Host, address: Option<&Address>) -> String {
    let place = match address {
        Some(Address::Unix(path)) => format!("socket {path}"),
        Some(address) if address.to_string() != host.to_string() => {
            format!("{host} ({address}) port {}", host.port)
        }
        _ => format!("{host} port {}", host.port),
    };
    format!("{place} as user \"{}\"", config.user())
}

impl Opener {
    /// Connects within `timeout`, encrypted if and only if the first connection was.
    pub fn open(&self, stop: Stop, timeout: Duration) -> Result<Connection, Error> {
        let (patience, mut failures) = (Patience::new(stop, Some(timeout)), Failures::default());
        let connection = self.clone().try_each(&[self.encryption], &patience, &mut failures)?;
        connection.ok_or_else(|| failures.error())
    }

    /// Tries this address with each kind of encryption. `None` means that another may do better.
    fn try_each(
        mut self,
        attempts: &[Encryption],
        patience: &Patience,
        failures: &mut Failures,
    ) -> Result<Option<Connection>, Error> {
        let mut denied_in_clear = false;
        for &encryption in attempts {
            self.encryption = encryption;
            let failure = match self.dial(patience) {
                // Asking again in the same way would only be a second failed login.
                Ok(Stream::Plain(_)) if denied_in_clear => break,
                Ok(stream) => match self.start(stream, patience) {
                    Ok(connection) => return Ok(Some(connection)),
                    Err(failure) => failure,
                },
                Err(failure) => failure,
            };
            failures.note(&describe(&self.config, &self.host, Some(&self.address)), &failure)?;
            if failure.allows_other_address() {
                return Ok(None);
            }
            denied_in_clear = self.encryption == Encryption::Off;
            let in_clear_already = denied_in_clear && encryption == Encryption::IfOffered;
            if !failure.allows_other_encryption() || in_clear_already {
                break;
            }
        }
        Err(failures.error())
    }

    /// A socket on which the server awaits its first message.
    fn dial(&self, patience: &Patience) -> Result<Stream, Failure> {
        let settings = &self.config.tls;
        let socket = self.address.connect(&self.config.tcp, patience)?;
        if self.encryption == Encryption::Off {
            return Ok(Stream::Plain(socket));
        }
        if !settings.direct {
            let (mut request, mut answer) = (BytesMut::new(), BytesMut::new());
            frontend::ssl_request(&mut request);
            let mut stream = Stream::Plain(socket.try_clone()?);
            stream.send(&request, patience)?;
            stream.receive(&mut answer, patience)?;
            match &answer[..] {
                b"S" => {}
                b"N" if self.encryption == Encryption::IfOffered => return Ok(stream),
                b"N" => {
                    return Err(Failure::Final(
                        "the server does not offer TLS, which sslmode demands; \
                         turn ssl on there, or lower sslmode"
                            .into(),
                    ));
                }
                // The text is not shown, since nothing vouches for its sender yet.
                [b'E', ..] => {
                    return Err(io::Error::other("the server sent an error at once").into());
                }
                _ => return Err(Failure::not_postgres()),
            }
        }
        let context = match self.context.get() {
            Some(context) => context,
            None => {
                let loaded = tls::context(settings)?;
                self.context.get_or_init(|| loaded)
            }
        };
        tls::handshake(socket, context, settings, &self.host, patience)
    }

    /// Logs in and checks the server's role. Later connections keep to this stream's encryption.
    fn start(&mut self, mut stream: Stream, patience: &Patience) -> Result<Connection, Failure> {
        self.encryption = if stream.tls().is_some() { Encryption::On } else { Encryption::Off };
        let mut received = BytesMut::new();
        let (config, host) = (&*self.config, &self.host);
        Login { stream: &mut stream, received: &mut received, config, host, patience }.run()?;
        let mut connection = Connection::start(stream, received, self.clone(), patience.clone())?;
        check_role(&mut connection, self.role)?;
        connection.patience.deadline = None;
        Ok(connection)
    }

    /// Asks the server to cancel what the session with this key is running.
    pub(super) fn cancel(&self, (process_id, secret): (i32, i32)) -> Result<(), Failure> {
        let patience = Patience::new(Stop::default(), Some(CANCEL_TIMEOUT));
        let mut stream = self.dial(&patience)?;
        let mut message = BytesMut::new();
        frontend::cancel_request(process_id, secret, &mut message);
        stream.send(&message, &patience)?;
        // The server hangs up once it has acted; until then the request could hit a later command.
        Ok(stream.receive(&mut message, &patience)?)
    }
}

fn check_role(connection: &mut Connection, role: Role) -> Result<(), Failure> {
    const READ_ONLY: &str = "SELECT pg_catalog.current_setting('transaction_read_only') = 'on'";
    const STANDBY: &str = "SELECT pg_catalog.pg_is_in_recovery()";
    let (question, wanted, otherwise) = match role {
        Role::Any => return Ok(()),
        Role::ReadWrite => (READ_ONLY, false, "read-only"),
        Role::ReadOnly => (READ_ONLY, true, "writable"),
        Role::Primary => (STANDBY, false, "a standby"),
        Role::Standby => (STANDBY, true, "a primary"),
    };
    if connection.query(question, &[])?.first().is_some_and(|row| row.flag(0) == wanted) {
        return Ok(());
    }
    Err(Failure::Unavailable(format!(
        "the server is {otherwise}, which target_session_attrs rules out"
    )))
}
