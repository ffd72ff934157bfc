//! Names, parts, folders, checksums, compression and pipes.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::lab::{Lab, Run};
use crate::{NUMBERS, ids};

#[test]
fn parts_stay_within_the_size_and_each_stands_alone() {
    let mut lab = Lab::new(NUMBERS);
    for (folder, file) in [("csv", "csv/t.csv"), ("json", "json/t.json")] {
        let run = lab.export(&[file, "--split-size", "10KB", "--streams", "3"]).done();
        let parts: Vec<_> =
            lab.tree().into_iter().filter(|name| name.starts_with(folder)).collect();
        assert_eq!(run.report["output_files"], serde_json::json!(parts));
        assert_eq!(parts[1], format!("{folder}/t.part-00002.{folder}"));
        let sizes: Vec<_> = parts.iter().map(|part| lab.read(part).len()).collect();
        assert_eq!(sizes.iter().sum::<usize>() as i64, run.count("bytes"));
        assert!(
            sizes.iter().rev().skip(1).all(|size| (9_940..=10_000).contains(size)),
            "{sizes:?}"
        );
        for text in parts.iter().map(|part| lab.text(part)) {
            assert!(
                text.starts_with("id,v\n")
                    || serde_json::from_str::<serde_json::Value>(&text).is_ok()
            );
        }
        lab.assert_loads_back(&[folder]);
    }
    lab.export(&["big.csv", "--query", "VALUES ('long'), ('rows')", "--split-size", "1B"]).done();
    assert_eq!(lab.text("big.part-00002.csv"), "column1\nrows\n");
}

#[test]
fn folders_share_the_rows_evenly() {
    let mut lab = Lab::new(NUMBERS);
    lab.export(&["a/", "b/new/", "c/", "--prefix", "day_1", "--streams", "3"]).done();
    let files = ["a/day_1.part-00001.csv", "b/new/day_1.part-00002.csv", "c/day_1.part-00003.csv"];
    assert_eq!(lab.tree(), files);
    assert_eq!(files.map(|file| ids(&lab.text(file)).len()), [667, 667, 666]);
    lab.assert_loads_back(&files);

    lab.export(&["a", "c", "--query", "SELECT 1 AS n"]).done();
    assert_eq!(
        [lab.text("a/query.part-00001.csv"), lab.text("c/query.part-00002.csv")],
        ["n\n1\n", "n\n"]
    );
}

#[test]
fn an_overwrite_must_be_asked_for_and_leaves_nothing_stale() {
    let lab = Lab::new(NUMBERS);
    let others = ["out/t.202501.csv", "out/t.part-00001.json", "out/tt.part-00001.csv"];
    others.iter().for_each(|name| lab.write(name, "someone else's"));
    lab.export(&["out/t.csv", "--split-size", "20KB", "--md5", "--success-marker", "out/_done"])
        .done();
    let first = lab.tree();
    assert_eq!(first.len(), 3 + 2 * 4 + 1);
    let sums = first
        .iter()
        .filter_map(|name| name.strip_prefix("out/"))
        .filter(|name| name.ends_with(".md5"));
    let check = Command::new("md5sum").arg("-c").args(sums).current_dir(lab.path("out")).output();
    assert!(check.unwrap().status.success());

    for destination in ["out/t.csv", "out"] {
        lab.export(&[destination]).fails(1, &["t.part-00001.csv already exists", "--overwrite"]);
    }
    assert_eq!(lab.tree(), first);
    lab.export(&["out/t.csv", "--overwrite", "--success-marker", "out/_done"]).done();
    assert_eq!(lab.tree(), ["out/_done", others[0], "out/t.csv", others[1], others[2]]);
    lab.export(&["out/t.csv", "--overwrite", "--split-size", "1MB"]).done();
    assert_eq!(lab.tree(), ["out/_done", others[0], "out/t.part-00001.csv", others[1], others[2]]);
}

#[test]
fn an_overwrite_keeps_a_link_and_a_private_mode() {
    let lab = Lab::new(NUMBERS);
    lab.write("real/t.csv", "old");
    fs::set_permissions(lab.path("real/t.csv"), Permissions::from_mode(0o600)).unwrap();
    symlink("real/t.csv", lab.path("latest.csv")).unwrap();
    lab.export(&["latest.csv", "--overwrite"]).done();
    assert!(lab.path("latest.csv").is_symlink());
    assert_eq!(ids(&lab.text("real/t.csv")).len(), 2000);
    assert_eq!(lab.path("real/t.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn compressed_blocks_join_in_order() {
    let mut lab =
        Lab::new("CREATE TABLE t AS SELECT n, repeat('x', 1000) FROM generate_series(1, 2000) n");
    let plain = lab.printed(&["--order-by", "n"]);
    for file in ["t.csv.gz", "t.csv.zst", "t.csv.bz2", "t.csv.xz"] {
        lab.export(&[file, "--order-by", "n", "--threads", "3", "--compression-level", "1"]).done();
        assert!(lab.read(file).len() < plain.len() / 10, "{file}");
        lab.assert_loads_back(&[file]);
    }
    let unpacked = Command::new("gzip").arg("-dc").arg(lab.path("t.csv.gz")).output().unwrap();
    assert!(unpacked.stdout == plain.as_bytes());

    lab.export(&["a/", "b/", "--compression", "zstd", "--split-size", "900KB"]).done();
    assert!(lab.path("b/t.part-00004.csv.zst").exists());
    lab.assert_loads_back(&["a", "b"]);
    lab.sql("TRUNCATE t");
    lab.export(&["empty.jsonl.gz"]).done();
    lab.assert_loads_back(&["empty.jsonl.gz"]);
}

#[test]
fn a_row_longer_than_every_buffer_is_whole() {
    let mut lab = Lab::new(
        r#"CREATE TABLE t AS SELECT n, repeat(E'a"\n', 400000 * (n % 2)) FROM generate_series(1, 4) n"#,
    );
    lab.export(&["t.csv.zst"]).done();
    lab.assert_loads_back(&["t.csv.zst"]);
}

#[test]
fn a_named_pipe_gets_the_rows_and_stays() {
    let lab = Lab::new(NUMBERS);
    assert!(Command::new("mkfifo").arg(lab.path("feed.jsonl")).status().unwrap().success());
    let export = lab.start_export(&["feed.jsonl"]);
    assert_eq!(
        lab.text("feed.jsonl").lines().filter(|line| line.starts_with("{\"id\":")).count(),
        2000
    );
    Run::of(export).done();
    assert!(!lab.path("feed.jsonl").is_file());
}
