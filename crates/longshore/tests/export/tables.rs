//! Each kind of relation, rights, queries, order and pages.

use longshore_testkit::cluster_lacks;

use crate::lab::Lab;
use crate::{NUMBERS, ids};

#[test]
fn every_kind_of_relation_gives_all_of_its_rows() {
    if cluster_lacks("declarative partitions") {
        return;
    }
    let mut lab = Lab::new(&format!(
        r#"{NUMBERS};
        CREATE TABLE parted (LIKE t) PARTITION BY RANGE (id);
        CREATE TABLE p1 PARTITION OF parted FOR VALUES FROM (1) TO (300);
        CREATE TABLE p2 PARTITION OF parted DEFAULT PARTITION BY HASH (id);
        CREATE TABLE p21 PARTITION OF p2 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO parted TABLE t;
        CREATE TABLE parent AS SELECT * FROM t WHERE id <= 10;
        CREATE TABLE child (extra int) INHERITS (parent);
        INSERT INTO child SELECT * FROM t WHERE id > 10;
        CREATE MATERIALIZED VIEW stored AS TABLE t;
        CREATE VIEW seen AS TABLE t;
        CREATE TABLE "Odd; ""name" AS TABLE t;
        CREATE EXTENSION file_fdw; CREATE SERVER programs FOREIGN DATA WRAPPER file_fdw;
        CREATE TABLE mixed AS SELECT id FROM t WHERE id > 1000;
        CREATE FOREIGN TABLE far () INHERITS (mixed) SERVER programs OPTIONS (program 'seq 1000');
        CREATE TABLE nothing (id int) PARTITION BY LIST (id)"#
    ));
    let several = if lab.can_split() { 3 } else { 1 };
    let tables =
        ["t", "parted", "parent", "stored", r#""Odd; ""name""#].map(|name| (name, several));
    for (table, streams) in tables.into_iter().chain([("seen", 1), ("mixed", 1)]) {
        let run = lab.export(&["out/", "--table", table, "--streams", "3"]).done();
        assert_eq!((run.count("streams"), run.count("rows_exported")), (streams, 2000), "{table}");
        let text = lab.text(run.report["output_files"][0].as_str().unwrap());
        assert_eq!(ids(&text), Vec::from_iter(1..=2000), "{table}");
    }
    assert!(lab.path("out/Odd__name.part-00001.csv").exists());
    assert_eq!(ids(&lab.printed(&["--table", "far"])).len(), 1000);
    assert_eq!(lab.printed(&["--table", "nothing", "--streams", "3"]), "id\n");
    lab.export(&["-", "--table", "missing"]).fails(1, &["no table missing"]);
}

#[test]
fn only_a_large_table_is_split_unasked() {
    let mut lab = Lab::new(NUMBERS);
    let can_split = lab.can_split();
    let reason = lab.split_obstacle().unwrap_or("small");
    lab.export(&["t.csv"]).done().on_one_stream(reason);
    lab.sql("ALTER TABLE t SET (fillfactor = 10); INSERT INTO t SELECT n, 'v' FROM generate_series(2001, 50000) n");
    assert_eq!(lab.export(&["t.csv", "--overwrite"]).done().count("streams") > 1, can_split);
    assert_eq!(ids(&lab.text("t.csv")), Vec::from_iter(1..=50000));
}

#[test]
fn generated_columns_are_left_out_unless_named() {
    if cluster_lacks("generated columns") {
        return;
    }
    let mut lab = Lab::new(
        "CREATE TABLE t (gone int, a int, twice int GENERATED ALWAYS AS (a * 2) STORED, b text);
         ALTER TABLE t DROP gone; INSERT INTO t (a, b) VALUES (2, 'x')",
    );
    lab.export(&["t.txt", "--format", "text"]).done().says(&["Generated columns", "twice"]);
    lab.assert_loads_back(&["t.txt", "--format", "text"]);
    assert_eq!(lab.printed(&["--columns", "twice, a"]), "twice,a\n4,2\n");
    lab.export(&["-", "--columns", "a,c"]).fails(2, &["no column \"c\", only a, twice, b"]);
}

#[test]
fn a_role_gets_what_its_rights_and_policies_allow() {
    if cluster_lacks("row-level security") {
        return;
    }
    let mut lab = Lab::new(&format!(
        "{NUMBERS}; CREATE TABLE guarded AS TABLE t; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
         CREATE POLICY few ON guarded USING (id <= 5);
         CREATE TABLE parent (LIKE t); CREATE TABLE child () INHERITS (parent); INSERT INTO child TABLE t"
    ));
    lab.become_role(
        "",
        "GRANT SELECT (id) ON t TO {role}; GRANT SELECT ON guarded, parent TO {role}",
    );
    lab.export(&["-"]).fails(1, &["permission denied"]);
    assert_eq!(ids(&lab.printed(&["--columns", "id", "--streams", "3"])).len(), 2000);
    assert_eq!(ids(&lab.printed(&["--table", "parent", "--streams", "3"])).len(), 2000);
    let run = lab.export(&["-", "--table", "guarded", "--streams", "3"]).done();
    assert_eq!(ids(&run.says(&["Row-level security"]).stdout), [1, 2, 3, 4, 5]);
}

#[test]
fn too_few_connections_only_slow_the_export() {
    let mut lab = Lab::new(NUMBERS);
    lab.become_role("CONNECTION LIMIT 1", "GRANT SELECT ON t TO {role}");
    assert_eq!(lab.export(&["t.csv", "--streams", "3"]).done().count("streams"), 1);
    assert_eq!(ids(&lab.text("t.csv")).len(), 2000);
}

#[test]
fn a_query_keeps_its_order_and_may_be_pasted_as_it_was_saved() {
    let lab = Lab::new(&format!(
        "{NUMBERS}; CREATE FUNCTION chatty(n int) RETURNS int LANGUAGE plpgsql
         AS $$ BEGIN RAISE NOTICE 'row %', n; RETURN n; END $$"
    ));
    let descending: String = (1..=2000).rev().map(|id| format!("{id}\n")).collect();
    for query in [
        "SELECT chatty(id) FROM t ORDER BY id DESC",
        "-- newest first\r\nSELECT id FROM t ORDER BY id DESC -- all",
        "WITH a AS (TABLE t) SELECT id FROM a ORDER BY 1 DESC;  -- end\n",
    ] {
        assert!(
            lab.printed(&["--query", query, "--no-header", "--streams", "3"]) == descending,
            "{query}"
        );
    }
}

#[test]
fn sql_can_only_read() {
    let mut lab = Lab::new(&format!(
        "{NUMBERS}; CREATE FUNCTION purge() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING 1'"
    ));
    let refused =
        |flags: &[&str], code, cause| lab.export(&[&["-"], flags].concat()).fails(code, &[cause]);
    refused(&["--query", "DELETE FROM t RETURNING *"], 2, "only reads");
    refused(&["--query", "WITH d AS (DELETE FROM t RETURNING *) TABLE d"], 2, "only reads");
    refused(&["--query", "SELECT purge()"], 1, "read-only transaction");
    refused(&["--query", "SELECT 1; COMMIT; DELETE FROM t"], 1, "multiple commands");
    refused(&["--query", "SELECT 1) a; COMMIT; DELETE FROM t; SELECT (1"], 1, "syntax error");
    refused(&["--order-by", "1) a; COMMIT; DELETE FROM t; SELECT (1"], 1, "syntax error");
    assert_eq!(lab.number("SELECT count(*) FROM t"), 2000);
}

#[test]
fn pages_hold_each_row_once_even_when_the_order_has_ties() {
    let mut lab = Lab::new(NUMBERS);
    for source in [["--table", "t"], ["--query", "SELECT *, '{}'::json AS unsortable FROM t;"]] {
        let mut seen = Vec::new();
        for page in ["1", "2", "3", "4"] {
            let paging = ["--order-by", "id % 2 DESC", "--page-size", "700", "--page", page];
            let ids = ids(&lab.printed(&[&source[..], &paging].concat()));
            assert!(page != "1" || ids.iter().all(|id| id % 2 == 1));
            seen.extend(ids);
            // This moves rows without changing them.
            lab.sql(&format!("UPDATE t SET id = id WHERE id % 5 = {page}"));
        }
        seen.sort();
        assert_eq!(seen, Vec::from_iter(1..=2000));
    }
}
