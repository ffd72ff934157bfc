//! Every mode and conflict policy, at any stream count and batch size, against a plain model.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use longshore_testkit::on_cluster;

use crate::lab::Lab;

/// Keys this far apart fall to different streams.
const SPREAD: u32 = 5000;
const WAYS: [(&str, &str); 10] = [
    ("insert", "error"),
    ("insert", "skip"),
    ("insert", "reject"),
    ("insert", "overwrite"),
    ("update", ""),
    ("merge", ""),
    ("apply", "error"),
    ("apply", "skip"),
    ("apply", "reject"),
    ("apply", "overwrite"),
];

#[derive(Clone, Debug)]
struct Row {
    operation: char,
    id: u32,
    /// The server refuses a negative one, and the client a missing one.
    quantity: Option<i32>,
    code: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Indexes {
    None,
    Key,
    KeyAndCode,
}

/// Each key's quantity, code, and note, which the file omits.
#[derive(Default)]
struct Model {
    rows: BTreeMap<u32, (i32, u32, &'static str)>,
    code_is_unique: bool,
    counts: BTreeMap<&'static str, i64>,
    bad_lines: Vec<u64>,
}

impl Model {
    fn run(&mut self, mode: &str, policy: &str, rows: &[Row]) {
        let last_wins = mode != "apply" && matches!(policy, "" | "overwrite");
        let mut numbered: Vec<_> = (2..).zip(rows).collect();
        if last_wins {
            numbered.reverse();
        }
        let mut settled = BTreeSet::new();
        for (line, row) in numbered {
            let outcome = match (row.quantity, mode, row.operation) {
                (None, ..) => "rows_rejected",
                _ if last_wins && settled.contains(&row.id) => "rows_skipped",
                (_, "apply", 'D') => {
                    self.rows.remove(&row.id).map_or("rows_skipped", |_| "rows_deleted")
                }
                (_, "apply", 'U') | (_, "update", _) => self.update(row),
                (_, "merge", _) => self.insert(row, "overwrite"),
                _ => self.insert(row, policy),
            };
            if outcome == "rows_rejected" {
                self.bad_lines.push(line);
            } else {
                settled.insert(row.id);
            }
            *self.counts.entry(outcome).or_default() += 1;
        }
        self.bad_lines.sort_unstable();
    }

    fn code_is_taken(&self, row: &Row) -> bool {
        self.code_is_unique
            && self.rows.iter().any(|(id, (_, code, _))| *id != row.id && *code == row.code)
    }

    fn update(&mut self, row: &Row) -> &'static str {
        let is_bad = row.quantity < Some(0) || self.code_is_taken(row);
        match self.rows.get_mut(&row.id) {
            None => "rows_skipped",
            Some(_) if is_bad => "rows_rejected",
            Some(stored) => {
                (stored.0, stored.1) = (row.quantity.unwrap(), row.code);
                "rows_updated"
            }
        }
    }

    fn insert(&mut self, row: &Row, policy: &str) -> &'static str {
        let has_key = self.rows.contains_key(&row.id);
        match policy {
            "overwrite" if has_key => self.update(row),
            _ if row.quantity < Some(0) => "rows_rejected",
            "skip" if has_key || self.code_is_taken(row) => "rows_skipped",
            _ if has_key || self.code_is_taken(row) => "rows_rejected",
            _ => {
                self.rows.insert(row.id, (row.quantity.unwrap(), row.code, "new"));
                "rows_inserted"
            }
        }
    }
}

fn row() -> impl Strategy<Value = Row> {
    let quantity =
        prop_oneof![14 => (0..1000).prop_map(Some), 1 => Just(Some(-1)), 1 => Just(None)];
    (select(&['I', 'I', 'U', 'D'][..]), 0..24u32, quantity, 0..40u32).prop_map(
        |(operation, id, quantity, code)| Row { operation, id: id * SPREAD, quantity, code },
    )
}

fn check(
    lab: &mut Lab,
    (mode, policy): (&str, &str),
    indexes: Indexes,
    mut rows: Vec<Row>,
    how: &[&str],
) {
    let (key, code) = match indexes {
        Indexes::None => ("", ""),
        Indexes::Key => ("PRIMARY KEY", ""),
        Indexes::KeyAndCode => ("PRIMARY KEY", "UNIQUE"),
    };
    // Only a replicated table can have two unrelated keys.
    let layout = match indexes {
        _ if !on_cluster() => "",
        Indexes::None => "WITH (appendonly = true, orientation = column) DISTRIBUTED BY (code)",
        Indexes::Key => "DISTRIBUTED BY (id)",
        Indexes::KeyAndCode => "DISTRIBUTED REPLICATED",
    };
    lab.sql(&format!(
        "DROP TABLE IF EXISTS t;
         CREATE TABLE t (id int {key}, quantity int CHECK (quantity >= 0), code int {code}, note text DEFAULT 'new') {layout};
         INSERT INTO t SELECT n * {SPREAD}, n, n, 'old' FROM generate_series(0, 23, 2) n"
    ));
    let mut model = Model { code_is_unique: indexes == Indexes::KeyAndCode, ..Model::default() };
    model.rows = (0..24).step_by(2).map(|n| (n * SPREAD, (n as i32, n, "old"))).collect();
    // SQL checks a row before it looks for a conflict in an index, and a join does the reverse.
    if policy == "skip" && (indexes != Indexes::KeyAndCode || mode == "apply" || on_cluster()) {
        rows.iter_mut().for_each(|row| row.quantity = row.quantity.map(i32::abs));
    }
    model.run(mode, policy, &rows);

    let mut arguments = vec!["--mode", mode, "--reject-limit", "unlimited", "--rejects", "bad.csv"];
    arguments.extend(how);
    arguments.extend(["--on-conflict", policy].iter().filter(|_| !policy.is_empty()));
    arguments.extend(["--key", "id"].iter().filter(|_| indexes == Indexes::None));
    arguments.extend(if mode == "apply" {
        &["--operation-field", "op"][..]
    } else {
        &["--ignore-extra-data", "--columns", "id,quantity,code"]
    });
    let line = |Row { operation, id, quantity, code }: &Row| {
        format!(
            "{id},{},{code},{operation}\n",
            quantity.map_or("x".into(), |quantity| quantity.to_string())
        )
    };
    let contents = "id,quantity,code,op\n".to_owned() + &rows.iter().map(line).collect::<String>();
    let run = lab.load("f.csv", contents, &arguments).ok();

    let expected = model
        .rows
        .iter()
        .map(|(id, (quantity, code, note))| format!("{id}|{quantity}|{code}|{note}"));
    assert_eq!(lab.rows(), expected.collect::<Vec<_>>(), "{arguments:?}");
    for count in ["rows_inserted", "rows_updated", "rows_deleted", "rows_skipped", "rows_rejected"]
    {
        assert_eq!(
            run.count(count),
            model.counts.get(count).copied().unwrap_or(0),
            "{count} of {arguments:?}"
        );
    }
    if !model.bad_lines.is_empty() {
        assert_eq!(lab.rejected_lines("bad.csv"), model.bad_lines, "{arguments:?}");
    }
}

#[test]
fn every_mode_and_policy_agrees_with_the_model() {
    let lab = std::cell::RefCell::new(Lab::new(""));
    let settings = (
        select(&["1", "2", "3"][..]),
        select(&["1", "100", "256KiB"][..]),
        select(&["copy", "copy", "insert"][..]),
    );
    let inputs = (prop::collection::vec(row(), 0..80), settings);
    let mut seeds = 0..;
    for way @ (mode, policy) in WAYS {
        for indexes in [Indexes::None, Indexes::Key, Indexes::KeyAndCode] {
            // Nothing makes a repeated key an error without an index, and a set of updates has no order.
            let is_modelled = match indexes {
                Indexes::None => policy != "error",
                Indexes::Key => true,
                Indexes::KeyAndCode => mode == "apply" || !matches!(policy, "" | "overwrite"),
            };
            let config = Config {
                cases: if is_modelled { if on_cluster() { 2 } else { 4 } } else { 0 },
                rng_seed: RngSeed::Fixed(seeds.next().unwrap()),
                failure_persistence: None,
                max_shrink_iters: 60,
                ..Config::default()
            };
            let result =
                TestRunner::new(config).run(&inputs, |(rows, (streams, batch_size, method))| {
                    let how =
                        ["--streams", streams, "--batch-size", batch_size, "--method", method];
                    check(&mut lab.borrow_mut(), way, indexes, rows, &how);
                    Ok(())
                });
            result.unwrap();
        }
    }
}
