//! Which key a field takes, and how its value is written.

use fastrand::Rng;

use super::random::Writer;
use super::*;
use crate::harness::cases;

fn one(rendering: JsonRendering) -> JsonLayout {
    JsonLayout { fields: vec![field("a", rendering)], ..JsonLayout::default() }
}

fn array_of(element: JsonElement) -> JsonLayout {
    one(JsonRendering::PgArray { element, delimiter: b',' })
}

fn rendered(value: &str, layout: &JsonLayout) -> String {
    values(format!("{{\"a\":{value}}}"), layout).concat()
}

#[test]
fn an_exact_key_is_preferred_and_the_others_are_reported() {
    let text = r#"{"Order ID":1,"NAME":"x","name":"y","user":{"Age":3,"pet":4},"more":{"b":5}}"#;
    let layout = scalars(&["order_id", "name", "user.age"]);
    assert_eq!(values(text, &layout), ["1|y|3"]);
    let parser = Parser::new(&Format::Json(layout)).unwrap();
    parser.parse(&Chunk::of(text.into()), 0, &mut Records::default());
    let unmatched: Vec<_> = parser.unmatched_keys().iter().map(JsonPath::to_string).collect();
    assert_eq!(unmatched, ["NAME", "user.pet", "more"]);
    assert_eq!(values(r#"{"ID":1}"#, &scalars(&["id", "ID"])), ["|1"]);
}

#[test]
fn paths_are_read_and_written() {
    for (written, shown) in
        [("a.b[0]", "a.b.0"), (r#""a.b".c"#, r#""a.b".c"#), (r"a\.b", r#""a.b""#), (".", ".")]
    {
        assert_eq!(written.parse::<JsonPath>().unwrap().to_string(), shown);
    }
    assert_eq!("a[*].b".parse::<JsonPath>(), Err(JsonPathError::Wildcard));
    assert_eq!("a..b".parse::<JsonPath>(), Err(JsonPathError::Malformed));
    assert_eq!(["a"; 65].join(".").parse::<JsonPath>(), Err(JsonPathError::TooLong));
    assert_eq!(values(r#"{"a": 1} "#, &scalars(&["."])), [r#"{"a": 1}"#]);
}

#[test]
fn only_an_exactly_whole_number_becomes_an_integer() {
    let layout = one(JsonRendering::Integer);
    for (number, digits) in [
        ("1.0", "1"),
        ("-1.50e1", "-15"),
        ("1E+18", "1000000000000000000"),
        ("-0.0", "0"),
        ("100e-2", "1"),
    ] {
        assert_eq!(rendered(number, &layout), digits);
    }
    for number in
        ["1.5", "1e-1", "9007199254740993.0000001", "1e999999999", "1e99999999999999999999"]
    {
        assert_eq!(rendered(number, &layout), number);
    }
}

#[test]
fn escapes_that_postgresql_cannot_store_are_flaws_or_replaced() {
    let layout = one(JsonRendering::Scalar);
    assert_eq!(flaw(r#"{"a":"\u0000"}"#, &layout), Some(JsonFlaw::NulEscape { field: 0 }.into()));
    let half = Some(JsonFlaw::LoneSurrogate { field: 0 }.into());
    assert_eq!(flaw(r#"{"a":"\ud83d\u0041"}"#, &layout), half);
    let (value, layout) =
        (r#""\u0000\ude00\ud83d\n\\u0000""#, JsonLayout { replace_illegal: true, ..layout });
    assert_eq!(rendered(value, &layout), " ??\n\\u0000");
    assert_eq!(rendered(&format!("[{value}]"), &layout), r#"[" ??\n\\u0000"]"#);
}

#[test]
fn arrays_keep_their_shape_or_are_flawed() {
    let layout = array_of(JsonElement::Integer);
    assert_eq!(rendered("[[1.0, 2], [null, 4e1]]", &layout), "{{1,2},{NULL,40}}");
    assert_eq!([rendered("[]", &layout), rendered("\"{1}\"", &layout)], ["{}", "{1}"]);
    for value in ["[[1],[2,3]]", "[1,[2]]", "[[1],2]", "[[]]", "[[[[[[[1]]]]]]]", "1", "{}"] {
        assert_eq!(rendered(value, &layout), "bad", "{value}");
    }
}

#[test]
fn postgresql_reads_an_array_s_elements_back() {
    let database = longshore_testkit::Database::new();
    let (mut client, mut rng) = (database.client(), Rng::with_seed(17));
    let query = "SELECT $1::text::text[] = ARRAY(SELECT json_array_elements_text($3::text::json)),
        $2::text::jsonb[] = ARRAY(SELECT nullif(jsonb_array_elements($3::text::jsonb), 'null'))";
    for _ in 0..cases(200) {
        let mut writer = Writer { rng: &mut rng, spaces: &["", " "] };
        let (scalar, object) = (writer.value(0), writer.object(2));
        let array = format!(r#"[{scalar}, "NULL", "", {object}, null]"#);
        let [text, json] =
            [JsonElement::Scalar, JsonElement::Json].map(|kind| rendered(&array, &array_of(kind)));
        let row = client.query_one(query, &[&text, &json, &array]).unwrap();
        assert_eq!((row.get(0), row.get(1)), (true, true), "{array}");
    }
}
