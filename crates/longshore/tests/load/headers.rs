//! Telling headers and titles from rows.

use crate::lab::Lab;

const TABLE: &str = "CREATE TABLE t (id int, unit_price numeric, note text DEFAULT 'none')";

#[test]
fn a_header_maps_by_name_in_each_file() {
    let mut lab = Lab::new(TABLE);
    lab.write("a.csv", "Unit Price,ID\n1.5,1\n");
    lab.write("b.csv", "note;id\nx;2\n");
    lab.write("c.csv", "3,3.5,y\n");
    assert_eq!(lab.run(&["*.csv", "--streams", "2"]).ok().count("rows_read"), 3);
    assert_eq!(lab.rows(), ["1|1.5|none", "2|∅|x", "3|3.5|y"]);
}

#[test]
fn a_header_that_nearly_fits_is_an_error_whatever_the_limit() {
    let mut lab = Lab::new(TABLE);
    let lenient = ["--reject-limit", "unlimited", "--ignore-extra-data"];
    lab.load("f.csv", "id,unit_prise,note\n1,2,x\n", &lenient)
        .fails(1, &["\"unit_prise\"", "did you mean \"unit_price\""]);
    lab.load("f.csv", "id,note,ID\n1,x,2\n", &lenient).fails(1, &["twice"]);
    lab.load("f.csv", "id,colour,unit_price,note\n1,red,2,x\n", &[])
        .fails(1, &["\"colour\"", "--ignore-extra-data"]);
    assert!(lab.rows().is_empty());
    lab.run(&["f.csv", "--ignore-extra-data"]).ok();
    lab.load("f.csv", "id,Preis,Notiz\n2,3,y\n", &["--header"]).ok();
    assert_eq!(lab.rows(), ["1|2|x", "2|3|y"]);
}

#[test]
fn a_value_that_is_a_columns_name_is_still_data() {
    let mut lab = Lab::new(TABLE);
    lab.load("f.csv", "1,2,note\n2,3,id\n", &[]).ok();
    assert_eq!(lab.rows(), ["1|2|note", "2|3|id"]);
}

#[test]
fn a_repeated_header_is_a_bad_row_even_where_it_could_load() {
    let mut lab = Lab::new("CREATE TABLE t (a text, b text)");
    let contents = "a,b\n1,x\nA,B\n\u{feff}\"a\",b\n2,y\n";
    lab.load("f.csv", contents, &["--reject-limit", "2", "--rejects", "bad.csv"])
        .ok()
        .says(&["the header again"]);
    assert_eq!(
        (lab.rows(), lab.rejected_lines("bad.csv")),
        (vec!["1|x".into(), "2|y".into()], vec![3, 4])
    );
}

#[test]
fn a_table_of_text_needs_to_be_told() {
    let mut lab = Lab::new("CREATE TABLE t (a text, b varchar(9))");
    lab.load("f.csv", "first,second\nx,y\n", &[]).fails(1, &["--header", "--no-header"]);
    lab.run(&["f.csv", "--header"]).ok();
    lab.run(&["f.csv", "--no-header"]).ok();
    assert_eq!(lab.rows(), ["first|second", "x|y", "x|y"]);
}

#[test]
fn titles_are_skipped_and_counted_only_when_they_cannot_be_rows() {
    let mut lab = Lab::new(TABLE);
    let run = lab.load("f.csv", "Price list,,\nNote\n\nid,unit_price,note\n1,2,x\n", &[]).ok();
    assert_eq!((run.count("rows_skipped"), run.count("rows_inserted")), (3, 1));
    for above in ["7,,\n", "a,b,c\n", &"title\n".repeat(21)] {
        let contents = format!("{above}id,unit_price,note\n1,2,x\n");
        lab.load("f.csv", contents, &["--reject-limit", "unlimited"]).fails(1, &["--skip-lines"]);
    }
    assert_eq!(lab.rows(), ["1|2|x"]);
}

#[test]
fn columns_and_a_header_that_disagree_need_a_ruling() {
    let mut lab = Lab::new(TABLE);
    lab.load("f.csv", "id,unit_price\n1,2\n", &["--columns", "unit_price,id"])
        .fails(1, &["--columns", "--header"]);
    lab.run(&["f.csv", "--columns", "unit_price,id", "--header"]).ok();
    lab.load("f.csv", "id,junk,note\n3,j,x\n", &["--columns", "id,-,note"]).ok();
    assert_eq!(lab.rows(), ["2|1|none", "3|∅|x"]);
}

#[test]
fn a_value_under_an_empty_header_cell_is_not_dropped() {
    Lab::new(TABLE)
        .load("f.csv", "id,note,\n1,x,\n2,y,lost\n", &[])
        .fails(1, &["line 3", "\"lost\""]);
}

#[test]
fn an_empty_file_or_a_lone_header_loads_nothing() {
    let lab = Lab::new(TABLE);
    for contents in ["", "\u{feff}", "id,note", "id,note\r\n"] {
        assert_eq!(lab.load("f.csv", contents, &[]).ok().count("rows_read"), 0);
    }
}
