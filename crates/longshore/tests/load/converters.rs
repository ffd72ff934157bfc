//! Values that are converted, declared or computed on their way to a column.

use crate::lab::{Lab, PARALLEL};

#[test]
fn columns_take_a_constant_the_file_name_and_the_line() {
    let mut lab =
        Lab::new("CREATE TABLE t (id int, vendor text, file text, line bigint, note text)");
    let arguments = [
        "--constant",
        "vendor=a=b'; --",
        "--file-name-column",
        "file",
        "--line-number-column",
        "line",
    ];
    lab.load("f.csv", "1,\"two\nlines\"\n\n2,x\n", &[&arguments[..], &PARALLEL].concat()).ok();
    assert_eq!(lab.rows(), ["1|a=b'; --|f.csv|1|two\nlines", "2|a=b'; --|f.csv|4|x"]);
}

#[test]
fn steps_change_text_before_the_column_reads_it() {
    let mut lab = Lab::new("CREATE TABLE t (id int, price numeric, phone text, code varchar(3))");
    let steps = [
        "*=trim",
        "price=replace:$:",
        "phone=mask:3:2",
        "code=remove-line-breaks",
        "code=cut:3",
        "code=reverse",
    ];
    let arguments: Vec<&str> = steps.iter().flat_map(|step| ["--convert", step]).collect();
    lab.load("f.csv", "1, $5 , 5551234567 ,\"a\nbcd\"\n2,  ,,  \n", &arguments).ok();
    assert_eq!(lab.rows(), ["1|5|555*****67|cba", "2|∅|∅|"]);
}

#[test]
fn expressions_run_on_the_server_and_their_failures_are_bad_rows() {
    let mut lab = Lab::new("CREATE TABLE t (id int, qty int, each numeric(6,2), name varchar(3))");
    let arguments = [
        "--expression",
        "each=total::numeric / qty",
        "--expression",
        "name=upper(name) -- note",
        "--reject-limit",
        "3",
    ];
    let run = lab
        .load("f.csv", "id,Total,qty,name\n1,10,4,ab\n2,1,0,ab\n3,x,1,ab\n4,1,1,long\n", &arguments)
        .ok();
    run.says(&["line 3", "division by zero", "line 4", "line 5", "too long"]);
    assert_eq!(lab.rows(), ["1|4|2.50|AB"]);
    lab.load("f.csv", "id\n1\n", &["--expression", "qty=absent + 1", "--reject-limit", "9"])
        .fails(1, &["absent"]);
}

#[test]
fn a_declared_type_applies_before_the_columns() {
    let mut lab = Lab::new("CREATE TABLE t (id bigint, price numeric(8,2), code text, day text)");
    let types = ["id=smallint", "price=numeric(6)", "code=varchar(2)", "day=date"];
    let mut arguments: Vec<&str> = types.iter().flat_map(|ty| ["--type", ty]).collect();
    arguments.extend([
        "--column-format",
        "day=yyyyMMdd",
        "--reject-limit",
        "3",
        "--rejects",
        "bad.csv",
    ]);
    lab.load("f.csv", "1,2.5,ab,20240229\n70000,1,a,\n3,1,abc,\n4,1,a,20230229\n", &arguments).ok();
    assert_eq!(
        (lab.rows(), lab.rejected_lines("bad.csv")),
        (vec!["1|3.00|ab|2024-02-29".into()], vec![2, 3, 4])
    );
}

#[test]
fn patterns_and_number_styles_apply_to_the_job_or_to_one_column() {
    let mut lab = Lab::new("CREATE TABLE t (a date, b date, at timestamp, n numeric, host inet)");
    let arguments = [
        "--date-format",
        "%d/%m/%Y",
        "--column-format",
        "b=MM/DD/YYYY",
        "--decimal-comma",
        "--thousands-separator",
        ".",
    ];
    // The second row goes as text, for its address.
    let contents = "03/04/2025;03/04/2025;03/04/2025 10:30;1.234,5;\n04/04/2025;03/04/2025;03/04/2025;-0,5;::1\n";
    lab.load("f.csv", contents, &arguments).ok();
    assert_eq!(
        lab.rows(),
        [
            "2025-04-03|2025-03-04|2025-04-03 10:30:00|1234.5|∅",
            "2025-04-04|2025-03-04|2025-04-03 00:00:00|-0.5|::1"
        ]
    );
}
