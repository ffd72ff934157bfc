//! Dates and times inside arrays, ranges, multiranges and composites.
//!
//! These go to the server as text, so the only job here is to find each date, refuse an ambiguous
//! one and rewrite one that follows a pattern. The walk agrees with the server on every literal
//! that the server accepts, and leaves it to the server to refuse a malformed one.

use std::borrow::Cow;

use crate::scan::{Cursor, is_blank, trim};
use crate::{Encoder, Refusal, Spelling, Type};

/// A container with a date or time somewhere inside.
#[derive(Clone, Debug)]
pub enum Container {
    Array {
        element: Box<Encoder>,
        delimiter: u8,
    },
    /// A range or a multirange, with the encoder of its bounds.
    Ranges(Box<Encoder>),
    /// Fields without dates have no encoder.
    Composite(Vec<Option<Encoder>>),
}

impl Container {
    /// `None` if the type has nothing to look for.
    pub fn new(ty: &Type, spelling: &Spelling) -> Option<Container> {
        let encoder = |ty: &Type| ty.holds_datetime().then(|| Encoder::new(ty, spelling));
        Some(match ty {
            Type::Array { element, delimiter } => {
                Container::Array { element: encoder(element)?.into(), delimiter: *delimiter }
            }
            Type::Range(bound) | Type::Multirange(bound) => {
                Container::Ranges(encoder(bound)?.into())
            }
            Type::Composite(fields) if ty.holds_datetime() => {
                Container::Composite(fields.iter().map(encoder).collect())
            }
            _ => return None,
        })
    }

    /// Checks the dates. If any needs another spelling, appends the new literal and returns true.
    pub fn rewrite(&self, literal: &[u8], out: &mut Vec<u8>) -> Result<bool, Refusal> {
        let start = out.len();
        let mut walk =
            Walk { cursor: Cursor(literal), copied: Cursor(literal), changed: false, out };
        match self {
            Container::Array { element, delimiter } => walk.array(element, *delimiter)?,
            Container::Ranges(bound) => walk.ranges(bound)?,
            Container::Composite(fields) => walk.composite(fields)?,
        }
        let Walk { copied, changed, out, .. } = walk;
        if changed {
            out.extend_from_slice(copied.0);
        } else {
            out.truncate(start);
        }
        Ok(changed)
    }
}

struct Walk<'a> {
    cursor: Cursor<'a>,
    /// How far `out` has the literal.
    copied: Cursor<'a>,
    changed: bool,
    out: &'a mut Vec<u8>,
}

impl<'a> Walk<'a> {
    fn array(&mut self, element: &Encoder, delimiter: u8) -> Result<(), Refusal> {
        // Past any bounds, as in `[0:1]={a,b}`.
        self.cursor.take_while(|byte| byte != b'{');
        loop {
            self.cursor.take_while(|byte| {
                matches!(byte, b'{' | b'}') || byte == delimiter || is_blank(byte)
            });
            if self.cursor.is_empty() {
                return Ok(());
            }
            let item = self.item(&[delimiter, b'}']);
            if !trim(item).eq_ignore_ascii_case(b"null") {
                self.visit(item, element)?;
            }
        }
    }

    fn ranges(&mut self, bound: &Encoder) -> Result<(), Refusal> {
        while !self.cursor.is_empty() {
            self.cursor.take_while(|byte| !matches!(byte, b'[' | b'('));
            for _ in 0..2 {
                self.cursor.eat_if(|_| true);
                let item = self.item(b",])");
                self.visit(item, bound)?;
            }
        }
        Ok(())
    }

    fn composite(&mut self, fields: &[Option<Encoder>]) -> Result<(), Refusal> {
        self.cursor.take_while(|byte| byte != b'(');
        for field in fields {
            self.cursor.eat_if(|_| true);
            let item = self.item(b",)");
            if let Some(field) = field {
                self.visit(item, field)?;
            }
        }
        Ok(())
    }

    /// Takes everything up to one of `ends` that is neither quoted nor escaped.
    fn item(&mut self, ends: &[u8]) -> &'a [u8] {
        let start = self.cursor;
        let mut quoted = false;
        while let Some(byte) = self.cursor.eat_if(|byte| quoted || !ends.contains(&byte)) {
            match byte {
                b'"' => quoted = !quoted,
                b'\\' => _ = self.cursor.eat_if(|_| true),
                _ => {}
            }
        }
        self.cursor.since(start)
    }

    /// Checks the item just taken, and copies it or its rewriting.
    fn visit(&mut self, item: &[u8], encoder: &Encoder) -> Result<(), Refusal> {
        // An empty item is a NULL field or a missing bound.
        if item.is_empty() {
            return Ok(());
        }
        let pending = self.cursor.since(self.copied);
        self.out.extend_from_slice(&pending[..pending.len() - item.len()]);
        self.copied = self.cursor;
        let start = self.out.len();
        if encoder.rewrite(&unquote(item), self.out)? {
            quote_from(start, self.out);
            self.changed = true;
        } else {
            self.out.extend_from_slice(item);
        }
        Ok(())
    }
}

fn needs_escape(byte: &u8) -> bool {
    matches!(byte, b'"' | b'\\')
}

fn unquote(item: &[u8]) -> Cow<'_, [u8]> {
    let inner = match item {
        [b'"', inner @ .., b'"'] => inner,
        bare => bare,
    };
    if !inner.iter().any(needs_escape) {
        return Cow::Borrowed(inner);
    }
    let (mut cursor, mut quoted) = (Cursor(item), false);
    let mut plain = Vec::with_capacity(item.len());
    while let Some(byte) = cursor.eat_if(|_| true) {
        match byte {
            b'\\' => plain.extend(cursor.eat_if(|_| true)),
            b'"' if quoted && cursor.eat(b'"') => plain.push(b'"'),
            b'"' => quoted = !quoted,
            _ => plain.push(byte),
        }
    }
    Cow::Owned(plain)
}

/// Quotes and escapes `out[start..]` in place, working from the end.
fn quote_from(start: usize, out: &mut Vec<u8>) {
    let end = out.len();
    let escapes = out[start..].iter().filter(|byte| needs_escape(byte)).count();
    out.resize(end + escapes + 2, b'"');
    let mut to = out.len() - 1;
    for from in (start..end).rev() {
        let byte = out[from];
        to -= 1;
        out[to] = byte;
        if needs_escape(&byte) {
            to -= 1;
            out[to] = b'\\';
        }
    }
    out[start] = b'"';
}
