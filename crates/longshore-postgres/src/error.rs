//! What can go wrong between the client and a server.

use std::fmt;

/// A failure to connect, or of a call on a connection.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The server refused a statement. The connection is still usable.
    #[error("{0}")]
    Server(Box<ServerError>),
    /// The socket broke or the server ended the session.
    #[error("the connection to the server was lost: {cause}")]
    Lost {
        /// The server's last words if it had any, or else the socket's error.
        cause: String,
        /// The error that the server sent before it closed the connection.
        last_words: Option<Box<ServerError>>,
    },
    /// The connection's [`Stop`](crate::Stop) was raised.
    #[error("stopped")]
    Stopped,
    /// Wrong usage: the connection settings are invalid, or a command cannot be sent.
    #[error("{0}")]
    Settings(String),
    /// No session could be started.
    #[error("{message}")]
    Connect {
        /// Each address tried, why it failed, and what to try.
        message: String,
        /// The last refusal by a server, such as 53300 for too many connections.
        refusal: Option<Box<ServerError>>,
    },
    /// The server's answer was not the one expected.
    #[error("unexpected answer from the server: {0}")]
    Protocol(String),
}

impl Error {
    /// What the server said, whether it refused a statement, refused a login or ended the session.
    pub fn server_error(&self) -> Option<&ServerError> {
        match self {
            Error::Server(error) => Some(error),
            Error::Lost { last_words: error, .. } | Error::Connect { refusal: error, .. } => {
                error.as_deref()
            }
            Error::Stopped | Error::Settings(_) | Error::Protocol(_) => None,
        }
    }

    /// The SQLSTATE of [`server_error`](Self::server_error).
    pub fn code(&self) -> Option<&str> {
        self.server_error().map(|error| error.code.as_str())
    }
}

impl From<ServerError> for Error {
    fn from(error: ServerError) -> Error {
        Error::Server(Box::new(error))
    }
}

/// An error as the server reported it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerError {
    /// The SQLSTATE, such as `23505`.
    pub code: String,
    /// The primary message, in the server's language.
    pub message: String,
    /// More about the cause.
    pub detail: Option<String>,
    /// The server's suggested remedy.
    pub hint: Option<String>,
    /// Where it happened, innermost first: functions, then COPY's line and column.
    pub context: Option<String>,
    /// The column concerned.
    pub column: Option<String>,
    /// The constraint concerned.
    pub constraint: Option<String>,
    /// The table concerned, without its schema.
    pub table: Option<String>,
    /// The server's C function that raised the error, which no locale changes.
    pub routine: Option<String>,
    /// Whether the error ended the session.
    pub fatal: bool,
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for (label, text) in [("detail", &self.detail), ("hint", &self.hint)] {
            if let Some(text) = text {
                write!(f, "\n  {label}: {text}")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for ServerError {}
