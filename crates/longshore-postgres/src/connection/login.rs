//! The startup message and authentication.

use std::io;

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{
    ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256,
};
use postgres_protocol::message::backend::{Header, Message};
use postgres_protocol::message::frontend;

use super::failure::Failure;
use super::inbox::server_error;
use super::socket::Stream;
use super::stop::Patience;
use super::tls;
use crate::config::{Binding, Config, Host};

/// Far above any real message before login, and far below what text read as a length gives.
const LONGEST_MESSAGE: i32 = 64 * 1024;

pub struct Login<'a> {
    pub stream: &'a mut Stream,
    /// Keeps what the server sends after accepting the login.
    pub received: &'a mut BytesMut,
    pub config: &'a Config,
    pub host: &'a Host,
    pub patience: &'a Patience,
}

impl Login<'_> {
    /// Runs the exchange until the server accepts the user.
    pub fn run(mut self) -> Result<(), Failure> {
        let config = self.config;
        self.send(|out| frontend::startup_message(config.startup_parameters(), out))?;
        match self.next()? {
            Message::AuthenticationOk => return self.permit("none", false),
            Message::AuthenticationCleartextPassword => {
                self.permit("password", false)?;
                let password = self.password()?;
                self.send(|out| frontend::password_message(&password, out))?;
            }
            Message::AuthenticationMd5Password(body) => {
                self.permit("md5", false)?;
                let hash = md5_hash(config.user().as_bytes(), &self.password()?, body.salt());
                self.send(|out| frontend::password_message(hash.as_bytes(), out))?;
            }
            Message::AuthenticationSasl(body) => {
                self.scram(&body.mechanisms().collect::<Vec<_>>()?)?;
            }
            _ => return Err(unsupported("GSSAPI or SSPI")),
        }
        match self.next()? {
            Message::AuthenticationOk => Ok(()),
            _ => Err(Failure::not_postgres()),
        }
    }

    fn scram(&mut self, offered: &[&str]) -> Result<(), Failure> {
        let end_point = match self.config.auth.binding {
            Binding::Disable => None,
            Binding::Prefer | Binding::Require => self.stream.tls().and_then(tls::end_point),
        };
        let (mechanism, binding) = match end_point {
            Some(hash) if offered.contains(&SCRAM_SHA_256_PLUS) => {
                (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash))
            }
            // Saying that we could have bound lets the server notice a stripped offer.
            Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
            None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
        };
        if !offered.contains(&mechanism) {
            return Err(unsupported(&offered.join(" or ")));
        }
        self.permit("scram-sha-256", mechanism == SCRAM_SHA_256_PLUS)?;

        let unproven = |why: &dyn std::fmt::Display| {
            Failure::Final(format!("the server did not prove that it knows the password: {why}"))
        };
        let mut scram = ScramSha256::new(&self.password()?, binding);
        self.send(|out| frontend::sasl_initial_response(mechanism, scram.message(), out))?;
        let Message::AuthenticationSaslContinue(challenge) = self.next()? else {
            return Err(unproven(&"it skipped a step"));
        };
        scram.update(challenge.data()).map_err(|error| unproven(&error))?;
        self.send(|out| frontend::sasl_response(scram.message(), out))?;
        let Message::AuthenticationSaslFinal(proof) = self.next()? else {
            return Err(unproven(&"it skipped a step"));
        };
        scram.finish(proof.data()).map_err(|error| unproven(&error))
    }

    /// Holds the server's choice of method to the user's demands, before any password is sent.
    fn permit(&self, method: &str, bound: bool) -> Result<(), Failure> {
        let setting = if !self.config.auth.allows(method) {
            "require_auth does not allow"
        } else if self.config.auth.binding == Binding::Require && !bound {
            "is not bound to a TLS channel as channel_binding=require demands"
        } else {
            return Ok(());
        };
        Err(Failure::Final(format!(
            "the server's authentication method is \"{method}\", which {setting}; \
             change that setting or the server's pg_hba.conf"
        )))
    }

    fn password(&self) -> Result<Vec<u8>, Failure> {
        self.config.password_for(self.host).map_err(|why| {
            Failure::Final(format!(
                "the server wants a password; give it in the URL, PGPASSWORD or ~/.pgpass ({why})"
            ))
        })
    }

    fn send(&mut self, encode: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> io::Result<()> {
        let mut message = BytesMut::new();
        encode(&mut message)?;
        self.stream.send(&message, self.patience).or_else(|error| match error.kind() {
            // The server has hung up, and the read that follows tells why.
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ok(()),
            _ => Err(error),
        })
    }

    fn next(&mut self) -> Result<Message, Failure> {
        loop {
            if let Some(header) = Header::parse(self.received)? {
                match (header.tag(), header.len()) {
                    (b'R' | b'E' | b'N', ..=LONGEST_MESSAGE) => {}
                    // A server that cannot fork says so in plain text.
                    (b'E', _) => {
                        let text = String::from_utf8_lossy(&self.received[1..]);
                        return Err(Failure::Unavailable(
                            text.trim_end_matches(['\0', '\n']).into(),
                        ));
                    }
                    _ => return Err(Failure::not_postgres()),
                }
            }
            match Message::parse(self.received)? {
                None => self.stream.receive(self.received, self.patience)?,
                Some(Message::NoticeResponse(_)) => {}
                Some(Message::ErrorResponse(body)) => {
                    return Err(Failure::Denied(Box::new(server_error(body.fields())?)));
                }
                Some(message) => return Ok(message),
            }
        }
    }
}

fn unsupported(method: &str) -> Failure {
    Failure::Final(format!(
        "the server asks for {method} authentication, which is not supported; \
         allow scram-sha-256 or cert for this user in pg_hba.conf"
    ))
}
