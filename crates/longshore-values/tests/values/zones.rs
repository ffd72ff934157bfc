//! Local times in the session's zone, against the server.

use longshore_values::{Declined, Encoder, SessionZone, Spelling, Type};

use crate::oracle::{Oracle, strings};

/// Local times every 20 minutes around each row of the query, the ends of its periods included.
fn times_around_changes(oracle: &mut Oracle, every: i64) -> Vec<String> {
    let sql = format!(
        "SELECT ((to_timestamp(t) AT TIME ZONE current_setting('TimeZone')) + m * interval '20 min')::text
         FROM (SELECT t, row_number() OVER (ORDER BY t) AS n FROM ({}) AS change (t, east)) AS c,
              generate_series(-10, 7) AS m
         WHERE n % $1 = 0",
        SessionZone::QUERY
    );
    oracle.client.query(&sql, &[&every]).unwrap().iter().map(|row| row.get(0)).collect()
}

#[test]
fn local_times_agree_with_the_server_around_every_kind_of_change() {
    let mut oracle = Oracle::new();
    for (zone, every) in [
        ("America/New_York", 3),
        ("Europe/Dublin", 3),
        ("Australia/Lord_Howe", 3),
        ("Pacific/Apia", 1),
        ("America/Recife", 1),
        ("Africa/Monrovia", 1),
        ("Asia/Shanghai", 1),
        ("<+0545>-05:45", 1),
        ("AAA3BBB,M3.2.0,M11.1.0", 3),
    ] {
        let spelling = oracle.set_zone(zone);
        let ordinary = strings(&[
            "1955-02-01",
            "2025-01-15 12:00",
            "2025-07-15",
            "2099-12-31",
            "9999-12-31 23:59:59",
        ]);
        let values = [ordinary, times_around_changes(&mut oracle, every)].concat();
        let loaded = oracle.agree("timestamptz", &spelling, &values);
        assert!(loaded[..5].iter().all(|loaded| loaded.outcome.is_ok()), "{zone}");
    }
}

#[test]
fn uncertain_local_times_are_left_to_the_server() {
    let berlin = Oracle::new().set_zone("Europe/Berlin");
    let outcome = |spelling: &Spelling, value: &str| {
        Encoder::new(&Type::Timestamptz(None), spelling).binary(value.as_bytes(), &mut Vec::new())
    };
    for skipped_repeated_or_far in
        ["2025-03-30 02:30", "2025-10-26 02:30", "1900-01-01", "2200-06-01"]
    {
        assert_eq!(outcome(&berlin, skipped_repeated_or_far), Err(Declined::AskServer));
    }
    assert_eq!(outcome(&berlin, "2025-03-30 04:00"), Ok(()));
    assert_eq!(outcome(&Spelling::default(), "2025-01-01 10:00"), Err(Declined::AskServer));
    assert_eq!(outcome(&Spelling::default(), "2025-01-01 10:00+01"), Ok(()));
}

#[test]
fn only_utc_is_known_by_name() {
    for name in ["UTC", "utc", "Etc/UTC", "GMT", "Etc/GMT-0", "Zulu"] {
        assert!(SessionZone::named(name).is_some(), "{name}");
    }
    for name in ["Europe/London", "UTC+3", "Etc/GMT+1", "localtime", ""] {
        assert!(SessionZone::named(name).is_none(), "{name}");
    }
}
