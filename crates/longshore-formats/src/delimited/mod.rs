//! CSV and TEXT.
//!
//! The `lexer` alone decides which bytes are separators, so the cutter and the splitter cannot
//! disagree. The cutter keeps only the last line end. The splitter lists all separators as `marks`
//! and takes each field as a span between two of them. Only the fields that the lexer found
//! irregular are read byte by byte, in `unescape`.

mod cutter;
mod dialect;
mod lexer;
mod marks;
mod splitter;
mod unescape;

pub use cutter::RecordEnds;
pub(crate) use cutter::{Cutter, count_lines};
pub use dialect::{Dialect, Style};
pub(crate) use marks::Marks;
pub(crate) use splitter::Splitter;
