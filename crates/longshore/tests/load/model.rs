//! Rule 8: whatever the method, streams and batches, a load equals inserting its rows one by one.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::lab::Lab;

const TABLES: &str = "
    CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
    CREATE TABLE t (id int UNIQUE, parent int REFERENCES parent, price numeric(4,1) CHECK (price >= 0),
                    day date NOT NULL, host inet, note varchar(4));
    CREATE TABLE model (LIKE t INCLUDING ALL, FOREIGN KEY (parent) REFERENCES parent)";

/// Mostly the first, ordinary value; now and then an odd or a bad one.
fn value(choices: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop_oneof![12 => Just(choices[0]), 1 => select(choices)].prop_map(str::to_owned)
}

fn row() -> impl Strategy<Value = [String; 6]> {
    let fields = (
        (0..2000u32).prop_map(|id| id.to_string()),
        value(&["1", "2", "3", "", "x"]),
        value(&["1.25", "-1", "1e2", "1e3", "NaN", " 7 ", "1,5"]),
        value(&["2024-02-29", "2023-02-29", "Jan 5 2020", "infinity", "", "Foo 5 2020"]),
        value(&["", "::1", "10.0.0.300"]),
        value(&["a", "a\nb", "\"q\"", "a\\N", "ab    ", "abcde", "né"]),
    );
    fields.prop_map(Into::into)
}

#[test]
fn a_load_equals_inserting_row_by_row() {
    let lab = std::cell::RefCell::new(Lab::new(TABLES));
    let settings = (
        select(&["1", "2", "4"][..]),
        select(&["1", "150", "2000", "256KiB"][..]),
        select(&["copy", "copy", "insert"][..]),
    );
    let config = Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    let inputs = (prop::collection::vec(row(), 0..200), settings);
    let result = TestRunner::new(config).run(&inputs, |(rows, (streams, batch_size, method))| {
        let lab = &mut *lab.borrow_mut();
        lab.sql("TRUNCATE t, model");
        let (mut contents, mut bad_lines) =
            ("id,parent,price,day,host,note\n".to_owned(), Vec::new());
        for row in &rows {
            let literals = row
                .each_ref()
                .map(|value| if value.is_empty() { "NULL".into() } else { format!("'{value}'") });
            if lab
                .client
                .batch_execute(&format!("INSERT INTO model VALUES ({})", literals.join(",")))
                .is_err()
            {
                bad_lines.push(contents.lines().count() as u64 + 1);
            }
            let quote = |value: &String| {
                if value.is_empty() {
                    String::new()
                } else {
                    format!("\"{}\"", value.replace('"', "\"\""))
                }
            };
            contents += &(row.each_ref().map(quote).join(",") + "\n");
        }
        let how = ["--streams", streams, "--batch-size", batch_size, "--method", method];
        if let Some(first) = bad_lines.first() {
            lab.load("f.csv", &contents, &[&how[..], &["--rejects", "first.csv"]].concat())
                .fails(1, &[]);
            prop_assert_eq!(lab.rejected_lines("first.csv"), [*first]);
        }
        let run = lab
            .load(
                "f.csv",
                &contents,
                &[&how[..], &["--reject-limit", "unlimited", "--rejects", "bad.csv"]].concat(),
            )
            .ok();
        prop_assert_eq!(lab.rows(), lab.query("SELECT * FROM model ORDER BY 1"));
        prop_assert_eq!(run.count("rows_rejected"), bad_lines.len() as i64);
        if !bad_lines.is_empty() {
            prop_assert_eq!(lab.rejected_lines("bad.csv"), bad_lines);
        }
        Ok(())
    });
    result.unwrap();
}
