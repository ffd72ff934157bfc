//! The tables that are loaded, and their rows. Every run generates the same ones.

use std::io::{self, Write};

use anyhow::Result;
use tpchgen::distribution::Distributions;
use tpchgen::generators::{LineItem, LineItemGenerator};
use tpchgen::text::TextPool;

use crate::lab::Lab;

/// The TPC-H scale factor at which the row counts here hold: three million `lineitem` rows.
pub const DEFAULT_SCALE: f64 = 0.5;

/// TPC-H cuts comments from 300 MB of text, which takes an unoptimised build long to write.
const TEXT_POOL_SIZE: i32 = 16 << 20;

pub struct Dataset {
    /// The stem of its files' names.
    pub name: &'static str,
    pub table: &'static str,
    pub columns: fn() -> String,
    rows: Rows,
}

enum Rows {
    /// The first `limit(scale)` rows of TPC-H's `lineitem`.
    Tpch { limit: fn(f64) -> usize, comment: fn(&str) -> String },
    /// A select list over `n`, which counts to `count` at the default scale.
    Series { count: usize, select: fn() -> String },
}

pub const LINEITEM: Dataset = lineitem("lineitem", |_| usize::MAX, trimmed);
pub const LINEITEM_100: Dataset = lineitem("lineitem-100", |_| 100, trimmed);
pub const LINEITEM_THIRD: Dataset =
    lineitem("lineitem-third", |scale| scaled(1_000_000, scale), trimmed);
pub const LINEITEM_CHINESE: Dataset = lineitem("lineitem-chinese", |_| usize::MAX, in_chinese);

pub const WIDE: Dataset = Dataset {
    name: "wide",
    table: "wide",
    columns: || wide_list(|number, (kind, _)| format!("c{number} {kind}")),
    rows: Rows::Series {
        count: 150_000,
        select: || {
            wide_list(|number, (_, value)| value.replace('#', &format!("hashint4(n * {number})")))
        },
    },
};

pub const LONG_TEXT: Dataset = Dataset {
    name: "long-text",
    table: "notes",
    columns: || "id int, title text, body text".into(),
    rows: Rows::Series {
        count: 200_000,
        select: || {
            r#"n, 'Note ' || n,
            repeat('She wrote "' || md5(n::text) || E'", and went on, at length.\n', 2 + n % 40)"#
                .into()
        },
    },
};

pub const EVENTS: Dataset = Dataset {
    name: "events",
    table: "events",
    columns: || "at timestamptz, id uuid, payload jsonb".into(),
    rows: Rows::Series {
        count: 1_500_000,
        select: || {
            "timestamptz '2024-01-01 00:00+00' + n * interval '7.654321 s', md5(n::text)::uuid,
            jsonb_build_object('user', n % 9973, 'path', '/items/' || n, 'ok', n % 7 > 0,
                'tags', jsonb_build_array('t' || n % 13, 't' || n % 17), 'price', n % 5000 * 0.01)"
                .into()
        },
    },
};

const fn lineitem(
    name: &'static str,
    limit: fn(f64) -> usize,
    comment: fn(&str) -> String,
) -> Dataset {
    let columns = || {
        "l_orderkey bigint, l_partkey int, l_suppkey int, l_linenumber int,
        l_quantity numeric(15,2), l_extendedprice numeric(15,2), l_discount numeric(15,2),
        l_tax numeric(15,2), l_returnflag char(1), l_linestatus char(1),
        l_shipdate date, l_commitdate date, l_receiptdate date,
        l_shipinstruct varchar(25), l_shipmode varchar(10), l_comment varchar(44)"
            .into()
    };
    Dataset { name, table: "lineitem", columns, rows: Rows::Tpch { limit, comment } }
}

fn scaled(count: usize, scale: f64) -> usize {
    (count as f64 * scale / DEFAULT_SCALE).ceil() as usize
}

/// A fixed-width file could not tell a comment's outer spaces from padding.
fn trimmed(comment: &str) -> String {
    comment.trim().into()
}

/// A character for every two letters. In GBK, the second byte of 診 is `\` and that of 東 is `|`.
fn in_chinese(comment: &str) -> String {
    const CHARACTERS: [char; 16] = [
        '订', '单', '已', '发', '货', '请', '尽', '快', '确', '认', '包', '裹', '运', '费', '診',
        '東',
    ];
    let pairs = comment.as_bytes().chunks(2);
    pairs.map(|pair| CHARACTERS[usize::from(pair[0]) % CHARACTERS.len()]).collect()
}

/// Words each of 200 columns from its number, its type and its value, in which `#` is a hash.
fn wide_list(word: fn(usize, (&str, &str)) -> String) -> String {
    const KINDS: [(&str, &str); 5] = [
        ("int", "# % 100000"),
        ("numeric(12,2)", "# % 1000000 * 0.01"),
        ("text", "nullif(to_hex(#), to_hex(# | 7))"),
        ("date", "date '2020-01-01' + # % 2000"),
        ("float8", "# % 100000 / 8.0::float8"),
    ];
    (1..=200).map(|number| word(number, KINDS[number % KINDS.len()])).collect::<Vec<_>>().join(", ")
}

impl Dataset {
    /// Writes the rows as CSV with no header.
    pub fn write_csv(&self, lab: &mut Lab, out: &mut dyn Write) -> Result<()> {
        match self.rows {
            Rows::Tpch { limit, comment } => {
                let words = Distributions::static_default();
                let pool = TextPool::new(TEXT_POOL_SIZE, words);
                let items = LineItemGenerator::new_with_distributions_and_text_pool(
                    lab.scale, 1, 1, words, &pool,
                );
                for item in items.iter().take(limit(lab.scale)) {
                    write_item(&item, &comment(item.l_comment), out)?;
                }
            }
            Rows::Series { count, select } => {
                let (list, count) = (select(), scaled(count, lab.scale));
                let copy = format!(
                    "COPY (SELECT {list} FROM generate_series(1, {count}) n) TO STDOUT CSV"
                );
                io::copy(&mut lab.client.copy_out(&copy)?, out)?;
            }
        }
        Ok(())
    }
}

fn write_item(item: &LineItem, comment: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},\"{comment}\"",
        item.l_orderkey,
        item.l_partkey,
        item.l_suppkey,
        item.l_linenumber,
        item.l_quantity,
        item.l_extendedprice,
        item.l_discount,
        item.l_tax,
        item.l_returnflag,
        item.l_linestatus,
        item.l_shipdate,
        item.l_commitdate,
        item.l_receiptdate,
        item.l_shipinstruct,
        item.l_shipmode,
    )
}
