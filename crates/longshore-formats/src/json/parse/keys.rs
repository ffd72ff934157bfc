//! Remembers keys, and which one followed which, so that most are read by one comparison.

use std::collections::HashMap;
use std::ops::Range;

use super::wanted::{Fit, Wanted};
use crate::json::string::key_text;

/// The bytes of a lead that are compared without a loop.
const HEAD: usize = 32;

/// Roughly the most memory for remembered keys, which may be ids that never come again.
const BUDGET: usize = 2 << 20;

/// Stands for any key that is neither wanted nor remembered, and is never recognised.
const UNKNOWN: usize = 0;

/// A key as it was last written.
pub(super) struct Key {
    /// The first bytes of `lead`, and a mask of those that exist.
    head: [u64; HEAD / 8],
    mask: [u64; HEAD / 8],
    /// All the text from the opening brace, or from the end of the value before, up to the value.
    lead: Box<[u8]>,
    /// The key that came next the last time.
    pub next: usize,
    pub use_: Use,
    pub matches: Box<[(usize, Fit)]>,
}

/// What to do with a key's value.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Skip,
    /// Only this node takes it, and nothing inside it is wanted.
    Keep(usize, Fit),
    /// Go through all its matches.
    Other,
}

impl Key {
    fn new(lead: &[u8], use_: Use, matches: Box<[(usize, Fit)]>) -> Key {
        let (mut head, mut mask, len) = ([0; HEAD], [0; HEAD], lead.len().min(HEAD));
        head[..len].copy_from_slice(&lead[..len]);
        mask[..len].fill(0xFF);
        Key {
            head: words(&head),
            mask: words(&mask),
            lead: lead.into(),
            next: UNKNOWN,
            use_,
            matches,
        }
    }

    /// No bytes under an empty mask equal this head.
    fn never() -> Key {
        Key { head: [1; _], ..Key::new(b"", Use::Skip, Box::default()) }
    }

    /// The place of the value, if this key comes at `at`.
    #[inline(always)]
    pub fn value_after(&self, text: &[u8], at: usize) -> Option<usize> {
        let bytes = words(text.get(at..)?.first_chunk()?);
        let differences =
            (0..HEAD / 8).fold(0, |all, i| all | (bytes[i] & self.mask[i]) ^ self.head[i]);
        let is_same =
            differences == 0 && (self.lead.len() <= HEAD || text[at..].starts_with(&self.lead));
        is_same.then_some(at + self.lead.len())
    }
}

#[inline(always)]
fn words(bytes: &[u8; HEAD]) -> [u64; HEAD / 8] {
    std::array::from_fn(|i| u64::from_ne_bytes(bytes.as_chunks().0[i]))
}

pub(super) struct Keys {
    /// [`UNKNOWN`], then for each node one that precedes its first key, then the real ones.
    pub all: Vec<Key>,
    /// For each node.
    by_lead: Vec<HashMap<Box<[u8]>, usize>>,
    size: usize,
}

impl Keys {
    pub fn new(wanted: &Wanted) -> Keys {
        Keys {
            all: (0..=wanted.nodes.len()).map(|_| Key::never()).collect(),
            by_lead: vec![HashMap::new(); wanted.nodes.len()],
            size: 0,
        }
    }

    #[inline]
    pub fn before_first(node: usize) -> usize {
        UNKNOWN + 1 + node
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.size > BUDGET
    }

    /// The key whose quoted name is at `name` in `lead`, which follows `previous` in `node`.
    pub fn learn(
        &mut self,
        wanted: &Wanted,
        (node, previous): (usize, usize),
        lead: &[u8],
        name: Range<usize>,
    ) -> usize {
        let known = self.by_lead[node].get(lead).copied();
        let key = known.unwrap_or_else(|| self.add(wanted, node, lead, &key_text(&lead[name])));
        if previous != UNKNOWN {
            self.all[previous].next = key;
        }
        key
    }

    #[cold]
    fn add(&mut self, wanted: &Wanted, node: usize, lead: &[u8], name: &str) -> usize {
        let matches = wanted.matches(node, name);
        let use_ = match *matches {
            [] => Use::Skip,
            [(node, fit)] if wanted.nodes[node].children.is_empty() => Use::Keep(node, fit),
            _ => Use::Other,
        };
        if matches.is_empty() {
            wanted.note_unmatched(node, name);
            if self.is_full() {
                return UNKNOWN;
            }
        }
        self.size += size_of::<Key>() + 2 * lead.len();
        self.by_lead[node].insert(lead.into(), self.all.len());
        self.all.push(Key::new(lead, use_, matches));
        self.all.len() - 1
    }
}
