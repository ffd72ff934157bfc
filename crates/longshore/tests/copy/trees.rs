use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use crate::yard::{LONGSHORE, Yard};

const AWKWARD: [&str; 6] =
    ["in/-", "in/.hidden", "in/a b/表.gz", "in/a b/*", "in/x\\y", "in/new\nline"];

fn set_mode(yard: &Yard, name: &str, mode: u32) {
    fs::set_permissions(yard.path(name), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_tree_arrives_as_it_is() {
    // Few files and many are synced in different ways.
    for extra in [0, 300] {
        let yard = Yard::with(&AWKWARD);
        (0..extra).for_each(|n| yard.write(format!("in/{}/{n}", n % 7), n.to_string()));
        for size in [0, 1 << 18, (1 << 18) + 1, (4 << 20) + 5] {
            yard.write(
                format!("in/sizes/{size}"),
                (0..size).map(|n| (n % 251) as u8).collect::<Vec<_>>(),
            );
        }
        yard.write(format!("in/{}", "n".repeat(255)), "the longest name");
        fs::create_dir_all(yard.path("in/empty/too")).unwrap();
        symlink("nowhere", yard.path("in/dangling")).unwrap();
        symlink("..", yard.path("in/a b/loop")).unwrap();
        for (name, mode) in
            [("in/-", 0o400), ("in/.hidden", 0o777), ("in/empty/too", 0o500), ("in", 0o750)]
        {
            set_mode(&yard, name, mode);
        }

        yard.copy("in deep/er/out").counts(13 + extra, 0);
        assert!(yard.state("deep/er/out") == yard.state("in"), "{:?}", yard.names("deep"));
        let state = yard.state("");
        assert_eq!(state[std::path::Path::new("deep/er/out")], state[std::path::Path::new("in")]);
        yard.copy("in/ deep/er/out/ --on-duplicate skip").counts(0, 13 + extra);
    }
}

#[test]
fn a_copy_gains_no_rights() {
    let yard = Yard::with(&["in/sub/program", "out/sub/other"]);
    set_mode(&yard, "in/sub/program", 0o6755);
    set_mode(&yard, "out/sub", 0o700);
    yard.copy("in out").counts(1, 0);
    let mode = |name| yard.path(name).metadata().unwrap().permissions().mode() & 0o7777;
    assert_eq!([mode("out/sub/program"), mode("out/sub")], [0o755, 0o700]);
}

#[test]
fn one_file_takes_a_new_name_or_goes_into_a_folder() {
    let yard = Yard::with(&["a.csv", "out/other"]);
    symlink("a.csv", yard.path("link.csv")).unwrap();
    for line in ["a.csv out", "a.csv out/b.csv", "a.csv out/new/", "link.csv out"] {
        assert_eq!(yard.copy(line).counts(1, 0).report["bytes"], 5);
    }
    assert_eq!(yard.names("out"), ["a.csv", "b.csv", "link.csv", "new", "new/a.csv", "other"]);
    assert!(yard.read("out/link.csv") == "a.csv" && !yard.path("out/link.csv").is_symlink());
}

#[test]
fn filters_and_wildcards_choose_the_files() {
    let yard = Yard::with(&["in/a.csv", "in/b.txt", "in/old/c.csv", "in/tmp/d.csv"]);
    yard.open("in/old/c.csv").set_modified(SystemTime::now() - Duration::from_secs(9000)).unwrap();
    for (number, (line, expected)) in [
        ("in --include *.csv --exclude tmp", &["a.csv", "old", "old/c.csv"][..]),
        ("in --exclude *.csv", &["b.txt", "old", "tmp"]),
        ("in --name-regex [ab]\\..*", &["a.csv", "b.txt"]),
        ("in --modified-before 1h", &["old", "old/c.csv"]),
        ("in/*.csv", &["a.csv"]),
        ("in/**/*.csv --modified-after 1h", &["a.csv", "tmp", "tmp/d.csv"]),
        ("in --include *.pdf --allow-no-files", &[]),
    ]
    .into_iter()
    .enumerate()
    {
        yard.copy(&format!("{line} {number}")).ok();
        assert_eq!(yard.names(&number.to_string()), expected, "{line}");
    }
    symlink("a.csv", yard.path("in/alias.csv")).unwrap();
    yard.copy("in/*.csv in/backup").counts(2, 0);
    yard.refuses("in out --include *.pdf", 1, "--allow-no-files");
    yard.refuses("in out --name-regex (", 2, "not valid");
}

#[test]
fn md5sum_accepts_the_md5_files() {
    let yard = Yard::with(&AWKWARD);
    yard.write("in/large", vec![7; 600_000]);
    yard.copy("in apart --md5-folder sums").counts(7, 0);
    yard.copy("in beside").counts(7, 0);
    yard.copy("in beside --md5 --on-duplicate skip").counts(0, 7);
    assert_eq!(yard.state("apart"), yard.state("in"));
    for name in AWKWARD.iter().map(|name| &name[3..]).chain(["large"]) {
        yard.spawn("md5sum", "apart", &["-c", "--strict", &format!("../sums/{name}.md5")])
            .wait()
            .ok();
        let (folder, name) = name.split_once('/').unwrap_or(("", name));
        let arguments = ["-c", "--strict", &format!("./{name}.md5")];
        yard.spawn("md5sum", &format!("beside/{folder}"), &arguments).wait().ok();
    }
    yard.refuses("beside again --md5", 1, "both a copied file and a new .md5 file");
}

#[test]
fn markers_frame_the_copy_and_are_not_copied() {
    let yard = Yard::with(&["in/a"]);
    let line = "in out --start-marker in/READY --success-marker out/DONE --report in/report.json";
    yard.copy(line).fails(1, "the marker in/READY is not there");
    let waiting = yard.start(&format!("{line} --marker-wait 1m"));
    yard.write("in/READY", "");
    waiting.wait().ok();
    assert_eq!(yard.names("out"), ["DONE", "a"]);
    yard.copy("in/a b --success-marker in/a/DONE").fails(3, "the files are copied");
}

#[test]
fn a_job_file_copies() {
    let yard = Yard::with(&["in/a", "in/b"]);
    yard.write("job.yaml", "command: copy\nsource: in\ndestination: out\nexclude: [b]\nmd5: yes\n");
    yard.spawn(LONGSHORE, "", &["run", "job.yaml", "--report=-"]).wait().counts(1, 0);
    assert_eq!(yard.names("out"), ["a", "a.md5"]);
}
