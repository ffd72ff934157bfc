//! The names and types that a created table's columns get.

use longshore_testkit::on_cluster;

use crate::columns;
use crate::lab::{Lab, numbered};

/// Loads into a new table, and gives its columns.
#[track_caller]
fn created(lab: &mut Lab, name: &str, contents: impl AsRef<[u8]>, options: &[&str]) -> String {
    lab.load(name, contents, &[&["--recreate"], options].concat()).ok();
    columns(lab)
}

#[test]
fn the_last_row_of_the_last_source_still_decides_a_type() {
    let mut lab = Lab::new("");
    lab.write("a.csv", numbered("id,zip,price", 3000, |id| format!("{id},1{id},{id}")));
    lab.write("b.csv", "price;id;zip;day\n0.10;9999999999;01067;2024-02-29\n");
    lab.run(&["a.csv", "b.csv", "--create", "--batch-size", "500", "--threads", "3"]).ok();
    assert_eq!(columns(&mut lab), "id bigint, zip text, price numeric, day date");
    assert_eq!(lab.rows()[2999..], ["3000|13000|3000|∅", "9999999999|01067|0.10|2024-02-29"]);

    let piped = numbered("n", 3000, |n| if n < 3000 { n.to_string() } else { "+1".into() });
    let run = lab.pipe(piped, &["--recreate"]).ok().says(&["n is text and not bigint"]);
    assert_eq!((run.count("rows_inserted"), &*columns(&mut lab)), (3000, "n text"));
}

#[test]
fn rows_that_are_bad_anyway_decide_no_type() {
    let mut lab = Lab::new("");
    let file = b"id,n,day\n1,1,2024-01-31\n2,x\n3,x,soon\n,x,2024-01-31\nid,n,day\n4,\xff,\n5,5,\n";
    let options = ["--reject-limit", "5", "--type", "day=date", "--primary-key", "ID"];
    assert_eq!(created(&mut lab, "f.csv", file, &options), "id bigint, n bigint, day date");
    assert_eq!(lab.rows(), ["1|1|2024-01-31", "5|5|∅"]);
}

#[test]
fn awkward_headers_get_usable_names_that_later_files_match() {
    let mut lab = Lab::new("");
    let long = "How satisfied were you with the delivery of your most recent order";
    let header = format!("Order #,User,xmin,2024,a,A,,Größe (m),{long} 1,{long} 2,a\";drop,,");
    let file = format!("{header}\n1,2,3,4,5,6,7,8,9,10,11,,\n");
    lab.load("f.csv", &file, &["--create", "--header"]).ok();
    let names = columns(&mut lab).replace(" bigint", "");
    let start = "order_no, user_, xmin_, _2024, a, a_2, column_7, größe_m, how_satisfied_were";
    assert!(names.starts_with(start) && names.ends_with("a_drop"), "{names}");

    lab.load("f.csv", &file, &[]).ok();
    lab.load("f.csv", &file, &["--create-if-missing", "--add-columns", "--header"]).ok();
    assert_eq!(lab.query(&format!("SELECT {names} FROM t")), ["1|2|3|4|5|6|7|8|9|10|11"; 3]);
}

#[test]
fn names_that_differ_only_in_symbols_are_never_swapped() {
    let mut lab = Lab::new("");
    lab.load("f.csv", "Price ($),Price (€)\n1,2\n", &["--create"]).ok();
    lab.load("f.csv", "Price (€),Price ($)\n4,3\n", &[]).ok();
    assert_eq!(lab.rows(), ["1|2", "3|4"]);
}

#[test]
fn every_key_word_becomes_a_name_that_needs_no_quotes() {
    let mut lab = Lab::new("");
    let words = lab.query("SELECT word FROM pg_get_keywords() WHERE word <> 'bigint'");
    let file = format!("{}\n{}\n", words.join(","), vec!["1"; words.len()].join(","));
    let names = created(&mut lab, "f.csv", file, &["--header"]).replace(" bigint", "");
    // A cluster's own reserved words keep their names, so that a file makes the same table anywhere.
    let names = if on_cluster() { "*" } else { &names };
    assert_eq!(lab.query(&format!("SELECT {names} FROM t")), [vec!["1"; words.len()].join("|")]);
}

#[test]
fn a_header_is_found_or_asked_about() {
    let mut lab = Lab::new("");
    for (file, expected) in [
        ("Sales\nby region,\n\nid,n,city\n1,2,Rome\n", "id bigint, n bigint, city text"),
        ("\u{feff}id|city\r\n1|Paris, France\r\n", "id bigint, city text"),
        ("a;b\n1,5;2,5\n", "a text, b text"),
        (",n\n0,5\n1,6\n", "column_1 bigint, n bigint"),
        ("n\n1\n", "n bigint"),
        ("name,mail\nAnn,a@x\nBob,b@x\nCy,c@x\n", "name text, mail text"),
        ("1,Ann\n2,Bob\n", "column_1 bigint, column_2 text"),
        ("N/A,1\n5,2\n", "column_1 text, column_2 bigint"),
    ] {
        assert_eq!(created(&mut lab, "f.csv", file, &[]), expected, "{file:?}");
    }
    for file in ["name,city\nAnn,Rome\n", "id,n\n", "land,2020\nPeru,1.5\n", "x,Ann\n1,Ann\n"] {
        lab.load("f.csv", file, &["--recreate"]).fails(1, &["--header or --no-header"]);
    }
    lab.load("f.csv", "1,5;2,5\n", &["--recreate"]).fails(1, &["--delimiter"]);
    let words = "name,city\nAnn,Rome\n";
    assert_eq!(created(&mut lab, "f.csv", words, &["--header"]), "name text, city text");
    assert_eq!(created(&mut lab, "f.csv", words, &["--key", "name"]), "name text, city text");
    assert_eq!(created(&mut lab, "f.csv", words, &["--no-header"]), "column_1 text, column_2 text");
}

#[test]
fn every_format_makes_a_table() {
    let mut lab = Lab::new("");
    let mut check = |name, file: &[u8], options: &[&str], expected: &str| {
        assert_eq!(created(&mut lab, name, file, options), expected);
        assert_eq!(lab.rows(), ["7|é"], "{name}");
    };
    let (unnamed, named) = ("column_1 bigint, column_2 text", "n bigint, word text");
    check("f.txt", "7\té\n".as_bytes(), &["--format", "text"], unnamed);
    check("f.dat", "  7é \n".as_bytes(), &["--widths", "3,2"], unnamed);
    check("f.dat", "  7é \n".as_bytes(), &["--widths", "3,2", "--columns", "N,word"], named);
    check("f.log", "[7] é\n".as_bytes(), &["--pattern", r"\[(?<n>\d+)\] (?<word>.*)"], named);
    check("f.csv", b"n,word\n7,\xe9\n", &["--encoding", "latin1"], named);
    check("f.json", br#"{"rows":[{"N":7,"word":"\u00e9"}]}"#, &["--json-root", "rows"], named);
}

#[test]
fn json_keys_anywhere_become_columns() {
    let mut lab = Lab::new("");
    let early = r#"{"id":1,"zip":"12","tags":["a"],"twice":{"a":1,"a":2},"on":true}"#;
    let file = format!("{early}\n").repeat(2000) + r#"{"id":2,"@at":"2024-01-31","ID":1.50}"#;
    assert_eq!(
        created(&mut lab, "f.jsonl", file, &["--batch-size", "4000"]),
        "id bigint, zip text, tags jsonb, twice json, on boolean, @at date, ID numeric"
    );
    let ends = [r#"1|12|["a"]|{"a":1,"a":2}|t|∅|∅"#, "2|∅|∅|∅|∅|2024-01-31|1.50"];
    assert_eq!(lab.rows()[1999..], ends);

    let wrapped = r#"{"hits":[{"id":1,"user":{"age":30}}],"took":5}"#;
    lab.load("f.json", wrapped, &["--recreate"]).fails(1, &["--json-root hits"]);
    let paths = ["--json-root", "hits", "--path", "age=user.age", "--path", "took=$.took"];
    let expected = "id bigint, user jsonb, age bigint, took bigint";
    assert_eq!(created(&mut lab, "f.json", wrapped, &paths), expected);
}

#[test]
fn options_declare_spell_and_add_columns() {
    let mut lab = Lab::new("");
    let options = "--decimal-comma --date-format DD.MM.YYYY --column-format due=MM/DD/YYYY \
        --type code=varchar(3) --convert qty=trim --force-null net --constant batch=2024-05-06 \
        --file-name-column file --line-number-column line --expression total=net*qty";
    let options: Vec<_> = options.split(' ').collect();
    let file = "net;qty;day;due;code\n1,50; 2;31.01.2024;02/03/2024;7\n\"\"; ;;;\n";
    assert_eq!(
        created(&mut lab, "f.csv", file, &options),
        "net numeric, qty bigint, day date, due date, code character varying(3), batch date, \
         total numeric, file text, line bigint"
    );
    assert_eq!(lab.rows()[0], "1.50|2|2024-01-31|2024-02-03|7|2024-05-06|3.00|f.csv|2");

    let declared = ["--recreate", "--columns", "id,-,n", "--type", "id=int", "--type", "n=real"];
    lab.pipe("1,x,2\n", &declared).ok();
    assert_eq!(columns(&mut lab), "id integer, n real");
}

#[test]
fn the_key_of_a_merge_is_the_primary_key_and_the_operation_is_no_column() {
    let mut lab = Lab::new("");
    let options = ["--mode", "apply", "--operation-field", "op", "--key", "id"];
    let file = "op,id,n\nI,1,5\nI,2,6\nD,1,\n";
    assert_eq!(created(&mut lab, "f.csv", file, &options), "id bigint, n bigint");
    assert_eq!(lab.rows(), ["2|6"]);
    let key = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 't_pkey'";
    assert_eq!(lab.query(key), ["PRIMARY KEY (id)"]);
}

#[test]
fn a_load_that_fails_or_is_dry_leaves_no_table() {
    let mut lab = Lab::new("CREATE TABLE bystander ()");
    lab.write("f.csv", "id,n\n1,2\n1,3\n");
    let create = |options: &[&str]| lab.run(&[&["f.csv", "--create"], options].concat());
    create(&["--primary-key", "id"]).fails(1, &["line 3", "duplicate key"]);
    create(&["--primary-key", "idd"]).fails(2, &["did you mean \"id\""]);
    create(&["--type", "n=int); DROP TABLE bystander; --"]).fails(2, &["--type"]);
    create(&["--primary-key", "id", "--distributed-by", "n"]).fails(2, &["must include \"n\""]);
    create(&["--dry-run", "--distributed-by", "id", "--storage", "column"]).ok().says(&[
        "CREATE TABLE t (",
        if on_cluster() { "DISTRIBUTED BY (id)" } else { "not applied" },
    ]);
    create(&["--dry-run", "--type", "n=inet"]).fails(1, &["line 2", "inet"]);
    lab.run(&["f.csv", "--primary-key", "id"]).fails(2, &["add --create"]);
    lab.load("f.csv", "", &["--create"]).fails(1, &["--columns and --type"]);
    assert_eq!(
        lab.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"),
        ["bystander"]
    );
}
