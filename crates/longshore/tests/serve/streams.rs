//! Pipes and transforms.

use std::io::Write;
use std::{fs, thread};

use crate::site::{Site, assert_has, await_true, numbered};

#[test]
fn a_pipes_rows_go_out_as_they_come_to_one_statement_at_a_time() {
    let site = Site::serving("");
    site.make_pipe("pipe");
    let mut reply = site.segment("/pipe").get();
    let mut pipe = site.open_pipe("pipe");
    pipe.write_all(b"1\n2").unwrap();
    assert_eq!(reply.block().unwrap().unwrap().rows, "1\n");
    assert_eq!(site.segment("/pipe").get().status, "404 Multiple reader to a pipe is forbidden.");
    pipe.write_all(b"2\n").unwrap();
    drop(pipe);
    assert_eq!(reply.rows().unwrap(), "22\n");

    // A cancelled query leaves the pipe, and its rows, to the next.
    drop(site.segment("/pipe").get());
    site.await_log("hung up");
    let reply = site.segment("/pipe").get();
    site.open_pipe("pipe").write_all(b"3\n").unwrap();
    assert_eq!(reply.rows().unwrap(), "3\n");
}

#[test]
fn a_stalled_pipe_client_or_batch_holds_up_no_other() {
    let site = Site::serving("--writable --request-timeout 0");
    site.make_pipe("silent");
    site.make_pipe("unread");
    site.write("big", numbered(300_000, |row| format!("{row:099}\n")));
    let (writer, big) = (site.segment("/unread"), site.segment("/big"));
    writer.post("1", "");
    let _unread = writer.send(&writer.post_request("2", "a\n"));
    let _half_batch =
        writer.send(site.segment("/out").post_request("1", "a\n").split_last().unwrap().1);
    let (_half_head, _silent) = (writer.send(b"GET /b"), site.segment("/silent").get());
    let slow = big.get();

    let fast = big.number(1).rows().unwrap();
    assert_eq!(site.segment("/out").unload("b\n"), "200 ok");
    assert_eq!(fast.len() + slow.rows().unwrap().len(), 30_000_000);
}

#[test]
fn a_written_pipe_stays_open_for_a_slower_segment() {
    let site = Site::serving("--writable --close-delay 2s");
    site.make_pipe("pipe");
    let (first, path) = (site.segment("/pipe").with("X-GP-SEGMENT-COUNT: 2"), site.path("pipe"));
    let reader = thread::spawn(move || fs::read_to_string(path).unwrap());
    assert_eq!([first.post("1", ""), first.post("2", "a\n")], ["200 ok"; 2]);
    let _done = first.send(&first.post_request("done", ""));
    assert_eq!(first.number(1).unload("b\n"), "200 ok");
    assert_eq!(reader.join().unwrap(), "a\nb\n");
}

const TRANSFORMS: &str = r#"---
VERSION: 1.0.0.1
TRANSFORMATIONS:
  upper:
    TYPE: input
    COMMAND: /bin/sh -c 'tr a-z A-Z < "$1"' - %filename%
    SAFE: \.txt$
  listed: {TYPE: input, CONTENT: paths, COMMAND: 'sed s,.*/,, %filename%'}
  partial: {TYPE: input, COMMAND: "/bin/sh -c 'echo 1; exit 3'"}
  noisy: {TYPE: input, COMMAND: "/bin/sh -c 'echo 1; echo oops >&2'"}
  chatty: {TYPE: input, STDERR: console, COMMAND: "/bin/sh -c 'echo 1; echo >&2'"}
  endless: {TYPE: input, COMMAND: "/bin/sh -c 'echo $$ > pid; exec yes'"}
  sorted: {TYPE: output, COMMAND: 'sort -o %filename%'}
  full: {TYPE: output, COMMAND: "/bin/sh -c 'cat > copy; exit 4'"}
"#;

fn transforming() -> Site {
    let site = Site::new();
    site.write("t.yml", TRANSFORMS);
    site.write("a;b.txt", "one");
    site.write("c.txt", "two\n");
    site.serve("--writable --transforms data/t.yml")
}

#[test]
fn an_input_transform_that_fails_fails_the_query() {
    let site = transforming();
    let through = |name, path| site.segment(path).with(&format!("X-GP-TRANSFORM: {name}"));
    assert_eq!(through("upper", "/*.txt").rows().unwrap(), "ONE\nTWO\n");
    assert_eq!(through("listed", "/*.txt").rows().unwrap(), "a;b.txt\nc.txt\n");
    assert_eq!(through("chatty", "/c.txt").rows().unwrap(), "1\n");
    for (name, path, error) in [
        ("partial", "/c.txt", "c.txt failed (exit status: 3)"),
        ("noisy", "/c.txt", "wrote to its standard error: oops"),
        ("upper", "/c*", "does not match the transform's SAFE pattern"),
        ("sorted", "/c.txt", "unsupported input #transform"),
        ("chatty", "/t.yml", "403 the path names one of the server's own files"),
    ] {
        assert_has(&through(name, path).rows().unwrap_err(), error);
    }
    through("endless", "/c.txt").get().block().unwrap();
    let pid = rustix::process::Pid::from_raw(site.read("pid").trim().parse().unwrap()).unwrap();
    await_true("the command's end", || rustix::process::test_kill_process(pid).is_err());
}

#[test]
fn an_output_transform_runs_once_and_its_failure_fails_the_statement() {
    let site = transforming();
    let through = |name| site.segment("/out").with(&format!("X-GP-TRANSFORM: {name}"));
    let first = through("sorted");
    assert_eq!(first.unload("b\na\n"), "200 ok");
    assert_eq!(first.number(1).post("1", ""), "200 ok");
    assert_has(&first.number(1).post("2", "c\n"), "had ended when a slow segment had rows");
    assert_eq!(site.read("out"), "a\nb\n");
    assert_has(&through("full").unload("a\n"), "failed (exit status: 4)");
}
