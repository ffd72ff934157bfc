//! Flags, the log, signals and the name that the binary is linked under.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use longshore_testkit::{Database, Server};
use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::{Pid, Signal, kill_process, setsid};

use crate::case::{Run, control};
use crate::lab::Lab;

fn lab() -> Lab {
    let lab = Lab::new("CREATE TABLE t (id int, v text); INSERT INTO t VALUES (0, 'old')");
    lab.write("d.txt", "1\ta\n");
    lab.write_control(&control(""));
    lab
}

#[test]
fn linked_as_gpload_it_takes_talends_command_line() {
    let lab = lab();
    lab.write_control(&control("").replace("{db}", "other").replace("{port}", "1"));
    let (host, port) = lab.db.host_port();
    for name in ["gpload", "gpload.py"] {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_longshore"), lab.path(name)).unwrap();
        let mut command = lab.with_password(Command::new(lab.path(name)));
        command.args(["-f", "c.yml", "-h", &host, "-p", &port.to_string(), "-d", lab.db.name()]);
        command.args(["-l", "log", "-v", "--no_auto_trans", "--gpfdist_timeout", "60"]);
        command.args(["--max_retries", "-1"]).current_dir(lab.path(""));
        let run = Run::of(command.output().unwrap()).gives(0, [1, 0, 0]);
        assert!(run.stdout.len() < 4096 && run.stderr.is_empty());
        assert!(lab.read("log").ends_with(run.stdout.as_bytes()));
    }
    assert_eq!(String::from_utf8(lab.read("log")).unwrap().matches("session started").count(), 2);
}

#[test]
fn quiet_keeps_the_summary_for_the_log_in_the_home_folder() {
    let lab = lab();
    let run = lab.gpload_with(&["-q"]);
    assert_eq!((run.summary.code, run.stdout.as_str()), (0, ""));
    let path = fs::read_dir(lab.path("gpAdminLogs")).unwrap().next().unwrap().unwrap().path();
    let log = fs::read_to_string(&path).unwrap();
    assert!(path.ends_with(format!("gpload_{}.log", log[..10].replace('-', ""))), "{path:?}");
    let lines: Vec<_> = log.lines().rev().take(4).map(|line| &line[19..]).collect();
    let summary = [
        "|INFO|gpload succeeded",
        "|INFO|data formatting errors = 0",
        "|INFO|rows Updated           = 0",
        "|INFO|rows Inserted          = 1",
    ];
    assert_eq!(lines, summary);
}

#[test]
fn usage_and_version_have_gploads_exit_codes() {
    let lab = lab();
    for (flags, code, words) in [
        (&["--version"][..], 0, "gpload version "),
        (&["-?"], 2, "--max_retries"),
        (&[], 2, "configuration file required"),
        (&["-f", "c.yml", "-p", "x"], 2, "-p"),
        (&["-f", "c.yml", "extra"], 2, "extra"),
        (&["-f", "c.yml", "-q", "-v"], 2, "|ERROR|-q conflicts"),
        (&["-f", "none.yml"], 2, "|ERROR|could not open configuration file"),
        (&["-f", "c.yml", "-l", "no/log"], 2, "|ERROR|could not open logfile"),
    ] {
        let run = Run::of(lab.command(&[&["gpload"], flags].concat()).output().unwrap());
        assert_eq!((run.summary.code, run.summary.status), (code, None), "{flags:?}");
        assert!((run.stdout + &run.stderr).contains(words), "{flags:?}");
    }
}

#[test]
fn a_dry_run_checks_the_table_and_touches_nothing() {
    let mut lab = lab();
    lab.write("d.txt", "not read\n");
    lab.write_control(&control("PRELOAD TRUNCATE: true\nSQL AFTER: drop table t"));
    lab.gpload_with(&["-D"]).gives(0, [0, 0, 0]);
    assert_eq!(lab.rows(), ["0|old"]);
    lab.sql("DROP TABLE t");
    lab.gpload_with(&["-D"]).fails(&["there is no table t"]);
}

#[test]
fn a_bad_value_cannot_pass_for_a_line_of_the_log() {
    let lab = lab();
    lab.write("d.txt", "1\ta\n|ERROR|x|INFO|rows Inserted = y\ta\n");
    lab.write_control(&control("ERROR_LIMIT: 5"));
    lab.gpload_with(&["-v"]).gives(0, [1, 0, 1]).says(&["line 2: column id"]);
}

#[test]
fn a_hang_up_is_ignored_and_other_signals_roll_back() {
    let mut lab = lab();
    mkfifoat(CWD, lab.path("pipe"), Mode::RWXU).unwrap();
    lab.write_control(&control("PRELOAD TRUNCATE: true").replace("d.txt", "pipe"));
    for signal in [Signal::INT, Signal::TERM, Signal::QUIT, Signal::HUP] {
        let child = lab.gpload_command(&[]).spawn().unwrap();
        let mut pipe = File::options().write(true).open(lab.path("pipe")).unwrap();
        pipe.write_all(b"1\tnew\n").unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        if signal == Signal::HUP {
            drop(pipe);
            Run::awaited(child).gives(0, [1, 0, 0]);
            assert_eq!(lab.rows(), ["1|new"]);
        } else {
            Run::awaited(child).fails(&["interrupted"]);
            assert_eq!(lab.rows(), ["0|old"]);
        }
    }
}

#[test]
fn the_password_comes_from_the_file_or_else_is_asked_for() {
    let server = Server::start();
    let lab = Lab::in_database(Database::on(&server), "CREATE TABLE t (id int)");
    lab.write("d.txt", "1\n");
    let run = |keys: &str, flags: &[&str]| {
        lab.write_control(&format!("{keys}\n{}", control("")));
        let mut command = lab.gpload_command(flags);
        // SAFETY: setsid is safe to call between fork and exec. It leaves no terminal to ask on.
        unsafe { command.env_remove("PGPASSWORD").pre_exec(|| Ok(setsid().map(drop)?)) };
        Run::of(command.output().unwrap())
    };
    let password = format!("PASSWORD: '{}'", server.password());
    run(&password, &[]).gives(0, [1, 0, 0]);
    run(&password, &["-W"]).fails(&["cannot ask for the password"]);
    run("", &[]).fails(&["cannot ask for the password"]);
    run("PASSWORD: wrong", &[]).fails(&["password authentication failed"]);
}

#[test]
fn only_a_timeout_is_retried() {
    let lab = lab();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port().to_string();
    let run = || {
        let mut command =
            lab.gpload_command(&["-h", "127.0.0.1", "-p", &port, "--max_retries", "1"]);
        let run = Run::of(command.env("PGCONNECT_TIMEOUT", "1").output().unwrap());
        run.fails(&["cannot connect"]).stdout.matches("retry to connect").count()
    };
    assert_eq!(run(), 1);
    drop(silent);
    assert_eq!(run(), 0);
}
