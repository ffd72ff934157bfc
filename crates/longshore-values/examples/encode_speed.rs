//! Times `Encoder::binary` on TPC-H lineitem rows and on other common columns.
//!
//! `cargo run --release -p longshore-values --example encode_speed`

use std::hint::black_box;
use std::time::Instant;

use fastrand::Rng;
use longshore_values::{DatePattern, Encoder, SessionZone, Spelling, Type};

/// Too many for the branch predictor to learn.
const ROWS: usize = 50_000;

type Column = (Type, fn(&mut Rng) -> String);

fn main() {
    let plain = Spelling { zone: SessionZone::named("UTC").unwrap().into(), ..Spelling::default() };
    let money = || Type::Numeric(Some((15, 2)));
    let lineitem: [Column; 16] = [
        (Type::Int8, |r| r.u32(1..6_000_000).to_string()),
        (Type::Int4, |r| r.u32(1..200_000).to_string()),
        (Type::Int4, |r| r.u32(1..10_000).to_string()),
        (Type::Int4, |r| r.u32(1..8).to_string()),
        (money(), |r| r.u32(1..51).to_string()),
        (money(), |r| format!("{}.{:02}", r.u32(900..100_000), r.u32(..100))),
        (money(), |r| format!("0.{:02}", r.u32(..11))),
        (money(), |r| format!("0.{:02}", r.u32(..9))),
        (Type::Char(Some(1)), |r| r.uppercase().into()),
        (Type::Char(Some(1)), |r| r.uppercase().into()),
        (Type::Date, date),
        (Type::Date, date),
        (Type::Date, date),
        (Type::Char(Some(25)), |r| "x".repeat([4, 11, 16, 17][r.usize(..4)])),
        (Type::Char(Some(10)), |r| "x".repeat([3, 3, 4, 4, 4, 5, 7][r.usize(..7)])),
        (Type::Varchar(Some(44)), |r| "x".repeat(r.usize(10..44))),
    ];
    time("lineitem", &lineitem, &plain);
    time("integer", &lineitem[..4], &plain);
    time("numeric", &lineitem[4..8], &plain);
    time("date", &lineitem[10..13], &plain);
    time("text", &lineitem[13..], &plain);
    time("float8", &[(Type::Float8, |r| r.f64().to_string())], &plain);
    time(
        "uuid",
        &[(Type::Uuid, |r| format!("{:08x}-0a1b-4c2d-8e3f-{:012x}", r.u32(..), r.u64(..1 << 48)))],
        &plain,
    );
    let stamp = |r: &mut Rng| {
        format!("{} {:02}:{:02}:07.{:06}+02", date(r), r.u8(..24), r.u8(..60), r.u32(..1_000_000))
    };
    time("timestamptz", &[(Type::Timestamptz(None), stamp)], &plain);

    let date_format = Some(DatePattern::compile("DD/MM/YYYY").unwrap().into());
    let european =
        Spelling { date_format, decimal_comma: true, thousands_separator: Some('.'), ..plain };
    time(
        "DD/MM/YYYY",
        &[(Type::Date, |r| format!("{:02}/{:02}/2025", r.u8(1..29), r.u8(1..13)))],
        &european,
    );
    time("1.234,50", &[(money(), |r| format!("{}.{:03},50", r.u8(1..), r.u16(..1000)))], &european);
}

fn date(r: &mut Rng) -> String {
    format!("{}-{:02}-{:02}", r.u32(1992..1999), r.u8(1..13), r.u8(1..29))
}

fn time(name: &str, columns: &[Column], spelling: &Spelling) {
    let encoders: Vec<_> = columns.iter().map(|(ty, _)| Encoder::new(ty, spelling)).collect();
    let (mut rng, mut data, mut fields) = (Rng::with_seed(1), String::new(), Vec::new());
    for (_, generate) in columns.iter().cycle().take(ROWS * columns.len()) {
        let start = data.len() as u32;
        data += &generate(&mut rng);
        fields.push((start, data.len() as u32));
        data.push(',');
    }
    let mut out = Vec::new();
    let pass = |_| {
        let start = Instant::now();
        for batch in fields.chunks(1000 * columns.len()) {
            out.clear();
            for row in batch.chunks(columns.len()) {
                for (encoder, &(start, end)) in encoders.iter().zip(row) {
                    encoder
                        .binary(&data.as_bytes()[start as usize..end as usize], &mut out)
                        .unwrap();
                }
            }
            black_box(&out);
        }
        start.elapsed()
    };
    let best = (0..60).map(pass).min().unwrap().as_secs_f64();
    let (nanos, speed) = (best * 1e9 / fields.len() as f64, data.len() as f64 / best / 1e6);
    println!("{name:12} {nanos:5.1} ns a field {speed:6.0} MB/s");
}
