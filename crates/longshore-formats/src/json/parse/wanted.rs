//! The wanted fields as a tree of keys, and the keys that were met and are not in it.

use std::collections::HashMap;
use std::sync::RwLock;

use crate::json::path::shown_key;
use crate::{JsonLayout, JsonPath, JsonRendering};

/// The most unmatched keys that are kept.
const MAX_UNMATCHED: usize = 100;

/// The node of the record itself.
pub(super) const RECORD: usize = 0;

/// A name without what people vary: letter case, padding, and spaces or hyphens for underscores.
pub fn fold_name(name: &str) -> String {
    let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let words = name.split(|c: char| c.is_whitespace() || c == '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

pub(super) struct Wanted {
    pub layout: JsonLayout,
    pub nodes: Vec<Node>,
    /// Each field's node.
    pub fields: Vec<(usize, JsonRendering)>,
    unmatched: RwLock<Vec<JsonPath>>,
}

/// A value that is wanted, or that holds one that is.
#[derive(Default)]
pub(super) struct Node {
    steps: Vec<String>,
    pub children: Vec<usize>,
    /// The children that are also array indexes, with their indexes.
    pub elements: Vec<(usize, usize)>,
    by_folded_key: HashMap<String, Vec<usize>>,
    /// The first field that needs it.
    pub field: usize,
    /// Whether it is a field or inside one, so that none of its keys is lost.
    is_taken_whole: bool,
    is_named: bool,
    is_on_path: bool,
}

/// How well a key fits a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    None,
    Folded,
    Exact,
}

impl Wanted {
    pub fn new(layout: &JsonLayout) -> Wanted {
        let mut wanted = Wanted {
            layout: layout.clone(),
            nodes: vec![Node::default()],
            fields: Vec::new(),
            unmatched: RwLock::default(),
        };
        for (index, field) in layout.fields.iter().enumerate() {
            let mut node = RECORD;
            for step in &field.path.steps {
                node = wanted.child(node, step, index);
                wanted.nodes[node].is_named |= field.path.is_name;
                wanted.nodes[node].is_on_path |= !field.path.is_name;
            }
            wanted.nodes[node].is_taken_whole = true;
            wanted.fields.push((node, field.rendering));
        }
        // Children come after their parents.
        for parent in 0..wanted.nodes.len() {
            for child in wanted.nodes[parent].children.clone() {
                wanted.nodes[child].is_taken_whole |= wanted.nodes[parent].is_taken_whole;
            }
        }
        wanted
    }

    fn child(&mut self, parent: usize, key: &String, field: usize) -> usize {
        let folded = fold_name(key);
        let mut alike = self.nodes[parent].by_folded_key.get(&folded).into_iter().flatten();
        if let Some(&known) = alike.find(|&&node| self.nodes[node].steps.last() == Some(key)) {
            return known;
        }
        let child = self.nodes.len();
        let parent = &mut self.nodes[parent];
        parent.children.push(child);
        parent.elements.extend(key.parse().ok().map(|index| (index, child)));
        parent.by_folded_key.entry(folded).or_default().push(child);
        let steps = [&parent.steps[..], std::slice::from_ref(key)].concat();
        self.nodes.push(Node { steps, field, ..Node::default() });
        child
    }

    /// The children of `parent` that take the value of `key`.
    pub fn matches(&self, parent: usize, key: &str) -> Box<[(usize, Fit)]> {
        let Some(alike) = self.nodes[parent].by_folded_key.get(&fold_name(key)) else {
            return Box::default();
        };
        let fit = |&index: &usize| {
            let node = &self.nodes[index];
            // Two columns, or two paths, that differ only in spelling must mean different keys.
            let is_rival = |&other: &usize| {
                let Node { is_named, is_on_path, .. } = self.nodes[other];
                other != index && (is_named && node.is_named || is_on_path && node.is_on_path)
            };
            match node.steps.last() {
                Some(own) if own == key => Some((index, Fit::Exact)),
                _ => (!alike.iter().any(is_rival)).then_some((index, Fit::Folded)),
            }
        };
        alike.iter().filter_map(fit).collect()
    }

    /// Notes that no field takes the value of `key` in `parent`.
    pub fn note_unmatched(&self, parent: usize, key: &str) {
        let parent = &self.nodes[parent];
        let is_full = self.unmatched.read().is_ok_and(|known| known.len() >= MAX_UNMATCHED);
        if is_full || parent.is_taken_whole {
            return;
        }
        let path = JsonPath::of(&[&parent.steps[..], &[shown_key(key)]].concat());
        let mut known = self.unmatched.write().expect("nothing panics under this lock");
        if known.len() < MAX_UNMATCHED && !known.contains(&path) {
            known.push(path);
        }
    }

    pub fn unmatched_keys(&self) -> Vec<JsonPath> {
        self.unmatched.read().expect("nothing panics under this lock").clone()
    }
}
