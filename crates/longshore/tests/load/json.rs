//! JSON in each of its framings.

use crate::lab::{Lab, PARALLEL};

const TABLE: &str = "CREATE TABLE t (id int, name text DEFAULT 'none', amount numeric)";
const SEARCH: &str = r#"{"took": 5, "hits": {"hits": [
  {"_id": 1, "_source": {"name": "ash", "tags": ["a", "b,c"]}},
  {"_id": 2, "_source": {"name": null, "tags": []}}
], "max_score": 1.50}}"#;

#[test]
fn every_framing_gives_the_same_rows() {
    let mut lab = Lab::new(TABLE);
    let (first, second) = (r#"{"ID":1,"name":"é\"","amount":0.10}"#, r#"{"amount":null,"id":2.0}"#);
    for contents in [
        format!("{first}\n{second}\n"),
        format!("\u{feff}{first}\r\n\r\n{second}"),
        format!("{first}{second}"),
        format!("[\n{},\n{second}\n]\n", first.replace(',', ",\n  ")),
    ] {
        for extra in [&[][..], &["--streams", "3", "--batch-size", "1"]] {
            lab.load("f.json", &contents, extra).ok();
            assert_eq!(lab.rows(), ["1|é\"|0.10", "2|none|∅"], "{contents}");
            lab.sql("TRUNCATE t");
        }
    }
}

#[test]
fn paths_reach_into_records_and_outside_the_root() {
    let mut lab = Lab::new(
        "CREATE TABLE t (id int, name text, tags text[], source jsonb, took int, score numeric)",
    );
    let paths = [
        "id=_id",
        "name=_source.name",
        "tags=hits.hits._source.tags",
        "source=_source",
        "took=$.took",
        "score=hits.max_score",
    ];
    let mut arguments = vec!["--json-root", "hits.hits"];
    arguments.extend(paths.iter().flat_map(|path| ["--path", path]));
    let expected = [
        r#"1|ash|{a,"b,c"}|{"name": "ash", "tags": ["a", "b,c"]}|5|1.50"#,
        r#"2|∅|{}|{"name": null, "tags": []}|5|1.50"#,
    ];
    lab.load("f.json", SEARCH, &arguments).ok().says(&["score from outside the root"]);
    assert_eq!(lab.rows(), expected);
    lab.sql("TRUNCATE t");
    lab.pipe(SEARCH, &arguments).ok();
    assert_eq!(lab.rows(), expected);
    lab.run(&["f.json", "--json-root", "hits.hits", "--path", "id=_id", "--path", "took=$.tok"])
        .fails(1, &["no tok"]);
}

#[test]
fn keys_that_match_nothing_are_told() {
    let mut lab = Lab::new(TABLE);
    lab.load("f.jsonl", "{\"id\":1}\n{\"id\":2,\"nmae\":\"x\"}\n", &[])
        .ok()
        .says(&["not loaded: nmae"]);
    lab.load("f.jsonl", "{\"a\":1}\n", &["--reject-limit", "9"]).fails(1, &["(a) names a column"]);
    for wrapper in [r#"{"data":[{"id":3}]}"#, r#"{"id":9,"data":[{"id":3,"name":"x"}]}"#] {
        lab.load("f.json", wrapper, &[]).fails(1, &["--json-root data"]);
    }
    lab.run(&["f.json", "--json-root", "."]).ok();
    lab.pipe("{\"id\":1}\n", &[]).fails(1, &["--format json"]);
    assert_eq!(lab.query("SELECT id FROM t ORDER BY 1"), ["1", "2", "9"]);
}

#[test]
fn a_bad_record_costs_one_row_and_a_cut_off_array_the_job() {
    let mut lab = Lab::new("CREATE TABLE t (id int CHECK (id > 0))");
    let lines = "{\"id\":1}\n{\"id\":\n{\"id\":-3}\n{\"id\":\"x\"}\n{}\n{\"id\":6}\n";
    let arguments = [&PARALLEL[..], &["--reject-limit", "4", "--rejects", "bad.jsonl"]].concat();
    lab.load("f.jsonl", lines, &arguments).ok();
    assert_eq!(lab.rejected_lines("bad.jsonl"), [2, 3, 4, 5]);
    lab.load("f.json", "[{\"id\":7},\n {\"id\":\n-8},\n{\"id\":9}]", &arguments).ok();
    assert_eq!(lab.read("bad.jsonl"), b"{\"id\":\n-8}\n");
    lab.load("f.json", "[{\"id\":10},{\"id\":11}", &arguments).fails(1, &["cut off"]);
    assert_eq!(lab.rows(), ["1", "6", "7", "9"]);
}

#[test]
fn number_styles_and_the_null_marker_apply_to_strings_only() {
    let mut lab = Lab::new(TABLE);
    let lines = r#"{"id":1,"amount":1.500} {"id":2,"amount":"1.500,5"} {"id":3,"amount":""}"#;
    lab.load("f.json", lines, &["--decimal-comma", "--thousands-separator", ".", "--null", ""])
        .ok();
    assert_eq!(lab.rows(), ["1|none|1.500", "2|none|1500.5", "3|none|∅"]);
}

#[test]
fn a_missing_key_draws_on_the_sequence_in_file_order() {
    let mut lab = Lab::new("CREATE TABLE t (n int, id serial)");
    let record = |n: usize| match n {
        ..9000 => format!("{{\"n\":{n},\"id\":0}}\n"),
        _ => format!("{{\"n\":{n}}}\n"),
    };
    lab.load(
        "f.jsonl",
        (0..9100).map(record).collect::<String>(),
        &["--streams", "2", "--batch-size", "512"],
    )
    .ok()
    .on_one_stream("id");
    assert_eq!(lab.number("SELECT count(*) FROM t WHERE id = n - 8999"), 101);
}
