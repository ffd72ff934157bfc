//! Writing files so that they appear whole or not at all.
//!
//! A [`Draft`] is one file under a temporary name. A [`Series`] gives several their final names
//! together. A [`Compressor`] packs blocks on all cores.

mod compress;
mod draft;
mod series;

pub use compress::Compressor;
pub use draft::{Draft, Finished, md5_line, md5_path};
pub(crate) use draft::{WRITE_BEHIND, md5_line_naming, write_behind};
pub use series::{Naming, Series};

use std::path::Path;

/// Whether the path is a pipe, a device or an inherited descriptor, which is written in place.
pub fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start))
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}
