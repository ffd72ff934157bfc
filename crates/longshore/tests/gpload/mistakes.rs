//! Control files as people save them, and as they get them wrong.

use crate::case::{Summary, control};
use crate::lab::Lab;

const TABLE: &str = "CREATE TABLE t (id int, v text)";

#[test]
fn a_wrong_value_fails_with_a_summary_and_names_its_key() {
    let mut lab = Lab::new("");
    for (keys, words) in [
        ("DELIMITER: 1", "line 9: DELIMITER must be a string"),
        ("DELIMITER: |", "DELIMITER must be a string"),
        ("DELIMITER: '||'", "DELIMITER must be one ASCII character"),
        ("DELIMITER: 'off'", "DELIMITER must be one ASCII character"),
        ("HEADER: 'true'", "HEADER must be true or false"),
        ("FORMAT: xml", "FORMAT must be one of text, csv"),
        ("FORMAT: csv\nESCAPE: 'OFF'", "ESCAPE cannot be OFF"),
        ("FORMAT: csv\nFORCE_NOT_NULL: true", "FORCE_NOT_NULL must be a YAML sequence"),
        ("FORCE_NOT_NULL: [v]", "FORCE_NOT_NULL needs FORMAT: csv"),
        ("ENCODING: klingon", "ENCODING: "),
        ("ERROR_LIMIT: 1", "ERROR_LIMIT must be 2 or higher"),
        ("ERROR_LIMIT: '5'", "ERROR_LIMIT must be a YAML integer"),
        ("LOG_ERRORS: true", "need an ERROR_LIMIT"),
        ("COLUMNS: [id, v]", "COLUMNS must be a sequence of"),
        ("COLUMNS: [{id: int}, {w: text}]", "has no column \"w\""),
        ("COLUMNS: [{id: whole}, {v: text}]", "COLUMNS \"whole\""),
        ("TRANSFORM: upper", "TRANSFORM_CONFIG"),
        ("OUTPUT MAPPING: {w: v}", "MAPPING: public.t has no column \"w\""),
        ("OUTPUT MAPPING: {id: 5}", "id must be a string"),
        ("OUTPUT MODE: upsert", "MODE must be one of"),
        ("OUTPUT {MODE: update, UPDATE_COLUMNS: [v]}", "must contain MATCH_COLUMNS under OUTPUT"),
        (
            "OUTPUT {MODE: merge, MATCH_COLUMNS: [id], UPDATE_COLUMNS: [v]}\nPRELOAD TRUNCATE: true",
            "only with MODE: insert",
        ),
        ("SOURCE: {FILE: [missing.txt], LOCAL_HOSTNAME: [127.0.0.1]}", "missing.txt"),
        ("SOURCE: {FILE: d.txt}", "FILE must be a YAML sequence"),
    ] {
        lab.like_gpload(TABLE, keys, "1\ta\n").fails(&[words]);
    }
}

#[test]
fn a_file_that_is_no_control_file_fails_without_a_summary() {
    let mut lab = Lab::new("");
    let good = control("");
    for (file, words) in [
        (
            control("DELIMETER: ','"),
            r#"line 9: unrecognized key: "DELIMETER" is not gpload's; the nearest is "DELIMITER""#,
        ),
        (control("MODE: merge"), r#"unexpected key: "MODE"; it belongs under OUTPUT"#),
        (good.replace("1.0.0.1", "1.0"), "VERSION must be 1.0.0.1"),
        (good.replace("VERSION: 1.0.0.1\n", ""), "must contain VERSION"),
        (good.replace("  OUTPUT", "\tOUTPUT"), "indented with a tab"),
        (control("DELIMITER: 'x"), "not valid YAML"),
        (String::new(), "is empty"),
    ] {
        lab.write_control(&file);
        let run = lab.agreed(TABLE, "SELECT * FROM t").0.says(&[words]);
        assert_eq!(run.summary, Summary { code: 2, has_error: true, ..Summary::default() });
    }
}

#[test]
fn what_yaml_silently_drops_is_warned_of() {
    let keys = "NULL_AS: NULL\nESCAPE: OFF\nHEADER: false\nHEADER: true";
    let words = ["NULL_AS is ignored", "ESCAPE is ignored", "HEADER is given again"];
    Lab::new(TABLE).gpload(keys, "1\ta\n").gives(0, [1, 0, 0]).says(&words);
}

#[test]
fn a_file_saved_on_windows_in_lower_case_loads() {
    let lab = Lab::new(TABLE);
    lab.write("d.txt", "1\ta\n");
    lab.write_control(&format!("\u{feff}{}", control("").to_lowercase().replace('\n', "\r\n")));
    lab.gpload_with(&[]).gives(0, [1, 0, 0]);
}
