//! CSV and TEXT read a byte at a time: the definition that the fast code is held to.

use longshore_formats::*;

use crate::harness::*;

/// All rows. If a quote stays open, the last row is what a parser makes of the rest.
pub fn read(text: &[u8], dialect: &Dialect) -> Reading {
    let mut reading = Reading::default();
    let mut reader = Reader { text, dialect, at: 0, flaws: Vec::new(), numbers: 0 };
    let mut line = 1;
    while reader.at < text.len() {
        let start = reader.at;
        let mut fields = Vec::new();
        loop {
            let field_start = reader.at;
            fields.push(reader.field(fields.len()));
            if let Some(Flaw::UnclosedQuote { .. }) = reader.flaws.last() {
                reading.unclosed_quote = Some(line + lines(dialect, &text[start..field_start]));
            }
            if !reader.eat(&dialect.delimiter) {
                break;
            }
        }
        let content = &text[start..reader.at];
        reader.at += line_end_len(&dialect.eol, reader.rest()).unwrap_or(0);

        let flaws = std::mem::take(&mut reader.flaws);
        let bad_escapes = flaws.iter().find(|flaw| matches!(flaw, Flaw::EscapesNotText { .. }));
        let flaw =
            match bad_escapes.copied().or(first_text_flaw(&fields)).or(flaws.first().copied()) {
                Some(Flaw::MisplacedEndMarker { .. }) if content == b"\\." => Some(Flaw::EndMarker),
                flaw => flaw,
            };
        let original = Bytes(text[start..reader.at].to_vec());
        let next_line = line + lines(dialect, &original.0);
        reading.rows.push(Row { line, original, fields, flaw });
        line = next_line;
    }
    reading
}

/// A line end of several bytes and no newline is one only where no delimiter or escape has it.
fn lines(dialect: &Dialect, mut text: &[u8]) -> u64 {
    let eol = dialect.eol.bytes();
    if eol.len() == 1 || eol.contains(&b'\n') {
        return count_lines(&dialect.eol, text);
    }
    let mut count = 0;
    while let Some(&first) = text.first() {
        let len = if text.starts_with(eol) {
            count += 1;
            eol.len()
        } else if text.starts_with(&dialect.delimiter) {
            dialect.delimiter.len()
        } else {
            1 + usize::from(dialect.style == Style::Text && Some(first) == dialect.escape)
        };
        text = text.get(len..).unwrap_or_default();
    }
    count
}

struct Reader<'a> {
    text: &'a [u8],
    dialect: &'a Dialect,
    at: usize,
    flaws: Vec<Flaw>,
    /// The digits of octal and hexadecimal escapes so far.
    numbers: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn eat(&mut self, bytes: &[u8]) -> bool {
        let found = self.rest().starts_with(bytes);
        self.at += if found { bytes.len() } else { 0 };
        found
    }

    fn next(&mut self) -> Option<u8> {
        let byte = *self.rest().first()?;
        self.at += 1;
        Some(byte)
    }

    /// The next byte of an unquoted field.
    fn next_unquoted(&mut self) -> Option<u8> {
        let at_separator = self.rest().starts_with(&self.dialect.delimiter)
            || line_end_len(&self.dialect.eol, self.rest()).is_some();
        if at_separator { None } else { self.next() }
    }

    fn field(&mut self, field: usize) -> (Bytes, FieldKind) {
        let quotes_anywhere = self.dialect.style == Style::PostgresCsv;
        if let Some(quote) = self.dialect.quote
            && !quotes_anywhere
            && self.eat(&[quote])
        {
            let mut value = self.quoted(quote, field);
            while let Some(byte) = self.next_unquoted() {
                self.flaws.push(Flaw::TextAfterQuote { field });
                value.push(byte);
            }
            return (Bytes(value), FieldKind::Quoted);
        }
        let (start, earlier_flaws, earlier_numbers) = (self.at, self.flaws.len(), self.numbers);
        let (mut value, mut kind) = (Vec::new(), FieldKind::Plain);
        while let Some(byte) = self.next_unquoted() {
            if quotes_anywhere && Some(byte) == self.dialect.quote {
                value.extend(self.quoted(byte, field));
                kind = FieldKind::Quoted;
                continue;
            }
            if self.dialect.style == Style::Text && Some(byte) == self.dialect.escape {
                value.push(self.escaped(byte, field));
                continue;
            }
            if byte == b'\r' && self.dialect.eol == LineEnd::Lf {
                self.flaws.push(Flaw::StrayCarriageReturn { field: Some(field) });
            }
            value.push(byte);
        }
        let raw = &self.text[start..self.at];
        if raw == self.dialect.null {
            self.flaws.truncate(earlier_flaws);
            return (Bytes(raw.to_vec()), FieldKind::Null);
        }
        let has_numbers = self.numbers > earlier_numbers;
        if has_numbers && text_flaw(raw, None).is_none() && text_flaw(&value, None).is_some() {
            self.flaws.push(Flaw::EscapesNotText { field });
        }
        (Bytes(value), kind)
    }

    fn quoted(&mut self, quote: u8, field: usize) -> Vec<u8> {
        let escape = self.dialect.escape.unwrap_or(quote);
        let mut value = Vec::new();
        loop {
            if self.eat(&[escape, quote]) {
                value.push(quote);
            } else if self.eat(&[escape, escape]) {
                value.push(escape);
            } else if self.eat(&[quote]) {
                break;
            } else if let Some(byte) = self.next() {
                value.push(byte);
            } else {
                self.flaws.push(Flaw::UnclosedQuote { field });
                break;
            }
        }
        value
    }

    fn escaped(&mut self, escape: u8, field: usize) -> u8 {
        if let Some(byte) = self.number(3, 8) {
            return byte;
        }
        match self.next() {
            Some(b'x') => self.number(2, 16).unwrap_or(b'x'),
            Some(b'b') => 8,
            Some(b't') => 9,
            Some(b'n') => 10,
            Some(b'v') => 11,
            Some(b'f') => 12,
            Some(b'r') => 13,
            Some(b'.') if escape == b'\\' => {
                self.flaws.push(Flaw::MisplacedEndMarker { field });
                b'.'
            }
            Some(other) => other,
            None => {
                self.flaws.push(Flaw::DanglingEscape { field });
                escape
            }
        }
    }

    fn number(&mut self, most: usize, radix: u32) -> Option<u8> {
        let digits = self.rest().iter().take(most).map(|&byte| char::from(byte));
        let digits: String = digits.take_while(|digit| digit.is_digit(radix)).collect();
        self.at += digits.len();
        self.numbers += digits.len();
        u32::from_str_radix(&digits, radix).ok().map(|value| value as u8)
    }
}
