//! The server that the flags and the control file name.

use std::env;

use longshore_engine::{Error, without_password};

use super::GploadCommand;
use super::control::Section;
use crate::jobfile::connection::pair;

/// libpq's settings. What is left out comes from its variables and files.
pub struct Connection(Vec<(String, String)>);

impl Connection {
    pub fn new(top: &Section, flags: &GploadCommand) -> Result<Connection, String> {
        let mut connection = Connection(Vec::new());
        let is_unset = |name| env::var_os(name).is_none_or(|value| value.is_empty());
        if ["PGHOST", "PGHOSTADDR", "PGSERVICE"].into_iter().all(is_unset) {
            connection.set("host", "localhost");
        }
        for (keyword, key, flag) in [
            ("host", "HOST", &flags.host),
            ("user", "USER", &flags.user),
            ("dbname", "DATABASE", &flags.database),
            ("password", "PASSWORD", &None),
        ] {
            match flag.as_deref().filter(|flag| !flag.is_empty()) {
                Some(flag) => connection.set(keyword, flag),
                None => connection.set(keyword, top.text(key)?.unwrap_or("")),
            }
        }
        let port = if flags.port.is_some() { flags.port } else { top.number("PORT")? };
        if let Some(port @ 1..) = port {
            connection.set("port", &port.to_string());
        }
        Ok(connection)
    }

    /// Empty text changes nothing.
    pub fn set(&mut self, keyword: &str, value: &str) {
        if !value.is_empty() {
            self.0.retain(|(known, _)| known != keyword);
            self.0.push((keyword.into(), value.into()));
        }
    }

    pub fn string(&self) -> String {
        self.0.iter().map(pair).collect::<Vec<_>>().join(" ")
    }

    pub fn public(&self) -> String {
        without_password(&self.string())
    }

    pub fn ask_for_password(&mut self) -> Result<(), String> {
        let password = rpassword::prompt_password("Password: ").map_err(|error| {
            format!(
                "cannot ask for the password on a terminal ({error}); give it as PASSWORD, in \
                 PGPASSWORD or in ~/.pgpass"
            )
        })?;
        self.set("password", &password);
        Ok(())
    }

    pub fn lacks_password(error: &Error) -> bool {
        failed_to_connect(error, "the server wants a password")
    }

    pub fn timed_out(error: &Error) -> bool {
        failed_to_connect(error, "timed out")
    }
}

fn failed_to_connect(error: &Error, cause: &str) -> bool {
    let message = error.to_string();
    matches!(error, Error::Database(_))
        && message.starts_with("cannot connect")
        && message.contains(cause)
}
