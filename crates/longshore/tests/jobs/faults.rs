use crate::desk::{Desk, LEAST};

#[test]
fn a_fault_gets_its_line_and_a_remedy() {
    let desk = Desk::new();
    for (keys, line, remedy) in [
        ("delimeter: x", 3, r#"the nearest is "delimiter""#),
        ("rejectlimit: 1", 3, r#"the nearest is "reject-limit""#),
        ("--null: x", 3, r#"the nearest is "null""#),
        ("host: h", 3, r#"indented under "db:""#),
        ("print-job: true", 3, "is not a key of load"),
        ("Table: u", 3, "repeats the key on line 2"),
        ("source: b.csv", 3, "repeats the key on line 1"),
        ("streams: many", 3, "invalid value 'many'"),
        ("widths:\n  - 1\n  - x", 5, "invalid value 'x'"),
        ("format: cvs", 3, "possible values: csv"),
        ("header: maybe", 3, "write true or false"),
        ("null:\nheader: true", 3, "has no value"),
        ("delimiter: |\nheader: true", 3, "single quotes"),
        ("delimiter: #", 3, "single quotes"),
        ("delimiter: ,", 3, "single quotes"),
        ("delimiter: !", 3, "single quotes"),
        ("exclude: *.tmp", 3, "single quotes"),
        ("delimiter: [a, b]", 3, "not a list"),
        ("null: \"\\N\"", 3, r"write '\N'"),
        ("pattern: \"\\d+\"", 3, "backslashes"),
        ("null: “”", 3, "curly quotes"),
        ("db:\n\thost: h", 4, "indented with a tab"),
        ("db:\n  host: h\n\tport: 1", 5, "indented with a tab"),
        ("db:\n\u{a0}\u{a0}host: h", 4, "ordinary spaces"),
        ("db:\n  hots: h", 4, r#"the nearest is "host""#),
        ("db:\n  dbname: a\n  database: b", 5, "repeats the key on line 4"),
        ("db: mysql://h/d", 3, "postgresql://"),
        ("null: ${LONGSHORE_UNSET}", 3, "LONGSHORE_UNSET is not set"),
        ("null: ${A", 3, "a literal ${ as $${"),
        ("null: ${A:-${B}}", 3, "${NAME:-default}"),
        ("exclude: [${HOME}]", 3, "'${VARIABLE}' in quotes"),
        ("version: 2\nnovelty: x", 3, "upgrade Longshore"),
        ("version: 1.0", 3, "write 1"),
        ("command: inspect", 3, "load, export, copy"),
        ("include: db.yaml", 3, "write extends"),
        ("extends: missing.yaml", 3, "cannot extend missing.yaml"),
        ("extends: ./job.yaml", 3, "in a circle"),
        ("---\ntable: u", 4, "a second document"),
        ("exclude: &a [*a]", 3, "refers to itself"),
        ("type:\n  a: int\n  a: date", 5, "repeats the key on line 4"),
        ("columns:\n- name: a\n  widht: 3", 5, r#"the nearest is "width""#),
        ("columns:\n- {name: a, type: numeric(9,2)}", 4, "holds a comma"),
        ("columns:\n- width: 3", 4, "needs a name"),
        ("columns:\n- {name: a, width: 3}\n- b", 5, "needs either a width"),
        ("columns:\n- {name: a, length: 3}", 4, "use cut"),
        ("columns:\n- {name: a, width: -3}", 4, "not a whole number"),
        ("columns:\n- name: a\n  convert: shout", 5, "the steps are"),
        ("widths: 1\ncolumns:\n- {name: a, width: 3}", 3, "also set in columns"),
        ("header: true\nno-header: true", 4, "cannot be used with"),
    ] {
        desk.run(format!("{LEAST}{keys}\n"), &[])
            .refused(&[&format!("job.yaml, line {line}"), remedy]);
    }
}

#[test]
fn a_file_that_is_no_job_says_why() {
    let desk = Desk::new();
    let utf16: Vec<u8> = LEAST.encode_utf16().flat_map(u16::to_le_bytes).collect();
    desk.run(utf16, &[]).refused(&["UTF-16"]);
    desk.run(b"table: t\nnull: \xce\xde", &[]).refused(&["line 2 is not UTF-8"]);
    desk.run("", &[]).refused(&[r#"load needs the key "sources""#]);
    desk.run("id,name\n1,a\n", &[]).refused(&["line 1", "key: value"]);
    desk.run(LEAST, &["--delimeter", "x"]).refused(&["--delimiter"]);
    desk.longshore(&["run", "none.yaml"]).refused(&["cannot read the job file none.yaml"]);
}

#[test]
fn the_limits_are_kept() {
    let desk = Desk::new();
    desk.run("#".repeat((1 << 20) + 1), &[]).refused(&["1 MiB"]);
    desk.run(format!("null: {}{}", "[".repeat(99), "]".repeat(99)), &[]).refused(&["16 levels"]);
    let doubling = (1..40).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    desk.run(format!("k0: &a0 x\n{}", doubling.collect::<String>()), &[]).refused(&["4 MiB"]);
    for n in 0..9 {
        desk.write(&format!("{n}.yaml"), format!("extends: {}.yaml", n + 1));
    }
    desk.run("extends: 0.yaml", &[]).refused(&["8 deep"]);
}

#[test]
fn the_report_tells_of_a_faulty_file_but_replaces_no_input() {
    let desk = Desk::new();
    let job = format!("{LEAST}tabel: t\nreport: named.json");
    for (flags, report) in [(&[][..], "named.json"), (&["--report", "flag.json"], "flag.json")] {
        desk.run(&job, flags).refused(&[]);
        assert_eq!(desk.report(report)["status"], "wrong_usage");
        assert!(desk.report(report)["error"].as_str().unwrap().starts_with("job.yaml, line 3"));
    }
    desk.write("a.csv", "1");
    desk.run(&job, &["--report=a.csv"]).refused(&[]);
    desk.run(LEAST, &["--report=job.yaml"]).refused(&["over a job file"]);
    let contents = |name| std::fs::read_to_string(desk.path(name)).unwrap();
    assert_eq!([contents("a.csv"), contents("job.yaml")], ["1", LEAST]);
}

#[test]
fn no_fault_shows_a_password() {
    let desk = Desk::new();
    for keys in [
        "db: {password: a,s3cret}",
        "db: {password:s3cret}",
        "db: {password=s3cret: x}",
        "db:\n  password: *s3cret",
        "db:\n  password: !s3cret x",
        "db:\n  password: a${s3cret",
        "db:postgresql://u:s3cret@h",
        "db: postgresql://u:s3cret@x@h",
        "dbb: postgresql://u:s3cret@h",
        "streams: postgresql://u:s3cret@h",
    ] {
        let run = desk.run(format!("{LEAST}{keys}\n"), &[]).refused(&["job.yaml, line"]);
        assert!(!run.stderr.contains("s3cret"), "{}", run.stderr);
    }
}
