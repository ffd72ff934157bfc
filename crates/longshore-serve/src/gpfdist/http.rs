//! As much of HTTP as segments speak. Replies are written by hand because segments match
//! `X-GP-PROTO` in capitals, and show only the reason phrase of an error.

use std::io::{self, BufRead, BufReader, Read};

use crate::connection::Connection;
use crate::monitor::one_line;
use crate::store::Refusal;

const MOST_HEAD_BYTES: u64 = 16 << 10;
pub(super) const MOST_HEADERS: usize = 64;
const MOST_REASON_BYTES: usize = 900;

const COMMON: &str = concat!(
    "Expires: 0\r\nX-GPFDIST-VERSION: ",
    env!("CARGO_PKG_VERSION"),
    " (Longshore)\r\nCache-Control: no-cache\r\n"
);

/// A request, up to its body.
pub(super) struct Head {
    pub method: String,
    pub target: String,
    pub keeps_alive: bool,
    headers: Vec<(String, String)>,
}

/// Reads into `bytes` up to the first empty line, and says whether that came within the limit.
pub(super) fn read_head(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    let mut input = input.take(MOST_HEAD_BYTES);
    while !(bytes.ends_with(b"\n\r\n") || bytes.ends_with(b"\n\n")) {
        if input.read_until(b'\n', bytes)? == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Head {
    /// Gives `None` if the client leaves, or stays silent after an earlier request.
    pub fn read(input: &mut impl BufRead, is_first: bool) -> Result<Option<Head>, Refusal> {
        if input.fill_buf().map_or_else(|_| !is_first, <[u8]>::is_empty) {
            return Ok(None);
        }
        if input.fill_buf().is_ok_and(|bytes| bytes.starts_with(&[0x16, 3])) {
            return Err(Refusal::new(400, "invalid request (TLS is off; use gpfdist://)"));
        }
        let mut bytes = Vec::new();
        if !read_head(input, &mut bytes).map_err(broken)? && bytes.len() as u64 == MOST_HEAD_BYTES {
            return Err(Refusal::new(431, format!("the request is over {MOST_HEAD_BYTES} bytes")));
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if !request.parse(&bytes).is_ok_and(|status| status.is_complete()) {
            return Err(Refusal::new(400, "invalid request"));
        }
        let own =
            |it: &httparse::Header| (it.name.into(), String::from_utf8_lossy(it.value).into());
        let mut head = Head {
            method: request.method.unwrap_or_default().into(),
            target: request.path.unwrap_or_default().into(),
            keeps_alive: request.version == Some(1),
            headers: request.headers.iter().map(own).collect(),
        };
        head.keeps_alive &= !head.says("Connection", "close");
        Ok(Some(head))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.trim())
    }

    pub fn says(&self, name: &str, value: &str) -> bool {
        self.get(name).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }
}

pub(super) fn body(
    connection: &mut BufReader<Connection>,
    head: &Head,
    limit: usize,
) -> Result<Vec<u8>, Refusal> {
    let length = head.get("Content-Length").map_or(Some(0), |length| length.parse().ok());
    let Some(length) = length.filter(|_| head.get("Transfer-Encoding").is_none()) else {
        return Err(Refusal::new(411, "invalid request (no valid Content-Length)"));
    };
    if length > limit {
        return Err(too_large(limit));
    }
    if head.says("Expect", "100-continue") {
        connection.get_mut().send(b"HTTP/1.1 100 Continue\r\n\r\n", &[]).map_err(broken)?;
    }
    // Memory goes to the bytes that come, not to those that are promised.
    let mut body = Vec::with_capacity(length.min(1 << 20));
    if connection.take(length as u64).read_to_end(&mut body).map_err(broken)? < length {
        return Err(broken(io::ErrorKind::UnexpectedEof.into()));
    }
    Ok(body)
}

/// A segment that gets this status sends its batch again.
fn broken(error: io::Error) -> Refusal {
    match error.kind() {
        io::ErrorKind::TimedOut => Refusal::new(408, "time out"),
        _ => Refusal::new(408, format!("the request was cut off: {error}")),
    }
}

pub(super) fn too_large(limit: usize) -> Refusal {
    Refusal::new(413, format!("the request is over the server's limit of {limit} bytes"))
}

pub(super) fn refusal(Refusal { status, reason }: &Refusal) -> String {
    let reason = one_line(&reason[..reason.floor_char_boundary(MOST_REASON_BYTES)]);
    format!("HTTP/1.0 {status} {reason}\r\nContent-length: 0\r\n{COMMON}Connection: close\r\n\r\n")
}

pub(super) fn page(length: usize) -> String {
    success(&format!("Content-length: {length}\r\n"), false, false)
}

pub(super) fn rows(is_framed: bool, zstd: bool) -> String {
    success(&format!("X-GP-PROTO: {}\r\n", u8::from(is_framed)), zstd, false)
}

pub(super) fn written(zstd: bool, stays: bool) -> String {
    success("X-GP-PROTO: 0\r\nContent-length: 0\r\n", zstd, stays)
}

fn success(headers: &str, zstd: bool, stays: bool) -> String {
    let zstd = if zstd { "X-GP-ZSTD: 1\r\n" } else { "" };
    let (version, connection) = if stays { ("1.1", "keep-alive") } else { ("1.0", "close") };
    format!(
        "HTTP/{version} 200 ok\r\nContent-type: text/plain\r\n{COMMON}{headers}{zstd}\
         Connection: {connection}\r\n\r\n"
    )
}
