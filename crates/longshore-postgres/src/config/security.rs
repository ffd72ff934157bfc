//! What the user demands of encryption and authentication.

use std::path::PathBuf;

use openssl::ssl::SslVersion;

use super::keywords::{Settings, label};
use super::{Environment, in_home};

/// `sslmode`, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// A file that TLS may need.
#[derive(Clone)]
pub enum TlsFile {
    /// Named by a setting, so it must exist.
    Named(PathBuf),
    /// In `~/.postgresql`, and used only if it is there.
    Default(PathBuf),
    Unused,
}

impl TlsFile {
    /// The path to load, if any.
    pub fn path(&self) -> Option<&PathBuf> {
        match self {
            TlsFile::Named(path) => Some(path),
            TlsFile::Default(path) => path.exists().then_some(path),
            TlsFile::Unused => None,
        }
    }
}

/// The `ssl*` settings. No file is touched until a server agrees to TLS.
#[derive(Clone)]
pub struct Tls {
    pub mode: SslMode,
    /// Whether to start the handshake without asking first.
    pub direct: bool,
    pub send_name: bool,
    pub min_version: SslVersion,
    pub max_version: Option<SslVersion>,
    pub system_roots: bool,
    pub roots: TlsFile,
    pub revoked: TlsFile,
    pub revoked_folder: Option<String>,
    pub certificate: TlsFile,
    pub key: TlsFile,
    pub key_password: String,
}

const VERSIONS: [(&str, SslVersion); 4] = [
    ("TLSv1.2", SslVersion::TLS1_2),
    ("TLSv1.3", SslVersion::TLS1_3),
    ("TLSv1.1", SslVersion::TLS1_1),
    ("TLSv1", SslVersion::TLS1),
];

impl Tls {
    pub(super) fn new(settings: &Settings, environment: Environment) -> Result<Tls, String> {
        let system_roots = settings.get("sslrootcert") == Some("system");
        let mode = match settings.get("sslmode") {
            None if system_roots => SslMode::VerifyFull,
            _ => settings.choice(
                "sslmode",
                &[
                    ("prefer", SslMode::Prefer),
                    ("disable", SslMode::Disable),
                    ("allow", SslMode::Allow),
                    ("require", SslMode::Require),
                    ("verify-ca", SslMode::VerifyCa),
                    ("verify-full", SslMode::VerifyFull),
                ],
            )?,
        };
        if system_roots && mode != SslMode::VerifyFull {
            return Err("sslrootcert=system needs sslmode=verify-full, \
                        since anyone can get a certificate from a public authority"
                .into());
        }
        let direct = settings.choice("sslnegotiation", &[("postgres", false), ("direct", true)])?;
        if direct && mode < SslMode::Require {
            return Err("sslnegotiation=direct needs sslmode=require or stronger".into());
        }

        let file = |keyword, default: &str, use_default: bool| match settings.get(keyword) {
            Some(path) => TlsFile::Named(path.into()),
            None => in_home(environment, ".postgresql")
                .filter(|_| use_default)
                .map_or(TlsFile::Unused, |folder| TlsFile::Default(folder.join(default))),
        };
        let revoked_folder = settings.get("sslcrldir").map(str::to_owned);
        let identify = settings.choice("sslcertmode", &[("allow", true), ("disable", false)])?;
        Ok(Tls {
            mode,
            direct,
            send_name: settings.choice("sslsni", &[("1", true), ("0", false)])?,
            min_version: settings.choice("ssl_min_protocol_version", &VERSIONS)?,
            max_version: settings
                .get("ssl_max_protocol_version")
                .map(|_| settings.choice("ssl_max_protocol_version", &VERSIONS))
                .transpose()?,
            system_roots,
            roots: file("sslrootcert", "root.crt", true),
            revoked: file("sslcrl", "root.crl", revoked_folder.is_none()),
            revoked_folder,
            certificate: match identify {
                true => file("sslcert", "postgresql.crt", true),
                false => TlsFile::Unused,
            },
            key: file("sslkey", "postgresql.key", true),
            key_password: settings.get("sslpassword").unwrap_or_default().into(),
        })
    }
}

/// `channel_binding`.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Disable,
    Prefer,
    Require,
}

/// The ways in which a server may ask the client to log in.
#[derive(Clone)]
pub struct AuthPolicy {
    pub binding: Binding,
    methods: Vec<&'static str>,
}

const METHODS: [&str; 7] = ["password", "md5", "scram-sha-256", "gss", "sspi", "oauth", "none"];

impl AuthPolicy {
    pub(super) fn new(settings: &Settings) -> Result<AuthPolicy, String> {
        let binding = settings.choice(
            "channel_binding",
            &[
                ("prefer", Binding::Prefer),
                ("disable", Binding::Disable),
                ("require", Binding::Require),
            ],
        )?;
        let mut methods = METHODS.to_vec();
        if let Some(list) = settings.get("require_auth") {
            let negated = list.starts_with('!');
            let listed = list
                .split(',')
                .map(|entry| entry.strip_prefix(if negated { "!" } else { "" }))
                .map(|entry| entry.filter(|method| METHODS.contains(method)))
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| {
                    format!(
                        "{} cannot be \"{list}\"; list some of {}, with ! before all or none",
                        label("require_auth"),
                        METHODS.join(", ")
                    )
                })?;
            methods.retain(|method| listed.contains(method) != negated);
        }
        Ok(AuthPolicy { binding, methods })
    }

    /// Whether `require_auth` allows the method of this name.
    pub fn allows(&self, method: &str) -> bool {
        self.methods.contains(&method)
    }
}
