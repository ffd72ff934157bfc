//! Why an attempt to connect failed, what may be tried next, and how to word it.

use std::{fmt, io};

use super::tls;
use crate::error::{Error, ServerError};

pub enum Failure {
    Stopped,
    /// This address will not do, and another may.
    Unavailable(String),
    /// The TLS handshake failed.
    Handshake(String),
    /// The server turned the login down, as it may not with the other kind of encryption.
    Denied(Box<ServerError>),
    /// The server accepted the login and then refused the session.
    Refused(Box<ServerError>),
    /// The settings or the server need changing.
    Final(String),
}

const CANNOT_CONNECT_NOW: &str = "57P03";

impl Failure {
    pub fn allows_other_encryption(&self) -> bool {
        matches!(self, Failure::Handshake(_) | Failure::Denied(_)) && !self.allows_other_address()
    }

    /// As in libpq, a server that answers and says no ends the search.
    pub fn allows_other_address(&self) -> bool {
        matches!(self, Failure::Unavailable(_))
            || self.refusal().is_some_and(|error| error.code == CANNOT_CONNECT_NOW)
    }

    fn refusal(&self) -> Option<&ServerError> {
        match self {
            Failure::Denied(error) | Failure::Refused(error) => Some(error),
            _ => None,
        }
    }

    pub fn not_postgres() -> Failure {
        Failure::Unavailable("what answers there is not PostgreSQL; check the port".into())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::Interrupted => Failure::Stopped,
            // Under TLS 1.3 a refused client certificate shows only at the first read.
            _ if error.get_ref().is_some_and(|inner| inner.is::<tls::Broken>()) => {
                Failure::Handshake(format!("{error}; check sslcert and the server's log"))
            }
            _ => Failure::Unavailable(format!(
                "{error}; check the host and port, and that the server is running and reachable"
            )),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Stopped => Failure::Stopped,
            Error::Server(error) | Error::Lost { last_words: Some(error), .. } => {
                Failure::Refused(error)
            }
            Error::Lost { cause, .. } => io::Error::other(cause).into(),
            other => Failure::Final(other.to_string()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Stopped => Error::Stopped.fmt(f),
            Failure::Unavailable(why) | Failure::Handshake(why) | Failure::Final(why) => {
                f.write_str(why)
            }
            Failure::Denied(error) | Failure::Refused(error) => {
                let remedy = match error.code.as_str() {
                    "28P01" => "check the user and the password (URL, PGPASSWORD or ~/.pgpass)",
                    "28000" => "check the user, sslmode and the server's pg_hba.conf",
                    "3D000" => "name the database in the URL or in PGDATABASE",
                    "53300" | CANNOT_CONNECT_NOW => "try again later",
                    _ => return error.fmt(f),
                };
                let message = format!("{}; {remedy}", error.message);
                ServerError { message, ..ServerError::clone(error) }.fmt(f)
            }
        }
    }
}

/// The failures of one call to connect, which together make its error.
#[derive(Default)]
pub struct Failures {
    lines: Vec<String>,
    refusal: Option<Box<ServerError>>,
}

impl Failures {
    /// Notes a failure to connect to `whom`.
    pub fn note(&mut self, whom: &str, failure: &Failure) -> Result<(), Error> {
        if let Failure::Stopped = failure {
            return Err(Error::Stopped);
        }
        let line = format!("cannot connect to {whom}: {failure}");
        if !self.lines.contains(&line) {
            self.lines.push(line);
        }
        if let Some(refusal) = failure.refusal() {
            self.refusal = Some(Box::new(refusal.clone()));
        }
        Ok(())
    }

    pub fn error(&self) -> Error {
        Error::Connect { message: self.lines.join("\n"), refusal: self.refusal.clone() }
    }
}
