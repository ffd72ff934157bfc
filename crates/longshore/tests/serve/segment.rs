//! A segment's side of the protocol, written apart from the product's own client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use socket2::{Domain, Socket, Type};

use crate::site::Site;

pub const CSV: &str = "X-GP-CSVOPT: m1x 34q 34n0h0";
pub const CSV_WITH_HEADER: &str = "X-GP-CSVOPT: m1x 34q 34n0h1";

#[derive(Clone)]
pub struct Segment {
    port: u16,
    path: String,
    ids: String,
    number: usize,
    headers: String,
    from: Ipv4Addr,
}

impl Site {
    /// The first segment of a new statement.
    pub fn segment(&self, path: &str) -> Segment {
        static STATEMENTS: AtomicU32 = AtomicU32::new(1);
        let statement = STATEMENTS.fetch_add(1, Ordering::Relaxed);
        let ids = format!("X-GP-XID: 7-{statement}\r\nX-GP-CID: 1\r\nX-GP-SN: 0\r\n");
        let (path, headers, from) = (path.into(), String::new(), Ipv4Addr::LOCALHOST);
        Segment { port: self.port, path, ids, number: 0, headers, from }
    }

    pub fn ask(&self, request: impl AsRef<[u8]>) -> Reply<TcpStream> {
        Reply::new(self.segment("").send(request.as_ref()))
    }
}

impl Segment {
    pub fn number(&self, number: usize) -> Segment {
        Segment { number, ..self.clone() }
    }

    pub fn private(self) -> Segment {
        Segment { ids: String::new(), ..self }
    }

    pub fn from(self, from: [u8; 4]) -> Segment {
        Segment { from: from.into(), ..self }
    }

    pub fn with(mut self, header: &str) -> Segment {
        self.headers += &format!("{header}\r\n");
        self
    }

    pub fn send(&self, request: &[u8]) -> TcpStream {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from((self.from, 0)).into()).unwrap();
        socket.connect(&SocketAddr::from((Ipv4Addr::LOCALHOST, self.port)).into()).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let mut tcp = TcpStream::from(socket);
        tcp.write_all(request).unwrap();
        tcp
    }

    fn head(&self, method: &str, protocol: u8) -> String {
        let Segment { path, ids, number, headers, .. } = self;
        let segment = format!("X-GP-SEGMENT-ID: {number}\r\nX-GP-PROTO: {protocol}\r\n");
        format!("{method} {path} HTTP/1.1\r\n{headers}{ids}{segment}")
    }

    pub fn get(&self) -> Reply<TcpStream> {
        Reply::new(self.send((self.head("GET", 1) + "\r\n").as_bytes()))
    }

    /// All its rows, or the refusal or error.
    pub fn rows(&self) -> Result<String, String> {
        self.get().rows()
    }

    /// `step` is a sequence number, `done`, or empty for neither.
    pub fn post_request(&self, step: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
        let step = match step {
            "" => String::new(),
            "done" => "X-GP-SEQ: 2\r\nX-GP-DONE: 1\r\n".into(),
            number => format!("X-GP-SEQ: {number}\r\n"),
        };
        let (head, length) = (self.head("POST", 0), body.as_ref().len());
        [format!("{head}{step}Content-Length: {length}\r\n\r\n").as_bytes(), body.as_ref()].concat()
    }

    pub fn post(&self, step: &str, body: impl AsRef<[u8]>) -> String {
        Reply::new(self.send(&self.post_request(step, body))).status
    }

    /// Opens, sends one batch, and gives the status of being done.
    pub fn unload(&self, rows: &str) -> String {
        assert_eq!([self.post("1", ""), self.post("2", rows)], ["200 ok"; 2]);
        self.post("done", "")
    }
}

pub struct Reply<R> {
    pub status: String,
    pub head: String,
    pub body: BufReader<R>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Block {
    pub file: String,
    pub offset: u64,
    pub line: u64,
    pub rows: String,
}

impl<R: Read> Reply<R> {
    pub fn new(input: R) -> Reply<R> {
        let (mut body, mut head) = (BufReader::new(input), String::new());
        while !head.ends_with("\r\n\r\n") && body.read_line(&mut head).unwrap() > 0 {}
        let status = head.lines().next().and_then(|line| line.get("HTTP/1.0 ".len()..));
        Reply { status: status.unwrap_or_default().into(), head, body }
    }

    pub fn text(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }

    pub fn block(&mut self) -> Result<Option<Block>, String> {
        if self.status != "200 ok" {
            return Err(self.status.clone());
        }
        let mut block = Block::default();
        loop {
            let mut head = [0; 5];
            self.body.read_exact(&mut head).map_err(|_| "cut off")?;
            let [kind, length @ ..] = head;
            let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
            if kind == b'D' && !bytes.is_empty() && self.head.contains("X-GP-ZSTD: 1") {
                let frame = zstd::Decoder::with_buffer(&mut self.body).unwrap().single_frame();
                let rows = std::io::read_to_string(frame).unwrap();
                assert_eq!(rows.len(), bytes.len());
                bytes = rows.into();
            } else {
                self.body.read_exact(&mut bytes).map_err(|_| "cut off")?;
            }
            let number = || u64::from_be_bytes(bytes[..].try_into().unwrap());
            let text = || String::from_utf8(bytes.clone()).unwrap();
            match kind {
                b'F' => block.file = text(),
                b'O' => block.offset = number(),
                b'L' => block.line = number(),
                b'D' => return Ok((!bytes.is_empty()).then(|| Block { rows: text(), ..block })),
                b'E' => return Err(text()),
                _ => panic!("a frame of type {kind}"),
            }
        }
    }

    pub fn blocks(mut self) -> Result<Vec<Block>, String> {
        std::iter::from_fn(|| self.block().transpose()).collect()
    }

    pub fn rows(self) -> Result<String, String> {
        Ok(self.blocks()?.into_iter().map(|block| block.rows).collect())
    }
}
