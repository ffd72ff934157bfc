//! TLS through OpenSSL, so that every certificate libpq accepts is accepted here.

use std::error::Error;
use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::ssl::{
    self, ErrorCode, Ssl, SslContext, SslContextBuilder, SslFiletype, SslMethod, SslRef, SslStream,
    SslVerifyMode,
};
use openssl::x509::store::X509Lookup;
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509Ref, X509VerifyResult};
use rustix::event::PollFlags;
use socket2::Socket;

use super::failure::Failure;
use super::socket::{Stream, wait};
use super::stop::Patience;
use crate::config::{Host, SslMode, Tls};

const ALPN: &[u8] = b"\x0apostgresql";

impl From<ErrorStack> for Failure {
    fn from(error: ErrorStack) -> Failure {
        Failure::Final(format!("cannot set up TLS: {}", reason(&error)))
    }
}

/// OpenSSL's first reason, without its codes and source lines.
fn reason(error: &ErrorStack) -> String {
    let first = error.errors().iter().find_map(|error| error.reason());
    first.map_or_else(|| error.to_string(), str::to_owned)
}

/// An error of the TLS layer after the handshake.
#[derive(Debug, thiserror::Error)]
#[error("TLS failed: {0}")]
pub struct Broken(String);

/// Shortens an error of the TLS layer to its reason, and passes the socket's own through.
pub fn plainly(error: io::Error) -> io::Error {
    let stack = error.get_ref().and_then(|inner| inner.downcast_ref::<ssl::Error>()?.ssl_error());
    stack.map(|stack| io::Error::other(Broken(reason(stack)))).unwrap_or(error)
}

/// Loads the certificates and keys that the settings name.
pub fn context(tls: &Tls) -> Result<SslContext, Failure> {
    let mut builder = SslContext::builder(SslMethod::tls_client())?;
    builder.set_min_proto_version(Some(tls.min_version))?;
    builder.set_max_proto_version(tls.max_version)?;
    builder.set_mode(ssl::SslMode::ENABLE_PARTIAL_WRITE | ssl::SslMode::ACCEPT_MOVING_WRITE_BUFFER);
    builder.set_alpn_protos(ALPN)?;
    load_trust(&mut builder, tls)?;
    load_identity(&mut builder, tls)?;
    Ok(builder.build())
}

/// Runs `load` on the file of the setting `keyword`, and names both if it fails.
fn load<T>(
    keyword: &str,
    path: &Path,
    load: impl FnOnce() -> Result<T, Box<dyn Error>>,
) -> Result<T, Failure> {
    fs::File::open(path).map_err(Box::from).and_then(|_| load()).map_err(|error| {
        let why = error.downcast_ref().map_or_else(|| error.to_string(), reason);
        Failure::Final(format!("cannot use {} as {keyword}: {why}", path.display()))
    })
}

fn load_trust(builder: &mut SslContextBuilder, tls: &Tls) -> Result<(), Failure> {
    if tls.system_roots {
        builder.set_default_verify_paths()?;
    } else if let Some(roots) = tls.roots.path() {
        load("sslrootcert", roots, || Ok(builder.set_ca_file(roots)?))?;
    } else if tls.mode >= SslMode::VerifyCa {
        return Err(Failure::Final(
            "there is no root certificate to verify the server with; name one with sslrootcert, \
             put it in ~/.postgresql/root.crt, or use sslrootcert=system"
                .into(),
        ));
    } else {
        return Ok(());
    }
    builder.set_verify(SslVerifyMode::PEER);

    let store = builder.cert_store_mut();
    let check_revocation = X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL;
    if let Some(file) = tls.revoked.path() {
        let lookup = store.add_lookup(X509Lookup::file())?;
        load("sslcrl", file, || Ok(lookup.load_crl_file(file, SslFiletype::PEM)?))?;
        store.set_flags(check_revocation)?;
    }
    if let Some(folder) = &tls.revoked_folder {
        let lookup = store.add_lookup(X509Lookup::hash_dir())?;
        load("sslcrldir", folder.as_ref(), || Ok(lookup.add_dir(folder, SslFiletype::PEM)?))?;
        store.set_flags(check_revocation)?;
    }
    Ok(())
}

fn load_identity(builder: &mut SslContextBuilder, tls: &Tls) -> Result<(), Failure> {
    let Some(certificate) = tls.certificate.path() else { return Ok(()) };
    load("sslcert", certificate, || Ok(builder.set_certificate_chain_file(certificate)?))?;
    let file = tls.key.path().ok_or_else(|| {
        Failure::Final(format!("{} has no key; name it with sslkey", certificate.display()))
    })?;
    load("sslkey", file, || {
        let metadata = fs::metadata(file)?;
        // A key that root owns may be shared with a group.
        let forbidden = if metadata.uid() == 0 { 0o037 } else { 0o077 };
        if metadata.mode() & forbidden != 0 {
            return Err("others can access it; run chmod 600 on it".into());
        }
        let bytes = fs::read(file)?;
        let key = PKey::private_key_from_pem_passphrase(&bytes, tls.key_password.as_bytes())
            .or_else(|_| PKey::private_key_from_der(&bytes))
            .map_err(|_| "it is not a private key, or sslpassword is missing or wrong")?;
        builder.set_private_key(&key)?;
        Ok(builder.check_private_key()?)
    })
}

/// Encrypts the socket, and verifies the server as far as the settings ask.
pub fn handshake(
    socket: Socket,
    context: &SslContext,
    tls: &Tls,
    host: &Host,
    patience: &Patience,
) -> Result<Stream, Failure> {
    let mut session = Ssl::new(context)?;
    let name = host.name.as_deref();
    if let Some(name) = name.filter(|name| tls.send_name && name.parse::<IpAddr>().is_err()) {
        session.set_hostname(name)?;
    }
    let mut stream = SslStream::new(session, socket)?;
    while let Err(error) = stream.connect() {
        match error.code() {
            ErrorCode::WANT_READ => wait(stream.get_ref(), PollFlags::IN, patience)?,
            ErrorCode::WANT_WRITE => wait(stream.get_ref(), PollFlags::OUT, patience)?,
            _ => return Err(Failure::Handshake(explain(&error, stream.ssl(), tls))),
        }
    }
    if tls.direct && stream.ssl().selected_alpn_protocol() != Some(&ALPN[1..]) {
        return Err(Failure::not_postgres());
    }
    if tls.mode == SslMode::VerifyFull {
        let name = name.ok_or_else(|| {
            Failure::Final("sslmode=verify-full needs host as well as hostaddr".into())
        })?;
        let certificate = stream.ssl().peer_certificate();
        let names = certificate.map_or(Vec::new(), |certificate| names_for(&certificate, name));
        if !names.iter().any(|pattern| name_matches(pattern, name)) {
            return Err(Failure::Final(format!(
                "the server's certificate is for {names:?}, not \"{name}\"; \
                 connect by one of those names, with hostaddr if it does not resolve"
            )));
        }
    }
    Ok(Stream::Tls(stream))
}

fn explain(error: &ssl::Error, session: &SslRef, tls: &Tls) -> String {
    let verdict = session.verify_result();
    if session.verify_mode() != SslVerifyMode::NONE && verdict != X509VerifyResult::OK {
        return format!("the server's certificate is not trusted: {verdict}; check sslrootcert");
    }
    let why = error.ssl_error().map_or_else(|| error.to_string(), reason);
    let remedy = match tls.direct {
        true => "sslnegotiation=direct needs PostgreSQL 17 or later",
        false => "check the ssl settings and the server's log",
    };
    format!("the TLS handshake failed: {why}; {remedy}")
}

/// The names that may vouch for `host`. As in libpq, the common name is one of them unless an
/// alternative name is of the host's own kind, DNS name or IP address.
fn names_for(certificate: &X509Ref, host: &str) -> Vec<String> {
    let (mut names, mut addresses) = (Vec::new(), Vec::new());
    for name in certificate.subject_alt_names().iter().flatten() {
        names.extend(name.dnsname().map(str::to_owned));
        let address = name.ipaddress().and_then(|octets| {
            let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
        });
        addresses.extend(address.as_ref().map(IpAddr::to_string));
    }
    let own_kind = if host.parse::<IpAddr>().is_ok() { &addresses } else { &names };
    if own_kind.is_empty() {
        let common = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next();
        names.extend(common.map(|name| String::from_utf8_lossy(name.data().as_slice()).into()));
    }
    [names, addresses].concat()
}

/// A leading `*` stands for exactly one label of a DNS name.
fn name_matches(pattern: &str, host: &str) -> bool {
    if let Ok(address) = host.parse::<IpAddr>() {
        return pattern.parse() == Ok(address);
    }
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(rest)
        }
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

/// RFC 5929's `tls-server-end-point`, unless the certificate's signature names no hash.
pub fn end_point(session: &SslRef) -> Option<Vec<u8>> {
    let certificate = session.peer_certificate()?;
    let digest =
        match certificate.signature_algorithm().object().nid().signature_algorithms()?.digest {
            Nid::MD5 | Nid::SHA1 => MessageDigest::sha256(),
            other => MessageDigest::from_nid(other)?,
        };
    Some(certificate.digest(digest).ok()?.to_vec())
}

#[cfg(test)]
mod tests {
    use super::name_matches;

    #[test]
    fn a_wildcard_covers_one_label_of_a_name() {
        for (pattern, host, expected) in [
            ("db.example.com", "DB.Example.com", true),
            ("*.example.com", "db.example.com", true),
            ("*.example.com", "a.db.example.com", false),
            ("*.example.com", "example.com", false),
            ("*.example.com", ".example.com", false),
            ("d*.example.com", "db.example.com", false),
            ("*", "db", false),
            ("db.example.com\0.example.net", "db.example.com", false),
            ("*.0.0.1", "127.0.0.1", false),
            ("::1", "0:0:0:0:0:0:0:1", true),
        ] {
            assert_eq!(name_matches(pattern, host), expected, "{pattern} for {host}");
        }
    }
}
