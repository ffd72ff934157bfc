//! Small files with known right results, at several batch sizes and stream counts.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use longshore_testkit::cluster_lacks;

use crate::lab::Lab;

#[derive(Deserialize)]
struct Case {
    id: String,
    table: String,
    file_name: String,
    content: Option<String>,
    content_base64: Option<String>,
    args: Vec<String>,
    expect: Expect,
}

#[derive(Deserialize)]
struct Expect {
    exit: i32,
    rows: Vec<Vec<Option<String>>>,
    rejected: Option<i64>,
    #[serde(default)]
    stderr_has: Vec<String>,
}

fn check_all(extra: &[&str]) {
    let cases: Vec<Case> = serde_json::from_str(include_str!("field_cases.json")).unwrap();
    let mut lab = Lab::new("");
    for Case { id, table, file_name, content, content_base64, args, expect } in cases {
        if ["GENERATED", "REFERENCES"]
            .iter()
            .any(|word| table.contains(word) && cluster_lacks(word))
        {
            continue;
        }
        lab.sql(&format!("DROP SCHEMA public CASCADE; CREATE SCHEMA public; {table}"));
        let content = content.map_or_else(
            || BASE64_STANDARD.decode(content_base64.unwrap()).unwrap(),
            String::into_bytes,
        );
        let arguments: Vec<&str> =
            args.iter().map(String::as_str).chain(extra.iter().copied()).collect();
        let run = lab.load(&file_name, content, &arguments);
        assert_eq!(run.code, Some(expect.exit), "{id}: {}", run.stderr);
        assert_eq!(lab.cells("SELECT * FROM t ORDER BY 1"), expect.rows, "{id}");
        if let Some(rejected) = expect.rejected {
            assert_eq!(run.count("rows_rejected"), rejected, "{id}");
        }
        run.says(&expect.stderr_has.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn with_default_settings() {
    check_all(&[]);
}

#[test]
fn with_a_record_a_batch_on_three_streams() {
    check_all(&["--batch-size", "1", "--streams", "3"]);
}

#[test]
fn with_tiny_batches_by_insert() {
    check_all(&["--batch-size", "20", "--method", "insert"]);
}
