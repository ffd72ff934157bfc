use std::io::Read;
use std::sync::Barrier;
use std::thread;

use crate::segment::{CSV, CSV_WITH_HEADER};
use crate::site::{Site, assert_has, numbered};

#[test]
fn five_hundred_segments_get_every_row_once_in_little_memory() {
    const SEGMENTS: usize = 500;
    let site = Site::serving("--request-timeout 0");
    let row = |number| format!("{number},\"{}\n\"\"\"\n", "x".repeat(400));
    site.write("t.csv", numbered(100_000, row));
    let (first, start) = (site.segment("/t.csv").with(CSV), Barrier::new(SEGMENTS));
    let mut blocks: Vec<_> = thread::scope(|scope| {
        let read = |number| {
            let (segment, start) = (first.number(number), &start);
            scope.spawn(move || {
                let reply = (start.wait(), segment.get()).1;
                (start.wait(), reply.blocks().unwrap()).1
            })
        };
        let segments: Vec<_> = (0..SEGMENTS).map(read).collect();
        segments.into_iter().flat_map(|segment| segment.join().unwrap()).collect()
    });
    blocks.sort_by_key(|block| block.offset);
    for block in &blocks {
        assert!(block.rows.starts_with(&row(block.line.div_ceil(2) as usize)));
    }
    assert!(blocks.iter().map(|block| &*block.rows).collect::<String>() == site.read("t.csv"));
    assert!(site.peak_megabytes().is_none_or(|peak| peak < 200));
    assert_eq!(first.number(SEGMENTS).rows().unwrap(), "", "a late segment gets nothing");
}

#[test]
fn a_file_without_a_final_newline_does_not_join_the_next() {
    let site = Site::serving("");
    for (name, content) in [("a1", "1\n2"), ("a2", ""), ("a3", "3"), ("b1", "1\r\n2"), ("b2", "3")]
    {
        site.write(name, content);
    }
    assert_eq!(site.segment("/a?").rows().unwrap(), "1\n2\n3");
    assert_eq!(site.segment("/b*%20a3").rows().unwrap(), "1\r\n2\r\n3\r\n3");
    site.write("c1", "1,\"open\n2\n");
    let error = site.segment("/c1%20a1").with(CSV).rows().unwrap_err();
    assert_has(&error, "c1 ends inside a quote, in the row on line 1");
}

#[test]
fn text_is_never_cut_at_an_escaped_newline_and_knows_its_lines() {
    let site = Site::serving("");
    let row = |number| format!("{number}\t{}end\\\\\n", "a\\\n".repeat(99));
    site.write("t.txt", numbered(5000, row));
    let blocks = site.segment("/t.txt").get().blocks().unwrap();
    assert!(blocks.len() > 3);
    for block in blocks {
        assert!(block.rows.starts_with(&row(block.line as usize / 100 + 1)));
    }
}

#[test]
fn each_file_loses_its_header_whatever_its_line_ends() {
    let site = Site::serving("");
    site.write("in/1.csv", "\"a\nb\",c\n1,x\n");
    site.write("in/2.csv", "only a header");
    site.write("in/3.csv", "a,c\r2,y\r");
    site.write("in/4.csv", "a,c\r\n3,z\r\n");
    site.write("in/.hidden", "h\nno\n");
    for path in ["/in", "//in/", "/i*", "/in/[1-4].csv"] {
        let blocks = site.segment(path).with(CSV_WITH_HEADER).get().blocks().unwrap();
        let found: Vec<_> = blocks.iter().map(|it| (it.offset, it.line, &*it.rows)).collect();
        assert_eq!(found, [(8, 3, "1,x\n"), (4, 2, "2,y\r"), (5, 2, "3,z\r\n")]);
        assert_eq!(blocks[2].file, site.path("in/4.csv").to_str().unwrap());
    }
    site.write("own ends", "h@#1\n@#2@#");
    let segment = site.segment("/own%20ends").with("X-GP-CSVOPT: m0x 92q  0h1n0");
    let segment = segment.with("X-GP-LINE-DELIM-STR: 4023").with("X-GP-LINE-DELIM-LENGTH: 2");
    assert_eq!(segment.rows().unwrap(), "1\n@#2@#");
}

#[test]
fn long_rows_need_no_setting_up_to_the_limit() {
    let site = Site::serving("--max-row-size 8MB");
    let rows = format!("1,a\n2,\"{}\"\n3,c\n", "x\n".repeat(3 << 20));
    site.write("long.csv", &rows);
    assert!(site.segment("/long.csv").with(CSV).rows().unwrap() == rows);
    site.write("open.csv", format!("1,a\n2,\"{}", "x\n".repeat(5 << 20)));
    let first = site.segment("/open.csv").with(CSV);
    assert_has(&first.rows().unwrap_err(), "the row on line 2 is over 8000000 bytes");
    assert_has(&first.number(1).rows().unwrap_err(), "500 session error: line too long in file");
}

#[test]
fn every_stream_of_a_compressed_file_is_read_and_damage_is_an_error() {
    let site = Site::serving("");
    for name in ["t.gz", "t.BZ2", "t.zst", "t.xz"] {
        site.write_compressed(name, &["1\n", "2\n"]);
        let segment = || site.segment(&format!("/{name}"));
        assert_eq!(segment().rows().unwrap(), "1\n2\n", "{name}");
        let bytes = std::fs::read(site.path(name)).unwrap();
        site.write(name, &bytes[..bytes.len() - 3]);
        assert_has(&segment().rows().unwrap_err(), "is not a whole");
        let mut bare = site.ask(format!("GET /{name} HTTP/1.1\r\nX-GP-PROTO: 0\r\n\r\n")).body;
        assert!(bare.read_to_end(&mut Vec::new()).is_err(), "bare rows end in a reset");
    }
}

#[test]
fn zstd_in_transit_needs_both_sides() {
    for (flags, header, is_used) in [
        ("--compress", "X-GP-ZSTD: 1", true),
        ("--compress", CSV, false),
        ("", "X-GP-ZSTD: 1", false),
    ] {
        let site = Site::serving(flags);
        site.write("t", numbered(90_000, |number| format!("{number}\n")));
        let reply = site.segment("/t").with(header).get();
        assert_eq!(reply.head.contains("X-GP-ZSTD: 1\r\n"), is_used);
        assert!(reply.rows().unwrap() == site.read("t"));
    }
}

#[test]
fn bad_requests_are_refused_in_gpfdists_words() {
    let site = Site::serving("");
    site.write("t", "1\n");
    site.write("t.zip", "PK");
    site.write("empty/.keep", "");
    for (path, header, status) in [
        ("/none", CSV, "404 file not found"),
        ("/t%20none*", CSV, "404 file not found"),
        ("/empty", CSV, "404 No matching file(s) found"),
        ("/t.zip", CSV, "415 Unsupported File Type"),
        ("/t%00", CSV, "400 invalid request (unable to set path)"),
        ("/t", "X-GP-PROTO: 2", "400 invalid request (invalid gp-proto)"),
        ("/t", "X-GP-CSVOPT: m1", "400 bad request, csvopt doesn't match the format"),
        ("/t", "X-GP-LINE-DELIM-STR: 0", "400 invalid EOL encoding"),
        ("/t", "X-GP-LINE-DELIM-STR: 0a", "400 invalid EOL length"),
        ("/t", "X-GP-TRANSFORM: x", "400 invalid request (unsupported input #transform)"),
        ("/t", "X-GP-SEGMENT-ID: -1", "400 invalid request (X-GP-SEGMENT-ID is out of range)"),
        ("/t", "X-GP-SEGMENT-COUNT: 0", "400 invalid request (X-GP-SEGMENT-ID is out of range)"),
    ] {
        assert_eq!(site.segment(path).with(header).get().status, status);
    }
    let without_ids = site.segment("/t").private().with("X-GP-XID: 1");
    assert_eq!(without_ids.get().status, "400 invalid request (missing X-GP-* header)");
    assert_eq!(site.ask("GET /t HTTP/1.1\r\n\r\n").status, "400 invalid request (no gp-proto)");
    assert_eq!(site.ask("PUT /t HTTP/1.1\r\n\r\n").status, "400 invalid request");
}

#[test]
fn transfers_are_logged_and_counted() {
    let site = Site::serving("");
    site.write("metrics", "1\n2\n");
    assert_eq!(site.ask("GET /metrics HTTP/1.1\r\nx-gp-proto: 0\r\n\r\n").text(), "1\n2\n");
    site.await_log(" read 4 bytes of /metrics in ");
    let status = site.ask("GET /gpfdist/status HTTP/1.1\r\n\r\n").text();
    assert!(status.starts_with("requst_time 2"));
    assert!(status.ends_with("\r\nread_bytes 4\r\ntotal_bytes 4\r\ntotal_sessions 1\r\n"));
    let metrics = site.ask("GET /metrics HTTP/1.1\r\n\r\n").text();
    assert_has(&metrics, "sent_bytes_total counter\nlongshore_serve_sent_bytes_total 4\n");

    site.write("a\n\x1b[2Jb", "1\n");
    site.segment("/a%0A%1B[2Jb").rows().unwrap();
    site.await_log("bytes of /a  [2Jb in");
}
