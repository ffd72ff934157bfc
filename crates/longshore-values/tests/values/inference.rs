//! Inferred types, held to a server: every value loads, and reads back as it was.

use std::sync::Arc;

use longshore_values::infer::{Evidence, Examiner, Inferred, Written};
use longshore_values::{DatePattern, Encoder, Spelling};

use crate::oracle::Oracle;

fn evidence(spelling: &Spelling, written: Written, values: &[impl AsRef<str>]) -> Evidence {
    let (mut examiner, mut evidence) = (Examiner::new(spelling), Evidence::default());
    values.iter().for_each(|value| examiner.add(&mut evidence, value.as_ref().as_bytes(), written));
    evidence
}

/// Each case is a type, and values with `|` between them.
#[track_caller]
fn expect(spelling: &Spelling, written: Written, cases: &[(&str, &str)]) {
    for (ty, values) in cases {
        let values: Vec<_> = values.split('|').collect();
        assert_eq!(evidence(spelling, written, &values).inferred().sql(), *ty, "{values:?}");
    }
}

fn pattern(text: &str) -> Option<Arc<DatePattern>> {
    Some(Arc::new(DatePattern::compile(text).unwrap()))
}

#[test]
fn only_plain_spellings_get_a_type() {
    let typed = [
        ("bigint", "0|-7|9223372036854775807|-9223372036854775808|20240131"),
        ("numeric", "1|9223372036854775808"),
        ("numeric", "1|0.10|-0.01"),
        ("boolean", "true|FALSE|True"),
        ("boolean", "t|f"),
        ("date", "2024-02-29|0001-01-01"),
        ("timestamp", "2024-02-29 23:59|2024-02-29T01:02:03.1234560"),
        ("timestamptz", "2024-02-29T01:02:03Z|2024-02-29 01:02:03+05:30"),
        ("time", "00:00:00|23:59:59.999999"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000"),
        ("text", "1|"),
        ("text", "f|f"),
        ("text", "true|1"),
        ("text", "2024-02-29|2024-02-29 10:00"),
        ("text", "2024-02-29 10:00|2024-02-29 10:00Z"),
    ];
    expect(&Spelling::default(), Written::Bare, &typed);
    let doubtful = "007|+1|-0|-0.00|1e5|.5|5.|1 | 1|NaN|1_000|0x1F|1,5|yes|Y|2023-02-29|03/04/2025|\
        2024-2-9|0000-00-00|infinity|12:30|24:00:00|23:59:60|10:00:00+01|2024-02-29 24:00|\
        2024-02-29 10:00:00.1234567|123E4567-E89B-12D3-A456-426614174000|{\"a\":1}";
    let cases: Vec<_> = doubtful.split('|').map(|value| ("text", value)).collect();
    expect(&Spelling::default(), Written::Bare, &cases);
    assert_eq!(Evidence::default().inferred(), Inferred::Text);
}

#[test]
fn declared_spellings_get_a_type() {
    let german = Spelling {
        date_format: pattern("DD.MM.YYYY"),
        decimal_comma: true,
        thousands_separator: Some('.'),
        ..Spelling::default()
    };
    let cases = [
        ("date", "31.01.2024|2024-01-31"),
        ("timestamp", "31.01.2024 9:30"),
        ("numeric", "1.234,50|7"),
        ("bigint", "1.234"),
        ("text", "1.5"),
        ("text", "01,5"),
        ("text", "31.02.2024"),
    ];
    expect(&german, Written::Bare, &cases);
    expect(&german, Written::JsonLiteral, &[("numeric", "1.500")]);

    let compact = Spelling {
        date_format: pattern("YYYYMMDD"),
        time_format: pattern("HH24MISS"),
        timestamp_format: pattern("YYYY-MM-DD HH24.MI.SS.FF9"),
        ..Spelling::default()
    };
    let cases = [
        ("date", "20240131"),
        ("bigint", "20240131|20240132"),
        ("time", "093000|120000"),
        ("text", "09|10"),
        ("timestamp", "2024-01-31 10.00.00.123456000"),
        ("text", "2024-01-31 10.00.00.123456789"),
    ];
    expect(&compact, Written::Bare, &cases);
    let with_time = Spelling { date_format: pattern("DD/MM/YYYY HH24:MI"), ..Spelling::default() };
    expect(&with_time, Written::Bare, &[("timestamp", "31/01/2024 10:30")]);
}

#[test]
fn json_keeps_its_own_types() {
    let strings = [("text", "12"), ("text", "true"), ("date", "2024-01-31")];
    expect(&Spelling::default(), Written::JsonString, &strings);
    let literals = [
        ("bigint", "12"),
        ("numeric", "12|1e-7|-0.0"),
        ("text", "1e999999"),
        ("boolean", "false"),
        ("text", "1|[1]"),
        ("jsonb", r#"{"a":{"a":1},"b":[{"a":"}:\\"}]}|["\ud83d\ude00"]"#),
        ("json", r#"{}|{"a":1,"b":{},"a":2}"#),
        ("json", r#"{"a":1,"\u0061":2}"#),
        ("json", r#"["\u0000"]"#),
        ("json", r#"["\ud83d"]"#),
        ("json", "[1e999999]"),
    ];
    expect(&Spelling::default(), Written::JsonLiteral, &literals);
}

/// A value as the server prints it, with a few bytes changed now and then.
fn near_value(random: &mut fastrand::Rng, kind: usize) -> String {
    let digits = |random: &mut fastrand::Rng, most| -> String {
        (0..random.usize(1..=most)).map(|_| random.digit(10)).collect()
    };
    let date = format!("{:04}-{:02}-{:02}", random.u32(..2100), random.u32(..14), random.u32(..33));
    let mut time =
        format!("{:02}:{:02}:{:02}", random.u32(..26), random.u32(..61), random.u32(..62));
    if random.bool() {
        time += &format!(".{}1", digits(random, 7));
    }
    let sign = ["", "-"][random.usize(..2)];
    let mut value = match kind {
        0 => format!("{sign}{}", digits(random, 21)),
        1 => format!("{sign}{}.{}", digits(random, 3), digits(random, 25)),
        2 => date,
        3 => time,
        4 => format!("{date} {time}"),
        5 => format!("{date} {time}+00"),
        6 => ["t", "f"][random.usize(..2)].into(),
        _ => format!("{:08x}-0000-4000-8000-{:012x}", random.u32(..), random.u64(..1 << 48)),
    };
    // Other spellings of the same time are checked by the cases above.
    if !(3..=5).contains(&kind) && random.u8(..5) == 0 {
        let odd = char::from(*random.choice(b"0+-. eE_xA/").unwrap());
        value.insert(random.usize(..=value.len()), odd);
    }
    value
}

#[test]
fn every_value_reads_back_as_it_was_written() {
    let mut oracle = Oracle::new();
    let spelling = oracle.set_zone("UTC");
    let mut random = fastrand::Rng::with_seed(4);
    let mut by_type = std::collections::BTreeMap::<_, Vec<String>>::new();
    for _ in 0..6000 {
        let usual = random.usize(..8);
        let column: Vec<String> = (0..random.usize(1..4))
            .map(|_| {
                let kind = if random.u8(..8) == 0 { random.usize(..8) } else { usual };
                near_value(&mut random, kind)
            })
            .collect();
        let inferred = evidence(&spelling, Written::Bare, &column).inferred();
        let (first, rest) = column.split_at(random.usize(..column.len()));
        let mut merged = evidence(&spelling, Written::Bare, rest);
        merged.merge(evidence(&spelling, Written::Bare, first));
        assert_eq!(merged.inferred(), inferred, "{column:?}");
        by_type.entry(inferred.sql()).or_default().extend(column);
    }
    assert_eq!(by_type.len(), 9, "{:?}", by_type.keys());
    for (ty, values) in by_type {
        let encoder = Encoder::new(&oracle.builtin(ty), &spelling);
        let unchanged: Vec<_> = values.iter().cloned().map(Some).collect();
        oracle.expect(ty, &encoder, &values, &unchanged);
    }
}
