//! Loads that were recorded with the gpload of Greenplum 6.24.3.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::lab::Lab;

#[test]
fn every_case_gives_what_gpload_gave() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("corpus.json")).unwrap();
    assert_eq!(cases.len(), 12);
    let mut lab = Lab::new("");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    for case in cases {
        for (name, file) in case["files"].as_object().unwrap() {
            match file.get("base64") {
                Some(coded) => lab.write(name, BASE64_STANDARD.decode(text(coded)).unwrap()),
                None => lab.write(name, text(&file["text"])),
            }
        }
        assert_eq!(case["args"], json!([]));
        lab.write_control(&text(&case["control"]));
        let setup: Vec<_> = case["setup_sql"].as_array().unwrap().iter().map(text).collect();
        let (run, rows) = lab.agreed(&setup.join(";"), &text(&case["check_sql"]));
        let [inserted, updated, bad] = run.summary.counts;
        let result = json!({
            "exit_code": run.summary.code,
            "rows_inserted": inserted,
            "rows_updated": updated,
            "data_formatting_errors": bad,
            "status": run.summary.status,
            "rows": rows,
        });
        assert_eq!(result, case["expected"], "{}: {}", case["name"], run.stdout);
    }
}
