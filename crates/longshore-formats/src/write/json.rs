//! Writing each row as a JSON object.

use std::io::Write;

use super::{Column, Kind, Obstacle, Unwritable, fields};

#[derive(Clone)]
pub(super) struct Writer {
    /// Each column's key, with all that goes between its value and the one before.
    columns: Vec<(Vec<u8>, Kind)>,
    array: bool,
    eol: Vec<u8>,
    lossy: bool,
    scratch: Vec<u8>,
    element: Vec<u8>,
}

impl Writer {
    pub fn new(array: bool, eol: &[u8], columns: &[Column], lossy: bool) -> Result<Writer, String> {
        if !matches!(eol, b"\n" | b"\r\n") {
            return Err("JSON's line end is lf or crlf".into());
        }
        let mut keyed = Vec::new();
        for (index, Column { name, kind }) in columns.iter().enumerate() {
            if columns[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(format!("two columns are named {name:?}; give each its own with AS"));
            }
            let mut key = match (index, array) {
                (0, true) => [b",", eol, b"{"].concat(),
                (0, false) => b"{".to_vec(),
                _ => b",".to_vec(),
            };
            string(name.as_bytes(), &mut key);
            key.push(b':');
            keyed.push((key, kind.clone()));
        }
        let (scratch, element) = Default::default();
        Ok(Writer { columns: keyed, array, eol: eol.into(), lossy, scratch, element })
    }

    pub fn eol(&self) -> &[u8] {
        &self.eol
    }

    /// What opens a file, joins a row to the one before, and closes the file.
    pub fn brackets(&self) -> [Vec<u8>; 3] {
        match self.array {
            true => [b"[".into(), b",".into(), [&self.eol[..], b"]", &self.eol].concat()],
            false => Default::default(),
        }
    }

    pub fn row(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<(), Unwritable> {
        fields::split(line, [b'\\'], |column, span, has_escapes| {
            let (key, kind) = &self.columns[column];
            out.extend_from_slice(key);
            match (fields::value(&line[span], has_escapes, &mut self.scratch), kind) {
                (None, _) => out.extend_from_slice(b"null"),
                (Some(value), Kind::Json) => {
                    let breaks = |byte: &u8| matches!(byte, b'\n' | b'\r');
                    let splits_line = !self.array && has_escapes && value.iter().any(breaks);
                    let bare = value.trim_ascii();
                    match bare {
                        b"null" if !self.lossy => return Err(Obstacle::JsonNull.at(column)),
                        _ if (splits_line || bare.len() < value.len()) && !self.lossy => {
                            return Err(Obstacle::JsonSpacing.at(column));
                        }
                        _ if splits_line => out.extend(bare.iter().filter(|byte| !breaks(byte))),
                        _ => out.extend_from_slice(bare),
                    }
                }
                // An array that does not start at 1 has its bounds first, and stays a string.
                (Some(value @ [b'{', ..]), Kind::Array(kind)) => {
                    array(value, kind, &mut self.element, out);
                }
                (Some(value), kind) => scalar(value, kind, out),
            }
            Ok(())
        })?;
        out.push(b'}');
        if !self.array {
            out.extend_from_slice(&self.eol);
        }
        Ok(())
    }
}

#[inline]
fn scalar(value: &[u8], kind: &Kind, out: &mut Vec<u8>) {
    match (kind, value) {
        // JSON has no number for NaN or Infinity.
        (Kind::Number, [.., b'0'..=b'9']) => out.extend_from_slice(value),
        (Kind::Bool, b"t") => out.extend_from_slice(b"true"),
        (Kind::Bool, b"f") => out.extend_from_slice(b"false"),
        _ => string(value, out),
    }
}

/// Rewrites an array as the server prints it.
fn array(mut rest: &[u8], kind: &Kind, element: &mut Vec<u8>, out: &mut Vec<u8>) {
    while let [first, after @ ..] = rest {
        let mut after = after;
        match first {
            b'{' => out.push(b'['),
            b'}' => out.push(b']'),
            b',' => out.push(b','),
            b'"' => {
                element.clear();
                while let [b'\\', byte, more @ ..] | [byte @ (..=b'!' | b'#'..), more @ ..] = after
                {
                    element.push(*byte);
                    after = more;
                }
                after = after.get(1..).unwrap_or_default();
                scalar(element, kind, out);
            }
            _ => {
                let len = memchr::memchr2(b',', b'}', rest).unwrap_or(rest.len());
                match &rest[..len] {
                    b"NULL" => out.extend_from_slice(b"null"),
                    bare => scalar(bare, kind, out),
                }
                after = &rest[len..];
            }
        }
        rest = after;
    }
}

#[inline]
fn string(mut text: &[u8], out: &mut Vec<u8>) {
    let is_special = |byte: &u8| (*byte < b' ') | (*byte == b'"') | (*byte == b'\\');
    out.push(b'"');
    // A search that cannot end early is done many bytes at a time.
    if text.iter().fold(false, |any, byte| any | is_special(byte)) {
        while let Some(at) = text.iter().position(is_special) {
            out.extend_from_slice(&text[..at]);
            match text[at] {
                b'\n' => out.extend_from_slice(b"\\n"),
                b'\r' => out.extend_from_slice(b"\\r"),
                b'\t' => out.extend_from_slice(b"\\t"),
                byte @ (b'"' | b'\\') => out.extend([b'\\', byte]),
                byte => write!(out, "\\u{byte:04x}").expect("a vector takes all"),
            }
            text = &text[at + 1..];
        }
    }
    out.extend_from_slice(text);
    out.push(b'"');
}
