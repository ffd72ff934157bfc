//! Date patterns: which style reads them, and what they store.

use std::sync::Arc;

use longshore_values::{DatePattern, Encoder, Spelling, SpellingError, Type};

use crate::generate::Generator;
use crate::oracle::{Oracle, strings};

fn compiled(pattern: &str) -> Option<Arc<DatePattern>> {
    Some(DatePattern::compile(pattern).unwrap().into())
}

fn dates(pattern: &str) -> Spelling {
    Spelling { date_format: compiled(pattern), ..Spelling::default() }
}

fn timestamps(pattern: &str) -> Spelling {
    Spelling { timestamp_format: compiled(pattern), ..Spelling::default() }
}

fn times(pattern: &str) -> Spelling {
    Spelling { time_format: compiled(pattern), ..Spelling::default() }
}

/// Checks the text that each value is sent as; an empty one stands for a refusal.
#[track_caller]
fn assert_sent(ty: Type, spelling: Spelling, cases: &[(&str, &str)]) {
    let encoder = Encoder::new(&ty, &spelling);
    for (value, expected) in cases {
        let mut scratch = Vec::new();
        let sent = encoder.text(value.as_bytes(), &mut scratch).unwrap_or_default();
        assert_eq!(str::from_utf8(sent).unwrap(), *expected, "{value:?}");
    }
}

#[test]
fn each_style_reads_back_what_the_server_formats() {
    let mut oracle = Oracle::new();
    let zone = oracle.set_zone("America/St_Johns").zone;
    let any_day = "date '0001-01-01' + (random() * 3652058)::int";
    let recent = "timestamp(0) '1971-01-01 12:00' + (random() * 28000)::int * interval '1 day' + random() * interval '10 h'";
    // The first pattern of each case is the server's too.
    let cases: [(&str, &str, &[&str]); 10] = [
        ("date", any_day, &["DD/MM/YYYY", "dd/mm/yyyy", "dd/MM/yyyy", "%d/%m/%Y"]),
        ("date", any_day, &["YYYYDDD", "yyyyDDD", "%Y%j"]),
        ("date", any_day, &["FMDay, FMMonth FMDD, YYYY", "EEEE, MMMM d, yyyy", "%A, %B %-d, %Y"]),
        ("date", any_day, &["YYYY\"年\"FMMM\"月\"FMDD\"日\"", "yyyy年M月d日", "%Y年%m月%d日"]),
        ("date", recent, &["DD-MON-YY", "DD-MON-RR", "DD-MON-RRRR", "dd-MMM-yy", "%d-%b-%y"]),
        ("time(0)", recent, &["HH12.MI.SS AM", "hh.mm.ss a", "%I.%M.%S %p"]),
        ("timestamp(3)", recent, &["YYYYMMDDHH24MISSMS", "yyyyMMddHHmmssSSS", "%Y%m%d%H%M%S%3N"]),
        (
            "timestamp(0)",
            recent,
            &["Dy MM/DD/YY FMHH12:MI:SS PM", "EEE M/d/yy h:mm:ss a", "%a %D %r"],
        ),
        (
            "timestamptz(0)",
            recent,
            &["DD.MM.YYYY HH24:MI:SS", "dd.MM.yyyy HH:mm:ss", "%d.%m.%Y %T"],
        ),
        (
            "timestamptz",
            recent,
            &[
                "DD/Mon/YYYY:HH24:MI:SS.US TZHTZM",
                "dd/MMM/yyyy:HH:mm:ss.SSSSSS Z",
                "%d/%b/%Y:%T.%f %z",
            ],
        ),
    ];
    for (sql_type, source, patterns) in cases {
        oracle.run("SELECT setseed(0.5)");
        let as_argument = if sql_type == "date" { "::timestamp" } else { "" };
        let sql = format!(
            "SELECT to_char(v{as_argument}, $1), v::text
             FROM (SELECT ({source})::{sql_type} AS v FROM generate_series(1, 300)) AS moments"
        );
        let rows = oracle.client.query(&sql, &[&patterns[0]]).unwrap();
        let (values, expected): (Vec<String>, Vec<Option<String>>) = rows
            .iter()
            .map(|row| (row.get::<_, String>(0), row.get::<_, Option<String>>(1)))
            .unzip();
        for pattern in patterns {
            let spelling = Spelling {
                time_format: compiled(pattern),
                timestamp_format: compiled(pattern),
                zone: zone.clone(),
                ..dates(pattern)
            };
            let encoder = Encoder::new(&oracle.builtin(sql_type), &spelling);
            let loaded = oracle.expect(sql_type, &encoder, &values, &expected);
            assert!(loaded.iter().all(|loaded| loaded.outcome.is_ok()), "{pattern}");
        }
    }
}

#[test]
fn every_day_of_a_leap_cycle_is_rewritten_to_itself() {
    let encoder = Encoder::new(&Type::Date, &dates("YYYY-MM-DD"));
    let (mut days, mut scratch) = (0, Vec::new());
    for (year, month, day) in
        (1601..=2000).flat_map(|y| (1..=12).flat_map(move |m| (1..=31).map(move |d| (y, m, d))))
    {
        let date = format!("{year}-{month:02}-{day:02}");
        if let Ok(sent) = encoder.text(date.as_bytes(), &mut scratch) {
            assert_eq!(sent, date.as_bytes());
            days += 1;
        }
    }
    assert_eq!(days, 146_097);
}

#[test]
fn an_unclear_pattern_says_how_to_write_it() {
    for (pattern, advice) in [
        ("yyyy-mm-dd hh:mm:ss", "month twice"),
        ("yyyy-mm-dd hh:mm:ss", "yyyy-MM-dd HH:mm:ss"),
        ("YYYY-MM-DD HH:MI", "HH24"),
        ("dd/mm/yyyy HH:MM", "minute does not follow its hour"),
        ("%Y-%M-%d %H:%m", "minute does not follow its hour"),
        ("yyyy-MM-dd hh:mm", "no AM or PM"),
        ("YYYY-MM-dd HH:mm", "\"YYYY\" is not a supported field"),
        ("yyyy-MM-dd' '", "oracle: or java:"),
        ("java:dd/mm/yyyy", "day but no month"),
        ("%Y-%M-%d", "day but no month"),
        ("%F %I:%M", "%H"),
        ("%F %Z", "\"%Z\" is not a supported field"),
        ("%F %", "\"%\" is not a supported field"),
        ("DD/MM", "no year"),
        ("IYYY-IW", "\"IYYY\" is not a supported field"),
        ("YYYY-MM-DD HH24:MI AM", "no 12-hour field"),
        ("yyyy-MM-dd['T'HH]", "not supported"),
        ("YYYY-MM-DD\"T", "not closed"),
        ("", "no date or time fields"),
    ] {
        let message = DatePattern::compile(pattern).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn no_pattern_or_value_panics() {
    let mut generator = Generator::new(1);
    let template = "<||oracle:|java:|strftime:><YYYY-MM-DD|yyyyMMdd|%F|DD MON RR|><| HH24:MI:SS.FF3| h:mm a| %T%:z|'T'HHX>";
    let values =
        generator.values(100, "<20##-0#-1#|20##0#1#|1# Sept ##><| 1#:3#<|:0#.#~| pm|Z>>", "é0 :");
    let mut accepted = 0;
    for pattern in generator.values(600, template, "%'\"é漢:1FTMy") {
        let Ok(pattern) = DatePattern::compile(&pattern) else { continue };
        let spelling = Spelling { date_format: Some(pattern.into()), ..Spelling::default() };
        let encoder = Encoder::new(&Type::Timestamp(None), &spelling);
        accepted += values
            .iter()
            .take(300)
            .filter(|value| encoder.text(value.as_bytes(), &mut Vec::new()).is_ok())
            .count();
    }
    assert!(accepted > 0);
}

#[test]
fn a_value_must_fit_its_pattern() {
    let cases = [
        (" 3/4/2025 ", "2025-04-03"),
        ("2025-04-03", "2025-04-03"),
        ("-infinity", "-infinity"),
        ("03/04/25", ""),
        ("04/25/2025", ""),
        ("29/02/2023", ""),
        ("03-04-2025", ""),
        ("03/04", ""),
        ("03/04/20255", ""),
        ("03/04/2025 10:00", ""),
        ("Jan 5 2020", ""),
        ("2025-02-30", ""),
    ];
    assert_sent(Type::Date, dates("DD/MM/YYYY"), &cases);
    assert_sent(
        Type::Date,
        dates("YYYY-DD-MM"),
        &[("2025-01-02", "2025-02-01"), ("2025-01-25", "")],
    );
    assert_sent(Type::Date, dates("YYYY.DD.MM"), &[("2025-01-02", "")]);
    assert_sent(Type::Date, dates("YYYYMMDD"), &[("2025111", "")]);
    assert_sent(Type::Date, dates("MON-YYYY"), &[("sep-2025", "2025-09-01")]);
    assert_sent(Type::Date, dates("YYYY-DDD"), &[("2024-366", "2024-12-31"), ("2025-366", "")]);
    assert_sent(
        Type::Date,
        dates("DY DD/MM/YYYY"),
        &[("Thu 03/04/2025", "2025-04-03"), ("Tue 03/04/2025", "")],
    );
    assert_sent(Type::Date, dates("HH24:MI"), &[("10:00", "")]);
    assert_sent(
        Type::Time(None),
        times("HH24MISS"),
        &[("010203", "01:02:03"), ("10203", ""), ("240000", "")],
    );
    assert_sent(Type::Time(None), times("oracle:hh24\\miss\\"), &[("23\\591\\", "23:59:01")]);
    assert_sent(Type::Time(None), times("oracle:HH:MI"), &[("12:30", "00:30:00"), ("13:30", "")]);
}

#[test]
fn two_digit_years_follow_their_style() {
    assert_sent(
        Type::Date,
        dates("DD/MM/YY"),
        &[("1/2/69", "2069-02-01"), ("1/2/70", "1970-02-01")],
    );
    assert_sent(
        Type::Date,
        dates("DD/MM/RR"),
        &[("1/2/49", "2049-02-01"), ("1/2/50", "1950-02-01")],
    );
    assert_sent(
        Type::Date,
        dates("%d/%m/%y"),
        &[("1/2/68", "2068-02-01"), ("1/2/69", "1969-02-01")],
    );
}

#[test]
fn only_an_oracle_value_may_end_early() {
    let ty = || Type::Timestamp(None);
    let cases = [
        ("3/4/2025", "2025-04-03 00:00:00"),
        ("3/4/2025 10:30", "2025-04-03 10:30:00"),
        ("3/4", ""),
    ];
    assert_sent(ty(), timestamps("DD/MM/YYYY HH24:MI:SS"), &cases);
    assert_sent(ty(), timestamps("DD/MM/YYYY HH:MI AM"), &[cases[0], ("3/4/2025 10:30", "")]);
    assert_sent(ty(), timestamps("YYYY-MM-DD HH:MI AM"), &[("2025-04-03 10:30", "")]);
    assert_sent(ty(), timestamps("dd/MM/yyyy HH:mm:ss"), &[("3/4/2025 10:30", "")]);
}

#[test]
fn a_literal_z_means_utc() {
    for pattern in ["yyyy-MM-dd'T'HH:mm:ss'Z'", "YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"", "%FT%TZ"] {
        let cases = [("2025-04-03T10:30:00Z", "2025-04-03 10:30:00+00:00:00")];
        assert_sent(Type::Timestamptz(None), timestamps(pattern), &cases);
    }
}

#[test]
fn timestamps_borrow_the_date_pattern() {
    let cases = [
        ("03/04/2025", "2025-04-03 00:00:00"),
        ("03/04/2025 1:30 PM", "2025-04-03 13:30:00"),
        ("03/04/2025T10:30:00.25-03:30", "2025-04-03 10:30:00.250000-03:30:00"),
        ("2025-04-03 10:30 Asia/Tokyo", "2025-04-03 10:30 Asia/Tokyo"),
        ("03/04/2025 25:00", ""),
        ("03/04/2025 soon", ""),
    ];
    assert_sent(Type::Timestamptz(None), dates("DD/MM/YYYY"), &cases);
}

#[test]
fn patterns_apply_inside_containers() {
    let mut oracle = Oracle::new();
    oracle.run("CREATE TYPE visit AS (note text, stay tsrange, days date[])");
    let array = |element| Type::Array { element: Box::new(element), delimiter: b',' };
    let stay = Type::Range(Box::new(Type::Timestamp(None)));
    let ty = array(Type::Composite(vec![Type::Text, stay, array(Type::Date)]));
    let values = strings(&[
        r#"{"(\"a,\"\"3/4/2025\",\"[\"\"3/4/2025 10:00\"\",)\",\"{25/4/2025, NULL,2025-01-02}\")",NULL}"#,
        r#"{"(1/2/2025,empty,{})","(,,{1/2/2025})"}"#,
        r#"{"(,,{4/25/2025})"}"#,
    ]);
    oracle.run("SET DateStyle = 'ISO, DMY'");
    let expected = oracle.input("visit[]", &values);
    assert_eq!(expected.iter().flatten().count(), 2);
    oracle.run("SET DateStyle = 'ISO, MDY'");
    oracle.expect("visit[]", &Encoder::new(&ty, &dates("DD/MM/YYYY")), &values, &expected);
}

#[test]
fn senseless_options_are_found_before_any_row() {
    assert_eq!(dates("DD/MM/YYYY").validate(), Ok(()));
    assert_eq!(
        dates("HH24:MI").validate(),
        Err(SpellingError::PatternWithoutDate("--date-format"))
    );
    assert_eq!(times("DD/MM/YYYY").validate(), Err(SpellingError::PatternWithoutTime));
    let numbers = |mark| Spelling {
        decimal_comma: true,
        thousands_separator: Some(mark),
        ..Spelling::default()
    };
    assert_eq!(numbers(',').validate(), Err(SpellingError::CommaTwice));
    assert_eq!(numbers('0').validate(), Err(SpellingError::Separator('0')));
}
