//! Dates and times against the server, under every field order.

use longshore_values::{Declined, Encoder, Refusal, Spelling, Type};

use crate::generate::Generator;
use crate::oracle::{Oracle, Stored, refusal};

const ISO_DATE: &str = "<19##|20##|20##|####|0001|9999|0000><-<0#|1<0|1|2|3>|02|#>-<0#|1#|2#|3<0|1|2>|#>|\
                        -0#-<1|2>#|-0#-<1|2>#|/<0#|#>/<2#|#>|.0#.1#|<0#|12><0|1|2|3>#>";
const CLOCK: &str = "<<<0|1|2>#|#|12|23|24>:<00|59|<0|3|5|6>#><|:<00|59|60|##>|:<0|5>#<.#~|.###|.######5|.999999#~>>|\
                     <0|1|2>#<0|5|6>#<0|5|6>#<|.###>><|||| AM| pm|PM>\
                     <|||Z|z| UTC| gmt|<| ><+|-><0#|1#|#><||:<00|30|45|60>|<00|30>|:30:##>| EST| Asia/Tokyo>";
const NOISE: &str = "0123 -/.:+TZ,";

/// Short numbers, month names and the server's other words, in any order.
const LOOSE: &str = "<|||Mon |Tuesday, |10:00 ><P J P J P|P J P J P|P J P J P|P J P|P|P J P J P J P>\
                     <|||| 10:00|T10:00:00| 1030| 103000| BC| +02| pm| EST>";
const PART: &str = "<0#|0#|#|1<0|1|2|3>|01|2#|3<0|1>|##|20##|19##|0##|Jan|feb|Sept|DECEMBER|<######|20##0#1#|#.#|####.###>|\
                    <j|J245####|y|m|d|t|at|on|epoch|infinity|today|allballs|foo>>";

fn loose_dates() -> String {
    let joined = |joint| LOOSE.replace(" J ", joint).replace('P', PART);
    let joints = ["/", "-", ".", " ", "<-|/|.| |, |>"];
    format!("<{}>", joints.map(joined).join("|"))
}

/// The server's reading of each value where all three orders agree, else `Err`.
fn readings(oracle: &mut Oracle, sql_type: &str, values: &[String]) -> Vec<Result<Stored, ()>> {
    let [ymd, dmy, mdy] = ["YMD", "DMY", "MDY"].map(|order| {
        oracle.run(&format!("SET DateStyle = 'ISO, {order}'"));
        oracle.input(sql_type, values)
    });
    (ymd.into_iter().zip(dmy).zip(mdy))
        .map(|((ymd, dmy), mdy)| if ymd == dmy && dmy == mdy { Ok(mdy) } else { Err(()) })
        .collect()
}

/// Checks that exactly the values that depend on the order are refused for it, among those that
/// the server can read at all.
fn check_orders(oracle: &mut Oracle, sql_type: &str, encoder: &Encoder, values: &[String]) {
    // "today" must not change between the readings.
    oracle.run("BEGIN");
    let readings = readings(oracle, sql_type, values);
    let mut expected = Vec::new();
    for (value, reading) in values.iter().zip(readings) {
        let refused = refusal(encoder.binary(value.as_bytes(), &mut Vec::new()));
        if reading.is_err() {
            let remedy = refused.and_then(|refusal| refusal.remedy());
            assert!(
                remedy.is_some_and(|remedy| remedy.contains("--date-format")),
                "{sql_type} {value:?}: {refused:?}"
            );
        }
        // Short numbers among field labels or special words are refused without a closer look.
        let mut words = value.split(|c: char| !c.is_ascii_alphabetic()).map(str::to_lowercase);
        let exotic = words.any(|word| {
            ["j", "y", "m", "d", "s", "epoch", "infinity", "today", "allballs"].contains(&&*word)
        });
        let excused = exotic && refused == Some(Refusal::FieldOrder);
        expected.push(reading.unwrap_or(None).filter(|_| !excused));
    }
    oracle.expect(sql_type, encoder, values, &expected);
    oracle.run("COMMIT");
}

#[test]
fn iso_spellings_agree_with_the_server() {
    let template = format!(
        "<||| ><{ISO_DATE}<|<T| | |t|  >{CLOCK}|< |T>{CLOCK}>|<|-|+><infinity|Infinity|epoch>><||| >"
    );
    let values = Generator::new(1).values(5000, &template, NOISE);
    let mut oracle = Oracle::new();
    for (sql_type, zone) in [
        ("date", "UTC"),
        ("timestamp", "Europe/Berlin"),
        ("timestamp(0)", "UTC"),
        ("timestamptz", "UTC"),
        ("timestamptz(3)", "America/New_York"),
        ("timestamptz", "UTC+3"),
    ] {
        let spelling = oracle.set_zone(zone);
        let encoder = Encoder::new(&oracle.builtin(sql_type), &spelling);
        check_orders(&mut oracle, sql_type, &encoder, &values);
    }
}

#[test]
fn times_agree_with_the_server() {
    let template = format!("<| ><{CLOCK}|{CLOCK}|{CLOCK}|allballs|noon|infinity|T1030|><| >");
    let values = Generator::new(2).values(5000, &template, NOISE);
    let mut oracle = Oracle::new();
    for sql_type in ["time", "time(0)", "time(2)"] {
        oracle.agree(sql_type, &Spelling::default(), &values);
    }
}

#[test]
fn only_dates_that_depend_on_the_field_order_are_refused_for_it() {
    let values = Generator::new(3).values(10_000, &loose_dates(), "01 -/.,:");
    let mut oracle = Oracle::new();
    for sql_type in ["date", "timestamptz"] {
        let encoder = Encoder::new(&oracle.builtin(sql_type), &Spelling::default());
        check_orders(&mut oracle, sql_type, &encoder, &values);
    }
}

#[test]
fn the_field_order_is_checked_inside_containers() {
    let mut oracle = Oracle::new();
    oracle.run("CREATE TYPE visit AS (note text, day date, stay daterange, seen timestamp[])");
    let array = |element| Type::Array { element: Box::new(element), delimiter: b',' };
    let range = || Type::Range(Box::new(Type::Date));
    let visit =
        || Type::Composite(vec![Type::Text, Type::Date, range(), array(Type::Timestamp(None))]);

    // The ambiguous dates lie between the others in every order, so that ranges stay valid.
    let early =
        r#"<1990-01-02|1990-01-02|"Jan 5, 1990"|Jan 5\, 1990|03/04/05|"3.4.05 10:00"|0\3/04/05>"#;
    let late = r#"<2030-01-02| 2030-01-02 |"2030-01-02"|infinity|9/1/10|"8-Jan-10">"#;
    let bounds = format!("<[|(><|{early}|{early}>,<|{late}|{late}><]|)>");
    let dates = format!(
        "<{{}}|{{{early}<,{late}|, NULL>}}|[0:1]={{{early},null}}|{{{{{early}}}, {{{late}}}}}>"
    );
    let note = r#"<|03/04/05|"a,""b"") 1/2/3"|\,\"|"\\">"#;
    let nested = r#"<1990-01-02|1990-01-02|03/04/05>"#;
    let visits = format!(
        r#"({note},<|{early}>,<|empty|"[{nested},)"|"[""{nested}"",)">,<|"{{\"{nested} 10:00\"}}"|{{{nested}}}>)"#
    );

    let mut generator = Generator::new(4);
    let mut values = |template: &str| generator.values(1000, template, "\"\\,(){}[] ");
    let in_array = |values: &[String]| -> Vec<String> {
        let quoted = |value: &String| value.replace('\\', "\\\\").replace('"', "\\\"");
        values.iter().map(|value| format!("{{NULL,\"{}\"}}", quoted(value))).collect()
    };
    let (ranges, visits) = (values(&format!("<| ><{bounds}|{bounds}|empty>")), values(&visits));
    let mut cases = vec![
        ("date[]", array(Type::Date), values(&dates)),
        ("daterange[]", array(range()), in_array(&ranges)),
        ("daterange", range(), ranges),
        ("visit[]", array(visit()), in_array(&visits)),
        ("visit", visit(), visits),
    ];
    if oracle.version() >= 14 {
        let template = format!("{{<|{bounds}|empty, {bounds}|{bounds} , {bounds}>}}");
        cases.push(("datemultirange", Type::Multirange(Box::new(Type::Date)), values(&template)));
    }
    for (sql_type, ty, mut values) in cases {
        let encoder = Encoder::new(&ty, &Spelling::default());
        let outcome = |value: &String| encoder.binary(value.as_bytes(), &mut Vec::new());
        assert!(
            values
                .iter()
                .any(|value| outcome(value) == Err(Declined::Refused(Refusal::FieldOrder)))
        );
        if sql_type == "datemultirange" {
            // Overlapping ranges merge, which can hide an ambiguous bound from the comparison.
            values.retain(|value| {
                value.matches(['[', '(']).count() < 2 || refusal(outcome(value)).is_none()
            });
        }
        check_orders(&mut oracle, sql_type, &encoder, &values);
    }
}
