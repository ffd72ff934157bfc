//! What the start of a source says about its JSON.

use crate::json::balance::Balance;
use crate::json::string::key_text;
use crate::json::syntax::{self, Next, byte, skip_space};
use crate::{Input, JsonLayout, JsonPath, LineEnd, ReadError};

/// The bytes that decide whether an input is JSON lines, and the most if its first value is long.
const SAMPLE: usize = 64 << 10;
const LONGEST_SAMPLE: usize = 16 << 20;

/// How deep and how many roots are looked for.
const ROOT_DEPTH: usize = 8;
const MAX_ROOTS: usize = 16;

/// Whether each record is on one line, and lines are short enough to cut at.
pub(super) fn is_lines(input: &mut Input, layout: &JsonLayout) -> Result<bool, ReadError> {
    let (eol, instructions, mut len) = (layout.eol(), input.instructions, SAMPLE);
    loop {
        let sample = input.peek(len)?;
        let text = &sample[skip_space(sample, 0)..];
        if opens_records(text, eol) {
            return Ok(false);
        }
        let has_line_end = eol.find(text).is_some();
        let is_open = syntax::value(text, 0, 0).is_err_and(|invalid| invalid.may_be_cut(text));
        if sample.len() < len || has_line_end && !is_open {
            return Ok(has_flat_records(text, eol));
        }
        // Objects back to back may never come to a line end.
        let first = Balance::default().len(text, instructions);
        if len >= LONGEST_SAMPLE || first.is_some_and(|first| first < len / 2) {
            return Ok(false);
        }
        len *= 2;
    }
}

/// Whether `text` starts with a bracket that is alone on its line or has an object after it, unlike
/// a stray line such as `[INFO] started`.
fn opens_records(text: &[u8], eol: &LineEnd) -> bool {
    let next = skip_space(text, 1);
    text.starts_with(b"[") && (byte(text, next) == b'{' || eol.find(&text[..next]).is_some())
}

/// Whether no valid record covers several lines, and lines look more like records than like parts.
fn has_flat_records(text: &[u8], eol: &LineEnd) -> bool {
    let (mut at, mut whole, mut listed) = (0, 0, 0);
    let mut parts = usize::from(text.starts_with(b"["));
    while at < text.len() {
        let rest = &text[at..];
        let len = eol.find(rest).map_or(rest.len(), |found| found.end);
        let start = skip_space(&rest[..len], 0);
        let object = (byte(rest, start) == b'{').then(|| syntax::value(rest, start, 0).ok());
        let end = object.flatten().map_or(start, |(end, _)| end);
        let is_in_list = || byte(rest, end) == b',' && looks_like_json(&rest[end + 1..len]);
        match rest[start..len].trim_ascii_end() {
            [b'{', ..] if end > len => return false,
            [b'{', ..] if end < len && is_in_list() => listed += 1,
            [b',', ..] | [.., b'}', b','] => listed += 1,
            [b'{'] | [b'"' | b'}' | b']', ..] => parts += 1,
            [b'{', .., b'}'] => whole += 1,
            _ => {}
        }
        at += len;
    }
    let is_one_cut_record = || syntax::value(text, 0, 0).is_err_and(|e| e.at == text.len());
    !(whole == 0 && is_one_cut_record())
        && parts + listed <= whole
        && (listed == 0 || listed + 1 < whole)
}

/// Whether a sample starts with an object that has a key, or with an array of those.
pub fn looks_like_json(sample: &[u8]) -> bool {
    let mut at = skip_space(sample, 0);
    if byte(sample, at) == b'[' {
        at = skip_space(sample, at + 1);
    }
    byte(sample, at) == b'{' && syntax::key(sample, skip_space(sample, at + 1)).is_ok()
}

/// The arrays of objects, and then the objects, inside the object that a sample starts with. The
/// sample may stop anywhere.
pub fn likely_json_roots(sample: &[u8]) -> Vec<JsonPath> {
    let mut roots =
        Roots { text: sample, steps: Vec::new(), arrays: Vec::new(), objects: Vec::new() };
    let start = skip_space(sample, 0);
    if byte(sample, start) == b'{' {
        roots.search(start);
    }
    [roots.arrays, roots.objects].concat()
}

struct Roots<'a> {
    text: &'a [u8],
    steps: Vec<String>,
    arrays: Vec<JsonPath>,
    objects: Vec<JsonPath>,
}

impl Roots<'_> {
    /// Searches the object at `start`. Returns its end, if it has one.
    fn search(&mut self, start: usize) -> Option<usize> {
        let (text, mut at) = (self.text, start);
        loop {
            let key = match syntax::next(text, at, at == start, b'}').ok()? {
                Next::Item(key) => key,
                Next::End(end) => return Some(end),
            };
            let (key_end, value) = syntax::key(text, key).ok()?;
            self.steps.push(key_text(&text[key..key_end]).into_owned());
            let is_object = byte(text, value) == b'{';
            let alike = if is_object { &mut self.objects } else { &mut self.arrays };
            if looks_like_json(&text[value..]) && alike.len() < MAX_ROOTS {
                alike.push(JsonPath::of(&self.steps));
            }
            at = match is_object && self.steps.len() < ROOT_DEPTH {
                true => self.search(value)?,
                false => syntax::value(text, value, 0).ok()?.0,
            };
            self.steps.pop();
        }
    }
}
