//! Finding the source fields that a SQL expression may read.

/// The identifiers in `sql`, as the server would fold them, except the names of called functions.
/// Key words are among them, which is harmless: a word matters only if a field has its name.
pub fn words(sql: &str) -> Vec<String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let mut words = Vec::new();
    let mut rest = sql;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' | '"' => quoted_length(rest, first),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        if first == '"' {
            words.push(token[1..].strip_suffix('"').unwrap_or("").replace("\"\"", "\""));
        } else if (first.is_alphabetic() || first == '_') && !after.starts_with('(') {
            words.push(token.to_ascii_lowercase());
        }
        rest = after;
    }
    words.retain(|word| !word.is_empty());
    words
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut end = 0;
    while text[end..].starts_with(quote) {
        end = text[end + 1..].find(quote).map_or(text.len(), |at| end + at + 2);
    }
    end
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_leave_out_strings_numbers_and_functions() {
        let words = super::words(r#"upper(Name) || 'it''s qty' || "Net ""x""" * 1e3"#);
        assert_eq!(words, ["name", r#"Net "x""#]);
    }
}
