//! Dotted paths to values.

use std::fmt;
use std::str::FromStr;

/// The most steps in a path.
const MAX_STEPS: usize = 64;

/// The keys and array indexes that lead to a value.
///
/// It is written `user.tags.0` or `user.tags[0]`. A key that holds a dot or a bracket goes in
/// double quotes, and a backslash protects any one character. `.` is the whole value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonPath {
    pub(super) steps: Vec<String>,
    /// Whether this is a column's name, and was not written as a path.
    pub(super) is_name: bool,
}

/// Why text is not a [`JsonPath`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonPathError {
    /// It breaks the syntax.
    #[error("write a path as user.name or tags[0], and a key that holds a dot as \"a.b\"")]
    Malformed,
    /// It has `[*]` or `[]`.
    #[error("a path leads to one value, so it takes an index such as [0] and no wildcard")]
    Wildcard,
    /// It is too deep.
    #[error("a path has at most {MAX_STEPS} steps")]
    TooLong,
}

impl JsonPath {
    /// The one key with this name, whatever characters it holds.
    pub fn name(name: &str) -> JsonPath {
        JsonPath { steps: vec![name.to_owned()], is_name: true }
    }

    pub(super) fn of(steps: &[String]) -> JsonPath {
        JsonPath { steps: steps.to_vec(), is_name: false }
    }

    /// Whether it leads to `other`, or to something inside it.
    pub fn starts_with(&self, other: &JsonPath) -> bool {
        self.steps.starts_with(&other.steps)
    }
}

impl FromStr for JsonPath {
    type Err = JsonPathError;

    fn from_str(text: &str) -> Result<JsonPath, JsonPathError> {
        if text == "." {
            return Ok(JsonPath::default());
        }
        let (mut steps, mut rest) = (Vec::new(), text.strip_prefix('.').unwrap_or(text));
        loop {
            if rest.starts_with("[*]") || rest.starts_with("[]") {
                return Err(JsonPathError::Wildcard);
            }
            let step = match rest.strip_prefix('[') {
                Some(inner) => {
                    read_step(inner).and_then(|(step, rest)| Some((step, rest.strip_prefix(']')?)))
                }
                None => read_step(rest),
            };
            let (step, after) = step.ok_or(JsonPathError::Malformed)?;
            steps.push(step);
            rest = match after.chars().next() {
                _ if steps.len() > MAX_STEPS => return Err(JsonPathError::TooLong),
                None => return Ok(JsonPath { steps, is_name: false }),
                Some('.') => &after[1..],
                Some('[') => after,
                Some(_) => return Err(JsonPathError::Malformed),
            };
        }
    }
}

/// The step that `text` starts with, and what follows it.
fn read_step(text: &str) -> Option<(String, &str)> {
    let quoted = text.strip_prefix('"');
    let (mut step, mut chars) = (String::new(), quoted.unwrap_or(text).chars());
    loop {
        let rest = chars.as_str();
        match (chars.next(), quoted) {
            (Some('\\'), _) => step.push(chars.next()?),
            (Some('"'), Some(_)) => return Some((step, chars.as_str())),
            (None | Some('.' | '[' | ']'), None) => {
                return (!step.is_empty()).then_some((step, rest));
            }
            (other, _) => step.push(other?),
        }
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.steps.is_empty() {
            return f.write_str(".");
        }
        for (index, step) in self.steps.iter().enumerate() {
            f.write_str(if index > 0 { "." } else { "" })?;
            if step.is_empty() || step == "$" || step.contains(['.', '[', ']', '"', '\\']) {
                write!(f, "\"{}\"", step.replace('\\', "\\\\").replace('"', "\\\""))?;
            } else {
                f.write_str(step)?;
            }
        }
        Ok(())
    }
}

/// A key from a file, made fit for a message.
pub(super) fn shown_key(key: &str) -> String {
    const MOST_CHARS: usize = 80;
    let shown = key.chars().take(MOST_CHARS).map(|c| if c.is_control() { '\u{fffd}' } else { c });
    shown.chain(key.chars().nth(MOST_CHARS).map(|_| '…')).collect()
}
