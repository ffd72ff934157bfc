//! Which of the three outcomes everyday values get. Leaving all to the server would be right, but slow.

use longshore_values::{Declined, Encoder, SessionZone, Spelling, Type};

fn outcome(ty: &Type, spelling: &Spelling, value: &str) -> Result<(), Declined> {
    Encoder::new(ty, spelling).binary(value.as_bytes(), &mut Vec::new())
}

fn utc() -> Spelling {
    Spelling { zone: SessionZone::named("UTC").unwrap().into(), ..Spelling::default() }
}

/// Checks that each of the values, parted by bars, is refused with `words` in cause or remedy.
#[track_caller]
fn assert_refused(ty: Type, spelling: &Spelling, values: &str, words: &str) {
    for value in values.split('|') {
        let Err(Declined::Refused(refusal)) = outcome(&ty, spelling, value) else {
            panic!("{ty:?} {value:?} is not refused");
        };
        let message = format!("{refusal}; {}", refusal.remedy().unwrap_or("no remedy"));
        assert!(message.contains(words), "{ty:?} {value:?}: {message}");
    }
}

#[test]
fn common_spellings_are_encoded() {
    for (ty, values) in [
        (Type::Int8, "0|-7|+7| 42 |007|-9223372036854775808"),
        (Type::Numeric(Some((15, 2))), "1|-1.5|+.5|5.| 1.005 |1e3|1.5E-2|NaN|1234567890123.99"),
        (Type::Float8, "1| -1.5e300 |NaN|Infinity|-inf|5e-324"),
        (
            Type::Date,
            "2024-02-29|2024-2-9|20240229|2024/02/29| 2024.02.29 |2024-02-29 10:00|infinity",
        ),
        (Type::Time(None), "9:30|09:30:15.123456789|24:00:00|1:30 PM|093015|09:30+02"),
        (
            Type::Timestamptz(None),
            "2024-02-29|2024-02-29 10:00|2024-02-29T10:00:00Z|2024-02-29 10:00:00.5 +0530|\
             2024-02-29 10:00:00.123456789012-08:00|20240229T100000Z|2024-02-29 10:00:00 UTC|-infinity",
        ),
        (Type::Uuid, "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11|a0eebc999c0b4ef8bb6d6bb9bd380a11"),
        (Type::Bytea, "\\xDEADbeef|\\x|plain"),
        (Type::Varchar(Some(3)), "abc|äöü|abc   |"),
        (Type::Jsonb, "{}|not checked"),
    ] {
        for value in values.split('|') {
            assert_eq!(outcome(&ty, &utc(), value), Ok(()), "{ty:?} {value:?}");
        }
    }
}

#[test]
fn rare_spellings_are_left_to_the_server() {
    for (ty, values) in [
        (Type::Int4, "1_000|0x1F"),
        (Type::Numeric(None), "Infinity|1_000.5"),
        (
            Type::Date,
            "Jan 5 2020|5 January 2020|05-Jan-2020|epoch|today|J2451187|0044-03-15 BC|01/01/01",
        ),
        (Type::Timestamptz(None), "2024-02-29 10:00 Europe/Paris|2024-02-29 10:00 EST|now"),
        (Type::Array { element: Box::new(Type::Int4), delimiter: b',' }, "{1,2}"),
        (Type::Other, "anything"),
    ] {
        for value in values.split('|') {
            assert_eq!(outcome(&ty, &utc(), value), Err(Declined::AskServer), "{ty:?} {value:?}");
        }
    }
}

#[test]
fn everyday_garbage_is_refused_with_cause_and_remedy() {
    let money = || Type::Numeric(Some((5, 2)));
    for (ty, values, words) in [
        (Type::Int4, "abc|12a|1.5|1e3|--1|1 2|$5", "not a whole number; no remedy"),
        (Type::Int4, "NULL|N/A|\\N||  ", "--null"),
        (Type::Int4, "1,234|1 234 567|1.234", "--thousands-separator"),
        (Type::Int2, "32768|-32769|99999999999999999999", "out of range"),
        (money(), "1000|999.995|1e3|Infinity", "too large for numeric(5,2)"),
        (money(), "1,5|-0,125", "add --decimal-comma"),
        (money(), "1,234", "--decimal-comma or --thousands-separator"),
        (money(), "1.234,5", "--decimal-comma and --thousands-separator"),
        (Type::Float4, "1e39|1e-50", "out of range"),
        (Type::Float8, "twelve|1.2.3|1e", "not a number"),
        (Type::Varchar(Some(3)), "abcd|äöüß|abc\t", "longer than 3 characters"),
        (Type::Char(Some(1)), "ab", "longer than 1 character;"),
        (Type::Bool, "maybe|2|o", "not a boolean"),
        (Type::Uuid, "123|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1g", "not a UUID"),
        (Type::Date, "2023-02-30|2023-13-01|0000-00-00|2023/02/29", "no such date"),
        (
            Type::Date,
            "pending|not a date|45000|2023-01|25042025|31 Feb 2020|2020年1月5日",
            "not a date",
        ),
        (Type::Date, "NULL|n/a|", "--null"),
        (Type::Date, "03/04/2025|25/04/2025|03.04.25|8-Jan-99|1/2/25 10:00", "--date-format"),
        (Type::Timestamp(None), "2023-01-01 25:00:00|2023-01-01T10:60", "no such time"),
        (Type::Timestamptz(None), "2023-01-01 10:00+16", "offset"),
        (Type::Timestamptz(None), "20230101100000|1700000000", "--timestamp-format"),
        (Type::Time(None), "noon", "not a time"),
    ] {
        assert_refused(ty, &utc(), values, words);
    }
}

#[test]
fn misplaced_marks_never_change_a_number() {
    let style = |decimal_comma, thousands_separator| Spelling {
        decimal_comma,
        thousands_separator,
        ..Spelling::default()
    };
    let ty = || Type::Numeric(None);
    let grouping = "1.5|1.50|1.2345|1234.567|0.500|.500|1..000|1.000.";
    assert_refused(ty(), &style(true, Some('.')), grouping, "--thousands-separator");
    assert_refused(ty(), &style(false, Some('.')), grouping, "--thousands-separator");
    assert_refused(
        ty(),
        &style(false, Some(',')),
        "1,5|12,34,567|1,234,5",
        "--thousands-separator",
    );
    assert_refused(ty(), &style(false, Some(',')), "1.234,567", "not a number");
    assert_refused(ty(), &style(false, Some('.')), "1.234,5", "--decimal-comma");
    assert_refused(ty(), &style(true, None), "1.5|1.234,5", "decimal mark is a comma");
    assert_refused(ty(), &style(true, Some(' ')), "1 234.5", "decimal mark is a comma");
    assert_refused(ty(), &style(true, None), "1,2,3|1,2.3|1_0.5", "not a number");
    assert_refused(ty(), &style(true, Some(',')), "1,234", "--thousands-separator");
    assert_refused(Type::Int4, &style(true, None), "1,5", "not a whole number");
    assert_refused(Type::Int4, &style(true, Some('.')), "N/A", "--null");
}
