//! Writing CSV and TEXT. Runs of fields that need no protection are copied whole.

use std::io::Write;

use super::fields::{self, CONTROLS, NULL, runs_into};
use super::{BYTE_ORDER_MARK, Column, Obstacle, Unwritable};
use crate::{Dialect, Style};

#[derive(Clone)]
pub(super) struct Writer {
    rules: Rules,
    /// A field without these bytes needs no protection from separators.
    watched: [u8; 4],
    /// The null marker's length, if a field could equal it and hold no watched byte.
    plain_null_len: usize,
    /// The length of a row of empty fields, if a reader would skip it.
    empty_row_len: Option<usize>,
    scratch: Vec<u8>,
}

#[derive(Clone)]
struct Rules {
    dialect: Dialect,
    last_column: usize,
    force_quote: bool,
    lossy: bool,
}

impl Writer {
    pub fn new(
        dialect: &Dialect,
        force_quote: bool,
        columns: &[Column],
        lossy: bool,
    ) -> Result<Writer, String> {
        dialect.check().map_err(|error| error.to_string())?;
        let Dialect { delimiter, null, .. } = dialect;
        let (eol, escape) = (dialect.eol.bytes(), dialect.text_escape());
        if escape.is_some_and(|escape| !escape.is_ascii() || escape.is_ascii_alphanumeric()) {
            return Err("TEXT's escape must be ASCII, and no letter or digit".into());
        }
        let separators = || [&delimiter[..], eol].into_iter();
        if null.last().is_some_and(|&last| Some(last) == escape)
            || separators().any(|next| separators().any(|found| runs_into(null, next, found)))
        {
            return Err("the null marker would run into the separator after it".into());
        }
        if force_quote && dialect.quote.is_none() {
            return Err("--force-quote needs CSV with a quote".into());
        }
        // In a value, a tab or an LF comes with a backslash. By itself it ends the field.
        let watched = [b'\\', delimiter[0], eol[0], dialect.quote.or(escape).unwrap_or(b'\\')]
            .map(|byte| if matches!(byte, b'\t' | b'\n') { b'\\' } else { byte });
        let last_column = columns.len() - 1;
        Ok(Writer {
            rules: Rules { dialect: dialect.clone(), last_column, force_quote, lossy },
            watched,
            plain_null_len: if null.contains(&b'\\') { 0 } else { null.len() },
            empty_row_len: (dialect.style == Style::Csv && last_column > 0)
                .then_some(last_column * delimiter.len() + eol.len()),
            scratch: Vec::new(),
        })
    }

    pub fn eol(&self) -> &[u8] {
        self.rules.dialect.eol.bytes()
    }

    /// Returns whether the row is one that readers skip.
    #[inline]
    pub fn row(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<bool, Unwritable> {
        let Writer { rules, scratch, plain_null_len, .. } = self;
        let every_field = rules.force_quote || line.starts_with(BYTE_ORDER_MARK.as_bytes());
        let (start, mut done) = (out.len(), 0);
        fields::split(line, self.watched, |column, span, is_watched| {
            let len = span.end - span.start;
            if is_watched | every_field | (len == 0) | (len == *plain_null_len) {
                rules.plain_fields(&line[done..span.start], out);
                done = span.end;
                match fields::value(&line[span], is_watched, scratch) {
                    Some(value) => rules.value(value, column, out)?,
                    None => out.extend_from_slice(&rules.dialect.null),
                }
            }
            Ok(())
        })?;
        rules.plain_fields(&line[done..line.len() - 1], out);
        match rules.dialect.eol.bytes() {
            &[byte] => out.push(byte),
            eol => out.extend_from_slice(eol),
        }
        Ok(Some(out.len() - start) == self.empty_row_len)
    }
}

impl Rules {
    #[inline]
    fn plain_fields(&self, text: &[u8], out: &mut Vec<u8>) {
        match self.dialect.delimiter[..] {
            [b'\t'] => out.extend_from_slice(text),
            [own] => out.extend(text.iter().map(|&byte| if byte == b'\t' { own } else { byte })),
            ref own => {
                let mut start = 0;
                for tab in memchr::memchr_iter(b'\t', text) {
                    out.extend_from_slice(&text[start..tab]);
                    out.extend_from_slice(own);
                    start = tab + 1;
                }
                out.extend_from_slice(&text[start..]);
            }
        }
    }

    #[inline(never)]
    fn value(&self, value: &[u8], column: usize, out: &mut Vec<u8>) -> Result<(), Unwritable> {
        let dialect = &self.dialect;
        let is_marked = column == 0 && value.starts_with(BYTE_ORDER_MARK.as_bytes());
        let is_null_marker = value == dialect.null;
        match (dialect.quote, dialect.text_escape()) {
            // psql ends the data at `\.`, and `\N` would make the file look like TEXT.
            (Some(quote), _)
                if self.force_quote
                    || is_marked
                    || is_null_marker
                    || matches!(value, b"" | b"\\." | NULL)
                    || self.holds_separator(value, column)
                    || memchr::memchr3(quote, b'\n', b'\r', value).is_some() =>
            {
                quoted(value, quote, dialect.escape.unwrap_or(quote), out);
            }
            (Some(_), _) => out.extend_from_slice(value),
            (None, Some(escape)) if !value.is_empty() => {
                self.escaped(value, escape, is_marked, out)
            }
            _ if is_null_marker && !self.lossy => return Err(Obstacle::NullMarker.at(column)),
            _ if is_marked => return Err(Obstacle::ByteOrderMark.at(column)),
            _ if self.holds_separator(value, column) || self.breaks_line(value) => {
                return Err(Obstacle::Separator.at(column));
            }
            _ => out.extend_from_slice(value),
        }
        Ok(())
    }

    fn holds_separator(&self, value: &[u8], column: usize) -> bool {
        let (delimiter, eol) = (&self.dialect.delimiter[..], self.dialect.eol.bytes());
        let next = if column == self.last_column { eol } else { delimiter };
        runs_into(value, next, delimiter) || runs_into(value, next, eol)
    }

    /// Most readers of ordinary lines take either CR or LF for a line's end.
    fn breaks_line(&self, value: &[u8]) -> bool {
        matches!(self.dialect.eol.bytes(), b"\n" | b"\r" | b"\r\n")
            && memchr::memchr2(b'\n', b'\r', value).is_some()
    }

    fn escaped(&self, value: &[u8], escape: u8, is_marked: bool, out: &mut Vec<u8>) {
        let specials = [escape, self.dialect.delimiter[0], self.dialect.eol.bytes()[0]];
        let is_special = |byte: &u8| (0x08..=0x0D).contains(byte) | specials.contains(byte);
        let (start, mut rest) = (out.len(), value);
        let mut special = if is_marked { Some(0) } else { rest.iter().position(is_special) };
        while let Some(at) = special {
            let control = CONTROLS.iter().find(|(control, _)| *control == rest[at]);
            out.extend_from_slice(&rest[..at]);
            out.extend([escape, control.map_or(rest[at], |(_, letter)| *letter)]);
            rest = &rest[at + 1..];
            special = rest.iter().position(is_special);
        }
        out.extend_from_slice(rest);
        // The marker is matched before escapes are read, so another spelling is the value.
        if out[start..] == self.dialect.null {
            out.truncate(start);
            for byte in value {
                out.push(escape);
                write!(out, "{byte:03o}").expect("a vector takes all");
            }
        }
    }
}

fn quoted(value: &[u8], quote: u8, escape: u8, out: &mut Vec<u8>) {
    out.push(quote);
    let mut start = 0;
    for at in memchr::memchr2_iter(quote, escape, value) {
        out.extend_from_slice(&value[start..at]);
        out.push(escape);
        start = at;
    }
    out.extend_from_slice(&value[start..]);
    out.push(quote);
}
