use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, SystemTime};

use longshore_storage::OpenOptions;

use crate::{Folder, assert_fails, read_all, rows};

#[test]
fn a_plain_file_reads_whole_at_any_size() {
    let folder = Folder::with(&[]);
    let content = rows(100);
    for size in [0, 1, 511, 512, 513, content.len()] {
        let source = folder.source("a.csv", &content[..size]);
        assert_eq!((source.size(), source.is_rereadable()), (Some(size as u64), true));
        assert_eq!(read_all(&source).unwrap(), content[..size]);
        assert_eq!(read_all(&source).unwrap(), content[..size]);
    }
}

#[test]
fn the_extension_is_found_under_a_compression_suffix() {
    let folder = Folder::with(&[]);
    for (name, extension, is_compressed) in [
        ("x.CSV.gz", Some("csv"), true),
        ("x.y.json.ZST", Some("json"), true),
        ("x.Txt", Some("txt"), false),
        ("x.xz", None, true),
        ("v1.2/x", None, false),
    ] {
        let source = folder.source(name, "");
        assert_eq!(
            (source.extension().as_deref(), source.is_compressed()),
            (extension, is_compressed)
        );
    }
}

/// The hashes are those of the reference xxHash library.
#[test]
fn fingerprints_are_stable_and_the_same_by_either_way() {
    let folder = Folder::with(&[]);
    for (content, expected) in [
        (rows(0), "0:99aa06d3014798d86001c324468d497f"),
        (rows(50_000), "992641:2d3fb1b74de4dda85136398c4e90839e"),
    ] {
        let source = folder.source("a.csv", &content);
        assert_eq!(source.fingerprint().unwrap().to_string(), expected);

        let options = OpenOptions { fingerprint: true, ..OpenOptions::default() };
        let mut opened = source.open(&options).unwrap();
        assert_eq!(opened.fingerprint.get().is_some(), content.is_empty());
        while opened.reader.read(&mut [0; 1001]).unwrap() > 0 {}
        assert_eq!(opened.fingerprint.get().unwrap().to_string(), expected);
        assert_eq!(options.progress.load(Ordering::Relaxed), content.len() as u64);
    }
}

fn writable(path: &Path) -> File {
    File::options().write(true).open(path).unwrap()
}

fn rewrite_keeping_the_time(path: &Path) {
    let modified = path.metadata().unwrap().modified().unwrap();
    // File times move in ticks of up to ten milliseconds.
    thread::sleep(Duration::from_millis(25));
    writable(path).write_all(b"9").unwrap();
    writable(path).set_modified(modified).unwrap();
}

fn replace_with_a_copy(path: &Path) {
    fs::copy(path, path.with_extension("new")).unwrap();
    fs::rename(path.with_extension("new"), path).unwrap();
}

#[test]
fn any_change_after_finding_fails_the_read() {
    type Change = fn(&Path);
    let changes: [(&str, Change); 6] = [
        ("grew", |path| writable(path).set_len(1 << 20).unwrap()),
        ("shrank", |path| writable(path).set_len(5).unwrap()),
        ("modified", |path| writable(path).set_modified(SystemTime::UNIX_EPOCH).unwrap()),
        ("modified", rewrite_keeping_the_time),
        ("replaced", replace_with_a_copy),
        ("removed", |path| fs::remove_file(path).unwrap()),
    ];
    let folder = Folder::with(&[]);
    for (how, change) in changes {
        for content in [rows(2), rows(1000)] {
            let source = folder.source("a.csv", content);
            let mut opened = source.open(&OpenOptions::default()).unwrap();
            source.check_unchanged().unwrap();
            change(source.path().unwrap());

            let words = ["a.csv", how];
            assert_fails(opened.reader.read_to_end(&mut Vec::new()), &words);
            assert_fails(opened.reader.read(&mut [0]), &words);
            assert_fails(source.open(&OpenOptions::default()), &words);
            assert_fails(source.check_unchanged(), &words);
            assert_fails(source.fingerprint(), &words);
            assert_fails(source.remove(), &words);
            assert_fails(source.archive(&folder.path("done")), &words);
        }
    }
}
