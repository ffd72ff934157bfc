//! `--add-columns`.

use crate::columns;
use crate::lab::Lab;

const TABLE: &str = "CREATE TABLE t (id int, email text); INSERT INTO t VALUES (1, 'a')";

#[test]
fn new_fields_become_columns_of_their_own_types() {
    let mut lab = Lab::new(TABLE);
    let file = "Due Date,ID,email,n\n2024-01-31,2,b,5\nsoon,x,c,x\n";
    lab.pipe(file, &["--add-columns", "--reject-limit", "1"])
        .ok()
        .says(&["due_date date, n bigint"]);
    lab.load(
        "f.jsonl",
        r#"{"id":3,"email":"c","n":1,"due_date":null,"on":true}"#,
        &["--add-columns"],
    )
    .ok();
    assert_eq!(columns(&mut lab), "id integer, email text, due_date date, n bigint, on boolean");
    assert_eq!(lab.rows(), ["1|a|∅|∅|∅", "2|b|2024-01-31|5|∅", "3|c|∅|1|t"]);
}

#[test]
fn a_misspelt_or_renamed_field_is_never_silent() {
    let mut lab = Lab::new(TABLE);
    lab.write("good.csv", "id,email\n2,b\n");
    lab.load("f.csv", "id,emial\n3,c\n", &["good.csv", "--add-columns"])
        .fails(1, &["f.csv", "\"emial\"", "did you mean \"email\""]);
    lab.load("f.csv", "sku,qty\n3,4\n", &["--add-columns"]).fails(1, &["none of its fields"]);
    assert_eq!(columns(&mut lab), "id integer, email text");
    lab.load("f.csv", "id,contact\n3,c\n", &["--add-columns"]).ok().says(&["none for email"]);
    assert_eq!(lab.rows(), ["1|a|∅", "3|∅|c"]);
}

#[test]
fn nothing_is_added_by_a_failed_or_dry_load_or_without_need() {
    let mut lab = Lab::new(TABLE);
    lab.load("f.csv", "id,email,n\nx,b,5\n", &["--add-columns"]).fails(1, &["line 2"]);
    lab.load("f.csv", "id,email,n\n2,b,5\n", &["--add-columns", "--dry-run"])
        .ok()
        .says(&["n bigint"]);
    lab.load("f.csv", "2,b\n", &["--add-columns"]).ok();
    lab.load("f.csv", "email,id,\nc,3,\n", &["--add-columns"]).ok();
    assert_eq!(lab.rows(), ["1|a", "2|b", "3|c"]);
}
