//! Random JSON, and what `serde_json` finds in it.

use std::collections::HashMap;

use fastrand::Rng;
use longshore_formats::*;
use serde_json::value::RawValue;

use super::field;
use crate::harness::{Bytes, Row, pick};

/// Writes JSON with one of `spaces` between any two tokens.
pub struct Writer<'a> {
    pub rng: &'a mut Rng,
    pub spaces: &'a [&'a str],
}

impl Writer<'_> {
    pub fn space(&mut self) -> &str {
        pick(self.rng, self.spaces)
    }

    pub fn padded(&mut self, text: &str) -> String {
        self.space().to_owned() + text + self.space()
    }

    pub fn object(&mut self, depth: usize) -> String {
        let mut keys = ["a", r"\u0062", "n", "", r#"}\""#, "a key that is longer than 32 bytes"];
        if self.rng.u8(..4) == 0 {
            self.rng.shuffle(&mut keys);
        }
        let mut members = Vec::new();
        for key in keys {
            if self.rng.u8(..3) > 0 {
                let (key, value) = (self.padded(&format!("\"{key}\"")), self.value(depth));
                members.push(format!("{key}:{}", self.padded(&value)));
            }
        }
        format!("{{{}{}}}", members.join(","), self.space())
    }

    pub fn value(&mut self, depth: usize) -> String {
        let words = "null true false 0 -0 7 -12.50 1e5 1.5E-300 2e+2 0.10000000000000000000001 \
                     123456789012345678901234567890123456789012";
        let pieces = r#"x|é|😀| |\"|\\|\/|\b\f\n\r\t|\u00e9|\uD83D\ude00|{|}|[|]|,|:|sixteen bytes and more"#;
        match self.rng.u8(..if depth == 0 { 4 } else { 6 }) {
            0 | 1 => pick(self.rng, &words.split(' ').collect::<Vec<_>>()).into(),
            2 | 3 => {
                let pieces: Vec<_> = pieces.split('|').collect();
                let text: String = (0..self.rng.u8(..8)).map(|_| pick(self.rng, &pieces)).collect();
                format!("\"{text}\"")
            }
            4 => self.object(depth - 1),
            _ => {
                let values: Vec<_> = (0..self.rng.u8(..4)).map(|_| self.value(depth - 1)).collect();
                let values: Vec<_> = values.iter().map(|value| self.padded(value)).collect();
                format!("[{}{}]", values.join(","), self.space())
            }
        }
    }
}

pub fn random_fields(rng: &mut Rng) -> Vec<(&'static str, JsonRendering)> {
    let paths =
        ["a", "b", "n", "n.a", "n.n.b", "n.0", "a.1.b", "a key that is longer than 32 bytes"];
    let renderings = [JsonRendering::Scalar, JsonRendering::Json];
    (0..rng.usize(1..6)).map(|_| (pick(rng, &paths), pick(rng, &renderings))).collect()
}

pub fn layout(fields: &[(&str, JsonRendering)]) -> JsonLayout {
    let fields = fields.iter().map(|&(path, rendering)| field(path, rendering)).collect();
    JsonLayout { fields, ..JsonLayout::default() }
}

fn child<'a>(json: &'a str, step: &str) -> Option<&'a str> {
    let child = match step.parse::<usize>() {
        Ok(index) => *serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(index)?,
        Err(_) => *serde_json::from_str::<HashMap<String, &RawValue>>(json).ok()?.get(step)?,
    };
    Some(child.get())
}

pub fn plain_field(json: &str, path: &str, rendering: JsonRendering) -> (Bytes, FieldKind) {
    let (text, kind) = match path.split('.').try_fold(json, child) {
        None => (String::new(), FieldKind::Absent),
        Some("null") => ("null".into(), FieldKind::Null),
        Some(value) if value.starts_with('"') && rendering == JsonRendering::Scalar => {
            (serde_json::from_str(value).unwrap(), FieldKind::Quoted)
        }
        Some(value) => (value.into(), FieldKind::Plain),
    };
    (Bytes(text.into()), kind)
}

pub fn plain_row(record: &str, line: u64, fields: &[(&str, JsonRendering)]) -> Row {
    let fields = fields.iter().map(|&(path, rendering)| plain_field(record, path, rendering));
    Row { line, original: Bytes(record.into()), fields: fields.collect(), flaw: None }
}
