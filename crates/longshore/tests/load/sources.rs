//! Finding sources, shards, markers, and what happens to files after a load.

use std::io::Write;

use crate::lab::{Lab, Run, numbered};
use crate::proxy::{Action, interpose};

const TABLE: &str = "CREATE TABLE t (id int, note text)";

fn fill(lab: &Lab) {
    for (id, name) in ["in/a.csv", "in/b.txt", "in/old/c.csv", "in/.hidden.csv"].iter().enumerate()
    {
        lab.write(name, format!("{id},{name}\n"));
    }
}

#[test]
fn folders_and_filters_choose_the_files() {
    let mut lab = Lab::new(TABLE);
    fill(&lab);
    let last_year = std::time::SystemTime::now() - std::time::Duration::from_secs(365 * 86_400);
    std::fs::File::open(lab.path("in/b.txt")).unwrap().set_modified(last_year).unwrap();
    for (arguments, ids) in [
        (&["in"][..], "0,1"),
        (&["in/*.csv", "in/a.csv"], "0"),
        (&["in", "--recursive"], "0,1,2"),
        (&["in", "--recursive", "--include", "*.csv", "--exclude", "a*"], "2"),
        (&["in", "--name-regex", "[b-z]\\..*"], "1"),
        (&["in", "--modified-after", "2d"], "0"),
        (&["in", "--modified-before", "2d"], "1"),
        (&["in/*.none", "--allow-no-files"], "∅"),
    ] {
        lab.run(arguments).ok();
        assert_eq!(lab.query("WITH gone AS (DELETE FROM t RETURNING id) SELECT string_agg(id::text, ',' ORDER BY id) FROM gone"), [ids], "{arguments:?}");
    }
    lab.run(&["in/*.none"]).fails(1, &["no file matches", "--allow-no-files"]);
}

#[test]
fn a_job_waits_for_its_marker_and_tidies_up_only_after_the_commit() {
    let mut lab = Lab::new(TABLE);
    fill(&lab);
    let job = [
        "in",
        "--recursive",
        "--start-marker",
        "in/ready",
        "--success-marker",
        "in/done",
        "--archive",
        "in/archive",
    ];
    lab.run(&job).fails(1, &["in/ready"]);
    lab.write("in/ready", "not a row");
    lab.write("in/z.csv", "x,bad\n");
    lab.run(&job).fails(1, &["z.csv"]);
    assert!(lab.path("in/a.csv").exists() && !lab.path("in/done").exists());

    lab.write("in/z.csv", "9,mended\n");
    lab.run(&[&job[..], &["--dry-run"]].concat()).ok();
    std::fs::remove_file(lab.path("in/ready")).unwrap();
    let waiting = lab.spawn(&[&job[..], &["--marker-wait", "1m"]].concat());
    lab.write("in/ready", "");
    Run::of(waiting).ok();
    assert_eq!(lab.rows().len(), 4);
    let exists = ["in/a.csv", "in/archive/old/c.csv", "in/ready", "in/done"]
        .map(|name| lab.path(name).exists());
    assert_eq!(exists, [false, true, true, true]);
    lab.run(&job).fails(1, &["no file matches"]);
}

#[test]
fn a_failure_to_tidy_up_is_exit_3() {
    let mut lab = Lab::new(TABLE);
    lab.load("f.csv", "1,x\n", &["--remove-sources"]).ok();
    assert!(!lab.path("f.csv").exists());
    lab.load("f.csv", "2,x\n", &["--success-marker", "f.csv/done"])
        .fails(3, &["committed", "twice"]);
    assert_eq!(lab.rows(), ["1|x", "2|x"]);
}

#[test]
fn shards_load_each_row_once_with_quoted_newlines_at_the_cuts() {
    let mut lab = Lab::new(TABLE);
    let contents = "Title\n".to_owned()
        + &numbered("id,note", 100, |id| format!("{id},\"{}\"", "7,inner\n".repeat(id * 2)));
    lab.write("f.csv", &contents);
    for piped in [false, true] {
        let mut read = 0;
        for (shard, batch_size) in [("3-1", "1"), ("3-2", "5000"), ("3-3", "1MB")] {
            let arguments = ["--shard", shard, "--batch-size", batch_size];
            let run = if piped {
                lab.pipe(&contents, &arguments)
            } else {
                lab.run(&[&["f.csv"], &arguments[..]].concat())
            }
            .ok();
            assert!(piped || run.count("rows_inserted") > 10);
            read += run.count("rows_read");
        }
        assert_eq!(
            (read, lab.query("SELECT count(*), count(DISTINCT id) FROM t")),
            (101, vec!["100|100".into()])
        );
        lab.sql("TRUNCATE t");
    }
}

#[test]
fn a_checksum_beside_its_file_is_not_a_source() {
    let lab = Lab::new("CREATE TABLE t (line text)");
    lab.write("in/a.csv", "one\n");
    lab.write("in/a.csv.md5", "5bbf5a52328e7439ae6e719dfe712200  a.csv\n");
    assert_eq!(lab.run(&["in", "--no-header"]).ok().says(&["checksum"]).count("rows_inserted"), 1);
}

#[test]
fn a_named_pipe_is_read_or_times_out() {
    let mut lab = Lab::new(TABLE);
    let pipe = lab.path("feed");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    lab.run(&["feed", "--pipe-timeout", "100ms"]).fails(1, &["nothing came through feed"]);
    let reader = lab.spawn(&["feed"]);
    std::fs::write(pipe, "1,x\n").unwrap();
    Run::of(reader).ok();
    assert_eq!(lab.rows(), ["1|x"]);
}

#[test]
fn a_file_that_changes_during_the_load_fails_it() {
    let mut lab = Lab::new(TABLE);
    let path = lab.path("f.csv");
    interpose(&mut lab, move |sent| {
        if sent.windows(5).any(|word| word == b"COPY ") {
            std::fs::File::options()
                .append(true)
                .open(&path)
                .unwrap()
                .write_all(b"2,late\n")
                .unwrap();
        }
        Action::Forward
    });
    lab.load("f.csv", "1,x\n", &["--reject-limit", "unlimited"])
        .fails(1, &["f.csv", "after this job found it"]);
    assert!(lab.rows().is_empty());
}
