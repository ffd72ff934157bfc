//! Updates, merges, change feeds and conflicts, beyond what the model covers.

use longshore_testkit::{cluster_lacks, on_cluster};

use crate::lab::{Lab, PARALLEL, Run, numbered};

const TABLE: &str = "
    CREATE TABLE t (id int PRIMARY KEY, name text DEFAULT 'none', version int CHECK (version > 0));
    INSERT INTO t VALUES (1, 'ash', 5), (2, 'elm', 5)";
const MERGE: [&str; 2] = ["--mode", "merge"];

fn counts(run: &Run) -> [i64; 5] {
    ["inserted", "updated", "deleted", "skipped", "rejected"]
        .map(|what| run.count(&format!("rows_{what}")))
}

#[test]
fn chosen_columns_and_a_condition_narrow_an_update() {
    let mut lab = Lab::new(TABLE);
    let narrow = [
        "--update-columns",
        "version",
        "--update-condition",
        "source.version > target.version -- newer",
    ];
    let run =
        lab.load("f.csv", "1,oak,9\n2,oak,4\n3,oak,1\n", &[&MERGE[..], &narrow].concat()).ok();
    assert_eq!(counts(&run.says(&["1 inserted; 1 updated; 1 skipped"])), [1, 1, 0, 1, 0]);
    assert_eq!(lab.rows(), ["1|ash|9", "2|elm|5", "3|oak|1"]);
    lab.run(&["f.csv", "--mode", "update", "--update-condition", "nonsense"])
        .fails(1, &["nonsense"]);
}

#[test]
fn what_a_file_or_a_record_omits_is_kept_or_defaulted() {
    if cluster_lacks("generated columns") {
        return;
    }
    let mut lab = Lab::new(&format!(
        "{TABLE}; CREATE DOMAIN code AS text NOT NULL DEFAULT 'c';
         ALTER TABLE t ADD code code, ADD at timestamptz DEFAULT now(), ADD twice int GENERATED ALWAYS AS (id * 2) STORED"
    ));
    lab.sql("UPDATE t SET code = 'old', at = NULL");
    lab.write("a.csv", "id,name\n1,oak\n10000,fir\n");
    lab.write(
        "b.jsonl",
        "{\"id\":2,\"version\":6}\n{\"id\":20000,\"code\":\"x\"}\n{\"id\":30000,\"name\":null}\n",
    );
    let run = lab.run(&[&["a.csv", "b.jsonl"], &MERGE[..], &PARALLEL].concat()).ok();
    assert_eq!(run.count("streams"), 3);
    assert_eq!(
        lab.query("SELECT id, name, version, code, at IS NULL, twice FROM t ORDER BY 1"),
        [
            "1|oak|5|old|t|2",
            "2|elm|6|old|t|4",
            "10000|fir|∅|c|f|20000",
            "20000|none|∅|x|f|40000",
            "30000|∅|∅|c|f|60000"
        ]
    );
    assert_eq!(lab.number("SELECT count(DISTINCT at) FROM t"), 1);
}

#[test]
fn a_matched_row_need_not_be_fit_to_insert_and_may_be_in_a_child_table() {
    let mut lab = Lab::new(&format!("{TABLE}; ALTER TABLE t ALTER version SET NOT NULL"));
    lab.load("f.csv", "id,name\n1,oak\n", &MERGE).ok();
    lab.sql("CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (3, 'yew', 1)");
    lab.load("f.csv", "3,fir,2\n", &MERGE).ok();
    assert_eq!(lab.rows(), ["1|oak|5", "2|elm|5", "3|fir|2"]);
}

#[test]
fn new_rows_draw_on_an_identity_in_file_order() {
    if cluster_lacks("identity columns") {
        return;
    }
    let mut lab =
        Lab::new("CREATE TABLE t (n int GENERATED ALWAYS AS IDENTITY, id int UNIQUE, x int)");
    let contents = numbered("id,x", 50, |n| format!("{},{n}", 90_000 - n * 1000));
    lab.load("f.csv", contents, &[&MERGE[..], &PARALLEL].concat()).ok().on_one_stream("column n");
    assert_eq!(lab.number("SELECT count(*) FROM t WHERE n = x"), 50);
}

#[test]
fn a_null_key_is_a_bad_row_or_conflicts_with_nothing() {
    let mut lab =
        Lab::new("CREATE TABLE t (id int UNIQUE, name text); INSERT INTO t VALUES (NULL, 'old')");
    lab.load("f.csv", "1,a\n,b\n,c\n", &MERGE).fails(1, &["line 2", "NULL in the key"]);
    lab.run(&["f.csv", "--mode", "merge", "--no-header", "--expression", "id=id::int"])
        .fails(1, &["line 2", "null"]);
    for policy in ["overwrite", "skip"] {
        lab.run(&["f.csv", "--on-conflict", policy]).ok();
    }
    assert_eq!(lab.query("SELECT name FROM t ORDER BY 1"), ["a", "b", "b", "c", "c", "old"]);
}

#[test]
fn keys_are_equal_as_the_server_compares_them() {
    let mut lab = Lab::new("");
    for (ty, first, second, reason) in [
        ("numeric", "1.0", "1.00", Some("plain type")),
        ("numeric(3,1)", "1.04", "1.01", Some("plain type")),
        ("date", "2020-01-05", "Jan 5 2020", Some("only the server")),
        ("char(3)", "a", "a  ", None),
        ("bigint", "+01000", " 1000", None),
        ("timestamptz", "2020-01-05 01:00+01", "2020-01-05T00:00Z", None),
    ] {
        lab.sql(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id {ty} PRIMARY KEY, n int)"));
        let contents = format!("id,n\n{first},1\n{second},2\n");
        let run = lab.load("f.csv", contents, &[&MERGE[..], &PARALLEL].concat()).ok();
        assert_eq!((counts(&run), lab.number("SELECT n FROM t")), ([1, 0, 0, 1, 0], 2), "{ty}");
        match reason {
            Some(reason) => drop(run.on_one_stream(reason)),
            None => assert_eq!(run.count("streams"), if on_cluster() { 1 } else { 3 }, "{ty}"),
        }
    }
}

#[test]
fn a_key_without_an_index_updates_every_match_and_says_so() {
    let mut lab =
        Lab::new("CREATE TABLE t (id int, name text); INSERT INTO t VALUES (1, 'a'), (1, 'b')");
    lab.load("f.csv", "1,c\n", &MERGE).fails(2, &["no primary key", "--key"]);
    let run = lab.run(&["f.csv", "--mode", "merge", "--key", "ID"]).ok().says(&["several rows"]);
    assert_eq!((counts(&run), lab.rows()), ([0, 2, 0, 0, 0], vec!["1|c".into(), "1|c".into()]));
}

#[test]
fn merges_at_once_never_double_a_key() {
    let mut lab = Lab::new("");
    lab.write("f.csv", numbered("id,n", 3000, |id| format!("{id},1")));
    for index in ["", "PRIMARY KEY"] {
        lab.sql(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id int {index}, n int)"));
        let jobs = [(); 4]
            .map(|()| lab.spawn(&["f.csv", "--mode", "merge", "--key", "id", "--streams", "2"]));
        let inserted: i64 = jobs.map(|job| Run::of(job).ok().count("rows_inserted")).iter().sum();
        assert_eq!((inserted, lab.number("SELECT count(*) FROM t")), (3000, 3000));
    }
}

#[test]
fn a_merge_updates_a_key_that_another_writer_adds_meanwhile() {
    let mut lab = Lab::new("");
    let mut writer = lab.db.client();
    for index in ["", "PRIMARY KEY"] {
        lab.sql(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id int {index}, n int)"));
        writer.batch_execute("BEGIN; INSERT INTO t VALUES (1, 0)").unwrap();
        lab.write("f.csv", "1,1\n");
        let job = lab.spawn(&["f.csv", "--mode", "merge", "--key", "id", "--streams", "2"]);
        lab.await_a_lock_wait();
        writer.batch_execute("COMMIT").unwrap();
        assert_eq!((counts(&Run::of(job).ok()), lab.rows()), ([0, 1, 0, 0, 0], vec!["1|1".into()]));
    }
}

#[test]
fn skip_and_reject_cover_every_kind_of_unique_index() {
    if cluster_lacks("unique indexes without the distribution key") {
        return;
    }
    let mut lab = Lab::new("");
    for constraints in [
        "CREATE UNIQUE INDEX ON t (lower(name)); CREATE UNIQUE INDEX ON t (id) WHERE id > 0",
        "ALTER TABLE t ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED, ADD EXCLUDE (lower(name) WITH =)",
    ] {
        for (policy, expected) in [("skip", [2, 0, 0, 3, 0]), ("reject", [2, 0, 0, 0, 3])] {
            lab.sql(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, name text); {constraints}; INSERT INTO t VALUES (1, 'a')"));
            let run = lab
                .load(
                    "f.csv",
                    "1,b\n2,A\n2,b\n3,B\n3,c\n",
                    &["--on-conflict", policy, "--rejects", "bad.csv"],
                )
                .ok();
            assert_eq!(
                (counts(&run), lab.rows()),
                (expected, vec!["1|a".into(), "2|b".into(), "3|c".into()])
            );
        }
        assert_eq!(lab.read("bad.csv"), b"1,b\n2,A\n3,B\n");
    }
}

#[test]
fn rejected_conflicts_count_only_towards_a_limit_that_is_given() {
    let mut lab = Lab::new(TABLE);
    let reject = ["--on-conflict", "reject"];
    lab.load("f.csv", "1,a,1\n3,b,0\n", &reject).fails(1, &["line 2", "check"]);
    lab.load("f.csv", "1,a,1\n2,b,1\n3,c,1\n", &[&reject[..], &["--reject-limit", "1"]].concat())
        .fails(1, &["line 2, column id, value \"2\": duplicate key"]);
    assert_eq!(lab.rows().len(), 2);
    assert_eq!(counts(&lab.pipe("1,a,1\n2,b,1\n3,c,1\n", &reject).ok()), [1, 0, 0, 0, 2]);
}

#[test]
fn a_feed_has_its_own_words_and_a_delete_needs_only_the_key() {
    let mut lab = Lab::new(&format!("{TABLE}; ALTER TABLE t ALTER name SET NOT NULL"));
    let words = [
        "--mode",
        "apply",
        "--operation-field",
        "Change Type",
        "--insert-value",
        "c,r",
        "--delete-value",
        "-1",
    ];
    let feed = "change type,id,name,version\n-1,1,,\nR,3,fir,1\nupdate,3,oak,2\n";
    lab.load("f.csv", format!("{feed}D,2,,\n"), &words)
        .fails(1, &["line 5", "\"D\"", "--delete-value"]);
    assert_eq!(counts(&lab.load("f.csv", feed, &words).ok()), [1, 1, 1, 0, 0]);
    assert_eq!(lab.rows(), ["2|elm|5", "3|oak|2"]);
    lab.load("f.csv", "4,a,1\n", &words).fails(1, &["no field gives Change Type"]);
    lab.load("f.csv", "", &words).ok();
}

#[test]
fn rows_may_refer_to_later_ones_beside_a_bad_row() {
    if cluster_lacks("foreign keys") {
        return;
    }
    let mut lab = Lab::new("CREATE TABLE t (id int PRIMARY KEY, boss int REFERENCES t)");
    let arguments = [&MERGE[..], &["--reject-limit", "2", "--rejects", "bad.csv"]].concat();
    lab.load("f.csv", "1,2\n2,3\n7,8\n8,9\n3,4\n4,\n", &arguments).ok();
    assert_eq!((lab.rows().len(), lab.rejected_lines("bad.csv")), (4, vec![3, 4]));
}

#[test]
fn views_partitions_and_triggers_take_a_merge() {
    if cluster_lacks("PARTITION OF") {
        return;
    }
    let mut lab = Lab::new(
        "CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5000); INSERT INTO t VALUES (1, 0);
         CREATE VIEW v AS TABLE t",
    );
    let tolerant = [&MERGE[..], &PARALLEL, &["--reject-limit", "1"]].concat();
    let run =
        lab.load("f.csv", "1,1\n1000,1\n9000,1\n", &tolerant).ok().says(&["line 3", "partition"]);
    assert_eq!((counts(&run), run.count("streams")), ([1, 1, 0, 0, 1], 3));
    lab.load("f.csv", "1,2\n2,2\n", &["--mode", "merge", "--key", "id", "--table", "v"]).ok();
    lab.sql("CREATE TRIGGER same BEFORE UPDATE ON low FOR EACH ROW EXECUTE PROCEDURE suppress_redundant_updates_trigger()");
    let run = lab.load("f.csv", "1,2\n2,3\n", &tolerant).ok().on_one_stream("triggers");
    assert_eq!((counts(&run), run.count("rows_diverted")), ([0, 1, 0, 0, 0], 1));
    assert_eq!(lab.rows(), ["1|2", "2|3", "1000|1"]);
}

#[test]
fn a_dry_run_changes_nothing_and_options_must_fit_the_mode() {
    let mut lab = Lab::new(TABLE);
    lab.load(
        "f.csv",
        "1,oak,1\n,fir,1\n",
        &["--mode", "merge", "--dry-run", "--reject-limit", "1"],
    )
    .ok()
    .says(&["merge, by id", "1 rejected"]);
    assert_eq!(lab.rows(), ["1|ash|5", "2|elm|5"]);
    for (arguments, words) in [
        (&["--key", "id"][..], "--key needs"),
        (&["--mode", "merge", "--on-conflict", "skip"], "always overwrites"),
        (&["--mode", "apply"], "--operation-field"),
        (&["--mode", "merge", "--key", "idd"], "did you mean"),
    ] {
        lab.run(&[&["f.csv"], arguments].concat()).fails(2, &[words]);
    }
    lab.load("f.csv", "name,version\noak,1\n", &MERGE).fails(1, &["no field gives id"]);
}
