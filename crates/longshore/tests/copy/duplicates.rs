use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use crate::yard::Yard;

#[test]
fn a_duplicate_stops_the_copy_before_it_starts() {
    let yard =
        Yard::with(&["in/a", "in/new/b", "in/z/c", "in/z/d", "out/z/c", "out/z/d", "sums/a.md5"]);
    yard.refuses("in out", 1, "already exists, and so do 1 more; pass --on-duplicate");
    yard.refuses("in fresh --md5-folder sums", 1, "a.md5 already exists");
}

#[test]
fn replace_takes_the_name_and_never_writes_through_it() {
    let yard = Yard::with(&["in/a", "in/b", "in/c", "out/c", "out/kept", "elsewhere"]);
    symlink("../elsewhere", yard.path("out/a")).unwrap();
    std::fs::hard_link(yard.path("elsewhere"), yard.path("out/b")).unwrap();
    yard.copy("in out --on-duplicate replace").counts(3, 0);
    let contents = ["out/a", "out/b", "out/c", "out/kept", "elsewhere"].map(|name| yard.read(name));
    assert_eq!(contents, ["in/a", "in/b", "in/c", "out/kept", "elsewhere"]);
    yard.copy("in out --on-duplicate replace").counts(3, 0);
}

#[test]
fn skip_goes_by_the_bytes() {
    let yard = Yard::with(&["in/same", "in/cut-off"]);
    yard.write("in/edited", vec![1; 300_000]);
    symlink("x", yard.path("in/link")).unwrap();
    yard.copy("in out --md5-folder sums").counts(4, 0);

    yard.open("out/cut-off").set_len(3).unwrap();
    let time = yard.path("in/edited").metadata().unwrap().modified().unwrap();
    yard.write("in/edited", [vec![1; 299_999], vec![2]].concat());
    yard.open("in/edited").set_modified(time).unwrap();
    std::fs::remove_file(yard.path("in/link")).unwrap();
    symlink("y", yard.path("in/link")).unwrap();

    let run = yard.copy("in out --md5-folder sums --on-duplicate skip").counts(3, 1);
    assert!(run.stderr.contains("differed from the source: 3"), "{}", run.stderr);
    assert!(yard.state("out") == yard.state("in"));
    yard.spawn("md5sum", "out", &["-c", "../sums/edited.md5", "../sums/same.md5"]).wait().ok();
}

#[test]
fn paths_that_cannot_work_are_refused_first() {
    let yard = Yard::with(&["in/a", "in/in/a", "folder/a/x", "file/in", "linked/x", "odd/a"]);
    symlink("in", yard.path("alias")).unwrap();
    symlink("../odd", yard.path("linked/in")).unwrap();
    UnixListener::bind(yard.path("odd/socket")).unwrap();
    for (line, code, words) in [
        ("in in", 2, "is the source"),
        ("in in/backup/today", 2, "is inside the source"),
        ("in alias/backup", 2, "is inside the source"),
        ("in new/../in/backup", 2, "is inside the source"),
        ("in out --md5-folder in/sums", 2, "is inside the source"),
        ("in .", 2, "would"),
        ("in/a alias/", 2, "onto itself"),
        ("in s3://key:secret@bucket/x", 2, "not s3:// addresses"),
        ("- out", 2, "standard input"),
        ("missing out", 1, "no file matches missing"),
        ("in folder", 1, "where the copy has a file"),
        ("in file", 1, "is a file where the copy needs a folder"),
        ("in odd/a", 1, "is a file where the copy needs a folder"),
        ("in odd/a/below", 1, "is a file where the copy needs a folder"),
        ("in linked", 1, "is a link where the copy needs a folder"),
        ("odd out", 1, "leave it out with --exclude"),
    ] {
        yard.refuses(&format!("{line} --on-duplicate replace"), code, words);
    }
    yard.copy("odd out --exclude socket").counts(1, 0);
}
