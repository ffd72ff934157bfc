//! Reads one record: checks all of it, and notes where each wanted value is.

use std::ops::Range;

use super::keys::{Keys, Use};
use super::wanted::{Fit, RECORD, Wanted};
use crate::json::render::{Renderer, in_place};
use crate::json::string::key_text;
use crate::json::syntax::{self, Checked, Kind, Next, byte, invalid};
use crate::records::Cell;
use crate::{FieldKind, Flaw, JsonFlaw, JsonMistake, Records};

/// What one thread keeps from batch to batch.
pub(super) struct Memory {
    keys: Keys,
    /// For each node, in the current record.
    found: Vec<Found>,
    /// For each node, whether a key that lost it to a better fit has been noted.
    has_noted_loser: Vec<bool>,
}

impl Memory {
    pub fn new(wanted: &Wanted) -> Memory {
        let nodes = wanted.nodes.len();
        Memory {
            keys: Keys::new(wanted),
            found: vec![Found::NOTHING; nodes],
            has_noted_loser: vec![false; nodes],
        }
    }
}

#[derive(Clone, Copy)]
struct Found {
    /// Where the text that leads to the value starts.
    lead: u32,
    start: u32,
    end: u32,
    kind: Kind,
    fit: Fit,
    is_repeated: bool,
}

impl Found {
    const NOTHING: Found = Found {
        lead: 0,
        start: 0,
        end: 0,
        kind: Kind::Integer,
        fit: Fit::None,
        is_repeated: false,
    };

    #[inline(always)]
    fn new(lead: usize, start: usize, (end, kind): (usize, Kind), fit: Fit) -> Found {
        let (lead, start, end) = (lead as u32, start as u32, end as u32);
        Found { lead, start, end, kind, fit, is_repeated: false }
    }
}

/// Where a value is.
#[derive(Clone, Copy)]
struct Place {
    parent: usize,
    lead: usize,
    at: usize,
    /// The arrays and objects around it. Paths are too short for these to reach the limit.
    depth: usize,
}

pub(super) struct Reader<'a> {
    wanted: &'a Wanted,
    memory: &'a mut Memory,
    batch: &'a [u8],
    /// The part of `batch` that may be read.
    text: &'a [u8],
    may_have_repeats: bool,
}

impl<'a> Reader<'a> {
    pub fn new(wanted: &'a Wanted, memory: &'a mut Memory, batch: &'a [u8]) -> Reader<'a> {
        Reader { wanted, memory, batch, text: batch, may_have_repeats: false }
    }

    /// Reads the object at the start of `within`, and returns its end.
    #[inline]
    pub fn read(&mut self, within: Range<usize>) -> Checked<usize> {
        if self.memory.keys.is_full() {
            self.memory.keys = Keys::new(self.wanted);
        }
        self.memory.found.fill(Found::NOTHING);
        (self.text, self.may_have_repeats) = (&self.batch[..within.end], false);
        if byte(self.text, within.start) != b'{' {
            return invalid(JsonMistake::Value, within.start);
        }
        let end = self.object(RECORD, within.start, 1)?;
        self.memory.found[RECORD] = Found::new(0, within.start, (end, Kind::Object), Fit::Exact);
        Ok(end)
    }

    /// Adds the record that was just read to `out`.
    #[inline]
    pub fn push(&self, span: Range<usize>, mut flaw: Option<Flaw>, out: &mut Records) {
        if self.may_have_repeats {
            let repeated = self.memory.found.iter().position(|found| found.is_repeated);
            let field = repeated.map(|node| self.wanted.nodes[node].field);
            flaw = flaw.or(field.map(|field| JsonFlaw::RepeatedKey { field }.into()));
        }
        let (first, found) = (out.cells.len(), &self.memory.found[..]);
        let (text, replace_illegal) = (self.batch, self.wanted.layout.replace_illegal);
        let mut renderer = Renderer { text, scratch: &mut out.scratch, replace_illegal, field: 0 };
        out.cells.extend(self.wanted.fields.iter().enumerate().map(
            |(field, &(node, rendering))| {
                let Found { start, end, kind, fit, .. } = found[node];
                let span = start as usize..end as usize;
                if fit == Fit::None {
                    return Cell::in_text(0..0, FieldKind::Absent);
                }
                in_place(span.clone(), kind, rendering).unwrap_or_else(|| {
                    renderer.field = field;
                    let (cell, own) = renderer.render(span, kind, rendering);
                    flaw = flaw.or(own);
                    cell
                })
            },
        ));
        out.push_row(span, first..out.cells.len(), flaw);
    }

    /// Reads the object at `at`, whose values are inside `depth` levels.
    fn object(&mut self, node: usize, mut at: usize, depth: usize) -> Checked<usize> {
        let (text, first) = (self.text, Keys::before_first(node));
        let mut key = first;
        loop {
            let (lead, keys) = (at, &mut self.memory.keys);
            let expected = keys.all[key].next;
            (key, at) = match keys.all[expected].value_after(text, lead) {
                Some(value) if byte(text, value) > b' ' => (expected, value),
                _ => match syntax::next(text, lead, key == first, b'}')? {
                    Next::End(end) => return Ok(end),
                    Next::Item(name) => {
                        let (end, value) = syntax::key(text, name)?;
                        let name = name - lead..end - lead;
                        (keys.learn(self.wanted, (node, key), &text[lead..value], name), value)
                    }
                },
            };
            at = match keys.all[key].use_ {
                Use::Keep(child, fit) if self.memory.found[child].fit == Fit::None => {
                    let value = syntax::value(text, at, depth)?;
                    self.memory.found[child] = Found::new(lead, at, value, fit);
                    value.0
                }
                Use::Skip => syntax::value(text, at, depth)?.0,
                _ => self.offer_to_all(key, Place { parent: node, lead, at, depth })?,
            };
        }
    }

    fn array(&mut self, parent: usize, mut at: usize, depth: usize) -> Checked<usize> {
        let (text, elements) = (self.text, &self.wanted.nodes[parent].elements);
        let mut index = 0;
        loop {
            let place = match syntax::next(text, at, index == 0, b']')? {
                Next::End(end) => return Ok(end),
                Next::Item(item) => Place { parent, lead: at, at: item, depth },
            };
            let mut end = None;
            for &(_, child) in elements.iter().filter(|element| element.0 == index) {
                end = Some(self.take(child, Fit::Exact, place)?);
            }
            at = end.map_or_else(|| self.skip(place), Ok)?;
            index += 1;
        }
    }

    #[inline(never)]
    fn skip(&self, place: Place) -> Checked<usize> {
        Ok(syntax::value(self.text, place.at, place.depth)?.0)
    }

    /// Gives a key's value to each of its nodes that has no better one.
    #[inline(never)]
    fn offer_to_all(&mut self, key: usize, place: Place) -> Checked<usize> {
        let mut end = None;
        for index in 0..self.memory.keys.all[key].matches.len() {
            let (node, fit) = self.memory.keys.all[key].matches[index];
            let earlier = self.memory.found[node];
            if fit > earlier.fit {
                if earlier.fit != Fit::None {
                    self.note_loser(node, place.parent, earlier.lead as usize);
                    self.forget(node);
                }
                end = Some(self.take(node, fit, place)?);
            } else if fit == earlier.fit {
                (self.memory.found[node].is_repeated, self.may_have_repeats) = (true, true);
            } else {
                self.note_loser(node, place.parent, place.lead);
            }
        }
        end.map_or_else(|| self.skip(place), Ok)
    }

    fn take(&mut self, node: usize, fit: Fit, place: Place) -> Checked<usize> {
        let Place { lead, at, depth, .. } = place;
        let wanted = &self.wanted.nodes[node];
        let value = match byte(self.text, at) {
            b'{' if !wanted.children.is_empty() => {
                (self.object(node, at, depth + 1)?, Kind::Object)
            }
            b'[' if !wanted.elements.is_empty() => (self.array(node, at, depth + 1)?, Kind::Array),
            _ => syntax::value(self.text, at, depth)?,
        };
        self.memory.found[node] = Found::new(lead, at, value, fit);
        Ok(value.0)
    }

    fn forget(&mut self, node: usize) {
        self.memory.found[node] = Found::NOTHING;
        for &child in &self.wanted.nodes[node].children {
            self.forget(child);
        }
    }

    /// Notes as unmatched the key after `lead`, for which `node` has a better fit.
    fn note_loser(&mut self, node: usize, parent: usize, lead: usize) {
        if !std::mem::replace(&mut self.memory.has_noted_loser[node], true)
            && let Some(start) = (lead..self.text.len()).find(|&at| self.text[at] == b'"')
            && let Ok((end, _)) = syntax::string(self.text, start)
        {
            let key = key_text(&self.text[start..end]);
            // Another field may be spelled just like it.
            if self.wanted.matches(parent, &key).len() == 1 {
                self.wanted.note_unmatched(parent, &key);
            }
        }
    }
}
