use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use longshore_storage::{Error, OpenOptions, Selection, Source, find};

use crate::compression::{KINDS, compress};
use crate::{Folder, assert_fails, read_all, rows, source_at};

fn named_pipe(folder: &Folder, name: &str) -> Source {
    assert!(Command::new("mkfifo").arg(folder.path(name)).status().unwrap().success());
    source_at(&folder.path(name))
}

fn waiting(milliseconds: u64) -> OpenOptions {
    OpenOptions {
        pipe_timeout: Some(Duration::from_millis(milliseconds)),
        ..OpenOptions::default()
    }
}

#[test]
fn a_pipe_waits_for_a_late_writer_and_is_read_once() {
    for options in [OpenOptions::default(), waiting(60_000)] {
        for (compression, name) in KINDS {
            let folder = Folder::with(&[]);
            let source = named_pipe(&folder, name);
            assert_eq!(
                (source.size(), source.is_rereadable(), source.is_file()),
                (None, false, false)
            );
            let (path, packed) = (folder.path(name), compress(compression, &rows(500)));
            let writer = thread::spawn(move || {
                thread::sleep(Duration::from_millis(20));
                let mut pipe = File::create(path).unwrap();
                packed.iter().for_each(|byte| pipe.write_all(&[*byte]).unwrap());
            });

            let (mut opened, mut content) = (source.open(&options).unwrap(), Vec::new());
            opened.reader.read_to_end(&mut content).unwrap();
            writer.join().unwrap();
            assert_eq!((opened.compression, content), (Some(compression), rows(500)));
            assert!(matches!(source.clone().open(&options), Err(Error::NotRereadable { .. })));
            assert_fails(source.remove(), &[name, "not an ordinary file"]);
        }
    }
}

#[test]
fn a_silent_pipe_times_out_before_or_after_its_first_bytes() {
    let folder = Folder::with(&[]);
    let unwritten = named_pipe(&folder, "idle");
    assert!(matches!(unwritten.open(&waiting(20)), Err(Error::PipeTimeout { .. })));

    let stalled = named_pipe(&folder, "stalled");
    let mut pipe = File::options().read(true).write(true).open(folder.path("stalled")).unwrap();
    pipe.write_all(&rows(100)).unwrap();
    let mut reader = stalled.open(&waiting(20)).unwrap().reader;
    assert_fails(reader.read_to_end(&mut Vec::new()), &["stalled", "nothing came"]);
}

#[test]
fn a_spooled_pipe_can_be_read_again_and_at_once() {
    let folder = Folder::with(&[]);
    let pipe = named_pipe(&folder, "a.csv.gz");
    assert!(matches!(pipe.fingerprint(), Err(Error::NotRereadable { .. })));
    let packed = compress(KINDS[0].0, &rows(9999));
    let spooled = thread::scope(|scope| {
        scope.spawn(|| fs::write(folder.path("a.csv.gz"), &packed).unwrap());
        pipe.spool(&OpenOptions::default()).unwrap()
    });

    assert_eq!((spooled.name(), spooled.size()), (pipe.name(), Some(packed.len() as u64)));
    assert_eq!(spooled.fingerprint().unwrap(), folder.source("b", &packed).fingerprint().unwrap());
    let (mut first, mut content) = (spooled.open(&OpenOptions::default()).unwrap(), Vec::new());
    assert_eq!(read_all(&spooled).unwrap(), rows(9999));
    first.reader.read_to_end(&mut content).unwrap();
    assert_eq!(content, rows(9999));
}

#[test]
fn a_descriptor_is_read_after_its_writer_has_gone() {
    for options in [OpenOptions::default(), waiting(60_000)] {
        let (pipe, mut writer) = io::pipe().unwrap();
        writer.write_all(b"1,a\n").unwrap();
        drop(writer);
        let source = source_at(Path::new(&format!("/dev/fd/{}", pipe.as_raw_fd())));
        assert_eq!(io::read_to_string(source.open(&options).unwrap().reader).unwrap(), "1,a\n");
    }
}

#[test]
fn standard_input_is_read_from_where_it_stands() {
    const CHILD: &str = "LONGSHORE_STORAGE_CHILD";
    if env::var_os(CHILD).is_some() {
        let sources = find(&["-".into(), "/dev/stdin".into()], &Selection::default()).unwrap();
        let [source] = &sources[..] else { panic!("standard input was found twice") };
        let text = String::from_utf8(read_all(source).unwrap()).unwrap();
        eprint!("{} {:?} {text}", source.name(), source.size());
        return;
    }
    let run_with = |input: Stdio| {
        let output = Command::new(env::current_exe().unwrap())
            .args(["standard_input_is_read_from_where_it_stands", "--nocapture"])
            .env(CHILD, "1")
            .stdin(input)
            .output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };

    let (pipe, mut writer) = io::pipe().unwrap();
    writer.write_all(b"1,a").unwrap();
    drop(writer);
    assert_eq!(run_with(pipe.into()), "stdin None 1,a");

    let folder = Folder::with(&[]);
    let mut file = File::open(folder.write("a.csv", "title\n1,a")).unwrap();
    file.seek(SeekFrom::Start(6)).unwrap();
    assert_eq!(run_with(file.into()), "stdin Some(3) 1,a");
}
