//! Reads files from a gpfdist server, as a cluster's only segment would.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use longshore_storage::{self as storage, Selection, Source};
use openssl::ssl::{Ssl, SslConnector, SslMethod};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::{LISTING, http};
use crate::connection::{Connection, Socket};
use crate::guards::{identify, trust_only};
use crate::monitor::one_line;

const USUAL_PORT: u16 = 8080;
const GREETING_TIME: Duration = Duration::from_secs(30);
const MOST_NOTE_BYTES: u64 = 64 << 10;
const MOST_LISTING_BYTES: u64 = 256 << 20;

const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
/// What a file's own name must have escaped in a URL.
pub(super) const UNSAFE_IN_NAME: &AsciiSet = &UNSAFE.add(b'%').add(b'#');

/// Like [`storage::find`], and takes `gpfdist://` and `gpfdists://` URLs too. `certificates` is a
/// folder with `root.crt`, and with `client.crt` and `client.key` if the server asks for them.
pub fn find(
    specs: &[String],
    selection: &Selection,
    certificates: Option<&Path>,
) -> Result<Vec<Source>, storage::Error> {
    storage::find_with(specs, selection, |spec| {
        let (scheme, rest) = spec.split_once("://")?;
        let is_secure = scheme.eq_ignore_ascii_case("gpfdists");
        (is_secure || scheme.eq_ignore_ascii_case("gpfdist"))
            .then(|| Url::parse(is_secure, rest, certificates)?.sources(selection))
    })
}

#[derive(Clone)]
struct Url {
    is_secure: bool,
    host: String,
    port: u16,
    path: String,
    transform: Option<String>,
    certificates: Option<PathBuf>,
}

impl Url {
    fn parse(
        is_secure: bool,
        rest: &str,
        certificates: Option<&Path>,
    ) -> Result<Url, storage::Error> {
        let (rest, transform) = match rest.split_once("#transform=") {
            Some((rest, name)) => (rest, Some(utf8_percent_encode(name, UNSAFE).to_string())),
            None => (rest, None),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()),
            None => (authority, Some(USUAL_PORT)),
        };
        let is_host = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
        match port {
            Some(port) if !host.is_empty() && host.chars().all(is_host) && !path.is_empty() => {
                let (host, path) = (host.into(), path.into());
                let certificates = certificates.map(Into::into);
                Ok(Url { is_secure, host, port, path, transform, certificates })
            }
            // It is not shown, as it may hold a password.
            _ => Err(storage::Error::BadPattern {
                pattern: "gpfdist://…".into(),
                reason: "write gpfdist://HOST:PORT/PATH, with no user or password".into(),
            }),
        }
    }

    fn name(&self) -> String {
        let scheme = if self.is_secure { "gpfdists" } else { "gpfdist" };
        let path = one_line(&percent_decode_str(&self.path).decode_utf8_lossy());
        let transform = self.transform.as_ref().map(|name| format!("#transform={name}"));
        format!("{scheme}://{}:{}{path}{}", self.host, self.port, transform.unwrap_or_default())
    }

    /// A source for each file if the server can list them, as Longshore's can; otherwise one.
    fn sources(self, selection: &Selection) -> Result<Vec<Source>, storage::Error> {
        let paths = match self.list() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && selection.allow_none => vec![],
            Err(cause) => {
                return Err(storage::Error::Io { action: "read", name: self.name(), cause });
            }
            Ok(paths) => paths,
        };
        let source = |path| {
            let url = Url { path, ..self.clone() };
            Source::remote(&url.name(), move |options| url.open(options.pipe_timeout))
        };
        Ok(paths.into_iter().map(source).collect())
    }

    fn list(&self) -> io::Result<Vec<String>> {
        if self.transform.is_some() {
            return Ok(vec![self.path.clone()]);
        }
        match self.get(LISTING, "", Some(GREETING_TIME)) {
            Ok((listing, _)) => {
                let text = io::read_to_string(listing.take(MOST_LISTING_BYTES))?;
                let whole = text.strip_suffix("\n\n").ok_or_else(cut_off)?;
                Ok(whole.lines().map(Into::into).collect())
            }
            // How Greenplum's server refuses a request that has none of a segment's headers.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                Ok(vec![self.path.clone()])
            }
            Err(error) => Err(error),
        }
    }

    fn open(&self, patience: Option<Duration>) -> io::Result<Box<dyn Read + Send>> {
        // With no header to drop and nothing to escape, the blocks add up to the file.
        let mut headers = String::from("X-GP-PROTO: 1\r\nX-GP-CSVOPT: m0x0q0n1h0\r\n");
        headers.extend(self.transform.iter().map(|name| format!("X-GP-TRANSFORM: {name}\r\n")));
        match self.get("", &headers, patience)? {
            (input, true) => Ok(Box::new(Download {
                input,
                file: vec![],
                left: 0,
                last: b'\n',
                has_ended: false,
            })),
            (_, false) => Err(not_gpfdist()),
        }
    }

    /// The reply's body, and whether it is in frames.
    fn get(
        &self,
        prefix: &str,
        headers: &str,
        patience: Option<Duration>,
    ) -> io::Result<(BufReader<Connection>, bool)> {
        let (host, port, path) = (&self.host, self.port, utf8_percent_encode(&self.path, UNSAFE));
        let request =
            format!("GET {prefix}{path} HTTP/1.1\r\nHost: {host}:{port}\r\n{headers}\r\n");
        let mut input = BufReader::new(self.connect(patience)?);
        input.get_mut().send(request.as_bytes(), &[])?;

        let (mut bytes, mut headers) = (Vec::new(), [httparse::EMPTY_HEADER; http::MOST_HEADERS]);
        http::read_head(&mut input, &mut bytes)?;
        let mut reply = httparse::Response::new(&mut headers);
        if !reply.parse(&bytes).is_ok_and(|status| status.is_complete()) {
            return Err(not_gpfdist());
        }
        let kind = match reply.code.unwrap_or_default() {
            200 => {
                let is_proto = |it: &httparse::Header| it.name == "X-GP-PROTO" && it.value == b"1";
                return Ok((input, reply.headers.iter().any(is_proto)));
            }
            400 => io::ErrorKind::InvalidInput,
            404 if !reply.reason.unwrap_or_default().contains("open failure") => {
                io::ErrorKind::NotFound
            }
            _ => io::ErrorKind::Other,
        };
        let status =
            String::from_utf8_lossy(bytes.split(|byte| *byte == b'\r').next().unwrap_or(&[]));
        let status = one_line(status.split_once(' ').unwrap_or_default().1);
        Err(io::Error::new(kind, format!("the server said: {status}")))
    }

    fn connect(&self, patience: Option<Duration>) -> io::Result<Connection> {
        let host = self.host.trim_matches(['[', ']']);
        let mut tcp = Err(io::Error::other("the host has no address"));
        for address in (host, self.port).to_socket_addrs()? {
            tcp = tcp.or_else(|_| TcpStream::connect_timeout(&address, GREETING_TIME));
        }
        let mut socket = Socket::new(Arc::new(tcp?), patience)?;
        if !self.is_secure {
            return Ok(Connection::Plain(socket));
        }
        let mut tls = SslConnector::builder(SslMethod::tls_client())?;
        if let Some(folder) = &self.certificates {
            trust_only(&mut tls, folder)?;
            if folder.join("client.crt").exists() {
                identify(&mut tls, folder, "client")?;
            }
        }
        socket.allow(Some(GREETING_TIME));
        let mut connection =
            socket.secure(tls.build().configure()?.into_ssl(host)?, Ssl::connect)?;
        connection.socket().allow(None);
        Ok(connection)
    }
}

fn not_gpfdist() -> io::Error {
    io::Error::other(
        "the answer is not gpfdist's; check the port, and whether it needs gpfdists://",
    )
}

fn cut_off() -> io::Error {
    io::Error::other("the server closed the connection before the end of the data")
}

/// The rows of a reply, without their frames.
struct Download {
    input: BufReader<Connection>,
    file: Vec<u8>,
    /// What remains of the current data frame.
    left: usize,
    last: u8,
    has_ended: bool,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            if self.has_ended {
                return Ok(0);
            }
            if self.input.fill_buf()?.is_empty() {
                return Err(cut_off());
            }
            let mut head = [0; 5];
            self.input.read_exact(&mut head).map_err(|_| cut_off())?;
            let [kind, length @ ..] = head;
            let length = u32::from_be_bytes(length);
            if kind == b'D' {
                (self.left, self.has_ended) = (length as usize, length == 0);
                continue;
            }
            if u64::from(length) > MOST_NOTE_BYTES || !b"FOLE".contains(&kind) {
                return Err(not_gpfdist());
            }
            let mut note = vec![0; length as usize];
            self.input.read_exact(&mut note).map_err(|_| cut_off())?;
            if kind == b'E' {
                let message = one_line(&String::from_utf8_lossy(&note));
                return Err(io::Error::other(format!("the server said: {message}")));
            }
            // Greenplum's server lets a file's unended last row run into the next file.
            if kind == b'F'
                && std::mem::replace(&mut self.file, note) != self.file
                && self.last != b'\n'
            {
                (buffer[0], self.last) = (b'\n', b'\n');
                return Ok(1);
            }
        }
        let most = self.left.min(buffer.len());
        let count = self.input.read(&mut buffer[..most])?;
        self.last = *buffer[..count].last().ok_or_else(cut_off)?;
        self.left -= count;
        Ok(count)
    }
}
