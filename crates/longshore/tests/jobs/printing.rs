//! What job files mean, seen by printing them beside the command lines that they stand for.

use crate::desk::{Desk, LEAST};

#[test]
fn scalars_stay_as_typed() {
    let desk = Desk::new();
    for text in
        ["NULL", "null", "~", "off", "no", "007", "1.10", "1e3", "0x1F", "2025-03-01", r"\N"]
    {
        desk.assert_means(format!("{LEAST}null: {text}"), &[], &["a.csv", "--null", text]);
    }
    desk.assert_means(format!("{LEAST}null: \"\""), &[], &["a.csv", "--null="]);
}

#[test]
fn keys_and_values_take_their_usual_shapes() {
    let desk = Desk::new();
    let cases: &[(&str, &[&str])] = &[
        ("Reject_Limit: 5\nNO-HEADER: Yes\nheader: off", &["--reject-limit=5", "--no-header"]),
        ("widths: [2, 3]", &["--widths=2,3"]),
        ("widths: 2,3", &["--widths=2,3"]),
        ("exclude: [a*, b*]", &["--exclude=a*", "--exclude=b*"]),
        ("columns: [id, '-', 'net, price']", &["--columns=id,-,\"net, price\""]),
        ("type: [a=int, b: date]", &["--type=a=int", "--type=b=date"]),
        ("constant: {a=b: c=d}", &["--constant=\"a=b\"=c=d"]),
        (
            "convert:\n  '*': trim\n  a: [reverse, 'cut:2']",
            &["--convert=*=trim", "--convert=a=reverse", "--convert=a=cut:2"],
        ),
        (
            "force-null: &both [a, b]\nforce-not-null: *both",
            &["--force-null=a,b", "--force-not-null=a,b"],
        ),
        ("expression:\n  a: >-\n    b +\n    c", &["--expression=a=b + c"]),
        (
            "columns:\n- {name: a, offset: 4, length: 2, force_null: yes}\n- {name: b, width: 3}",
            &["--columns=a,b", "--positions=4:2,6:3", "--force-null=a"],
        ),
        (
            "columns: [id, skip: true, {name: n, path: x.y}, {name: f, file-name: true}]",
            &["--columns=id,-,n", "--path=n=x.y", "--file-name-column=f"],
        ),
    ];
    for (keys, flags) in cases {
        desk.assert_means(
            format!("SOURCE: a.csv\ntable: t\n{keys}"),
            &[],
            &[&["a.csv"], *flags].concat(),
        );
    }
}

#[test]
fn flags_replace_keys_and_single_columns() {
    let job =
        format!("{LEAST}header: true\nexclude: [x, y]\nconstant: {{a: 1, b: 2}}\nquiet: true");
    Desk::new().assert_means(
        job,
        &["--no-header", "b.csv", "--exclude", "z", "--constant", "a=3", "--quiet=false"],
        &["b.csv", "--no-header", "--exclude=z", "--constant=b=2", "--constant=a=3"],
    );
}

#[test]
fn variables_are_data() {
    let mut desk = Desk::new();
    let awkward = "x\ntable: [other] # ${HOME} '";
    desk.variables = vec![("AWKWARD", awkward.into()), ("EMPTY", String::new())];
    for (written, meant) in [
        ("${AWKWARD}", awkward),
        ("a${EMPTY}b${EMPTY:-c}${LONGSHORE_UNSET:-d e}${LONGSHORE_UNSET:-}", "abcd e"),
        ("$${EMPTY} $EMPTY $$ $", "${EMPTY} $EMPTY $$ $"),
    ] {
        desk.assert_means(format!("{LEAST}null: {written}"), &[], &["a.csv", "--null", meant]);
    }
}

#[test]
fn a_file_adds_to_those_it_extends() {
    let desk = Desk::new();
    desk.write(
        "shared/db.yaml",
        "db: {host: [h1, h2], database: old, options: -c x='y'}\nstreams: 2",
    );
    desk.write(
        "shared/base.yaml",
        "extends: db.yaml\nexclude: x\ncolumns: [{name: a, width: 1, cut: 1}]",
    );
    desk.write("last.yaml", "streams: 3");
    let job = format!(
        "{LEAST}extends: [shared/base.yaml, last.yaml]\ndb: {{dbname: new}}\nexclude: []\ncolumns: [b]"
    );
    let db = r"--db=dbname=new host=h1,h2 options='-c x=\'y\''";
    desk.assert_means(job, &[], &["a.csv", db, "--streams=3", "--columns=b"]);
}

#[test]
fn files_load_however_they_were_saved() {
    let desk = Desk::new();
    let job = "---\n# 表\nsources:\n  - a.csv\ntable:\tt  \n\t\nnull: 无\n...\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{}", job.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
    };
    for saved in [
        format!("\u{feff}{job}").into(),
        job.replace('\n', "\r\n").into(),
        job.replace('\n', "\r").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        r#"{"sources": ["a.csv"], "table": "t", "null": "无"}"#.into(),
    ] {
        desk.assert_means(saved, &[], &["a.csv", "--null=无"]);
    }
}

#[test]
fn no_password_is_printed() {
    let desk = Desk::new();
    for (db, public) in [
        ("postgresql://ann:s3cret@h/shop", "db: postgresql://ann@h/shop\n"),
        (
            "postgres://h/shop?password=s3cret&sslmode=require",
            "db: postgres://h/shop?sslmode=require\n",
        ),
        ("host=h password='s3cret x' sslpassword=s3cret", "db: host=h\n"),
    ] {
        let typed = desk.longshore(&["load", "a.csv", "-t", "t", "--db", db, "--print-job"]).ok();
        let saved = desk.run(format!("{LEAST}db: {db}"), &["--print-job"]).ok();
        for printed in [typed.stdout, saved.stdout] {
            assert!(printed.contains(public) && !printed.contains("s3cret"), "{printed}");
            assert!(printed.contains("# The password is left out"), "{printed}");
        }
    }
    let broken =
        desk.longshore(&["load", "a", "-t", "t", "-d", "postgres://u:s3/cret@h", "--print-job"]);
    assert!(!broken.refused(&["invalid connection URL"]).stderr.contains("cret"));
}
