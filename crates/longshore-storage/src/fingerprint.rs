use std::fmt;
use std::sync::{Arc, OnceLock};

use twox_hash::XxHash3_128;

/// The size and XXH3-128 hash of a source's stored bytes.
///
/// It displays as `SIZE:HASH`, in decimal and 32 hexadecimal digits. Journals store that text, so
/// it must never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    size: u64,
    hash: u128,
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{:032x}", self.size, self.hash)
    }
}

/// Works out a fingerprint as the bytes pass.
#[derive(Default)]
pub(crate) struct Fingerprinter {
    size: u64,
    hasher: XxHash3_128,
    pub result: Arc<OnceLock<Fingerprint>>,
}

impl Fingerprinter {
    pub fn add(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        self.hasher.write(bytes);
    }

    pub fn finish(&self) -> Fingerprint {
        *self.result.get_or_init(|| Fingerprint { size: self.size, hash: self.hasher.finish_128() })
    }
}
