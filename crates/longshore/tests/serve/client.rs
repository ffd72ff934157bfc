//! `gpfdist://` and `gpfdists://` URLs as sources of a load.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use longshore_testkit::Database;

use crate::site::{LONGSHORE, Site, assert_has};

/// The rows that the table then has, or the error of a load that left it empty.
fn load(site: &Site, words: &str) -> Result<String, String> {
    let db = Database::new();
    db.client().batch_execute("CREATE TABLE t (id int, v text)").unwrap();
    let words = words.replace("HOST", &format!("127.0.0.1:{}", site.port));
    let mut command = Command::new(LONGSHORE);
    command.args(["load", "--table", "t", "--db", &db.url()]).args(words.split(' '));
    let output = command.current_dir(site.top.path()).output().unwrap();
    let all = "SELECT coalesce(string_agg(id || '=' || v, ' ' ORDER BY id), '') FROM t";
    let rows: String = db.client().query_one(all, &[]).unwrap().get(0);
    assert!(output.status.success() || rows.is_empty());
    if output.status.success() { Ok(rows) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn each_remote_file_loads_as_a_local_one_would() {
    let site = Site::serving("");
    site.write("in/a 100% #[1].csv", "id,v\n1,\"a\nb\"");
    site.write("in/b.csv", "v;id\r\nc;2\r\n");
    site.write_compressed("in/c.csv.gz", &["id,v\n3,d\n"]);
    site.write("../local.csv", "4,e\n");
    let sources = "gpfdist://HOST/in/*.csv* local.csv gpfdist://HOST/in/b.csv";
    assert_eq!(load(&site, sources).unwrap(), "1=a\nb 2=c 3=d 4=e");

    site.write("in/d.csv", "id,v\n5,f\nsix,g\n");
    assert_has(&load(&site, "gpfdist://HOST/in").unwrap_err(), "/in/d.csv, line 3");
    assert_eq!(load(&site, "gpfdist://HOST/in/d.csv --reject-limit 1").unwrap(), "5=f");
    site.write("latin.csv.zst", zstd::encode_all(&b"7,\xe9\n"[..], 1).unwrap());
    assert_eq!(load(&site, "gpfdist://HOST/latin.csv.zst --encoding latin1").unwrap(), "7=é");
}

#[test]
fn a_servers_refusal_or_failure_fails_the_load() {
    let site = Site::serving("");
    site.write("cut.csv.zst", &zstd::encode_all(&b"1,a\n2,b\n"[..], 1).unwrap()[..14]);
    for (words, error) in [
        ("gpfdist://HOST/none.csv", "404 file not found"),
        ("gpfdist://HOST/cut.csv.zst", "is not a whole zstd file"),
        ("gpfdist://HOST/cut.csv.zst#transform=x", "unsupported input #transform"),
        ("gpfdist://HOST/* --exclude x", "filters and --recursive do not reach a server"),
        ("gpfdists://HOST/a.csv", "the TLS handshake failed"),
        ("gpfdist://me:secret@HOST/a.csv", "gpfdist://… is not valid"),
    ] {
        assert_has(&load(&site, words).unwrap_err(), error);
    }
    assert_eq!(load(&site, "gpfdist://HOST/none*.csv --allow-no-files").unwrap(), "");
}

#[test]
fn a_server_that_cannot_list_joins_no_rows_and_cannot_end_quietly() {
    let frames = "F\0\0\0\x01aD\0\0\0\x031,aF\0\0\0\x01bD\0\0\0\x042,b\n";
    for (end, outcome) in [("D\0\0\0\0", "Ok(\"1=a 2=b\")"), ("", "closed the connection before")] {
        let (mock, mut site) = (TcpListener::bind("127.0.0.1:0").unwrap(), Site::new());
        site.port = mock.local_addr().unwrap().port();
        let rows = format!("HTTP/1.0 200 ok\r\nX-GP-PROTO: 1\r\n\r\n{frames}{end}");
        thread::spawn(move || {
            for reply in ["HTTP/1.0 400 invalid request (no gp-proto)\r\n\r\n", &rows] {
                let mut tcp = mock.accept().unwrap().0;
                BufReader::new(&tcp).lines().find(|line| line.as_ref().unwrap().is_empty());
                tcp.write_all(reply.as_bytes()).unwrap();
            }
        });
        assert_has(&format!("{:?}", load(&site, "gpfdist://HOST/*.csv")), outcome);
    }
}

#[test]
fn tls_checks_both_ends() {
    let site = Site::new();
    let (ours, theirs) = (site.make_certificates("ours"), site.make_certificates("theirs"));
    let site = site.serve("--tls ours --request-timeout 0");
    site.write("a.csv", "1,a\n");
    assert!(site.startup_line.starts_with("Serving HTTPS on port"));
    let _stalled_handshake = site.segment("").send(b"\x16\x03");
    let with = |folder| load(&site, &format!("gpfdists://HOST/a.csv --gpfdists-certs {folder}"));
    assert_eq!(with("ours").unwrap(), "1=a");
    assert_has(&with("theirs").unwrap_err(), "the TLS handshake failed");
    assert!(load(&site, "gpfdist://HOST/a.csv").is_err());

    std::fs::copy(ours.join("root.crt"), theirs.join("root.crt")).unwrap();
    assert!(with("theirs").is_err(), "a stranger's certificate");
    std::fs::remove_file(theirs.join("client.crt")).unwrap();
    assert!(with("theirs").is_err(), "no certificate");
    site.await_log("peer did not return a certificate");

    let flags = ["--ssl", ours.to_str().unwrap(), "--ssl_verify_peer", "off"];
    let lenient = Site::new().gpfdist(flags);
    lenient.write("a.csv", "2,b\n");
    let words = format!("gpfdists://HOST/a.csv --gpfdists-certs {}", theirs.display());
    assert_eq!(load(&lenient, &words).unwrap(), "2=b");
}
