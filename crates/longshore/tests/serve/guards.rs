use std::io::Write;
use std::os::unix::fs::symlink;

use crate::site::{Site, assert_has, await_true, numbered};

#[test]
fn nothing_outside_the_folder_is_read_or_written() {
    let site = Site::serving("--writable");
    site.write("../beside/secret", "secret\n");
    site.write("in/a..b", "inside\n");
    for (link, target) in [
        ("file", "../beside/secret"),
        ("folder", "../beside"),
        ("dangling", "../beside/new"),
        ("mixed/link", "../beside/secret"),
        ("inner", "in/a..b"),
    ] {
        std::fs::create_dir_all(site.path(link).parent().unwrap()).unwrap();
        symlink(site.path(target), site.path(link)).unwrap();
    }
    assert_eq!(site.segment("/inner%20in/a..b").rows().unwrap(), "inside\ninside\n");
    let absolute = site.top.path().join("beside/secret").display().to_string();
    for (path, status) in [
        ("/../beside/secret", "400"),
        ("/in/%2e%2e/%2e%2e/beside/secret", "400"),
        ("/inner%20../beside/secret", "400"),
        ("/.%5C./beside/secret", "400"),
        (&format!("/{absolute}"), "404"),
        ("/.?/beside/secret", "404"),
        ("/file", "403"),
        ("/fil?", "403"),
        ("/folder/secret", "403"),
        ("/folder/none*", "403"),
        ("/fol*/secret", "403"),
        ("/mixed/*", "403"),
        ("/folder/new", "403"),
        ("/dangling", "404"),
    ] {
        assert_eq!(&site.segment(path).get().status[..3], status, "{path}");
        assert_eq!(&site.segment(path).private().post("", "row\n")[..3], status, "{path}");
    }
    assert_eq!(site.read("../beside/secret"), "secret\n");
    assert_eq!(site.path("../beside").read_dir().unwrap().count(), 1);
}

#[test]
fn serve_is_read_only_unless_asked() {
    let site = Site::serving("");
    assert_has(&site.segment("/new").post("1", ""), "403 this server is read-only");
    assert!(!site.path("new").exists());
}

#[test]
fn only_allowed_clients_are_served() {
    let allow = "--allow 127.0.8.0/24,127.0.0.5";
    for site in [Site::serving(allow), Site::new().gpfdist(allow.split(' '))] {
        site.write("t", "1\n");
        let from = |address| site.segment("/t").from(address).rows();
        assert_eq!([from([127, 0, 8, 9]).unwrap(), from([127, 0, 0, 5]).unwrap()], ["1\n"; 2]);
        assert_has(&from([127, 0, 9, 1]).unwrap_err(), "403 127.0.9.1 may not connect");
        assert_has(&site.ask("GET /metrics HTTP/1.1\r\n\r\n").status, "403 ");
    }
}

#[test]
fn connections_and_request_heads_are_limited() {
    let site = Site::serving("--max-connections 2 --request-timeout 0");
    site.write("t", "1\n");
    let held = [(); 2].map(|()| site.segment("").send(b""));
    assert_eq!(site.segment("/t").get().status, "503 the server has its limit of 2 connections");
    drop(held);
    await_true("a free place", || site.segment("/t").rows().is_ok());
    let large = site.segment("/t").with(&format!("Padding: {}", "x".repeat(17_000)));
    await_true("the refusal", || large.get().status.starts_with("431 "));
}

#[test]
fn silent_clients_and_pipes_are_given_up() {
    let site = Site::serving("--request-timeout 300ms");
    assert_eq!([site.ask("").status, site.ask("GET /t HT").status], ["408 time out"; 2]);

    let site = Site::serving("--idle-timeout 200ms");
    site.make_pipe("pipe");
    assert_has(&site.segment("/pipe").rows().unwrap_err(), "nothing went through");
    site.write("big", numbered(300_000, |row| format!("{row:099}\n")));
    let stalled = site.segment("/big").get();
    site.await_log("took nothing for too long");
    assert_eq!(stalled.rows().unwrap_err(), "cut off");
}

#[test]
fn sigterm_lets_the_statements_under_way_finish() {
    let mut site = Site::serving("--writable");
    site.make_pipe("pipe");
    let (reader, writer) = (site.segment("/pipe"), site.segment("/out"));
    let (reply, mut pipe) = (reader.get(), site.open_pipe("pipe"));
    writer.post("1", "");
    site.terminate();
    site.await_log("stopping");
    assert_eq!(site.segment("/out").get().status, "503 the server is shutting down");
    pipe.write_all(b"1\n").unwrap();
    drop(pipe);
    assert_eq!([reply.rows().unwrap(), reader.number(1).rows().unwrap()], ["1\n", ""]);
    assert_eq!([writer.post("2", "a\n"), writer.post("done", "")], ["200 ok"; 2]);
    assert_eq!((site.exit_code(), &*site.read("out")), (Some(0), "a\n"));
}

#[test]
fn a_transfer_that_outlasts_the_drain_is_cut_off_visibly() {
    let mut site = Site::serving("--drain-timeout 0");
    site.make_pipe("pipe");
    site.make_pipe("other");
    let reply = site.segment("/pipe").get();
    let bare = site.ask("GET /other HTTP/1.1\r\nX-GP-PROTO: 0\r\n\r\n").body;
    site.terminate();
    assert_eq!(site.exit_code(), Some(1));
    assert!(reply.rows().is_err() && std::io::read_to_string(bare).is_err());
}
