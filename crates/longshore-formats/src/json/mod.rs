//! JSON: one object, lines, objects back to back, or an array, perhaps deep inside a document.
//!
//! [`frame`] runs on the reading thread and finds records by their line ends or brackets alone.
//! [`parse`] runs on every core, checks each record in full and picks out the wanted fields.

mod balance;
mod error;
mod frame;
mod layout;
mod parse;
mod path;
mod render;
mod string;
mod syntax;

pub use error::{JsonDamage, JsonFlaw, JsonMistake};
pub(crate) use frame::Framer;
pub use frame::{JsonValue, likely_json_roots, looks_like_json, values_outside_root};
pub use layout::{JsonElement, JsonField, JsonLayout, JsonRendering};
pub(crate) use parse::Splitter;
pub use parse::fold_name;
pub use path::{JsonPath, JsonPathError};

/// How deep arrays and objects may nest in a record, which is itself the first level.
pub const MAX_JSON_DEPTH: usize = 256;

/// Files that were joined end to end may each bring one.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
