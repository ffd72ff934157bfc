use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use crate::{Folder, assert_fails, source_at};

#[test]
fn removing_takes_only_the_name_that_was_found() {
    let folder = Folder::with(&["a", "target"]);
    fs::hard_link(folder.path("a"), folder.path("b")).unwrap();
    symlink("target", folder.path("link")).unwrap();
    for source in ["a", "b", "link"].map(|name| source_at(&folder.path(name))) {
        source.remove().unwrap();
    }
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
    assert_eq!(folder.text("target"), "target");
}

#[test]
fn archiving_keeps_the_path_and_never_overwrites() {
    let folder = Folder::with(&[]);
    let archived = ["done/x/a.csv.gz", "done/x/a.1.csv.gz", "done/x/a.2.csv.gz"];
    for name in archived {
        folder.write("in/x/a.csv.gz", name);
        let source = source_at(&folder.path("in/**"));
        assert_eq!(source.archive(&folder.path("done")).unwrap(), folder.path(name));
        assert!(!folder.path("in/x/a.csv.gz").exists());
    }
    assert_eq!(archived.map(|name| folder.text(name)), archived);
}

#[test]
fn archiving_stays_inside_the_archive() {
    let folder = Folder::with(&["in/x/a", "b"]);
    let source = source_at(&folder.path("in/*/../../b"));
    assert_eq!(source.archive(&folder.path("done")).unwrap(), folder.path("done/x/b"));
}

#[test]
fn a_link_is_archived_as_its_content() {
    let folder = Folder::with(&["target"]);
    symlink("target", folder.path("link")).unwrap();
    source_at(&folder.path("link")).archive(&folder.path("done")).unwrap();
    assert_eq!([folder.text("done/link"), folder.text("target")], ["target"; 2]);
    assert!(!folder.path("link").is_symlink());
}

#[test]
fn archiving_crosses_file_systems() {
    let folder = Folder::with(&["a.csv"]);
    let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    File::open(folder.path("a.csv")).unwrap().set_modified(modified).unwrap();
    // On Linux, /dev/shm is a file system of its own.
    let archive =
        Folder(tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap());
    archive.write("a.csv", "earlier");

    let path = source_at(&folder.path("a.csv")).archive(&archive.path("")).unwrap();
    assert_eq!([archive.text("a.csv"), archive.text("a.1.csv")], ["earlier", "a.csv"]);
    assert_eq!(path.metadata().unwrap().modified().unwrap(), modified);
    assert_eq!(fs::read_dir(archive.path("")).unwrap().count(), 2);
    assert!(!folder.path("a.csv").exists());
}

#[test]
fn a_failed_archive_leaves_the_file() {
    let folder = Folder::with(&["a.csv", "done"]);
    assert_fails(source_at(&folder.path("a.csv")).archive(&folder.path("done")), &["done"]);
    assert_eq!(folder.text("a.csv"), "a.csv");
}
