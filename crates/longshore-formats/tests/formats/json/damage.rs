//! Bad records, which cost only themselves, and damage, which ends the reading.

use fastrand::Rng;
use serde_json::value::RawValue;

use super::random::Writer;
use super::shapes::{File, Shape, random_file};
use super::*;
use crate::harness::{cases, pick};

/// A record with one byte lost, added or changed, or with one of its ends missing.
fn spoiled(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Writer { rng, spaces: &["", " "] }.object(2).into_bytes();
    let (at, byte) = (rng.usize(1..bytes.len()), pick(rng, b"\"\\{}[],:0-.ex\t\0\xFF"));
    match rng.u8(..5) {
        0 => drop(bytes.remove(at)),
        1 => bytes.insert(at, byte),
        2 => bytes[at] = byte,
        3 => bytes.truncate(at),
        _ => drop(bytes.drain(..at)),
    }
    bytes
}

fn is_object(bytes: &[u8]) -> bool {
    let value = str::from_utf8(bytes).ok().and_then(|s| serde_json::from_str::<&RawValue>(s).ok());
    value.is_some_and(|value| value.get().starts_with('{'))
}

#[test]
fn a_spoiled_line_costs_one_record_if_serde_json_refuses_it() {
    let (mut rng, layout) = (Rng::with_seed(14), scalars(&["id"]));
    let side_by_side = regex::bytes::Regex::new(r"[}\]]\s*\{").unwrap();
    for _ in 0..cases(3000) {
        let (line, at) = (spoiled(&mut rng), rng.usize(..4));
        // A line may hold several objects, each a record.
        if side_by_side.is_match(&line) {
            continue;
        }
        let mut lines = vec![&b"{\"id\":1}"[..]; 3];
        lines.insert(at, &line);
        let text = [lines.join(&b'\n'), vec![b'\n']].concat();
        let found = read_at(&text, &layout, [1]);
        let flaws: Vec<_> = found.rows.iter().map(|row| (row.line, row.flaw.is_some())).collect();
        let expected = (0..4).map(|i| (i as u64 + 1, i == at && !is_object(&line))).collect();
        assert_eq!((flaws, found.damage), (expected, None), "{:?}", Bytes(text));
        assert_eq!(found.rows[at].original.0, line.trim_ascii());
    }
}

#[test]
fn a_stray_first_line_costs_one_record() {
    for first in ["[INFO] started", "[1,2]", "{", "{\"a\":[", "\"a\":1}", "id,name", "null", "}"] {
        let text = format!("{first}\n{{\"a\":1}}\n");
        assert_eq!(values(text, &scalars(&["a"])), ["bad", "1"], "{first}");
    }
}

#[test]
fn spoiled_elements_never_take_their_neighbours_quietly() {
    let (mut rng, layout) = (Rng::with_seed(15), scalars(&["id"]));
    for _ in 0..cases(2000) {
        // The same mistake twice can balance, as a lost quote does.
        let (bad, good) = (spoiled(&mut rng), &b"{\"id\":1}"[..]);
        let elements =
            [good, &bad, good, good, &bad, good].join(pick(&mut rng, &[&b","[..], b",\n"]));
        let text = [b"[", &elements[..], b"]"].concat();
        let found = read_at(&text, &layout, [1]);
        let good = found.rows.iter().filter(|row| row.flaw.is_none() && row.show() == "1").count();
        assert!(found.damage.is_some() || good == 4, "{:?}", Bytes(text));
    }
}

#[test]
fn a_balanced_element_costs_only_itself() {
    let text = "[{\"a\":1}, {\"a\":tru}, 7, null, [{}], \"x\",\n{\"a\":\"x\ny\"}, {\"a\":2}]";
    assert_eq!(values(text, &scalars(&["a"])).join(" "), "1 bad bad bad bad bad bad 2");
}

#[test]
fn a_file_cut_off_within_a_value_is_an_error() {
    let mut rng = Rng::with_seed(16);
    for case in 0..cases(12) {
        let shape = [Shape::Lines, Shape::BackToBack, Shape::Array, Shape::Root][case % 4];
        let File { text, layout, rows } = random_file(&mut rng, shape, 3);
        for len in 1..text.len() {
            let text = &text.as_bytes()[..len];
            let mut stream = serde_json::Deserializer::from_slice(text).into_iter::<&RawValue>();
            let (is_cut, found) = (stream.any(|value| value.is_err()), read_at(text, &layout, [1]));
            if is_cut {
                let is_cut_off = matches!(found.damage, Some((_, JsonDamage::CutOff)));
                assert!(is_cut_off, "{:?} {found:?}", Bytes(text.to_vec()));
            }
            assert!(rows.starts_with(&found.rows));
        }
    }
}

#[test]
fn damage_is_named_with_its_line() {
    use JsonMistake::*;
    for (text, line, mistake) in [
        ("[{\"a\":1}\n{\"a\":2}]", 2, CommaOrBracket),
        ("[{\"a\":1},\n,{\"a\":2}]", 2, Value),
        ("[{\"a\":1},\n{\"a\":2,\n{\"a\":3}]", 3, Key),
        ("[{\"a\":\"5\" nail\"},\n{\"a\":2},\n{\"a\":\"6\" nail\"}]", 1, CommaOrBrace),
        ("[{\"a\":1}]\n\nmore", 3, TextAfter),
        ("[{\"a\":1}\n// last\n]", 2, Comment),
        ("{\n\"a\":1\n}\n}\n", 4, Value),
    ] {
        let damage = read(text, &scalars(&["a"])).damage;
        assert_eq!(damage, Some((line, JsonDamage::Invalid(mistake))), "{text}");
    }
    for (text, message) in [
        (r#"{"x":1,"y":[]}"#, "no d (the keys there: x, y)"),
        (r#"{"d":null}"#, "neither an array nor an object"),
        (r#"{"d":[],"d":[]}"#, "has d twice"),
        (r#"{"d":[],"e":[1,]}"#, "comma before the closing"),
        (r#"{"e":tru,"d":[]}"#, "expected a value"),
        ("", "no d"),
    ] {
        let damage = read(text, &rooted("d", &["a"])).damage.unwrap().1.to_string();
        assert!(damage.contains(message), "{text}: {damage}");
    }
}

#[test]
fn a_bad_record_names_its_mistake_and_place() {
    for (text, message) in [
        (r#"{"a":1,}"#, "byte 8 of the record: a comma before the closing bracket"),
        (r#"{"a":-Infinity}"#, "NaN or Infinity"),
        (r#"{"a":1} // one"#, "a comment"),
        (r#"{'a':1}"#, "key in double quotes"),
        (r#"{"a":007}"#, "malformed number"),
        (r#"{"a":"C:\Users"}"#, "backslash"),
        (r#"{"a":1,"a":2}"#, "repeated"),
        (r#""a""#, "not a JSON object"),
    ] {
        let flaw = flaw(format!("{text}\n"), &scalars(&["a"])).unwrap().to_string();
        assert!(flaw.contains(message), "{text}: {flaw}");
    }
    let in_field = |field| Some(Flaw::InvalidBytes { field });
    assert_eq!(flaw(b"{\"a\":\"\xE9\"}", &scalars(&["a"])), in_field(Some(0)));
    assert_eq!(flaw(b"{\"b\":\"\xE9\"}", &scalars(&["a"])), in_field(None));
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |depth| format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    assert_eq!(flaw(nested(MAX_JSON_DEPTH), &scalars(&["a.0.0"])), None);
    for depth in [MAX_JSON_DEPTH + 1, 100_000] {
        let flaw = flaw(nested(depth), &scalars(&["a.0.0"])).unwrap();
        assert!(flaw.to_string().contains("256 levels"));
        let damage = read(nested(depth), &rooted("d", &["a"])).damage;
        assert_eq!(damage, Some((1, JsonDamage::Invalid(JsonMistake::TooDeep))));
    }
}
