//! Kinds of table and column, and when they need one stream, one statement or inserts.

use longshore_testkit::{cluster_lacks, on_cluster};

use crate::lab::{Lab, PARALLEL, numbered};

fn ids(rows: usize) -> String {
    numbered("id", rows, |id| id.to_string())
}

#[test]
fn odd_types_and_spellings_store_what_the_server_would() {
    let columns = "(id int, n numeric(6,2), d date, at timestamptz, i interval day, b bit(3), m money, p point,
                    v varchar(3)[], r int4range, e mood, s short, acl aclitem[], \"a \"\"b\"\".c\" char(2))";
    let mut lab = Lab::new(&format!(
        "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN short AS varchar(2); CREATE TABLE t {columns}; CREATE TABLE u {columns};
         DO 'BEGIN EXECUTE format(''ALTER DATABASE %I SET TimeZone = ''''Europe/Lisbon'''''', current_database()); END'"
    ));
    let values = [
        [
            "1",
            "1.005",
            "2024-02-29",
            "2024-07-01 12:00",
            "3",
            "101",
            "1.5",
            "(1,2)",
            "{abc}",
            "[1,5)",
            "ok",
            "ab  ",
            "{}",
            "x",
        ],
        [
            "2",
            "1e2",
            "Jan 5 2020",
            "epoch",
            "1 day 2 hours",
            "000",
            "$2",
            "3,4",
            "{}",
            "empty",
            "ok",
            "a",
            "{}",
            "\\",
        ],
    ];
    let rows: Vec<String> = values.iter().map(|row| format!("('{}')", row.join("','"))).collect();
    lab.sql(&format!("SET TimeZone = 'Europe/Lisbon'; INSERT INTO u VALUES {}", rows.join(",")));
    let contents: String =
        values.iter().map(|row| format!("\"{}\"\n", row.join("\",\""))).collect();
    for method in ["copy", "insert"] {
        lab.load("f.csv", &contents, &["--method", method]).ok();
        assert_eq!(lab.rows(), lab.query("SELECT * FROM u ORDER BY 1"), "{method}");
        for too_long in ["s\nabc\n", "v\n{abcd}\n", "b\n1010\n"] {
            lab.load("g.csv", too_long, &["--method", method]).fails(1, &["line 2"]);
        }
        lab.sql("TRUNCATE t");
    }
}

#[test]
fn a_sequence_numbers_rows_in_file_order_around_odd_values() {
    let mut lab = Lab::new(&format!(
        "CREATE TABLE t (n {}, id int, d date)",
        if on_cluster() { "bigserial" } else { "bigint GENERATED ALWAYS AS IDENTITY" }
    ));
    let contents = numbered("id,d", 500, |id| {
        format!("{id},{}", if id % 97 == 0 { "Jan 5 2020" } else { "2020-01-05" })
    });
    lab.load("f.csv", contents, &["--streams", "3"]).ok().on_one_stream("column n");
    assert_eq!(lab.number("SELECT count(*) FROM t WHERE n = id AND d = '2020-01-05'"), 500);
}

#[test]
fn a_later_file_that_needs_the_sequence_restarts_on_one_stream() {
    let mut lab = Lab::new("CREATE TABLE t (n serial, id int)");
    lab.write("a.csv", "n,id\n0,0\nx,0\n");
    lab.write("b.csv", ids(200));
    let arguments =
        [&["*.csv", "--reject-limit", "1", "--rejects", "bad.txt"], &PARALLEL[..]].concat();
    lab.run(&arguments).ok().on_one_stream("column n");
    assert_eq!(
        (lab.number("SELECT count(*) FROM t WHERE n = id"), lab.rejected_lines("bad.txt")),
        (201, vec![3])
    );
}

#[test]
fn defaults_are_the_same_on_several_streams_as_on_one() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new(
        "CREATE TABLE t (id int, at timestamptz DEFAULT now(), day date DEFAULT current_date,
                         xact bigint DEFAULT txid_current(), luck float DEFAULT random(), tag text DEFAULT 'x')",
    );
    let arguments = [&PARALLEL[..], &["--date-format", "DD/MM/YYYY"]].concat();
    assert_eq!(lab.load("f.csv", ids(500), &arguments).ok().count("streams"), 3);
    let spread = "SELECT count(DISTINCT at), count(DISTINCT xact), count(DISTINCT luck), min(tag), bool_and(day = at::date) FROM t";
    assert_eq!(lab.query(spread), ["1|1|500|x|t"]);
}

#[test]
fn a_missing_required_column_is_told_before_any_row() {
    let lab = Lab::new("CREATE TABLE t (id int, name text NOT NULL)");
    lab.load("f.csv", ids(3), &["--reject-limit", "unlimited"])
        .fails(1, &["column name", "NOT NULL"]);
}

#[test]
fn awkward_names_stay_names() {
    let mut lab = Lab::new(
        r#"CREATE SCHEMA "My Data"; CREATE TABLE "My Data"."Order'); --" ("select" int CHECK ("select" > 0), "A" int, a int)"#,
    );
    for (table, method) in
        [(r#""My Data"."Order'); --""#, "copy"), ("My Data.Order'); --", "insert")]
    {
        let arguments =
            [&["--table", table, "--method", method, "--reject-limit", "1"], &PARALLEL[..]]
                .concat();
        lab.load("f.csv", "a,SELECT,A\n3,1,2\n0,0,0\n", &arguments).ok();
    }
    assert_eq!(lab.query(r#"TABLE "My Data"."Order'); --""#), ["1|2|3", "1|2|3"]);
    lab.run(&["f.csv", "--table", "absent"]).fails(1, &["no table absent"]);
}

#[test]
fn triggers_on_a_partition_get_one_stream_and_their_difference_is_reported() {
    if cluster_lacks("hash partitions") {
        return;
    }
    let mut lab = Lab::new(
        "CREATE TABLE t (id int, name text NOT NULL) PARTITION BY HASH (id);
         CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);
         CREATE FUNCTION vet() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           RAISE NOTICE 'row %', NEW.id; NEW.name := 'filled';
           IF NEW.id = 7 THEN RAISE 'unlucky'; END IF; IF NEW.id % 2 = 0 THEN RETURN NULL; END IF; RETURN NEW; END $$;
         CREATE TRIGGER vet BEFORE INSERT ON t0 FOR EACH ROW EXECUTE PROCEDURE vet()",
    );
    let run = lab.load("f.csv", ids(10), &[&PARALLEL[..], &["--reject-limit", "1"]].concat());
    let run =
        run.ok().on_one_stream("triggers").says(&["line 8", "unlucky", "the server counted 4"]);
    assert_eq!(run.count("rows_diverted"), 5);
    assert_eq!(lab.rows(), ["1|filled", "3|filled", "5|filled", "9|filled"]);
}

#[test]
fn a_statement_trigger_fires_once_whatever_the_batches_and_bad_rows() {
    if cluster_lacks("transition tables") {
        return;
    }
    let mut lab = Lab::new(
        "CREATE TABLE t (id int CHECK (id % 100 <> 0)); CREATE TABLE audit (rows bigint);
         CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit SELECT count(*) FROM new; RETURN NULL; END';
         CREATE TRIGGER log AFTER INSERT ON t REFERENCING NEW TABLE AS new EXECUTE PROCEDURE log()",
    );
    lab.pipe(ids(1000), &PARALLEL).fails(1, &["line 101"]);
    for method in ["copy", "insert"] {
        lab.pipe(
            ids(1000),
            &[&PARALLEL[..], &["--reject-limit", "10", "--method", method]].concat(),
        )
        .ok();
    }
    assert_eq!(lab.query("TABLE audit"), ["990", "990"]);
}

#[test]
fn rows_may_refer_to_later_ones_and_orphans_are_rejected_with_their_children() {
    if cluster_lacks("foreign keys") {
        return;
    }
    let mut lab = Lab::new(
        "CREATE TABLE dept (id int PRIMARY KEY); INSERT INTO dept VALUES (1);
         CREATE TABLE t (id int PRIMARY KEY, boss int REFERENCES t, dept int REFERENCES dept, pay int CHECK (pay > 0))",
    );
    let chain = numbered("id,boss,dept,pay", 300, |id| format!("{id},{},1,1", id % 300 + 1));
    lab.load("f.csv", &chain, &PARALLEL).ok().on_one_stream("itself");
    lab.sql("TRUNCATE t");

    let faulty = chain
        + "401,402,1,1\n402,999,1,1\n403,404,1,1\n404,1,1,0\n405,1,2,1\n1,1,1,1\nx,1,1,1\n406,1,1,1\n";
    for method in ["copy", "insert"] {
        let arguments =
            [&PARALLEL[..], &["--reject-limit", "7", "--rejects", "bad.csv", "--method", method]]
                .concat();
        let run = lab.load("f.csv", &faulty, &arguments).ok();
        assert_eq!(
            (run.count("rows_inserted"), lab.rejected_lines("bad.csv")),
            (301, (302..=308).collect()),
            "{method}"
        );
        lab.sql("TRUNCATE t");
    }
    lab.load("f.csv", "1,2,1,1\n2,,1,1\n3,9,1,1\n", &[])
        .fails(1, &["line 3", "column boss", "\"9\""]);
}

#[test]
fn views_and_rules_are_loaded_by_insert() {
    let mut lab = Lab::new(
        "CREATE TABLE t (id int, tag text DEFAULT 'x');
         CREATE VIEW small AS SELECT id, id * 2 AS twice FROM t WHERE id < 3 WITH CHECK OPTION;
         CREATE TABLE front (id int); CREATE RULE pass AS ON INSERT TO front DO INSTEAD INSERT INTO t VALUES (NEW.id, 'rule')",
    );
    let run = lab.load(
        "f.csv",
        "1\n2\n3\n",
        &["--table", "small", "--reject-limit", "1", "--streams", "2"],
    );
    assert_eq!(
        run.ok().on_one_stream("view").says(&["line 3", "view \"small\""]).report["method"],
        "insert"
    );
    lab.load("f.csv", "4\n", &["--table", "front"]).ok();
    assert_eq!(lab.rows(), ["1|x", "2|x", "4|rule"]);
    lab.run(&["f.csv", "--table", "front", "--method", "copy"]).fails(2, &["rules"]);
}

#[test]
fn row_level_security_refuses_single_rows() {
    if cluster_lacks("row-level security") {
        return;
    }
    let mut lab = Lab::new(
        "CREATE TABLE t (id int); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
         CREATE POLICY odd ON t FOR INSERT WITH CHECK (id % 2 = 1)",
    );
    lab.become_role("", "GRANT INSERT ON t TO {role}");
    lab.load("f.csv", ids(4), &["--reject-limit", "2"])
        .ok()
        .says(&["line 3", "row-level security"]);
    assert_eq!(lab.rows(), ["1", "3"]);
}

#[test]
fn a_role_with_few_rights_loads_on_one_stream() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new("CREATE TABLE t (id int, secret text DEFAULT 's'); CREATE SCHEMA own");
    lab.become_role("", "GRANT INSERT (id) ON t TO {role}; GRANT ALL ON SCHEMA own TO {role}");
    lab.load("f.csv", ids(100), &PARALLEL).ok().on_one_stream("journal");
    assert_eq!(
        lab.run(&[&["f.csv", "--state-schema", "own"], &PARALLEL[..]].concat())
            .ok()
            .count("streams"),
        3
    );
    assert_eq!(lab.number("SELECT count(*) FROM t WHERE secret = 's'"), 200);
}

#[test]
fn too_few_connections_a_pipe_or_a_small_file_mean_one_stream() {
    if cluster_lacks("several streams") {
        return;
    }
    let mut lab = Lab::new("CREATE TABLE t (id int)");
    lab.load("f.csv", ids(100), &[]).ok().on_one_stream("small");
    lab.pipe(ids(100), &PARALLEL).ok().on_one_stream("read again");
    lab.become_role(
        "CONNECTION LIMIT 2",
        &format!("GRANT ALL ON t TO {{role}}; GRANT ALL ON DATABASE {} TO {{role}}", lab.db.name()),
    );
    lab.run(&[&["f.csv"], &PARALLEL[..]].concat()).ok().on_one_stream("connections");
    assert_eq!(lab.number("SELECT count(*) FROM t"), 300);
}
