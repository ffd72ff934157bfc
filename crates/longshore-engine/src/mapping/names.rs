//! Matching the names in headers and options to targets.

use std::collections::HashMap;

use longshore_formats::fold_name as fold;

use crate::survey::naming;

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

    /// By the name itself, or by the one that a table made from such a header has for it.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.find_key(name).or_else(|| self.exact.get(&naming::usable(name)).copied())
    }

    /// As JSON's keys are matched.
    pub fn find_key(&self, name: &str) -> Option<usize> {
        let folded = || self.exact.get(&self.names[(*self.folded.get(&fold(name))?)?]);
        self.exact.get(name).or_else(folded).copied()
    }

    /// Like `find`, which gives the field where a field and a column are apart and share the name.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        let found = self.find(name)?;
        self.names.iter().position(|known| *known == self.names[found])
    }

    /// The target of each cell. Empty and repeated ones match a table made from such a header.
    pub fn in_header(&self, cells: &[String]) -> Vec<Option<usize>> {
        let found: Vec<_> = cells.iter().map(|cell| self.find(cell)).collect();
        let mut times = vec![0usize; self.len()];
        found.iter().flatten().for_each(|&target| times[target] += 1);
        let is_clear = |target: &Option<usize>| target.is_some_and(|target| times[target] == 1);
        if found.iter().all(is_clear) {
            return found;
        }
        let pairs = found.iter().zip(naming::of_header(cells));
        let settle = |(target, made): (&Option<usize>, String)| {
            self.exact.get(&made).copied().filter(|_| !is_clear(target)).or(*target)
        };
        pairs.map(settle).collect()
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
