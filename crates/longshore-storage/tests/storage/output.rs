use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use longshore_storage::{Error, OutputFile, wait_for_marker, write_marker};

use crate::{Folder, assert_fails};

fn written(path: &Path, text: &str) -> OutputFile {
    let mut output = OutputFile::create(path, true).unwrap();
    output.write_all(text.as_bytes()).unwrap();
    output.finish().unwrap();
    output
}

#[test]
fn a_private_file_and_its_new_folders_are_closed_to_others() {
    let folder = Folder::with(&[]);
    assert_eq!(written(&folder.path("x/y/bad.csv"), "row").moved_aside(), None);
    assert_eq!(folder.text("x/y/bad.csv"), "row");
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("x"), mode("x/y/bad.csv")], [0o700, 0o600]);
}

#[test]
fn earlier_files_are_moved_aside() {
    let folder = Folder::with(&["bad.csv", "bad.earlier-1.csv"]);
    let output = written(&folder.path("bad.csv"), "new");
    assert_eq!(output.moved_aside(), Some(&*folder.path("bad.earlier-2.csv")));
    let texts = ["bad.csv", "bad.earlier-1.csv", "bad.earlier-2.csv"].map(|name| folder.text(name));
    assert_eq!(texts, ["new", "bad.earlier-1.csv", "bad.csv"]);
}

#[test]
fn discarding_restores_what_was_there() {
    let folder = Folder::with(&["full", "target"]);
    folder.write("empty", "");
    symlink("target", folder.path("link")).unwrap();
    for name in ["full", "empty", "link", "new"] {
        let mut output = written(&folder.path(name), "saved");
        assert_eq!(folder.text(name), "saved");
        output.write_all(b"buffered").unwrap();
        output.discard().unwrap();
    }
    assert_eq!(["full", "empty", "link"].map(|name| folder.text(name)), ["full", "", "target"]);
    assert!(folder.path("link").is_symlink());
    assert_eq!(folder.path("").read_dir().unwrap().count(), 4);
}

#[test]
fn two_jobs_cannot_share_a_file() {
    let folder = Folder::with(&[]);
    for (name, text) in [("empty", ""), ("full", "row")] {
        let _first = written(&folder.path(name), text);
        assert!(matches!(OutputFile::create(&folder.path(name), false), Err(Error::InUse { .. })));
        assert_eq!(folder.text(name), text);
    }
}

#[test]
fn descriptors_are_written_in_place_and_errors_name_the_path() {
    let path_of = |descriptor: &dyn AsRawFd| format!("/dev/fd/{}", descriptor.as_raw_fd());
    let folder = Folder::with(&["log"]);
    let log = File::options().append(true).open(folder.path("log")).unwrap();
    written(Path::new(&path_of(&log)), " row").discard().unwrap();
    assert_eq!(folder.text("log"), "log row");

    let (reader, writer) = io::pipe().unwrap();
    written(Path::new(&path_of(&writer)), "row");
    drop(writer);
    assert_eq!(io::read_to_string(reader).unwrap(), "row");

    assert_fails(OutputFile::create(&folder.path("log/bad.csv"), false), &["cannot create", "log"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    let mut output = OutputFile::create(Path::new("/dev/full"), false).unwrap();
    output.write_all(b"row").unwrap();
    assert_fails(output.finish(), &["cannot write /dev/full"]);
    assert_fails(output.write_all(&[0; 1 << 17]), &["cannot write /dev/full"]);
}

#[test]
fn a_wait_ends_with_the_marker_the_time_or_a_stop() {
    let folder = Folder::with(&[]);
    let marker = folder.path("x/ready");
    let expired = wait_for_marker(&marker, Duration::from_millis(5), &|| false);
    assert!(matches!(expired, Err(Error::NoMarker { .. })));
    assert!(matches!(
        wait_for_marker(&marker, Duration::MAX, &|| true),
        Err(Error::Stopped { .. })
    ));

    wait_for_marker(&marker, Duration::MAX, &|| write_marker(&marker).is_err()).unwrap();
    wait_for_marker(&marker, Duration::ZERO, &|| false).unwrap();
    assert_eq!(folder.text("x/ready"), "");
}

#[test]
fn a_marker_renews_a_file_without_emptying_it() {
    let folder = Folder::with(&["done"]);
    let path = folder.path("done");
    File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    write_marker(&path).unwrap();
    assert!(path.metadata().unwrap().modified().unwrap() > SystemTime::UNIX_EPOCH);
    assert_eq!(folder.text("done"), "done");
}
