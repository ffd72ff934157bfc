//! Numbers, text and bytes against the server.

use longshore_values::{Declined, Encoder, Spelling, Type};

use crate::generate::Generator;
use crate::oracle::{Loaded, Oracle, strings};

const NUMBER_NOISE: &str = "0159+-.,_eExob \t\u{b}/:é";

fn assert_none_left_to_server(loaded: &[Loaded]) {
    assert!(loaded.iter().all(|loaded| loaded.outcome != Err(Declined::AskServer)));
}

#[test]
fn integers_agree_with_the_server() {
    let template = "<|| |\t><|||-|-|+><#~|#~|0~#|3276#|214748364#|922337203685477580#|#_###|0x@@|0o17|0b1><||| |\n>";
    let values = Generator::new(1).values(4000, template, NUMBER_NOISE);
    let mut oracle = Oracle::new();
    for sql_type in ["int2", "int4", "int8"] {
        oracle.agree(sql_type, &Spelling::default(), &values);
    }
}

#[test]
fn numerics_agree_with_the_server() {
    let template = "<||| ><||-|+><<#~|9~|0~|#|9|##|###><|.|.#~|.9~#|.0~#|.##|.99#><|||||e#|E-#|e+##|e-##>|\
                    <#|##|9|99|999>.<#|##|9#|99#|999#>|<NaN|nan|inf|Infinity|0x1F|1_000.5|1e 2>><||| >";
    let mut values = Generator::new(2).values(4000, template, NUMBER_NOISE);
    values.extend(strings(&[
        "1e9999",
        "1e-9999",
        "1e20000",
        "1e-20000",
        "0e9999",
        "1e99999999999",
    ]));
    values.extend(["7".repeat(10_000), format!(".{}", "7".repeat(10_000)), "7".repeat(140_000)]);
    let mut oracle = Oracle::new();
    let mut modifiers = vec!["", "(15,2)", "(5,2)", "(3,0)", "(2,2)", "(1,0)", "(38,10)"];
    if oracle.version() >= 15 {
        modifiers.extend(["(2,-3)", "(2,4)"]);
    }
    for modifier in modifiers {
        oracle.agree(&format!("numeric{modifier}"), &Spelling::default(), &values);
    }
}

#[test]
fn floats_agree_with_the_server() {
    let template = "<||| ><||-|+><#~<|.|.#~><||e#|E-##|e+##>|#.#~e<38|-38|-4#|30#|-32#>|3.402823#~e38|\
                    1.797693134862315#~e308|<NaN|inf|INFINITY|0x1.8p1|nan(1)|0.0e999>><||| >";
    let values = Generator::new(3).values(5000, template, NUMBER_NOISE);
    let mut oracle = Oracle::new();
    for sql_type in ["float4", "float8"] {
        oracle.agree(sql_type, &Spelling::default(), &values);
    }
}

#[test]
fn styled_numbers_store_what_their_plain_spelling_stores() {
    // S is the separator and D the decimal mark.
    let template = "<|-|+| ><<1|9#|4##><|S###|S###S###>|#~#><|D#|D##|D#~#><||||E+0#| >";
    let written = Generator::new(4).values(500, template, "");
    let plain: Vec<_> =
        written.iter().map(|value| value.replace('S', "").replace('D', ".")).collect();
    let mut oracle = Oracle::new();
    for (separator, used, mark) in [
        (Some('.'), ".", ","),
        (Some(','), ",", "."),
        (Some(' '), "\u{202f}", ","),
        (Some('’'), "’", "."),
        (None, "", ","),
    ] {
        let spelling = Spelling {
            decimal_comma: mark == ",",
            thousands_separator: separator,
            ..Spelling::default()
        };
        let values: Vec<_> =
            written.iter().map(|value| value.replace('S', used).replace('D', mark)).collect();
        for sql_type in ["int4", "numeric(12,2)", "float8"] {
            let encoder = Encoder::new(&oracle.builtin(sql_type), &spelling);
            let expected = oracle.input(sql_type, &plain);
            assert_none_left_to_server(&oracle.expect(sql_type, &encoder, &values, &expected));
        }
    }
}

#[test]
fn text_agrees_with_the_server() {
    let template = "<<a|é|漢|🙂| |\t|\n|\r|\\|\\N|\\.>~|a|é漢|abc>< ~||>";
    let values = Generator::new(5).values(1500, template, "a é");
    let mut oracle = Oracle::new();
    for sql_type in ["text", "varchar", "varchar(1)", "varchar(3)", "bpchar", "char(1)", "char(5)"]
    {
        assert_none_left_to_server(&oracle.agree(sql_type, &Spelling::default(), &values));
    }
}

#[test]
fn booleans_uuids_and_bytes_agree_with_the_server() {
    let mut generator = Generator::new(6);
    let mut oracle = Oracle::new();
    let spelling = Spelling::default();

    let template = "<| |\u{b}><t|TRUE|tru|f|False|fa|y|yes|n|No|on|ON|of|off|o|1|0|01|><| |\r>";
    let values = generator.values(1500, template, "eflnorstuy10 ");
    assert_none_left_to_server(&oracle.agree("bool", &spelling, &values));

    let template = "<|||{>@@@@<|->@@@@<-|>@@@@-@@@@<-|>@@@@<-|>@@@@<|->@@@@<|->@@@@<|||}>";
    let values = generator.values(2000, template, "0fg-{} ");
    assert_none_left_to_server(&oracle.agree("uuid", &spelling, &values));

    let template = "<\\x<@@|@@|@@| |\n>~|<a|\\\\|\\0##|\\377|'>~|é>";
    oracle.agree("bytea", &spelling, &generator.values(2000, template, "\\x047gX \u{c}"));
}

#[test]
fn enums_take_exactly_their_labels() {
    let mut oracle = Oracle::new();
    oracle.run("CREATE TYPE mood AS ENUM ('sad', 'ok', 'Très bien', '')");
    let labels = strings(&["sad", "ok", "Très bien", ""]);
    let values = [labels.clone(), strings(&["OK", " ok", "ok ", "happy", "Très"])].concat();
    let encoder = Encoder::new(&Type::Enum(labels.into()), &Spelling::default());
    let expected = oracle.input("mood", &values);
    assert_none_left_to_server(&oracle.expect("mood", &encoder, &values, &expected));
}

#[test]
fn checked_json_agrees_with_the_server() {
    let scalar = r#"<null|true|false|<|->#<|#|.#|e#|E-##>|1e999|"<a|é|\n|\"|\\|\/|\u00e9|\\u0000|\u0000>~">"#;
    let template = format!(
        r#"<| |	><{scalar}|[<|{scalar}|{scalar}, [{scalar}]>]|{{"k": {scalar}<|,"j":{{}}>}}><| >"#
    );
    let mut values = Generator::new(7).values(3000, &template, "{}[]\",:\\ -.\t\u{c}'");
    values.extend(strings(&[r#""\ud83d\ude00""#, "NaN", "{'a': 1}"]));
    values.push("[".repeat(500) + &"]".repeat(500));
    let spelling = Spelling { check_json: true, ..Spelling::default() };
    let mut oracle = Oracle::new();
    for sql_type in ["json", "jsonb"] {
        assert_none_left_to_server(&oracle.agree(sql_type, &spelling, &values));
    }
}
