//! The options under which a load means what another tool's means.

use std::io::Write;

use fastrand::Rng;

use crate::lab::Lab;

/// Quotes and escapes anywhere, in records of three fields as COPY reads them.
fn random_record(rng: &mut Rng, escape: &str) -> String {
    let some = |rng: &mut Rng, pieces: &[&str]| -> String {
        (0..rng.usize(..4)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    };
    let (long, quote, double) = ("z".repeat(59), format!("{escape}\""), escape.repeat(2));
    let field = |_| {
        let mut field = String::new();
        for _ in 0..rng.usize(..3) {
            field += &some(rng, &["a", " ", "\\", "é", &long]);
            if rng.bool() {
                let inside = some(rng, &["b", ",", "\n", "\r\n", "\\n", &quote, &double, &long]);
                field += &format!("\"{inside}\"");
            }
        }
        field
    };
    (0..3).map(field).collect::<Vec<_>>().join(",")
}

#[test]
fn postgres_quoting_reads_what_copy_reads() {
    let mut lab =
        Lab::new("CREATE TABLE t (n int, a text, b text, c text); CREATE TABLE u (LIKE t)");
    let mut rng = Rng::with_seed(1);
    for (escape, null) in [("\"", ""), ("\\", ""), ("\"", "a"), ("\\", "a")] {
        let record = |n| format!("{n},{}\n", random_record(&mut rng, escape));
        let text: String = (0..3000).map(record).collect();
        let copy = format!("COPY u FROM STDIN (FORMAT csv, ESCAPE '{escape}', NULL '{null}')");
        let mut writer = lab.client.copy_in(&copy).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
        assert_eq!(writer.finish().unwrap(), 3000);

        let flags = ["--quoting=postgres", "--delimiter=,", "--no-header", "--batch-size=4KiB"];
        lab.load("f.csv", &text, &[&flags[..], &["--escape", escape, "--null", null]].concat())
            .ok();
        let (loaded, copied) = (lab.cells("TABLE t ORDER BY n"), lab.cells("TABLE u ORDER BY n"));
        assert_eq!(loaded.len(), copied.len());
        loaded.iter().zip(copied).for_each(|(loaded, copied)| assert_eq!(*loaded, copied));
        lab.sql("TRUNCATE t, u");
    }
}

#[test]
fn a_skipped_header_is_one_record_that_is_not_looked_at() {
    let mut lab = Lab::new("CREATE TABLE t (a text, b text)");
    lab.load("f.csv", "b,\"a\n\",extra\nx,y\nb,a\n", &["--skip-header", "--delimiter=,"]).ok();
    assert_eq!(lab.rows(), ["b|a", "x|y"]);
    lab.load("f.csv", "1,2\n3,4\n5,6\n", &["--skip-header", "--recreate"]).ok();
    assert_eq!(lab.rows(), ["3|4", "5|6"]);
}

#[test]
fn the_server_may_read_dates_by_its_own_style() {
    let mut lab = Lab::new("CREATE TABLE t (d date, ds date[])");
    lab.sql(&format!("ALTER DATABASE {} SET DateStyle = 'ISO, DMY'", lab.db.name()));
    lab.load("f.csv", "03/04/2025,{05.06.25}\n", &["--server-datestyle"]).ok();
    assert_eq!(lab.rows(), ["2025-04-03|{2025-06-05}"]);
}

#[test]
fn fields_apart_from_columns_have_their_own_types() {
    let mut lab = Lab::new("CREATE TABLE t (id serial, n int DEFAULT 7, code text, twice int)");
    let flags = ["--expressions-only", "--omit-serial-columns", "--type", "code=char(3)"];
    let expressions = ["--expression", "twice=n * 2", "--expression", "code=code || '!'"];
    lab.load("f.csv", "4,a  ,0\n", &[&flags[..], &expressions].concat()).ok();
    assert_eq!(lab.rows(), ["1|7|a!|8"]);
}
