//! Writing rows, given as lines of COPY's text, in the formats that this crate reads.
//!
//! A value is written so that a [`Parser`](crate::Parser) with the same settings gives it back,
//! or else it is [`Unwritable`].

mod delimited;
mod fields;
mod fixed;
mod json;
mod unwritable;

pub use fields::{copy_line, values_of};
pub use fixed::Alignment;
pub use unwritable::{Obstacle, Unwritable};

use crate::encoding::Encoder;
use crate::{Dialect, Encoding, FixedLayout};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How rows become bytes.
#[derive(Clone, Debug)]
pub struct Settings {
    pub layout: Layout,
    /// `None` is UTF-8.
    pub encoding: Option<Encoding>,
    pub byte_order_mark: bool,
    /// Writes the values whose [`Obstacle::is_only_lossy`], instead of refusing them.
    pub lossy: bool,
}

#[derive(Clone, Debug)]
pub enum Layout {
    Delimited {
        dialect: Dialect,
        /// CSV only: quotes everything but NULL.
        force_quote: bool,
    },
    Fixed(FixedLayout, Alignment),
    /// An object a line, in one array or not.
    Json {
        array: bool,
        eol: Vec<u8>,
    },
}

/// A column, as far as writing depends on it.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Text,
    /// `char(n)`, whose trailing spaces mean nothing.
    PaddedText,
    Number,
    Bool,
    Json,
    /// With commas between its elements, which are not JSON.
    Array(Box<Kind>),
}

/// What goes around the rows of each file.
#[derive(Clone, Debug, Default)]
pub struct Framing {
    pub head: Vec<u8>,
    /// How many bytes each row starts with that the first of a file must lose.
    pub joiner: usize,
    pub tail: Vec<u8>,
}

/// Writes rows. Each thread needs a clone.
#[derive(Clone)]
pub struct Writer {
    format: Format,
    encoding: Option<(Encoding, Encoder)>,
    marked: bool,
    scratch: Vec<u8>,
    wrote_empty_row: bool,
}

#[derive(Clone)]
enum Format {
    Delimited(delimited::Writer),
    Fixed(fixed::Writer),
    Json(json::Writer),
}

impl Writer {
    /// The error says why these settings cannot write these columns.
    pub fn new(settings: &Settings, columns: &[Column]) -> Result<Writer, String> {
        let encoding = settings.encoding.and_then(|name| Some((name, Encoder::new(name)?)));
        let encoder = encoding.map(|(_, encoder)| encoder);
        let lossy = settings.lossy;
        let (format, own_text) = match &settings.layout {
            Layout::Delimited { dialect, force_quote } => (
                Format::Delimited(delimited::Writer::new(dialect, *force_quote, columns, lossy)?),
                vec![
                    &dialect.delimiter[..],
                    dialect.eol.bytes(),
                    dialect.quote.as_slice(),
                    dialect.escape.as_slice(),
                    &dialect.null,
                ],
            ),
            Layout::Fixed(layout, alignment) => (
                Format::Fixed(fixed::Writer::new(layout, *alignment, columns, encoder, lossy)?),
                vec![layout.eol.bytes(), layout.null.as_deref().unwrap_or_default()],
            ),
            Layout::Json { array, eol } => (
                Format::Json(json::Writer::new(*array, eol, columns, lossy)?),
                columns.iter().map(|column| column.name.as_bytes()).collect(),
            ),
        };
        if settings.byte_order_mark && encoder.is_some_and(|encoder| !encoder.is_utf16()) {
            return Err("only UTF-8 and UTF-16 have a byte-order mark".into());
        }
        let marked = settings.byte_order_mark || encoder.is_some_and(|it| it.needs_mark());
        let writer =
            Writer { format, encoding, marked, scratch: Vec::new(), wrote_empty_row: false };
        own_text.into_iter().try_for_each(|text| writer.encoded(text).map(drop))?;
        Ok(writer)
    }

    /// Appends one row. `line` ends with its LF. After an error, `out` ends in rubbish.
    #[inline]
    pub fn row(&mut self, line: &[u8], out: &mut Vec<u8>) -> Result<(), Unwritable> {
        let start = out.len();
        self.wrote_empty_row |= match &mut self.format {
            Format::Delimited(writer) => writer.row(line, out)?,
            Format::Fixed(writer) => writer.row(line, out)?,
            Format::Json(writer) => writer.row(line, out).map(|()| false)?,
        };
        match self.encoding {
            Some((encoding, encoder)) if encoder.is_utf16() || !out[start..].is_ascii() => {
                self.scratch.clear();
                self.scratch.extend(out.drain(start..));
                encoder.encode(as_text(&self.scratch), out).map_err(|character| {
                    let values = values_of(line).into_iter().map(Option::unwrap_or_default);
                    let column = values.into_iter().position(|value| value.contains(character));
                    Obstacle::NotInEncoding { character, encoding }.at(column.unwrap_or(0))
                })
            }
            _ => Ok(()),
        }
    }

    /// Whether a row was written that readers take for a gap, as it holds only NULLs.
    pub fn wrote_empty_row(&self) -> bool {
        self.wrote_empty_row
    }

    /// A line of the caller's own, encoded and ended like a row.
    pub fn own_line(&self, text: &str) -> Result<Vec<u8>, String> {
        let eol = match &self.format {
            Format::Delimited(writer) => writer.eol(),
            Format::Fixed(writer) => writer.eol(),
            Format::Json(writer) => writer.eol(),
        };
        self.encoded(&[text.as_bytes(), eol].concat())
    }

    /// `header` is a line from this writer, or nothing.
    pub fn framing(&self, header: &[u8]) -> Framing {
        let [open, joiner, close] = match &self.format {
            Format::Json(writer) => writer.brackets(),
            _ => Default::default(),
        };
        let mark = if self.marked { BYTE_ORDER_MARK } else { "" };
        let encoded = |text: &[u8]| self.encoded(text).expect("the encoding has these");
        Framing {
            head: [&encoded(mark.as_bytes()), header, &encoded(&open)].concat(),
            joiner: encoded(&joiner).len(),
            tail: encoded(&close),
        }
    }

    fn encoded(&self, text: &[u8]) -> Result<Vec<u8>, String> {
        let Some((encoding, encoder)) = self.encoding else { return Ok(text.into()) };
        let mut out = Vec::new();
        match str::from_utf8(text).map(|text| encoder.encode(text, &mut out)) {
            Ok(Ok(())) => Ok(out),
            _ => {
                Err(format!("{:?} cannot be written in {encoding}", String::from_utf8_lossy(text)))
            }
        }
    }
}

fn as_text(bytes: &[u8]) -> &str {
    simdutf8::basic::from_utf8(bytes).expect("the server sends UTF-8, and separators were checked")
}
