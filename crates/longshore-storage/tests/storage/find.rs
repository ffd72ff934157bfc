use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use longshore_storage::{Error, OutputFile, Selection, find};

use crate::{Folder, assert_fails, read_all};

/// The names found, relative to the folder and joined by spaces.
fn names(folder: &Folder, specs: &[&str], selection: &Selection) -> Result<String, Error> {
    let root = folder.path("").display().to_string();
    let specs: Vec<_> = specs.iter().map(|spec| format!("{root}{spec}")).collect();
    let sources = find(&specs, selection)?;
    Ok(sources.iter().map(|source| &source.name()[root.len()..]).collect::<Vec<_>>().join(" "))
}

fn tree() -> Folder {
    Folder::with(&[
        "b.csv",
        "a.csv",
        "c.txt",
        ".hidden.csv",
        "~$a.csv",
        "x/d.csv",
        "x/y/e.csv",
        "z/f.txt",
        ".git/g.csv",
    ])
}

fn recursive() -> Selection {
    Selection { recursive: true, ..Selection::default() }
}

#[test]
fn wildcards_and_folders_give_sorted_visible_files() {
    let folder = tree();
    for (spec, expected) in [
        ("", "a.csv b.csv c.txt"),
        ("*", "a.csv b.csv c.txt"),
        ("x", "x/d.csv"),
        ("*.csv", "a.csv b.csv"),
        ("?.{txt,tsv}", "c.txt"),
        ("[!a].*", "b.csv c.txt"),
        ("*/*.csv", "x/d.csv"),
        ("*/", "x/d.csv z/f.txt"),
        ("*/y/e.csv", "x/y/e.csv"),
        ("**/*.csv", "a.csv b.csv x/d.csv x/y/e.csv"),
        ("**/**/e.csv", "x/y/e.csv"),
        ("x/**", "x/d.csv x/y/e.csv"),
        (".*.csv", ".hidden.csv"),
        (".git", ".git/g.csv"),
        ("~$a.csv", "~$a.csv"),
    ] {
        assert_eq!(names(&folder, &[spec], &Selection::default()).unwrap(), expected, "{spec}");
    }
}

#[test]
fn recursion_reaches_subfolders() {
    let folder = tree();
    for (spec, expected) in [
        ("", "a.csv b.csv c.txt x/d.csv x/y/e.csv z/f.txt"),
        ("*.txt", "c.txt z/f.txt"),
        ("[x]", "x/d.csv x/y/e.csv"),
    ] {
        assert_eq!(names(&folder, &[spec], &recursive()).unwrap(), expected, "{spec}");
    }
    assert_fails(names(&folder, &["d.csv"], &recursive()), &["no file matches"]);
}

#[test]
fn order_is_as_given_and_no_file_comes_twice() {
    let folder = tree();
    symlink("a.csv", folder.path("latest.csv")).unwrap();
    symlink("..", folder.path("x/up")).unwrap();
    fs::hard_link(folder.path("b.csv"), folder.path("same.csv")).unwrap();
    let specs = ["b.csv", "x/../b.csv", "**/*.csv", "a.csv"];
    let found = names(&folder, &specs, &Selection::default()).unwrap();
    assert_eq!(found, "b.csv a.csv same.csv x/d.csv x/y/e.csv");
}

#[test]
fn an_existing_path_wins_over_a_wildcard() {
    let folder = Folder::with(&["a[1].csv", "a1.csv", "{d/b.csv"]);
    let found = names(&folder, &["a[1].csv", "{d/*.csv"], &Selection::default());
    assert_eq!(found.unwrap(), "a[1].csv {d/b.csv");
}

#[test]
fn a_name_that_is_not_utf8_is_found() {
    let folder = Folder::with(&[]);
    // Some file systems refuse such a name.
    if fs::write(folder.path("").join(OsStr::from_bytes(b"\xb1\xed.csv")), "1").is_ok() {
        assert_eq!(read_all(&crate::source_at(&folder.path("*.csv"))).unwrap(), b"1");
    }
}

#[test]
fn filters_choose_by_name_and_path() {
    let folder = tree();
    let list = |words: &str| words.split_whitespace().map(String::from).collect();
    for (include, exclude, regex, expected) in [
        ("*.txt a*", "", None, "a.csv c.txt z/f.txt"),
        ("x/**", "", None, "x/d.csv x/y/e.csv"),
        ("*.csv", "y b.*", None, "a.csv x/d.csv"),
        ("", "x/ z/*", None, "a.csv b.csv c.txt"),
        ("", "", Some(r"a|[de]\.csv"), "x/d.csv x/y/e.csv"),
    ] {
        let (include, exclude, name_regex) =
            (list(include), list(exclude), regex.map(String::from));
        let selection = Selection { include, exclude, name_regex, ..recursive() };
        assert_eq!(names(&folder, &[""], &selection).unwrap(), expected);
    }
}

#[test]
fn filters_apply_to_files_that_the_shell_expanded() {
    let folder = tree();
    let selection = Selection { exclude: vec!["a*".into()], ..Selection::default() };
    assert_eq!(names(&folder, &["a.csv", "b.csv"], &selection).unwrap(), "b.csv");
    assert_fails(names(&folder, &["a.csv"], &selection), &["a.csv", "1 left out"]);
}

#[test]
fn consecutive_time_windows_take_each_file_once() {
    let folder = Folder::with(&["1", "2", "3"]);
    let day = |number: u64| SystemTime::UNIX_EPOCH + Duration::from_secs(number * 86_400);
    for number in 1..=3 {
        File::open(folder.path(&number.to_string())).unwrap().set_modified(day(number)).unwrap();
    }
    let between = |start, end| Selection {
        modified_after: Some(day(start)),
        modified_before: Some(day(end)),
        ..Selection::default()
    };
    assert_eq!(names(&folder, &[""], &between(1, 2)).unwrap(), "1");
    assert_eq!(names(&folder, &[""], &between(2, 4)).unwrap(), "2 3");
}

#[test]
fn the_jobs_own_files_are_taken_only_when_named() {
    let folder = Folder::with(&["in/a.csv", "in/bad.csv", "in/bad.1.csv", "in/done/old.csv"]);
    OutputFile::create(&folder.path("in/bad.csv"), false).unwrap().finish().unwrap();
    symlink("in", folder.path("link")).unwrap();
    let never = ["link/bad.csv", "in/done", "in/missing", ""].map(|name| folder.path(name)).into();
    let selection = Selection { never, ..recursive() };
    assert_eq!(names(&folder, &["in"], &selection).unwrap(), "in/a.csv in/bad.1.csv");
    assert_eq!(names(&folder, &["in/bad.csv"], &selection).unwrap(), "in/bad.csv");
    assert_fails(names(&folder, &["in/done/*"], &selection), &["no file matches", "left out"]);
}

#[test]
fn each_source_must_match_unless_allowed() {
    let folder = tree();
    let allowing = Selection { allow_none: true, ..Selection::default() };
    for spec in ["none.csv", "*.json", "none/*.csv", "a.csv/x"] {
        let result = names(&folder, &["a.csv", spec], &Selection::default());
        assert!(matches!(result, Err(Error::NoMatch { .. })), "{spec}");
        assert_eq!(names(&folder, &["a.csv", spec], &allowing).unwrap(), "a.csv");
    }
    assert!(matches!(find(&[String::new()], &recursive()), Err(Error::NoMatch { .. })));
}

#[test]
fn mistakes_and_broken_links_are_errors_even_if_none_is_allowed() {
    let folder = tree();
    symlink("nowhere", folder.path("broken.csv")).unwrap();
    let allowing = Selection { allow_none: true, ..Selection::default() };
    for spec in ["broken.csv", "*.csv", "", "**/*.txt"] {
        assert_fails(names(&folder, &[spec], &allowing), &["follow the link", "broken.csv"]);
    }
    assert_eq!(names(&folder, &["*.txt"], &allowing).unwrap(), "c.txt");
    assert_fails(names(&folder, &["[a"], &allowing), &["[a", "not closed"]);
    let selection = Selection { name_regex: Some("a)(".into()), ..allowing.clone() };
    assert_fails(names(&folder, &["a.csv"], &selection), &["a)(", "not valid"]);

    let message = find(&["ftp://me:secret@host/x".into()], &allowing).unwrap_err().to_string();
    assert!(message.contains("ftp://") && !message.contains("secret"), "{message}");
}
