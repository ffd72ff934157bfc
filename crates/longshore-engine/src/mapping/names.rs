//! Matching the names in headers and options to targets.

use std::collections::HashMap;

use longshore_formats::fold_name as fold;

/// The targets' names, of which the first are the table's columns.
pub(crate) struct Names {
    names: Vec<String>,
    columns: usize,
    exact: HashMap<String, usize>,
    /// `None` where two columns fold alike, so that only an exact match can choose.
    folded: HashMap<String, Option<usize>>,
}

impl Names {
    pub fn new(names: Vec<String>, columns: usize) -> Names {
        let exact = names.iter().cloned().zip(0..).collect();
        let mut folded = HashMap::new();
        for (index, name) in names.iter().enumerate() {
            let known = folded.entry(fold(name)).or_insert(Some(index));
            if *known != Some(index) && index < columns {
                *known = None;
            }
        }
        Names { names, columns, exact, folded }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn get(&self, index: usize) -> &str {
        &self.names[index]
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.folded.get(&fold(name))?)
    }

    /// ` (did you mean "x"?)` when a column's name is close, or else nothing.
    pub fn suggest(&self, name: &str) -> String {
        let name: String = fold(name).chars().take(200).collect();
        let scored = self.names[..self.columns]
            .iter()
            .map(|known| (strsim::jaro_winkler(&name, &fold(known)), known));
        let nearest = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map_or(String::new(), |(_, known)| format!(" (did you mean {known:?}?)"))
    }
}
