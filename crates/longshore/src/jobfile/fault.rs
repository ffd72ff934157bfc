//! Places in job files, and what is wrong there.

use std::fmt::{self, Display};
use std::path::Path;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Place {
    pub file: Rc<Path>,
    pub line: usize,
}

/// A message for the user, which says where.
pub type Fault = String;

impl Place {
    pub fn fault(&self, problem: impl Display) -> Fault {
        format!("{self}: {problem}")
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.file.display(), self.line)
    }
}

/// A key without what people vary: letter case, and underscores for hyphens.
pub fn fold(key: &str) -> String {
    key.to_ascii_lowercase().replace('_', "-")
}

/// Says that `key` is no `kind` of key, and names the nearest of the `known` ones.
pub fn unknown_key(key: &str, kind: &str, known: impl IntoIterator<Item = String>) -> String {
    // A key run together with its value may hold a password, so only its first word is shown.
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let word: String = key.chars().take_while(|c| is_word(*c)).take(60).collect();
    let folded = fold(word.trim_start_matches('-'));
    let closeness = |name: &String| {
        let name = fold(name);
        strsim::jaro_winkler(&folded, &name)
            + strsim::normalized_damerau_levenshtein(&folded, &name)
    };
    let nearest = known.into_iter().max_by(|a, b| closeness(a).total_cmp(&closeness(b)));
    let nearest = nearest.unwrap_or_default();
    match key[word.len()..].chars().next() {
        None => format!("{word:?} is not {kind}; the nearest is {nearest:?}"),
        Some('<') if key == "<<" => "YAML's merge key << is not supported; use extends".into(),
        Some(':' | '=') => {
            format!("write {word:?} and its value as \"key: value\", with the space")
        }
        Some(odd) if word.is_empty() => {
            format!("a key starts with the character {odd:?}; indent with ordinary spaces")
        }
        Some(odd) => format!("a key has {odd:?} after {word:?}; the nearest is {nearest:?}"),
    }
}
