//! Turns bytes into records, knowing nothing of files or databases.
//!
//! One thread reads an [`Input`] and cuts it into [`Chunk`]s. Each cut is a proven record
//! boundary, because the cutter has followed every quote and escape before it. Any number of
//! threads then share a [`Parser`] to split chunks into [`Records`].
//!
//! A bad record carries a [`Flaw`] and leaves its neighbours alone. Only a [`ReadError`], after
//! which no boundary can be trusted, ends the reading.
//!
//! ```
//! use longshore_formats::{Decoding, Dialect, Format, Input, Parser, Records};
//!
//! let format = Format::Delimited(Dialect::csv());
//! let parser = Parser::new(&format)?;
//! let mut input = Input::new(Box::new(&b"1,\"a,b\"\n2,c\n"[..]), &Decoding::default())?;
//! let (mut records, mut buffer, mut names) = (Records::default(), Vec::new(), Vec::new());
//! while let Some(chunk) = input.next_chunk(&format, 1 << 20, buffer)? {
//!     let mut from = 0;
//!     while from < chunk.bytes.len() {
//!         from = parser.parse(&chunk, from, &mut records);
//!         names.extend(records.iter(&chunk).map(|record| record.field(1).bytes.to_vec()));
//!     }
//!     buffer = chunk.bytes;
//! }
//! assert_eq!(names, [&b"a,b"[..], b"c"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod chunk;
mod cutter;
mod delimited;
mod encoding;
mod error;
mod fixed;
mod flaw;
mod format;
mod input;
mod json;
mod line_end;
mod lines;
mod parser;
mod records;
mod regex;
mod separator;
mod simd;
pub mod write;

pub use chunk::{Chunk, Locator};
pub use delimited::{Dialect, RecordEnds, Style};
pub use encoding::{Decoding, Encoding};
pub use error::{DialectError, ReadError};
pub use fixed::{FixedLayout, MAX_FIXED_WIDTH, WidthUnit};
pub use flaw::Flaw;
pub use format::Format;
pub use input::Input;
pub use json::{
    JsonDamage, JsonElement, JsonField, JsonFlaw, JsonLayout, JsonMistake, JsonPath, JsonPathError,
    JsonRendering, JsonValue, MAX_JSON_DEPTH, fold_name, likely_json_roots, looks_like_json,
    values_outside_root,
};
pub use line_end::LineEnd;
pub use parser::Parser;
pub use records::{Field, FieldKind, Record, Records};
pub use regex::{RegexLayout, RegexRole};
pub use separator::decode_separator;
pub use simd::InstructionSet;

/// The longest record in bytes, just under PostgreSQL's own limit of 1 GB.
pub const MAX_RECORD_BYTES: usize = 1023 << 20;

/// The most fields a record keeps. One with more has [`Flaw::TooManyFields`].
pub const MAX_FIELDS: usize = 100_000;
