//! Line ends: detecting, finding and counting them.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memchr3_iter, memmem};

/// What ends a record. The last one of an input is optional.
#[derive(Clone, Debug, PartialEq)]
pub enum LineEnd {
    /// LF, with any CRs just before it or before the end of the input. Another CR is a flaw
    /// unless it is quoted or escaped.
    Lf,
    /// CR, LF or CRLF.
    Cr,
    /// These bytes and nothing else.
    Exact(Vec<u8>),
}

impl LineEnd {
    /// [`Cr`](Self::Cr) if, outside quotes, the first line and most lines end in a lone CR.
    ///
    /// Doubt gives [`Lf`](Self::Lf), under which a lone CR is reported instead of splitting a row.
    pub fn detect(sample: &[u8], quote: Option<u8>) -> LineEnd {
        let (mut lone_crs, mut lfs, mut cr_run, mut quoted) = (0, 0, 0, false);
        for at in memchr3_iter(b'\n', b'\r', quote.unwrap_or(b'\n'), sample) {
            match sample[at] {
                b'\n' | b'\r' if quoted => {}
                b'\n' if lone_crs == 0 => return LineEnd::Lf,
                b'\n' => lfs += 1,
                b'\r' => match sample.get(at + 1) {
                    Some(b'\r') => cr_run += 1,
                    Some(b'\n') => cr_run = 0,
                    None if lone_crs == 0 => {}
                    _ => lone_crs += 1 + std::mem::take(&mut cr_run),
                },
                // The delimiter is not known yet, but a quote within a word opens nothing.
                _ => {
                    quoted = !quoted && !sample[..at].last().is_some_and(u8::is_ascii_alphanumeric)
                }
            }
        }
        if lone_crs > lfs { LineEnd::Cr } else { LineEnd::Lf }
    }

    /// The bytes to write at the end of a line.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Lf => b"\n",
            Self::Cr => b"\r",
            Self::Exact(bytes) => bytes,
        }
    }

    /// What ends a line as an editor shows it.
    pub(crate) fn physical(&self) -> &LineEnd {
        match self {
            Self::Exact(bytes) if bytes.is_empty() || bytes.contains(&b'\n') => &LineEnd::Lf,
            _ => self,
        }
    }

    /// The length of the line end that starts at `text[at]`.
    #[inline]
    pub(crate) fn len_at(&self, text: &[u8], at: usize) -> usize {
        match self {
            Self::Lf => 1,
            Self::Cr => 1 + usize::from(text[at..].starts_with(b"\r\n")),
            Self::Exact(bytes) => bytes.len(),
        }
    }

    /// The first line end in `text`, less any CRs that go with an LF.
    #[inline]
    pub(crate) fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let at = match self {
            Self::Lf => memchr(b'\n', text),
            Self::Cr => memchr2(b'\r', b'\n', text),
            Self::Exact(bytes) => {
                memchr_iter(*bytes.first()?, text).find(|&at| text[at..].starts_with(bytes))
            }
        }?;
        Some(at..at + self.len_at(text, at))
    }

    /// The number of physical line ends in `text`.
    pub(crate) fn count(&self, text: &[u8]) -> u64 {
        let count_byte = |byte| memchr_iter(byte, text).count();
        let count = match self.physical() {
            Self::Cr => {
                let lone_lfs = memchr_iter(b'\n', text).filter(|&at| !text[..at].ends_with(b"\r"));
                count_byte(b'\r') + lone_lfs.count()
            }
            eol => match eol.bytes() {
                &[byte] => count_byte(byte),
                bytes => memmem::find_iter(text, bytes).count(),
            },
        };
        count as u64
    }
}
