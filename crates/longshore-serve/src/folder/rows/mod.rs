//! Cuts one file into blocks, only where a segment would end a row.

use std::io::{self, Read};
use std::sync::Arc;

use longshore_formats::{Dialect, DialectError, LineEnd, RecordEnds, Style};
use memchr::{memchr, memchr_iter, memmem};

use crate::store::{Block, Origin, Shape};

/// How much is read at a time before the first block.
const SAMPLE: usize = 16 << 10;

/// Where rows end.
pub(super) struct Rule {
    terminator: Vec<u8>,
    csv: Option<Dialect>,
    /// Whatever a TEXT table's escape is, only a backslash can protect a line end.
    has_backslashes: bool,
}

impl Rule {
    pub fn new(shape: &Shape, terminator: &[u8]) -> Result<Rule, DialectError> {
        let csv = shape.quote.map(|quote| {
            // Fields do not matter, so any delimiter will do that is nothing else.
            let is_free = |byte: &u8| {
                ![Some(quote), shape.escape].contains(&Some(*byte)) && !terminator.contains(byte)
            };
            Dialect {
                style: Style::PostgresCsv,
                delimiter: (b' '..=u8::MAX).find(is_free).into_iter().collect(),
                quote: Some(quote),
                escape: shape.escape,
                null: Vec::new(),
                eol: if terminator == b"\n" {
                    LineEnd::Lf
                } else {
                    LineEnd::Exact(terminator.into())
                },
            }
        });
        csv.iter().try_for_each(Dialect::check)?;
        let has_backslashes = csv.is_none() && shape.escape == Some(b'\\');
        Ok(Rule { terminator: terminator.into(), csv, has_backslashes })
    }

    fn search(&self) -> Search<'_> {
        let csv = self.csv.as_ref().map(|it| RecordEnds::new(it).expect("the dialect is checked"));
        Search { rule: self, csv, searched: 0 }
    }

    /// Lines as an editor counts them.
    fn count_lines(&self, text: &[u8]) -> u64 {
        match self.terminator[..] {
            [byte] | [.., byte @ b'\n'] => memchr_iter(byte, text).count() as u64,
            _ => memmem::find_iter(text, &self.terminator).count() as u64,
        }
    }
}

/// A search in a text that starts at a row, and that grows until a row ends in it.
struct Search<'a> {
    rule: &'a Rule,
    csv: Option<RecordEnds<'a>>,
    searched: usize,
}

impl Search<'_> {
    /// Where a terminator may start that has not been looked at.
    fn resume(&mut self, text: &[u8]) -> usize {
        let searched = std::mem::replace(&mut self.searched, text.len());
        searched.saturating_sub(self.rule.terminator.len() - 1)
    }

    fn last_end(&mut self, text: &[u8]) -> Option<usize> {
        if let Some(csv) = &mut self.csv {
            return csv.last(text);
        }
        let (from, Rule { terminator, has_backslashes, .. }) = (self.resume(text), self.rule);
        let is_escaped = |at: usize| {
            *has_backslashes
                && text[..at].iter().rev().take_while(|it| **it == b'\\').count() % 2 == 1
        };
        let found = memmem::rfind_iter(&text[from..], terminator).find(|at| !is_escaped(from + at));
        found.map(|at| from + at + terminator.len())
    }

    /// Backslashes do not count here: a header that ends in one must not take a row with it.
    fn first_end(&mut self, text: &[u8]) -> Option<usize> {
        let (from, terminator) = (self.resume(text), &self.rule.terminator);
        let mut ends =
            memmem::find_iter(&text[from..], terminator).map(|at| from + at + terminator.len());
        ends.find(|&end| self.csv.as_mut().is_none_or(|csv| csv.last(&text[..end]).is_some()))
    }
}

/// A file before its line end is known.
pub(super) struct Content {
    reader: Box<dyn Read + Send>,
    name: Arc<str>,
    /// Its rows are sent as they come, not when they fill a block.
    is_live: bool,
    longest_row: usize,
    has_ended: bool,
    /// Read and not yet sent. It starts at `offset`, on `line`.
    pending: Vec<u8>,
    offset: u64,
    line: u64,
}

pub(super) struct Rows {
    content: Content,
    rule: Rule,
}

impl Content {
    pub fn new(
        reader: Box<dyn Read + Send>,
        name: Arc<str>,
        is_live: bool,
        longest: usize,
    ) -> Self {
        let (has_ended, pending, offset) = Default::default();
        Content { reader, name, is_live, longest_row: longest, has_ended, pending, offset, line: 1 }
    }

    /// Drops the header, and settles on a line end as a segment does: by the first row's.
    pub fn begin(mut self, shape: &Shape, fallback: &[u8]) -> io::Result<Rows> {
        let rule_of = |terminator: &[u8]| Rule::new(shape, terminator).map_err(io::Error::other);
        let rule = match &shape.terminator {
            Some(declared) => rule_of(declared)?,
            None if self.has_lone_crs(shape.quote)? => rule_of(b"\r")?,
            None => rule_of(b"\n")?,
        };
        let line_end_of = |row: &[u8]| if row.ends_with(b"\r\n") { &b"\r\n"[..] } else { b"\n" };
        let mut found = fallback;
        if shape.has_header {
            let end = match self.first_row(&rule)? {
                Some(end) => end,
                None if is_in_quotes(&rule, &self.pending) => return Err(self.unclosed_quote()),
                None => self.pending.len(),
            };
            if self.pending[..end].ends_with(b"\n") {
                found = line_end_of(&self.pending[..end]);
            }
            (self.offset, self.line) = (end as u64, 1 + rule.count_lines(&self.pending[..end]));
            self.pending.drain(..end);
        }
        if shape.terminator.is_some() || rule.terminator == b"\r" {
            return Ok(Rows { content: self, rule });
        }
        let found = self.first_row(&rule)?.map_or(found, |end| line_end_of(&self.pending[..end]));
        Ok(Rows { content: self, rule: rule_of(found)? })
    }

    fn has_lone_crs(&mut self, quote: Option<u8>) -> io::Result<bool> {
        while !self.has_ended
            && self.pending.len() < 4 * SAMPLE
            && memchr(b'\n', &self.pending).is_none()
        {
            self.sample_more()?;
        }
        Ok(LineEnd::detect(&self.pending, quote) == LineEnd::Cr)
    }

    /// Reads until the first pending row has ended, and gives its length.
    fn first_row(&mut self, rule: &Rule) -> io::Result<Option<usize>> {
        let mut search = rule.search();
        loop {
            match search.first_end(&self.pending) {
                None if !self.has_ended => self.check_length(self.pending.len())?,
                end => return Ok(end),
            }
            self.sample_more()?;
        }
    }

    fn sample_more(&mut self) -> io::Result<()> {
        let mut pending = std::mem::take(&mut self.pending);
        let len = pending.len();
        let len = self.read(&mut pending, len, len + SAMPLE)?;
        pending.truncate(len);
        self.pending = pending;
        Ok(())
    }

    /// Reads into `buffer[len..most]`, and gives the new length.
    fn read(&mut self, buffer: &mut Vec<u8>, mut len: usize, most: usize) -> io::Result<usize> {
        buffer.resize(buffer.len().max(most), 0);
        while len < most && !self.has_ended {
            let count = self.reader.read(&mut buffer[len..most])?;
            (len, self.has_ended) = (len + count, count == 0);
            if self.is_live {
                break;
            }
        }
        Ok(len)
    }

    fn check_length(&self, len: usize) -> io::Result<()> {
        let Content { name, line, longest_row, .. } = self;
        if len <= *longest_row {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "line too long in file {name}: the row on line {line} is over {longest_row} bytes, or \
             has a quote that is never closed"
        )))
    }

    fn unclosed_quote(&self) -> io::Error {
        let Content { name, line, .. } = self;
        io::Error::other(format!("{name} ends inside a quote, in the row on line {line}"))
    }
}

fn is_in_quotes(rule: &Rule, row: &[u8]) -> bool {
    rule.csv.is_some() && rule.search().last_end(&[row, &rule.terminator].concat()).is_none()
}

impl Rows {
    pub fn terminator(&self) -> &[u8] {
        &self.rule.terminator
    }

    /// If the file `is_followed` by another, its last row is ended so that the two cannot join.
    pub fn next(&mut self, block: &mut Block, size: usize, is_followed: bool) -> io::Result<bool> {
        let (Rows { content, rule }, buffer) = (self, &mut block.buffer);
        // A long row's memory is not kept, nor that of a time with fewer readers.
        if buffer.len() > 2 * size {
            *buffer = Vec::new();
        }
        let mut len = content.pending.len();
        buffer.resize(buffer.len().max(len), 0);
        buffer[..len].copy_from_slice(&content.pending);

        let mut search = rule.search();
        // A pipe's writer may be waiting for the rows that are already here to be taken.
        let mut most = if content.is_live { 0 } else { size };
        let end = loop {
            len = content.read(buffer, len, most)?;
            match search.last_end(&buffer[..len]) {
                Some(end) => break end,
                None if !content.has_ended => content.check_length(len)?,
                None if len == 0 => return Ok(false),
                None if !is_followed => break len,
                None if is_in_quotes(rule, &buffer[..len]) => return Err(content.unclosed_quote()),
                None if buffer[..len].ends_with(&rule.terminator) => break len,
                None => {
                    buffer.splice(len.., rule.terminator.iter().copied());
                    len = buffer.len();
                    break len;
                }
            }
            most = len + size;
        };
        content.pending.clear();
        content.pending.extend_from_slice(&buffer[end..len]);
        let Content { name, offset, line, .. } = content;
        (block.rows, block.origin) =
            (0..end, Some(Origin { file: name.clone(), offset: *offset, line: *line }));
        *offset += end as u64;
        *line += rule.count_lines(&buffer[..end]);
        Ok(true)
    }
}

#[cfg(test)]
mod tests;
