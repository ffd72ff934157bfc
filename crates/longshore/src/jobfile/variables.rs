//! `${VARIABLE}` inside a value.

use std::env::{self, VarError};
use std::path::Path;

/// Expands the variables of a value written in `file`. What they hold is not expanded again.
pub fn expand(text: &str, file: &Path) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded += "{";
            rest = after;
            continue;
        }
        const FORMS: &str =
            "write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${";
        let (inside, after) = after.split_once('}').ok_or(FORMS)?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name || inside.contains("${") {
            return Err(FORMS.into());
        }
        expanded += &match (look_up(name, file), default) {
            (Ok(value), _) if default.is_none() || !value.is_empty() => value,
            (Err(VarError::NotUnicode(_)), _) => return Err(format!("${{{name}}} is not UTF-8")),
            (_, Some(default)) => default.into(),
            (_, None) => return Err(format!("the environment variable {name} is not set")),
        };
        rest = after;
    }
    Ok(expanded + rest)
}

/// The text that expands to `text`.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

fn look_up(name: &str, file: &Path) -> Result<String, VarError> {
    if name != "JOB_DIR" {
        return env::var(name);
    }
    let file = std::path::absolute(file).map_err(|_| VarError::NotPresent)?;
    let folder = file.parent().ok_or(VarError::NotPresent)?;
    folder.to_str().map(String::from).ok_or_else(|| VarError::NotUnicode(folder.into()))
}
