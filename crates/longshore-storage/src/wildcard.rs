//! Shell wildcards, as regular expressions over characters, so that `?` matches `表` too.

use std::str::Chars;

use regex::Regex;

use crate::Error;

pub(crate) fn has_wildcards(text: &str) -> bool {
    text.contains(['*', '?', '[', '{', '\\'])
}

/// An expression that matches the whole of what the wildcard matches.
pub(crate) fn compile(wildcard: &str) -> Result<Regex, Error> {
    let invalid =
        |reason: &str| Error::BadPattern { pattern: wildcard.into(), reason: reason.into() };
    let expression = translate(wildcard).map_err(invalid)?;
    Regex::new(&format!("^(?s:{expression})$"))
        .map_err(|_| invalid("it is too large or too deeply nested"))
}

fn translate(wildcard: &str) -> Result<String, &'static str> {
    let mut expression = String::new();
    let mut open_braces = 0;
    let mut rest = wildcard.chars();
    while let Some(character) = rest.next() {
        let starts_name = expression.is_empty() || expression.ends_with('/');
        match character {
            '*' if starts_name && rest.as_str().starts_with("*/") => {
                rest.nth(1);
                expression += "(?:.*/)?";
            }
            '*' if starts_name && rest.as_str() == "*" => expression += ".*",
            '*' => expression += "[^/]*",
            '?' => expression += "[^/]",
            '[' => expression += &translate_class(&mut rest)?,
            '{' => {
                open_braces += 1;
                expression += "(?:";
            }
            ',' if open_braces > 0 => expression += "|",
            '}' if open_braces > 0 => {
                open_braces -= 1;
                expression += ")";
            }
            '\\' => expression += &literal(rest.next().ok_or("it ends in a backslash")?),
            _ => expression += &literal(character),
        }
    }
    if open_braces > 0 {
        return Err("a { is not closed before the end of the name; write \\{ for the character");
    }
    Ok(expression)
}

/// Takes the text after a `[`, up to its `]`.
fn translate_class(rest: &mut Chars) -> Result<String, &'static str> {
    const UNCLOSED: &str = "a [ is not closed; write \\[ for the character";
    let mut class = String::from("[");
    if rest.as_str().starts_with(['!', '^']) {
        rest.next();
        class += "^/";
    }
    // A ] in the first place is a member.
    let mut member = rest.next().ok_or(UNCLOSED)?;
    loop {
        if member == '[' && rest.as_str().starts_with(':') {
            return Err("named classes are not known; write a range such as [0-9]");
        }
        class += &literal(member);
        if rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]") {
            let last = rest.nth(1).ok_or(UNCLOSED)?;
            if last < member {
                return Err("a range runs backwards");
            }
            class += &format!("-{}", literal(last));
        }
        member = rest.next().ok_or(UNCLOSED)?;
        if member == ']' {
            return Ok(class + "]");
        }
    }
}

fn literal(character: char) -> String {
    regex::escape(character.encode_utf8(&mut [0; 4]))
}

#[cfg(test)]
mod tests {
    use super::compile;

    #[test]
    fn wildcards_match_as_in_a_shell() {
        let cases: &[(&str, &[&str], &[&str])] = &[
            ("*.csv", &["a.csv", "a\nb.csv"], &["a.csv.bak", "acsv", "d/a.csv", "a.CSV"]),
            ("报?.csv", &["报表.csv"], &["报.csv", "报表表.csv"]),
            ("[甲乙a-c]", &["甲", "b"], &["丙", "d", "-"]),
            ("[!0-9]", &["a", "!"], &["5", "/"]),
            ("[]a-]", &["]", "a", "-"], &["b"]),
            ("[a&&b]", &["a", "&"], &["c"]),
            ("{a,b{1,}}.x", &["a.x", "b1.x", "b.x"], &["a1.x", ".x"]),
            ("a,b}(+)", &["a,b}(+)"], &["a"]),
            (r"\*\[", &["*["], &["a["]),
            ("**/x", &["x", "a/b/x"], &["ax"]),
            ("a/**", &["a/b", "a/b/c"], &["b/a"]),
            ("a**b", &["ab", "axb"], &["a/b"]),
        ];
        for (wildcard, matching, others) in cases {
            let expression = compile(wildcard).unwrap();
            assert!(matching.iter().all(|name| expression.is_match(name)), "{wildcard}");
            assert!(!others.iter().any(|name| expression.is_match(name)), "{wildcard}");
        }
    }

    #[test]
    fn malformed_wildcards_are_refused() {
        let deep = "{".repeat(1000) + &"}".repeat(1000);
        for wildcard in ["[", "[a", "[!]", "[a-", "[z-a]", "[[:digit:]]", "{a,b", "a\\", &deep] {
            assert!(compile(wildcard).is_err(), "{wildcard}");
        }
    }
}
