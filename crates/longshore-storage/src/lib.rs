//! Finds and opens the files of a job. It knows nothing of records or databases.
//!
//! [`find`] turns what the user typed into [`Source`]s, and [`Source::open`] gives each one's
//! bytes, decompressed. A reader that reaches its end has read the whole source exactly as it was
//! found: damage, a cut-off stream or a change to the file is an error, never a quiet end.

mod compression;
mod dispose;
mod error;
mod find;
mod fingerprint;
mod marker;
mod output;
mod paths;
pub mod publish;
mod selection;
mod source;
mod stamp;
mod stored;
pub mod transfer;
mod walk;
mod wildcard;

pub use compression::Compression;
pub use error::Error;
pub use find::{find, find_with};
pub use fingerprint::Fingerprint;
pub use marker::{wait_for_marker, write_marker};
pub use output::OutputFile;
pub use selection::Selection;
pub use source::{OpenOptions, Opened, Source, decompress};
