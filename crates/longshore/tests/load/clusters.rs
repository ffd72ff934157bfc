//! What only a Greenplum-family cluster has. These need `LONGSHORE_TEST_GREENPLUM`.

use longshore_testkit::on_cluster;

use crate::lab::{Lab, Run};
use crate::proxy::{Action, COMMIT, interpose};

fn cluster(ddl: &str) -> Option<Lab> {
    if !on_cluster() {
        eprintln!("not run: LONGSHORE_TEST_GREENPLUM names no cluster");
    }
    on_cluster().then(|| Lab::new(ddl))
}

fn is_version_6(lab: &mut Lab) -> bool {
    lab.number("SELECT current_setting('server_version_num')") < 120_000
}

fn counts(run: &Run) -> [i64; 4] {
    ["inserted", "updated", "skipped", "rejected"].map(|what| run.count(&format!("rows_{what}")))
}

#[test]
fn a_new_table_gets_its_distribution_and_storage() {
    let Some(mut lab) = cluster("") else { return };
    lab.write("f.csv", "id,log\n1,2\n3,4\n");
    let by_id = ["--partition-by", "range(id)", "--partition", "start 0 end 4 every 2"];
    let layout = |lab: &mut Lab| {
        let home = lab.number("SELECT tableoid FROM t WHERE id = 3");
        lab.query(&format!(
            "SELECT pg_get_table_distributedby('t'::regclass),
                    EXISTS (SELECT FROM pg_appendonly WHERE relid = {home}),
                    EXISTS (SELECT FROM pg_attribute_encoding WHERE attrelid = {home})"
        ))
    };
    for (options, expected) in [
        (&[][..], "RANDOMLY|f|f"),
        (&["--primary-key", "id"], "BY (id)|f|f"),
        (&["--distributed-by", "log", "--storage", "row"], "BY (\"log\")|t|f"),
        (&[&by_id[..], &["--storage", "column"]].concat(), "RANDOMLY|t|t"),
        (&["--mode", "merge", "--key", "id", "--storage", "column"], "BY (id)|t|t"),
    ] {
        let arguments = [&["f.csv", "--recreate"], options].concat();
        lab.run(&[&arguments[..], &["--dry-run"]].concat()).ok().says(&["DISTRIBUTED"]);
        lab.run(&arguments).ok();
        assert_eq!(layout(&mut lab), [format!("DISTRIBUTED {expected}")], "{options:?}");
    }
    lab.run(&["f.csv", "--recreate", "--expression", "tag='x'"]).ok().says(&["tag text"]);
    lab.run(&["f.csv", "--recreate", "--distributed-by", "replicated"]).ok();
    assert_eq!(lab.number("SELECT count(*) FROM gp_distribution_policy WHERE policytype = 'r'"), 1);
    if is_version_6(&mut lab) {
        lab.run(&["f.csv", "--recreate", "--primary-key", "id", "--storage", "row"])
            .fails(2, &["rules out a primary key"]);
    }
    assert_eq!(lab.rows(), ["1|2", "3|4"]);
}

#[test]
fn a_merge_moves_rows_between_segments_and_names_one_that_cannot_change_partition() {
    let Some(mut lab) = cluster(
        "CREATE TABLE t (id int, shop int, year int) DISTRIBUTED BY (shop)
         PARTITION BY RANGE (year) (START (2020) END (2022) EVERY (1));
         INSERT INTO t VALUES (1, 1, 2020), (2, 2, 2020); CREATE VIEW v AS TABLE t",
    ) else {
        return;
    };
    let merge = ["--mode", "merge", "--key", "id", "--reject-limit", "2"];
    let run = lab.load("f.csv", "1,2,2020\n2,2,2021\n3,3,2021\n4,4,1999\n", &merge).ok();
    let run = run.says(&["line 4", "no partition"]);
    assert!(!run.stderr.contains("pid="), "{}", run.stderr);
    if is_version_6(&mut lab) {
        assert_eq!(counts(&run.says(&["line 2", "another partition"])), [1, 1, 0, 2]);
        assert_eq!(lab.rows(), ["1|2|2020", "2|2|2020", "3|3|2021"]);
    } else {
        assert_eq!(lab.rows(), ["1|2|2020", "2|2|2021", "3|3|2021"]);
    }
    let run = lab.load("f.csv", "3,9,2021\n5,5,2020\n", &[&merge[..], &["--table", "v"]].concat());
    assert_eq!(counts(&run.ok()), [1, 1, 0, 0]);
}

#[test]
fn skip_and_reject_cover_indexes_that_no_join_can() {
    let Some(mut lab) = cluster("") else { return };
    for (policy, expected) in [("skip", [2, 0, 3, 0]), ("reject", [2, 0, 0, 3])] {
        lab.sql(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (shop int, id int, name text) DISTRIBUTED BY (shop);
             CREATE UNIQUE INDEX ON t (shop, lower(name)); CREATE UNIQUE INDEX ON t (shop, id);
             INSERT INTO t VALUES (0, 1, 'a')",
        );
        let contents = "0,1,b\n0,2,A\n0,2,b\n0,3,B\n0,3,c\n";
        let run = lab.load("f.csv", contents, &["--on-conflict", policy]).ok();
        assert_eq!(counts(&run), expected);
        assert_eq!(lab.query("SELECT id || name FROM t ORDER BY 1"), ["1a", "2b", "3c"]);
    }
}

#[test]
fn what_a_record_omits_is_kept_or_defaulted() {
    let Some(mut lab) = cluster(
        "CREATE DOMAIN code AS text NOT NULL DEFAULT 'c';
         CREATE TABLE t (id int PRIMARY KEY, name text DEFAULT 'none', code code, at date DEFAULT now(), n serial);
         INSERT INTO t VALUES (1, 'ash', 'old', NULL)",
    ) else {
        return;
    };
    let records =
        "{\"id\":1,\"name\":\"oak\"}\n{\"id\":2,\"code\":\"x\"}\n{\"id\":3,\"name\":null}\n";
    lab.load("f.jsonl", records, &["--mode", "merge"]).ok();
    assert_eq!(
        lab.query("SELECT id, name, code, at IS NULL, n > 1 FROM t ORDER BY 1"),
        ["1|oak|old|t|f", "2|none|x|f|t", "3|∅|c|f|t"]
    );
}

#[test]
fn triggers_on_segments_may_refuse_and_drop_rows() {
    let Some(mut lab) = cluster(
        "CREATE TABLE t (id int);
         CREATE FUNCTION vet() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           IF NEW.id = 3 THEN RAISE 'unlucky'; END IF; IF NEW.id = 2 THEN RETURN NULL; END IF; RETURN NEW; END $$;
         CREATE TRIGGER vet BEFORE INSERT ON t FOR EACH ROW EXECUTE PROCEDURE vet();
         CREATE TRIGGER again AFTER INSERT ON t FOR EACH ROW EXECUTE PROCEDURE vet()",
    ) else {
        return;
    };
    let run = lab.load("f.csv", "1\n2\n3\n4\n", &["--reject-limit", "1"]).ok();
    assert_eq!(run.says(&["line 3", "unlucky"]).count("rows_diverted"), 1);
    assert_eq!(lab.rows(), ["1", "4"]);
}

#[test]
fn a_lost_reply_to_the_commit_is_exit_3() {
    let Some(mut lab) = cluster("CREATE TABLE t (id int)") else { return };
    interpose(&mut lab, |sent| if sent == COMMIT { Action::LoseReply } else { Action::Forward });
    lab.load("f.csv", "1\n2\n", &[]).fails(3, &["all of its rows or none"]);
}
