//! Greenplum's gpfdist protocol. A segment reads with one GET, whose reply is a series of frames,
//! and writes with a series of POSTs.

mod client;
mod frames;
mod http;
mod request;

use std::io::{self, BufReader, Read};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use percent_encoding::utf8_percent_encode;

pub use self::client::find;
use self::frames::Framer;
use self::http::Head;
use self::request::Request;
use crate::connection::Connection;
use crate::monitor::Level;
use crate::server::Shared;
use crate::sessions::{Scan, Step, Unload};
use crate::store::{Block, Refusal};

/// How long a refused client has to read why.
const PARTING: Duration = Duration::from_secs(2);

/// Longshore's own addition: before a path, it asks for the files, a line each and then an empty one.
const LISTING: &str = "/gpfdist/list";

/// The choices that the protocol leaves to a server.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Use zstd in transit with the segments that offer it.
    pub compress: bool,
    /// How long a written file stays open for segments that have not yet come.
    pub close_delay: Duration,
    /// The protocol, 0 or 1, of a request that names none.
    pub usual_protocol: Option<u8>,
}

struct Conversation<'a> {
    shared: &'a Shared,
    connection: BufReader<Connection>,
    client: SocketAddr,
}

/// Answers a connection's requests, or gives the first the `refusal` that the guards chose.
pub(crate) fn converse(
    shared: &Shared,
    connection: Connection,
    client: SocketAddr,
    mut refusal: Option<Refusal>,
) {
    let mut talk = Conversation { shared, connection: BufReader::new(connection), client };
    let mut is_first = true;
    loop {
        let (subject, answered) = match Head::read(&mut talk.connection, is_first) {
            Ok(None) => return,
            Ok(Some(head)) => {
                let answered = refusal.take().map_or_else(|| talk.answer(&head), Err);
                (format!("{} {}: ", head.method, head.target), answered)
            }
            Err(refusal) => (String::new(), Err(refusal)),
        };
        let connection = talk.connection.get_mut();
        match answered {
            Ok(Next::Request) => connection.socket().allow(shared.guards.limits.request_time),
            Ok(Next::Close) => return,
            Err(refusal) => {
                shared.monitor.refuse(client, &format_args!("{subject}{refusal}"));
                let _ = connection.send(http::refusal(&refusal).as_bytes(), &[]);
                return connection.finish(Some(PARTING));
            }
        }
        is_first = false;
    }
}

enum Next {
    Request,
    Close,
}

impl Conversation<'_> {
    fn answer(&mut self, head: &Head) -> Result<Next, Refusal> {
        let (monitor, client) = (&self.shared.monitor, self.client);
        monitor.log(Level::Debug, format_args!("{client} {} {}", head.method, head.target));
        self.connection.get_mut().socket().allow(None);
        // Whatever path a segment asks for, it means a file.
        let is_segment = head.get("X-GP-PROTO").is_some();
        let page = match (&*head.method, &*head.target) {
            ("GET", "/gpfdist/status") => format!(
                "requst_time {}\r\nread_bytes {}\r\ntotal_bytes {}\r\ntotal_sessions {}\r\n",
                jiff::ZonedDateTime::now().strftime("%F %T"),
                monitor.stored_bytes_read.get(),
                monitor.stored_bytes.get(),
                monitor.sessions.get(),
            ),
            ("GET", "/metrics") if !is_segment => monitor.metrics(),
            ("GET", target) if !is_segment && let Some(path) = target.strip_prefix(LISTING) => {
                let files = self.shared.store.list(&request::decode(path)?)?;
                let line = |file: &String| {
                    format!("{}\n", utf8_percent_encode(file, client::UNSAFE_IN_NAME))
                };
                files.iter().map(line).collect::<String>() + "\n"
            }
            ("GET", _) => return self.send_rows(&Request::parse(head, self.shared.gpfdist)?),
            ("POST", _) => {
                return self.take_rows(head, &Request::parse(head, self.shared.gpfdist)?);
            }
            _ => return Err(Refusal::new(400, "invalid request")),
        };
        let connection = self.connection.get_mut();
        let _ = connection.send(http::page(page.len()).as_bytes(), page.as_bytes());
        connection.finish(Some(PARTING));
        Ok(Next::Close)
    }

    fn send_rows(&mut self, request: &Request) -> Result<Next, Refusal> {
        let Shared { store, monitor, sessions, .. } = self.shared;
        let (connection, started) = (self.connection.get_mut(), Instant::now());
        monitor.requests.add(1);
        let start = || Scan::start(&**store, &request.wish, monitor);
        let scan = sessions.scans.join(request.key.as_deref(), (request.segment, true), start)?;
        let reader = scan.reader(connection.peer())?;

        connection.fill_packets();
        // Bare rows have no end mark.
        connection.reset_on_close(true);
        let (mut block, mut bytes) = (Block::default(), 0);
        let mut transfer = || -> io::Result<Option<String>> {
            let mut framer = Framer::new(request.is_framed, request.zstd)?;
            connection.send(http::rows(request.is_framed, request.zstd).as_bytes(), &[])?;
            loop {
                match reader.next(&mut block) {
                    Ok(true) => framer.send(connection, &block)?,
                    Ok(false) => return framer.end(connection).map(|()| None),
                    Err(why) => return framer.fail(connection, why).map(|()| Some(why.into())),
                }
                bytes += block.rows.len();
                monitor.sent_bytes.add(block.rows.len() as u64);
            }
        };
        let outcome = transfer();
        drop((reader, block));

        let (level, ending) = match &outcome {
            Ok(None) => (Level::Info, String::new()),
            Ok(Some(why)) => (Level::Warning, format!(", then: {why}")),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                (Level::Warning, ", then took nothing for too long".into())
            }
            Err(_) => (Level::Info, ", then hung up".into()),
        };
        let (client, path, time) = (self.client, &request.wish.path, started.elapsed());
        monitor.log(
            level,
            format_args!("{client} read {bytes} bytes of {path} in {time:.1?}{ending}"),
        );
        if outcome.is_ok_and(|failure| failure.is_none() || request.is_framed) {
            connection.reset_on_close(false);
            connection.finish(None);
        }
        Ok(Next::Close)
    }

    fn take_rows(&mut self, head: &Head, request: &Request) -> Result<Next, Refusal> {
        let Shared { store, monitor, sessions, gpfdist, guards, .. } = self.shared;
        monitor.requests.add(1);
        let step = request::step(head, gpfdist.close_delay)?;
        // Nothing is written until the whole body is here, so a retry cannot double a row.
        let mut rows = http::body(&mut self.connection, head, guards.limits.request_size)?;
        if request.zstd && !rows.is_empty() {
            rows = expand(&rows, guards.limits.request_size)?;
        }
        if !rows.is_empty()
            && !rows.ends_with(request.wish.shape.terminator.as_deref().unwrap_or(b"\n"))
        {
            return Err(Refusal::new(400, "invalid request (the last row has no line end)"));
        }

        let start = || match step {
            Step::Numbered(1) | Step::Unnumbered => Unload::start(&**store, &request.wish, monitor),
            Step::Numbered(_) => {
                Err(Refusal::new(400, "invalid request due to wrong sequence number"))
            }
            // There is nothing to close.
            Step::Done { .. } => Err(Refusal::new(200, "")),
        };
        let who = (request.segment, step == Step::Numbered(1));
        let unload = match sessions.unloads.join(request.key.as_deref(), who, start) {
            Err(Refusal { status: 200, .. }) => None,
            joined => Some(joined?),
        };
        if let Some(unload) = &unload {
            unload.take(request.segment, step, &rows)?;
            if request.key.is_none() {
                unload.take(
                    request.segment,
                    Step::Done { of_segments: 0, wait: Duration::ZERO },
                    &[],
                )?;
            }
        }

        // A segment's next batch is spared a new connection, and perhaps a handshake.
        let stays = head.keeps_alive && matches!(step, Step::Numbered(_));
        let connection = self.connection.get_mut();
        let sent = connection.send(http::written(request.zstd, stays).as_bytes(), &[]);
        if sent.is_ok() && stays {
            return Ok(Next::Request);
        }
        connection.finish(Some(PARTING));
        Ok(Next::Close)
    }
}

fn expand(packed: &[u8], limit: usize) -> Result<Vec<u8>, Refusal> {
    let mut rows = Vec::new();
    zstd::Decoder::with_buffer(packed)
        .and_then(|decoder| decoder.take(limit as u64 + 1).read_to_end(&mut rows))
        .map_err(|error| Refusal::new(400, format!("invalid request (bad zstd: {error})")))?;
    if rows.len() > limit { Err(http::too_large(limit)) } else { Ok(rows) }
}
