//! Names, characters and paths as a control file writes them.

use std::env;

use crate::jobfile::keys::quote_name;

/// The column that SQL would take the name for.
pub fn identifier(written: &str) -> String {
    let written = written.trim();
    match written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => written.to_ascii_lowercase(),
    }
}

/// The column that this SQL reads, if it is nothing but a name.
pub fn sole_identifier(sql: &str) -> Option<String> {
    let (sql, name) = (sql.trim(), identifier(sql));
    let is_word = sql.chars().all(|c| c.is_alphanumeric() || c == '_');
    (is_word || sql == format!("\"{}\"", name.replace('"', "\"\""))).then_some(name)
}

/// A name as the job's options write it, where a bare `-` is no name.
pub fn in_option(name: &str) -> String {
    if name == "-" { "\"-\"".into() } else { quote_name(name) }
}

pub fn name_list(written: &[&str]) -> String {
    written.iter().map(|name| in_option(&identifier(name))).collect::<Vec<_>>().join(",")
}

/// One ASCII character, or an escape that stands for one byte, perhaps inside `E'…'`.
pub fn character(written: &str) -> Option<u8> {
    let inner = written.strip_prefix("E'").and_then(|rest| rest.strip_suffix('\''));
    let written = inner.unwrap_or(written);
    let number = |digits: &str, radix| {
        let is_digits = digits.chars().all(|c| c.is_digit(radix));
        u8::from_str_radix(digits, radix).ok().filter(|_| is_digits)
    };
    match *written.as_bytes() {
        [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"')] => Some(byte),
        [b'\\', b'0'..=b'7', ..] if written.len() <= 4 => number(&written[1..], 8),
        [b'\\', letter] => b"abtnvfr".iter().position(|it| *it == letter).map(|at| 7 + at as u8),
        [b'\\', b'x', _, _] => number(&written[2..], 16),
        [b'\\', b'u', _, _, _, _] => number(&written[2..], 16).filter(u8::is_ascii),
        _ => None,
    }
}

/// A byte as the job's options write it.
pub fn in_separator(byte: u8) -> String {
    match byte {
        b'\t' => "\\t".into(),
        _ if byte.is_ascii_graphic() => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    }
}

/// Expands `$NAME` and `${NAME}`, as gpload's shell does. Nothing else in a path is special.
pub fn with_variables(path: &str) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), path);
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (name, following) =
            braced.unwrap_or(after.split_at(after.find(|c| !is_in_name(c)).unwrap_or(after.len())));
        if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_in_name) {
            // An unset variable would turn $INBOX/* into /*.
            expanded += &env::var(name).map_err(|_| format!("uses ${name}, which is not set"))?;
            rest = following;
        } else {
            expanded += "$";
            rest = after;
        }
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_is_itself_or_one_escape() {
        for (written, byte) in [
            ("\t", 9),
            (r"\t", 9),
            (r"E'\t'", 9),
            (r"E'\x1c'", 0x1c),
            (r"\u001c", 0x1c),
            (r"E'\001'", 1),
            (r"E'\''", b'\''),
            (r"\", b'\\'),
            (r"\\", b'\\'),
            ("E'|'", b'|'),
            ("E", b'E'),
        ] {
            assert_eq!(character(written), Some(byte), "{written}");
        }
        for written in ["", "||", "off", "é", r"\q", r"\x1", r"\x+1", r"\u00e9", r"\400", r"\xé"]
        {
            assert_eq!(character(written), None, "{written}");
        }
    }
}
