//! Deals the blocks of one scan to whichever segment can take more.

use std::io;
use std::sync::{Arc, Mutex};

use super::Failure;
use crate::connection::Peer;
use crate::monitor::Monitor;
use crate::store::{Block, Blocks, Refusal, Store, Wish};

/// Each reader holds a block, so they shrink as readers come, to share about this much memory.
const SHARED_BYTES: usize = 8 << 20;
const SMALLEST_BLOCK: usize = 32 << 10;
const LARGEST_BLOCK: usize = 256 << 10;

pub(crate) struct Scan {
    /// Gone once the rows have ended, failed or been abandoned.
    blocks: Mutex<Option<Box<dyn Blocks>>>,
    audience: Audience,
    failure: Failure,
}

/// The clients that are reading a scan.
#[derive(Clone, Default)]
pub(crate) struct Audience(Arc<Mutex<Vec<Peer>>>);

impl Audience {
    /// Whether they have all hung up, so that a wait for more rows is in vain.
    pub fn has_left(&self) -> bool {
        self.0.lock().unwrap().iter().all(Peer::has_left)
    }
}

/// One client's share of a scan.
pub(crate) struct Reader<'a> {
    scan: &'a Scan,
    peer: Peer,
}

impl Scan {
    pub fn start(store: &dyn Store, wish: &Wish, monitor: &Arc<Monitor>) -> Result<Scan, Refusal> {
        let audience = Audience::default();
        let blocks = Mutex::new(Some(store.read(wish, audience.clone())?));
        Ok(Scan { blocks, audience, failure: Failure::new(monitor) })
    }

    pub fn reader(&self, peer: Peer) -> Result<Reader<'_>, Refusal> {
        self.failure.check()?;
        self.audience.0.lock().unwrap().push(peer.clone());
        Ok(Reader { scan: self, peer })
    }
}

impl Reader<'_> {
    /// Takes the next block, or returns false at the end. An error is every reader's.
    pub fn next(&self, block: &mut Block) -> Result<bool, &str> {
        let Scan { blocks, audience, failure } = self.scan;
        let readers = audience.0.lock().unwrap().len();
        let size = (SHARED_BYTES / readers).clamp(SMALLEST_BLOCK, LARGEST_BLOCK);
        let Ok(mut blocks) = blocks.lock() else {
            return Err(failure.record(&io::Error::other("the source of the rows broke down")));
        };
        match blocks.as_mut().map(|blocks| blocks.next(block, size)) {
            Some(Ok(true)) => return Ok(true),
            Some(Err(error)) => _ = failure.record(&error),
            _ => {}
        }
        *blocks = None;
        failure.message.get().map_or(Ok(false), |message| Err(message))
    }
}

/// A segment hangs up when it has enough rows or its query has failed. Either way the others may
/// go on, and when the last has gone the files and pipes are let go.
impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let mut audience = self.scan.audience.0.lock().unwrap();
        audience.retain(|peer| *peer != self.peer);
        // With no audience, nobody holds the blocks.
        let abandoned = audience.is_empty().then(|| self.scan.blocks.lock().ok()?.take());
        drop(audience);
        drop(abandoned);
    }
}
