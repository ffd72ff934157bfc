//! Connection settings, gathered as libpq gathers them.

mod hosts;
mod keywords;
mod passfile;
mod security;
mod service;
mod string;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

pub(crate) use hosts::{Host, Role, Tcp};
pub use keywords::connection_keywords;
pub(crate) use security::{AuthPolicy, Binding, SslMode, Tls};
pub use string::{try_without_password, without_password};

use crate::error::Error;

/// Looks up an environment variable.
type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Everything needed to connect. `Debug` and `Display` show no password.
#[derive(Clone)]
pub struct Config {
    user: String,
    database: String,
    password: Option<String>,
    passfile: Option<PathBuf>,
    /// What the startup message carries besides the user and database.
    session: Vec<(&'static str, String)>,
    pub(crate) hosts: Vec<Host>,
    pub(crate) shuffle_hosts: bool,
    pub(crate) roles: &'static [Role],
    pub(crate) connect_timeout: Option<Duration>,
    pub(crate) tcp: Tcp,
    pub(crate) tls: Tls,
    pub(crate) auth: AuthPolicy,
}

impl Config {
    /// Takes each setting from `db` (a URL, `key=value` pairs or a database name), else from the
    /// service file, else from the `PG*` variables, else from its default.
    pub fn resolve(db: Option<&str>) -> Result<Config, Error> {
        Config::resolve_in(db, &|name| {
            let value = match name {
                "HOME" => env::home_dir().map(PathBuf::into_os_string),
                _ => env::var_os(name),
            };
            value.map(|value| value.to_string_lossy().into_owned())
        })
    }

    /// Like [`resolve`](Self::resolve), with `HOME` and the `PG*` variables from `environment`.
    pub fn resolve_in(
        db: Option<&str>,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Config, Error> {
        let environment = |name: &str| environment(name).filter(|value| !value.is_empty());
        Config::gather(db.unwrap_or_default(), &environment).map_err(Error::Settings)
    }

    fn gather(db: &str, environment: Environment) -> Result<Config, String> {
        let mut settings = string::parse(db)?.settings;
        service::fill(&mut settings, environment)?;
        settings.fill_from(environment);
        settings.check()?;

        let user = match settings.get("user") {
            Some(user) => user.to_owned(),
            None => whoami::username().map_err(|_| {
                "this process has no user name to log in with; give one in the URL or in PGUSER"
            })?,
        };
        let application = settings
            .get("application_name")
            .or(settings.get("fallback_application_name"))
            .unwrap_or("longshore");
        let mut session =
            vec![("client_encoding", "UTF8".into()), ("application_name", application.into())];
        session.extend(settings.get("options").map(|options| ("options", options.into())));
        for (parameter, variable) in [("timezone", "PGTZ"), ("datestyle", "PGDATESTYLE")] {
            let value = environment(variable).filter(|it| !it.eq_ignore_ascii_case("default"));
            session.extend(value.map(|value| (parameter, value)));
        }
        Ok(Config {
            database: settings.get("dbname").unwrap_or(&user).into(),
            user,
            password: settings.get("password").map(str::to_owned),
            passfile: settings
                .get("passfile")
                .map(PathBuf::from)
                .or_else(|| in_home(environment, ".pgpass")),
            session,
            hosts: Host::list(&settings)?,
            shuffle_hosts: settings
                .choice("load_balance_hosts", &[("disable", false), ("random", true)])?,
            roles: Role::passes(&settings)?,
            connect_timeout: settings
                .positive("connect_timeout")?
                .map(|seconds| Duration::from_secs(seconds.into())),
            tcp: Tcp::new(&settings)?,
            tls: Tls::new(&settings, environment)?,
            auth: AuthPolicy::new(&settings)?,
        })
    }

    /// The role to log in as.
    pub fn user(&self) -> &str {
        &self.user
    }

    /// The database to connect to.
    pub fn database(&self) -> &str {
        &self.database
    }

    pub(crate) fn startup_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let session = self.session.iter().map(|(name, value)| (*name, value.as_str()));
        [("user", self.user()), ("database", self.database())].into_iter().chain(session)
    }

    /// The password to give this host, or why the password file has none.
    pub(crate) fn password_for(&self, host: &Host) -> Result<Vec<u8>, String> {
        if let Some(password) = &self.password {
            return Ok(password.clone().into_bytes());
        }
        let file = self.passfile.as_ref().ok_or("there is no home folder")?;
        let (name, port) = (host.to_string(), host.port.to_string());
        let mut names = vec![name.as_str()];
        names.extend(host.is_default_socket().then_some("localhost"));
        passfile::find(file, [&names, &[&port], &[&self.database], &[&self.user]])
    }
}

fn in_home(environment: Environment, name: &str) -> Option<PathBuf> {
    environment("HOME").map(|home| Path::new(&home).join(name))
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> =
            self.hosts.iter().map(|host| format!("{host} port {}", host.port)).collect();
        write!(f, "database {} on {} as {}", self.database, hosts.join(" or "), self.user)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Config({self})")
    }
}
