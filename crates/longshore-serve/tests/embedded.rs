use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::mpsc;

use longshore_serve::{Embedded, Offer};

fn server() -> Embedded {
    Embedded::bind(Ipv4Addr::LOCALHOST.into(), 0..=0).unwrap()
}

fn ask(server: &Embedded, request: String) -> TcpStream {
    let mut tcp = TcpStream::connect((Ipv4Addr::LOCALHOST, server.port())).unwrap();
    tcp.write_all(request.as_bytes()).unwrap();
    tcp
}

fn ids(query: u32, segment: u32) -> String {
    format!("X-GP-XID: {query}\r\nX-GP-CID: 1\r\nX-GP-SN: 0\r\nX-GP-SEGMENT-ID: {segment}\r\n")
}

fn get(server: &Embedded, path: &str, query: u32, segment: u32) -> TcpStream {
    ask(server, format!("GET {path} HTTP/1.1\r\nX-GP-PROTO: 1\r\n{}\r\n", ids(query, segment)))
}

fn post(server: &Embedded, offer: &Offer, query: u32, number: u32, rows: &str) -> String {
    let (path, ids, length) = (offer.path(), ids(query, 0), rows.len());
    let head = format!("POST {path} HTTP/1.0\r\nX-GP-PROTO: 0\r\n{ids}X-GP-SEQ: {number}\r\n");
    reply(ask(server, format!("{head}Content-Length: {length}\r\n\r\n{rows}"))).0
}

/// The status and the body.
fn reply(mut tcp: TcpStream) -> (String, String) {
    let mut text = String::new();
    tcp.read_to_string(&mut text).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    (head.lines().next().unwrap()["HTTP/1.0 ".len()..].into(), body.into())
}

#[test]
fn one_query_gets_the_rows_once() {
    let server = server();
    let mut blocks = ["1\n", "", "2\n3\n"].into_iter();
    let offer = server.offer(move || Ok(blocks.next().map(Vec::from)));
    assert_eq!(reply(get(&server, "/guess", 1, 0)).0, "404 file not found");
    assert!(!offer.has_connected());
    let first = reply(get(&server, offer.path(), 1, 0));
    assert_eq!(first.1, "D\0\0\0\x021\nD\0\0\0\x042\n3\nD\0\0\0\0");
    assert_eq!(reply(get(&server, offer.path(), 1, 1)), ("200 ok".into(), "D\0\0\0\0".into()));
    assert!(offer.has_connected());
    assert!(reply(get(&server, offer.path(), 2, 0)).0.starts_with("409 "));
}

#[test]
fn an_error_reaches_every_segment() {
    let server = server();
    let offer = server.offer(|| Err(io::Error::other("torn")));
    assert_eq!(reply(get(&server, offer.path(), 1, 0)).1, "E\0\0\0\x04torn");
    assert_eq!(reply(get(&server, offer.path(), 1, 1)).0, "500 session error: torn");
}

#[test]
fn a_withdrawn_offer_or_a_stopped_server_is_never_a_quiet_end() {
    for stops_server in [false, true] {
        let server = server();
        let ((blocks, queue), (called, calls)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let offer = server.offer(move || Ok(called.send(()).ok().and(queue.recv().ok())));
        let (mut segment, port) = (get(&server, offer.path(), 1, 0), server.port());
        calls.recv().unwrap();
        if stops_server {
            drop(server);
            assert!(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err());
            let mut bytes = Vec::new();
            let _ = segment.read_to_end(&mut bytes);
            assert!(bytes.ends_with(b"\r\n\r\n"));
        } else {
            drop((offer, blocks));
            assert!(reply(segment).1.ends_with("the job has stopped"));
        }
    }
}

#[test]
fn written_rows_arrive_whole_and_once() {
    let server = server();
    let (batches, taken) = mpsc::channel();
    let offer = server.accept(move |rows| match rows {
        b"bad\n" => Err(io::Error::other("disk full")),
        _ => batches.send(rows.to_vec()).map_err(io::Error::other),
    });
    for (number, rows) in [(1, ""), (2, "a\n"), (2, "a\n"), (3, "b\n")] {
        assert_eq!(post(&server, &offer, 1, number, rows), "200 ok");
    }
    assert!(post(&server, &offer, 1, 4, "c").starts_with("400 "));
    assert!(post(&server, &offer, 2, 1, "").starts_with("409 "));
    assert_eq!(post(&server, &offer, 1, 4, "bad\n"), "500 disk full");
    assert_eq!(post(&server, &offer, 1, 4, "bad\n"), "500 session error: disk full");
    drop(offer);
    assert_eq!(taken.iter().collect::<Vec<_>>(), [b"a\n", b"b\n"]);
}
