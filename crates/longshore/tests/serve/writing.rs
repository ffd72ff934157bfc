use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::thread;

use crate::segment::Reply;
use crate::site::{Site, assert_has, numbered};

const OK: &str = "200 ok";

#[test]
fn segments_append_whole_batches_to_a_private_file() {
    let site = Site::serving("--writable");
    let first = site.segment("/out.txt");
    let batch = |segment| numbered(9000, |row| format!("{segment} {row}\n"));
    thread::scope(|scope| {
        for number in 0..8 {
            let segment = first.number(number);
            scope.spawn(move || assert_eq!(segment.unload(&batch(number)), OK));
        }
    });
    let text = site.read("out.txt");
    assert!((0..8).all(|number| text.contains(&batch(number))) && text.len() == 8 * batch(0).len());
    assert_eq!(site.path("out.txt").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    site.await_log("bytes to /out.txt");

    site.write("old.txt", "no line end");
    assert_eq!(site.segment("/old.txt").unload("new\n"), OK);
    assert_eq!(site.read("old.txt"), "no line end\nnew\n");
}

#[test]
fn a_batch_that_is_broken_off_or_sent_again_is_written_once() {
    let site = Site::serving("--writable");
    let (segment, rows) = (site.segment("/out"), numbered(50_000, |row| format!("{row}\n")));
    assert_eq!(segment.post("1", ""), OK);
    let request = segment.post_request("2", &rows);
    drop(segment.send(&request[..request.len() - 6]));
    site.await_log("408 the request was cut off");
    assert_eq!(site.read("out"), "");

    // An attempt that was given up may still arrive, after the one that replaced it.
    let mut stalled = segment.send(&request[..request.len() / 2]);
    assert_eq!([segment.post("2", &rows), segment.post("2", &rows)], [OK; 2]);
    stalled.write_all(&request[request.len() / 2..]).unwrap();
    assert_eq!(Reply::new(stalled).status, OK);
    assert_eq!([segment.post("done", ""), segment.post("done", "")], [OK; 2]);
    assert!(site.read("out") == rows);
}

#[test]
fn what_cannot_be_written_is_refused_and_not_acknowledged() {
    let site = Site::serving("--writable --max-request-size 1kB");
    let segment = site.segment("/out");
    let wrong = "400 invalid request due to wrong sequence number";
    assert_eq!([segment.post("done", ""), segment.post("2", "a\n")], [OK, wrong]);
    assert!(!site.path("out").exists());
    assert_eq!([segment.post("1", ""), segment.post("3", "a\n")], [OK, wrong]);
    assert_eq!(segment.post("", "a\n"), "400 invalid request due to missing sequence number");
    assert_eq!(segment.post("2", "a\nb"), "400 invalid request (the last row has no line end)");
    assert_has(&segment.post("done", "a\n"), "400 ");
    assert_has(&segment.post("2", "a\n".repeat(501)), "413 the request is over");
    assert_has(&segment.clone().with("Transfer-Encoding: chunked").post("2", ""), "411 ");
    assert_has(&segment.number(4_000_000_000).post("1", ""), "out of range");
    assert_eq!(site.read("out"), "");
    assert_has(&site.segment("/no/folder").post("1", ""), "404 file open failure");
    assert_has(&site.segment("/a%20b").post("1", ""), "404 More than 1 file");
}

#[test]
fn one_connection_takes_several_batches_with_or_without_zstd() {
    let site = Site::serving("--writable --compress");
    let segment = site.segment("/out");
    let mut tcp = segment.send(&segment.post_request("1", ""));
    assert_eq!(Reply::new(&tcp).status, OK);

    let request = segment.clone().with("Expect: 100-continue").post_request("2", "a\n");
    tcp.write_all(&request[..request.len() - 2]).unwrap();
    assert_eq!(Reply::new(&tcp).status, "100 Continue");
    tcp.write_all(b"a\n").unwrap();
    assert_eq!(Reply::new(&tcp).status, OK);

    let segment = segment.with("X-GP-ZSTD: 1");
    tcp.write_all(&segment.post_request("3", zstd::encode_all(&b"b\n"[..], 1).unwrap())).unwrap();
    assert_has(&Reply::new(&tcp).head, "X-GP-ZSTD: 1\r\n");
    assert_has(&segment.post("4", "c\n"), "400 invalid request (bad zstd");
    assert_eq!(site.read("out"), "a\nb\n");
}

#[test]
fn a_compressed_target_is_whole_after_every_batch() {
    let site = Site::serving("--writable");
    for (path, mark) in [("/t.gz", &b"\x1f\x8b"[..]), ("/t.bz2", b"BZh"), ("/t.zst", b"(\xb5")] {
        let first = site.segment(path);
        assert_eq!(first.unload("a\n"), OK);
        assert_eq!([first.number(1).post("1", ""), first.number(1).post("2", "b\n")], [OK; 2]);
        assert!(std::fs::read(site.path(&path[1..])).unwrap().starts_with(mark));
        assert_eq!(site.segment(path).rows().unwrap(), "a\nb\n");
    }
}
