use std::net::TcpListener;
use std::process::Command;

use crate::site::{LONGSHORE, Site, assert_has};

fn run(site: &Site, line: &str) -> (Option<i32>, String) {
    let mut command = Command::new(LONGSHORE);
    let output = command.args(line.split(' ')).current_dir(site.top.path()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn linked_as_gpfdist_it_starts_the_way_gpload_starts_it() {
    let (site, taken) = (Site::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (link, first) = (site.top.path().join("gpfdist"), taken.local_addr().unwrap().port());
    std::os::unix::fs::symlink(LONGSHORE, &link).unwrap();
    site.write("../a.txt", "1\n");
    site.write("b.txt", "2\n");
    let flags = format!("-b 127.0.0.1 -ddata -p {first} -P {} -t 30 -m 65536 -s -S", first + 200);
    let paths = format!("{}/*.txt b.txt", site.top.path().display());
    let mut site = site.start(Command::new(link).args(flags.split(' ')).args(["-f", &paths]));

    let (port, folder) = (site.port, site.path("").canonicalize().unwrap());
    assert!(port > first);
    let line = format!("Serving HTTP on port {port}, directory {}\n", folder.display());
    assert_eq!(site.startup_line, line);
    assert_eq!(site.segment("/anything").rows().unwrap(), "1\n2\n");
    site.terminate();
    assert_eq!(site.exit_code(), Some(1));
}

#[test]
fn gpfdist_keeps_its_exit_codes_and_serve_has_longshores() {
    let (site, taken) = (Site::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    site.write("../t.yml", "TRANSFORMATIONS:\n  x:\n    TYPE: input\n    COMAND: cat\n");
    for (line, code, message) in [
        ("gpfdist -b 127.0.0.1 --version", 0, "gpfdist version \""),
        ("gpfdist -b 127.0.0.1 -?", 0, "-d <DIR>"),
        ("gpfdist --help", 0, "-d <DIR>"),
        ("gpfdist -b 127.0.0.1 -h", 1, "unexpected argument"),
        ("gpfdist -b 127.0.0.1 -m 1", 1, "is not in"),
        ("gpfdist -b 127.0.0.1 -d none", 1, "cannot serve none"),
        (&format!("gpfdist -b 127.0.0.1 -P 65535 -p {port}"), 1, "cannot listen on 127.0.0.1"),
        ("gpfdist -b 127.0.0.1 -c t.yml", 1, "t.yml, line 4: \"COMAND\" is none of"),
        ("gpfdist -b 127.0.0.1 --ssl data", 1, "cannot use data/server.crt"),
        ("serve /", 1, "a folder other than /"),
        ("serve t.yml", 1, "cannot serve t.yml"),
        ("serve data --allow everyone", 2, "a range such as 10.0.0.0/8"),
    ] {
        let (found, printed) = run(&site, line);
        assert_eq!(found, Some(code), "{line}: {printed}");
        assert_has(&printed, message);
    }
}

#[test]
fn the_watchdog_ends_an_idle_gpfdist() {
    let mut command = Command::new(LONGSHORE);
    command.args("gpfdist -b 127.0.0.1 -p 0 -l log".split(' ')).env("GPFDIST_WATCHDOG_TIMER", "1");
    let mut site = Site::new().start(&mut command);
    assert_eq!(site.exit_code(), Some(1));
    site.await_log("without work");
}
