//! Whether jsonb keeps all that a JSON object or array says.

use std::ops::Range;

use memchr::memchr2;

use super::numbers::json_fits_numeric;
use crate::scan::Cursor;

/// The keys of the objects that are open. It is kept between values for its memory.
#[derive(Clone, Default)]
pub(super) struct Keys {
    keys: Vec<Range<usize>>,
    /// Where each open object's keys start.
    starts: Vec<usize>,
}

impl Keys {
    /// jsonb drops all but the last of repeated keys, and refuses NUL, half a surrogate pair and
    /// numbers beyond numeric. `json` is valid.
    pub fn jsonb_keeps(&mut self, json: &[u8]) -> bool {
        self.keys.clear();
        self.starts.clear();
        let (mut at, mut string) = (0, 0..0);
        while let Some(&byte) = json.get(at) {
            at += 1;
            match byte {
                b'{' => self.starts.push(self.keys.len()),
                b'}' if !self.close_object(json) => return false,
                b':' => self.keys.push(string.clone()),
                b'"' => {
                    let Some(length) = storable_string(&json[at..]) else { return false };
                    string = at - 1..at + length;
                    at = string.end;
                }
                b'0'..=b'9' => {
                    let number =
                        Cursor(&json[at - 1..]).take_while(|byte| !b",]} \t\r\n".contains(&byte));
                    if !json_fits_numeric(number) {
                        return false;
                    }
                    at += number.len() - 1;
                }
                _ => {}
            }
        }
        true
    }

    /// Whether the object's keys all differ.
    fn close_object(&mut self, json: &[u8]) -> bool {
        let start = self.starts.pop().unwrap_or(0);
        let (keys, text) = (&mut self.keys[start..], |key: &Range<usize>| &json[key.clone()]);
        let all_differ = if keys.iter().any(|key| text(key).contains(&b'\\')) {
            let unescaped = keys.iter().map(|key| serde_json::from_slice::<String>(text(key)).ok());
            unescaped.collect::<std::collections::HashSet<_>>().len() == keys.len()
        } else {
            keys.sort_unstable_by_key(text);
            keys.windows(2).all(|pair| text(&pair[0]) != text(&pair[1]))
        };
        self.keys.truncate(start);
        all_differ
    }
}

/// The length of a string's rest, closing quote included, if its escapes spell characters.
fn storable_string(rest: &[u8]) -> Option<usize> {
    let unit = |at: usize| {
        let digits = rest.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    loop {
        at += memchr2(b'"', b'\\', rest.get(at..)?)?;
        at += match unit(at) {
            _ if rest[at] == b'"' => return Some(at + 1),
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => 12,
            Some(0 | 0xd800..=0xdfff) => return None,
            _ => 2,
        };
    }
}
