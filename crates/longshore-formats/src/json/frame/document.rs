//! Walks the text around the records, from one record to the next, and checks all of it.

use super::cursor::Cursor;
use super::outside::Outside;
use crate::json::path::shown_key;
use crate::json::string::key_text;
use crate::json::syntax::{self, closer_of, missing_comma};
use crate::json::{BYTE_ORDER_MARK, MAX_JSON_DEPTH};
use crate::{JsonDamage, JsonMistake, JsonPath, ReadError};

/// The most keys that are listed when the root is missing.
const MAX_SHOWN_KEYS: usize = 12;

/// How far the walk has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Walk {
    stage: Stage,
    /// Bit `n` is set if step `n` of the root was taken in an array.
    arrays: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Start,
    /// After an element of the array of records.
    InArray,
    /// After the root, in a document that has yet to be finished.
    AfterRoot,
    /// After one of several objects, with no document around it.
    BackToBack,
}

impl Walk {
    /// Moves to the first byte of the next record, if there is one. The caller passes the record.
    #[inline]
    pub(super) fn next_record(
        &mut self,
        cursor: &mut Cursor,
        outside: &mut Outside,
    ) -> Result<bool, ReadError> {
        if self.stage == Stage::InArray {
            // Scripts that print a comma after every record leave one after the last.
            let has_comma = cursor.needed_token()? == b',';
            cursor.advance(usize::from(has_comma));
            match cursor.needed_token()? {
                b']' => cursor.advance(1),
                _ if has_comma => return Ok(true),
                _ => return Err(cursor.mistake(JsonMistake::CommaOrBracket)),
            }
            self.stage = Stage::AfterRoot;
        } else if self.stage == Stage::BackToBack && cursor.token()? == Some(b',') {
            cursor.advance(1);
        }
        self.first_record(cursor, outside)
    }

    fn first_record(
        &mut self,
        cursor: &mut Cursor,
        outside: &mut Outside,
    ) -> Result<bool, ReadError> {
        let root = cursor.layout.root.as_ref().map_or(&[][..], |root| &root.steps);
        loop {
            if self.stage == Stage::AfterRoot {
                self.leave_root(root, cursor, outside)?;
                outside.end_document(cursor)?;
            }
            while cursor.token()? == Some(BYTE_ORDER_MARK[0]) && cursor.eat(BYTE_ORDER_MARK)? {}
            match (cursor.token()?, self.stage, root.is_empty()) {
                (None, Stage::Start, false) => return Err(no_root(cursor, &root[..1], Vec::new())),
                (None, ..) => return Ok(false),
                (Some(b'{' | b'['), _, false)
                | (Some(b'['), Stage::Start | Stage::AfterRoot, _) => {}
                (Some(_), Stage::AfterRoot, _) => {
                    return Err(cursor.mistake(JsonMistake::TextAfter));
                }
                (Some(_), _, false) => return Err(cursor.mistake(JsonMistake::Value)),
                (Some(first), _, true) => {
                    // Any other value is a bad record, but stray text is damage.
                    if first != b'{' {
                        cursor.valid_len()?;
                    }
                    self.stage = Stage::BackToBack;
                    return Ok(true);
                }
            }
            self.enter_root(root, cursor, outside)?;
            self.stage = Stage::AfterRoot;
            match Items::open(cursor, b"[")? {
                Some(mut items) => match items.has_next(cursor)? {
                    true => self.stage = Stage::InArray,
                    false => continue,
                },
                None if cursor.needed_token()? == b'{' => {}
                None => {
                    cursor.valid_len()?;
                    return Err(cursor.damage(0, JsonDamage::ScalarRoot(JsonPath::of(root))));
                }
            }
            return Ok(true);
        }
    }

    fn enter_root(
        &mut self,
        root: &[String],
        cursor: &mut Cursor,
        outside: &mut Outside,
    ) -> Result<(), ReadError> {
        self.arrays = 0;
        for (level, step) in root.iter().enumerate() {
            let Some(mut items) = Items::open(cursor, b"{[")? else {
                return Err(no_root(cursor, &root[..=level], Vec::new()));
            };
            self.arrays |= u64::from(items.closer == b']') << level;
            let mut keys = Vec::new();
            loop {
                let Some(key) = items.next_key(cursor)? else {
                    return Err(no_root(cursor, &root[..=level], keys));
                };
                if key == *step {
                    break;
                }
                outside.pass(cursor, &root[..level], &key)?;
                if keys.len() < MAX_SHOWN_KEYS && items.closer == b'}' {
                    keys.push(key);
                }
            }
        }
        Ok(())
    }

    fn leave_root(
        &self,
        root: &[String],
        cursor: &mut Cursor,
        outside: &mut Outside,
    ) -> Result<(), ReadError> {
        for (level, step) in root.iter().enumerate().rev() {
            let mut items = match step.parse::<usize>() {
                Ok(index) if self.arrays >> level & 1 == 1 => {
                    Items { closer: b']', index: index + 1 }
                }
                _ => Items { closer: b'}', index: 1 },
            };
            while let Some(key) = items.next_key(cursor)? {
                if key == *step {
                    return Err(
                        cursor.damage(0, JsonDamage::Repeated(JsonPath::of(&root[..=level])))
                    );
                }
                outside.pass(cursor, &root[..level], &key)?;
            }
        }
        Ok(())
    }
}

fn no_root(cursor: &Cursor, steps: &[String], keys: Vec<String>) -> ReadError {
    let keys = keys.iter().map(|key| shown_key(key)).collect();
    cursor.damage(0, JsonDamage::NoRoot { missing: JsonPath::of(steps), keys })
}

/// The members of an object or the elements of an array. The caller passes each value.
pub(super) struct Items {
    closer: u8,
    index: usize,
}

impl Items {
    /// Passes the next byte if it is one of these opening brackets.
    pub fn open(cursor: &mut Cursor, openers: &[u8]) -> Result<Option<Items>, ReadError> {
        let first = cursor.needed_token()?;
        if !openers.contains(&first) {
            return Ok(None);
        }
        cursor.advance(1);
        Ok(Some(Items { closer: closer_of(first), index: 0 }))
    }

    /// Moves to the next item, or past the closing bracket.
    #[inline]
    fn has_next(&mut self, cursor: &mut Cursor) -> Result<bool, ReadError> {
        match cursor.needed_token()? {
            byte if byte == self.closer => {
                cursor.advance(1);
                return Ok(false);
            }
            _ if self.index == 0 => {}
            b',' => {
                cursor.advance(1);
                if cursor.needed_token()? == self.closer {
                    return Err(cursor.mistake(JsonMistake::TrailingComma));
                }
            }
            _ => return Err(cursor.mistake(missing_comma(self.closer))),
        }
        self.index += 1;
        Ok(true)
    }

    /// Moves to the next value and returns its key, or in an array its index.
    pub fn next_key(&mut self, cursor: &mut Cursor) -> Result<Option<String>, ReadError> {
        if !self.has_next(cursor)? {
            return Ok(None);
        } else if self.closer == b']' {
            return Ok(Some((self.index - 1).to_string()));
        } else if cursor.needed_token()? != b'"' {
            return Err(cursor.mistake(JsonMistake::Key));
        }
        let len = cursor.valid_len()?;
        let key = key_text(&cursor.text()[..len]).into_owned();
        cursor.advance(len);
        if cursor.needed_token()? != b':' {
            return Err(cursor.mistake(JsonMistake::Colon));
        }
        cursor.advance(1);
        Ok(Some(key))
    }
}

/// Checks and passes a value of any size, which is inside `depth` levels.
pub(super) fn skip_value(cursor: &mut Cursor, depth: usize) -> Result<(), ReadError> {
    cursor.needed_token()?;
    // A number that ends with the text may go on after it.
    if let Ok((len, _)) = syntax::value(cursor.text(), 0, depth)
        && len < cursor.text().len()
    {
        cursor.advance(len);
        return Ok(());
    }
    let Some(mut items) = Items::open(cursor, b"{[")? else {
        let len = cursor.valid_len()?;
        cursor.advance(len);
        return Ok(());
    };
    if depth >= MAX_JSON_DEPTH {
        return Err(cursor.mistake(JsonMistake::TooDeep));
    }
    while items.next_key(cursor)?.is_some() {
        skip_value(cursor, depth + 1)?;
    }
    Ok(())
}
