//! Values outside the root, which take a pass of their own because they may follow the records.

use super::cursor::Cursor;
use super::document::{Items, Walk, skip_value};
use crate::json::render::Renderer;
use crate::json::syntax;
use crate::records::text_flaw;
use crate::{FieldKind, Flaw, Input, JsonDamage, JsonField, JsonLayout, ReadError};

/// A value from outside the root, as a field would have it.
#[derive(Clone, Debug, PartialEq)]
pub struct JsonValue {
    /// Empty if it is absent.
    pub text: String,
    /// How it was written.
    pub kind: FieldKind,
}

/// Reads all of `input` in flat memory, and returns a value for each of `fields`. Their paths
/// start at the document, not at a record, and their keys must match exactly.
///
/// Documents back to back must agree on each value.
pub fn values_outside_root(
    mut input: Input,
    layout: &JsonLayout,
    fields: &[JsonField],
) -> Result<Vec<JsonValue>, ReadError> {
    let mut outside = Outside { fields, found: vec![None; fields.len()], first: None };
    let (mut cursor, mut walk) = (Cursor::new(&mut input, layout), Walk::default());
    while walk.next_record(&mut cursor, &mut outside)? {
        cursor.record()?;
    }
    let absent = || JsonValue { text: String::new(), kind: FieldKind::Absent };
    let values = outside.first.unwrap_or(outside.found);
    Ok(values.into_iter().map(|value| value.unwrap_or_else(absent)).collect())
}

/// Picks wanted values out of those that a walk passes.
#[derive(Default)]
pub(super) struct Outside<'a> {
    fields: &'a [JsonField],
    /// In this document.
    found: Vec<Option<JsonValue>>,
    /// In the first document.
    first: Option<Vec<Option<JsonValue>>>,
}

impl Outside<'_> {
    /// Passes the value of `key`, in the array or object that `parent` leads to.
    pub fn pass(
        &mut self,
        cursor: &mut Cursor,
        parent: &[String],
        key: &str,
    ) -> Result<(), ReadError> {
        let is_on_way = |field: &JsonField| {
            let rest = field.path.steps.strip_prefix(parent).unwrap_or_default();
            rest.first().is_some_and(|step| step == key)
        };
        if !self.fields.iter().any(is_on_way) {
            return skip_value(cursor, parent.len() + 1);
        }
        let steps = [parent, &[key.to_owned()]].concat();
        for (index, field) in self.fields.iter().enumerate() {
            if field.path.steps == steps {
                self.keep(cursor, index)?;
            }
        }
        let Some(mut items) = Items::open(cursor, b"{[")? else {
            return skip_value(cursor, steps.len());
        };
        while let Some(key) = items.next_key(cursor)? {
            self.pass(cursor, &steps, &key)?;
        }
        Ok(())
    }

    /// Keeps the next value for a field, without passing it.
    fn keep(&mut self, cursor: &mut Cursor, field: usize) -> Result<(), ReadError> {
        let JsonField { path, rendering } = &self.fields[field];
        let len = cursor.valid_len()?;
        let (text, scratch) = (&cursor.text()[..len], &mut Vec::new());
        let kind = syntax::whole(text).expect("it was just checked");
        let replace_illegal = cursor.layout.replace_illegal;
        let (cell, flaw) =
            Renderer { text, scratch, replace_illegal, field }.render(0..len, kind, *rendering);
        if let Some(flaw) = Flaw::graver(flaw, text_flaw(text, Some(field))) {
            return Err(cursor.damage(0, JsonDamage::Flawed { path: path.clone(), flaw }));
        }
        let value = cell.field(text, scratch);
        let value =
            JsonValue { text: String::from_utf8_lossy(value.bytes).into(), kind: value.kind };
        match self.found[field].replace(value) {
            Some(_) => Err(cursor.damage(0, JsonDamage::Repeated(path.clone()))),
            None => Ok(()),
        }
    }

    pub fn end_document(&mut self, cursor: &Cursor) -> Result<(), ReadError> {
        let first = self.first.get_or_insert_with(|| self.found.clone());
        for ((first, found), field) in first.iter().zip(&mut self.found).zip(self.fields) {
            if *first != found.take() {
                return Err(cursor.damage(0, JsonDamage::Differs(field.path.clone())));
            }
        }
        Ok(())
    }
}
