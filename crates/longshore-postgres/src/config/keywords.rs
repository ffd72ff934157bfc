//! libpq's connection keywords, and the values gathered for them.

use std::collections::HashMap;
use std::str::FromStr;

use super::Environment;

/// Every keyword of libpq 18, with the variable that supplies it.
const KEYWORDS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", None),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", None),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("krbsrvname", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION")),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("oauth_client_id", None),
    ("oauth_client_secret", None),
    ("oauth_issuer", None),
    ("oauth_scope", None),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("scram_client_key", None),
    ("scram_server_key", None),
    ("service", Some("PGSERVICE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcompression", None),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslkeylogfile", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
];

/// Keywords that ask for something this client cannot do, whatever their value.
const UNSUPPORTED: &[&str] = &[
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "replication",
    "requirepeer",
    "scram_client_key",
    "scram_server_key",
    "sslkeylogfile",
];

/// The names of libpq's connection settings.
pub fn connection_keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS.iter().map(|(keyword, _)| *keyword)
}

/// The keyword of this name, if libpq has one.
pub fn known(name: &str) -> Option<&'static str> {
    connection_keywords().find(|keyword| *keyword == name)
}

/// Whether the keyword's value must never be shown.
pub fn is_secret(keyword: &str) -> bool {
    matches!(
        keyword,
        "password"
            | "sslpassword"
            | "oauth_client_secret"
            | "scram_client_key"
            | "scram_server_key"
    )
}

/// Values by keyword. An empty value hides later sources and selects the default.
#[derive(Default)]
pub struct Settings(HashMap<&'static str, String>);

impl Settings {
    /// Sets a value, replacing an earlier one.
    pub fn set(&mut self, keyword: &'static str, value: String) {
        self.0.insert(keyword, value);
    }

    /// Sets a value unless the keyword has one.
    pub fn fill(&mut self, keyword: &'static str, value: String) {
        self.0.entry(keyword).or_insert(value);
    }

    /// Fills what is still unset from the `PG*` variables.
    pub fn fill_from(&mut self, environment: Environment) {
        for (keyword, variable) in KEYWORDS {
            if let Some(value) = variable.and_then(environment) {
                self.fill(keyword, value);
            }
        }
        if environment("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            self.fill("sslmode", "require".into());
        }
    }

    /// Refuses what cannot be honoured or sent.
    pub fn check(&self) -> Result<(), String> {
        if let Some(keyword) = UNSUPPORTED.iter().find(|keyword| self.get(keyword).is_some()) {
            return Err(format!("{} is not supported; remove it", label(keyword)));
        }
        if let Some((keyword, _)) = self.0.iter().find(|(_, value)| value.contains('\0')) {
            return Err(format!("{} contains a NUL character; remove it", label(keyword)));
        }
        self.choice("gssencmode", &[("prefer", ()), ("disable", ())])?;
        self.choice("min_protocol_version", &[("3.0", ())])?;
        self.choice("max_protocol_version", &[("3.0", ()), ("3.2", ()), ("latest", ())])
    }

    /// The value, unless it is unset or empty.
    pub fn get(&self, keyword: &str) -> Option<&str> {
        debug_assert!(known(keyword).is_some(), "{keyword} is not a keyword");
        self.0.get(keyword).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// What the value stands for among `choices`, of which the first is the default.
    pub fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<T, String> {
        let value = self.get(keyword).unwrap_or(choices[0].0);
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value));
        found.map(|(_, meaning)| *meaning).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            format!("{} cannot be \"{value}\"; use one of: {}", label(keyword), names.join(", "))
        })
    }

    /// The value as a whole number.
    pub fn integer(&self, keyword: &str) -> Result<Option<i32>, String> {
        let parse = |value: &str| {
            i32::from_str(value.trim())
                .map_err(|_| format!("{} must be a whole number, not \"{value}\"", label(keyword)))
        };
        self.get(keyword).map(parse).transpose()
    }

    /// The value if it is above zero, which for libpq's limits and intervals means "set".
    pub fn positive(&self, keyword: &str) -> Result<Option<u32>, String> {
        Ok(self.integer(keyword)?.filter(|number| *number > 0).map(i32::unsigned_abs))
    }
}

/// Names a keyword together with its variable, since the value may have come from either.
pub fn label(keyword: &str) -> String {
    match KEYWORDS.iter().find(|(name, _)| *name == keyword) {
        Some((_, Some(variable))) => format!("the connection setting {keyword} ({variable})"),
        _ => format!("the connection setting {keyword}"),
    }
}
