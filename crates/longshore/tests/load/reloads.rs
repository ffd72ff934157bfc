//! Emptying a table, SQL around the rows, and indexes built after them.

use std::process::Command;

use longshore_testkit::cluster_lacks;

use crate::lab::{Lab, numbered};

const TABLE: &str =
    "CREATE TABLE t (id int PRIMARY KEY, name text); INSERT INTO t VALUES (1, 'old')";

/// Large enough for indexes to be built afterwards.
fn large() -> String {
    numbered("id,name", 5000, |id| format!("{id},{id:0900}"))
}

#[test]
fn a_failed_load_undoes_every_action() {
    let mut lab = Lab::new(&format!("{TABLE}; CREATE TABLE steps (step text, rows bigint)"));
    let log = |step: &str| format!("INSERT INTO steps SELECT '{step}', count(*) FROM t; -- $$");
    let (before, after) = (log("before"), log("after"));
    for action in ["--truncate", "--clear"] {
        let arguments = [action, "--before-sql", &before, "--after-sql", &after];
        lab.load("f.csv", "2,a\nx,b\n", &arguments).fails(1, &["line 2"]);
        lab.load("f.csv", "2,a\n3,b\n", &[&arguments[..], &["--after-sql", "SELECT 1/0"]].concat())
            .fails(1, &["--after-sql: division by zero"]);
        lab.run(&["f.csv", action, "--dry-run", "--before-sql", &before]).ok();
        assert_eq!(
            (lab.rows(), lab.number("SELECT count(*) FROM steps")),
            (vec!["1|old".into()], 0)
        );
        lab.run(&[&["f.csv"], &arguments[..]].concat()).ok().on_one_stream("emptied");
        assert_eq!(lab.rows(), ["2|a", "3|b"]);
        assert_eq!(lab.query("TABLE steps ORDER BY rows"), ["before|1", "after|2"]);
        lab.sql("TRUNCATE t, steps; INSERT INTO t VALUES (1, 'old')");
    }
}

#[test]
fn user_sql_may_make_the_table_but_not_end_the_transaction() {
    let mut lab = Lab::new("");
    lab.load(
        "f.csv",
        "1\n",
        &["--before-sql", "CREATE TABLE t (id int); INSERT INTO t VALUES (0)"],
    )
    .ok();
    lab.run(&["f.csv", "--before-sql", "DELETE FROM t; COMMIT"])
        .fails(1, &["--before-sql", "transaction"]);
    assert_eq!(lab.rows(), ["0", "1"]);
}

#[test]
fn a_source_without_rows_empties_a_table_only_if_allowed() {
    let mut lab = Lab::new(TABLE);
    for contents in ["", "id,name\n", "id,name\nx,y\n"] {
        for action in ["--truncate", "--clear"] {
            lab.load("f.csv", contents, &[action, "--reject-limit", "1"])
                .fails(1, &["--allow-empty"]);
        }
    }
    lab.run(&["none*.csv", "--allow-no-files", "--truncate"]).fails(1, &["--allow-empty"]);
    assert_eq!(lab.rows(), ["1|old"]);
    lab.load("f.csv", "", &["--truncate", "--allow-empty"]).ok();
    assert!(lab.rows().is_empty());
}

#[test]
fn nothing_cascades() {
    if cluster_lacks("foreign keys") {
        return;
    }
    let mut lab = Lab::new(TABLE);
    lab.write("f.csv", "1,new\n");
    for rule in ["ON DELETE CASCADE", "ON DELETE SET NULL", ""] {
        lab.sql(&format!("CREATE TABLE child (id int REFERENCES t {rule}); INSERT INTO child VALUES (1); CREATE VIEW v AS TABLE t"));
        for action in ["--truncate", "--clear", "--recreate"] {
            lab.run(&["f.csv", action]).fails(1, &[action, "child"]);
        }
        lab.run(&["f.csv", "--clear", "--table", "v"]).fails(1, &["child"]);
        assert_eq!(lab.query("SELECT name FROM t JOIN child USING (id)"), ["old"]);
        lab.sql("DROP TABLE child; DROP VIEW v");
    }
    lab.sql("CREATE TABLE child (id int REFERENCES t DEFERRABLE); INSERT INTO child VALUES (1)");
    lab.run(&["f.csv", "--clear"]).ok();
    lab.load("f.csv", "2,other\n", &["--clear"]).fails(1, &["child"]);
    assert_eq!(lab.rows(), ["1|new"]);
}

#[test]
fn a_reload_leaves_the_schema_exactly_as_it_was() {
    if cluster_lacks("indexes built after the rows") {
        return;
    }
    let mut lab = Lab::new(
        r#"CREATE TABLE t (id int, name text NOT NULL, a int, b int, c int, d int,
                          CONSTRAINT "t Key" PRIMARY KEY (id) INCLUDE (a) WITH (fillfactor = 70),
                          UNIQUE (a) DEFERRABLE INITIALLY DEFERRED, EXCLUDE (b WITH =));
           CREATE UNIQUE INDEX identity ON t (name DESC); ALTER TABLE t REPLICA IDENTITY USING INDEX identity;
           CREATE INDEX partial ON t (c) WHERE c > 0; CREATE INDEX "ex'pression" ON t (lower(name) text_pattern_ops);
           CREATE INDEX measured ON t ((d + 1)); ALTER INDEX measured ALTER 1 SET STATISTICS 50;
           CREATE INDEX hashed ON t USING hash (d); ALTER TABLE t CLUSTER ON "ex'pression";
           COMMENT ON INDEX partial IS 'it''s partial'; COMMENT ON CONSTRAINT t_a_key ON t IS 'deferred';
           COMMENT ON INDEX t_a_key IS 'its index'; GRANT SELECT ON t TO PUBLIC;
           CREATE VIEW v AS SELECT id, name FROM t GROUP BY id"#,
    );
    let dump = |lab: &Lab| {
        let mut command = Command::new(longshore_testkit::find_binaries().unwrap().join("pg_dump"));
        let output = command.args(["--schema-only", "--dbname", &lab.url]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        // Each dump has a random key on these lines.
        text.lines().filter(|line| !line.starts_with('\\')).collect::<Vec<_>>().join("\n")
    };
    let indexes =
        "SELECT indexrelid::regclass, indexrelid FROM pg_index WHERE indrelid = 't'::regclass";
    let kept = |lab: &mut Lab, before: &[String]| {
        let same = lab.query(indexes).into_iter().filter(|index| before.contains(index));
        let mut names: Vec<_> =
            same.map(|index| index.split('|').next().unwrap().to_owned()).collect();
        names.sort();
        names.join(" ")
    };
    lab.write("f.csv", large());
    let schema = dump(&lab);
    for (limit, in_place) in [
        ("0", r#""t Key" measured t_b_excl"#),
        ("1", r#""t Key" identity measured t_a_key t_b_excl"#),
    ] {
        let before = lab.query(indexes);
        lab.run(&["f.csv", "--truncate", "--reject-limit", limit]).ok();
        assert_eq!((dump(&lab), kept(&mut lab, &before)), (schema.clone(), in_place.into()));
    }
    lab.sql("DROP VIEW v");
    let (schema, before) = (dump(&lab), lab.query(indexes));
    lab.run(&["f.csv", "--truncate"]).ok();
    assert_eq!((dump(&lab), kept(&mut lab, &before)), (schema, "measured t_b_excl".into()));
    assert_eq!(
        lab.number("SELECT count(*) FROM pg_stats WHERE tablename = 't' AND attname = 'id'"),
        1
    );
}

#[test]
fn a_truncated_table_gets_frozen_rows() {
    if cluster_lacks("frozen rows") {
        return;
    }
    let lab = Lab::new(TABLE);
    let mut reader = lab.db.client();
    reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").unwrap();
    lab.load("f.csv", "2,a\n3,b\n", &["--truncate"]).ok();
    // Only a frozen row is visible to a snapshot older than itself.
    assert_eq!(reader.query_one("SELECT count(*) FROM t", &[]).unwrap().get::<_, i64>(0), 2);
}

#[test]
fn a_row_that_an_index_refuses_is_named_though_indexes_come_last() {
    let mut lab = Lab::new(&format!("{TABLE}; CREATE INDEX ON t ((1 / length(name)))"));
    lab.load("f.csv", large() + "7,again\n", &["--truncate"])
        .fails(1, &["line 5002", "duplicate key"]);
    lab.pipe(large() + "7,again\n", &["--truncate"]).fails(1, &["line 5002", "duplicate key"]);
    assert_eq!(lab.rows(), ["1|old"]);
    let contents = large() + "0,\"\"\n";
    lab.load("f.csv", &contents, &["--truncate", "--reject-limit", "1"])
        .ok()
        .says(&["line 5002", "division"]);
    lab.pipe(&contents, &["--truncate", "--reject-limit", "1"])
        .ok()
        .says(&["line 5002", "division"]);
    assert_eq!(lab.number("SELECT count(*) FROM t"), 5000);
}
