//! Which of a source's records are this job's: one shard's, and those not yet loaded.
//!
//! The whole source is always cut, so a part's edges are exact even inside quotes. A record
//! belongs to the part that holds its first byte.

use std::ops::Range;
use std::sync::Arc;

use longshore_postgres::commit::SourceRange;
use longshore_storage::Source;

use crate::job::Shard;

/// Where the size is not known beforehand, shards take turns at stripes of this many bytes.
const STRIPE: u64 = 64 << 10;

#[derive(Clone)]
pub(crate) struct Scope {
    /// The shard, and the length of its stripes.
    shard: Option<(Shard, u64)>,
    /// Sorted.
    loaded: Arc<[Range<u64>]>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Coverage {
    All,
    Some,
    None,
}

impl Scope {
    /// The scope in the source that has this place in the load.
    pub fn new(
        shard: Option<Shard>,
        loaded: &[SourceRange],
        place: usize,
        source: &Source,
    ) -> Scope {
        let size = source.size().filter(|_| !source.is_compressed());
        let stripe =
            |shard: Shard| size.map_or(STRIPE, |size| size.div_ceil(shard.count.into()).max(1));
        let mut loaded: Vec<_> = loaded
            .iter()
            .filter(|range| range.source == place)
            .map(|range| range.bytes.clone())
            .collect();
        loaded.sort_by_key(|range| range.start);
        Scope { shard: shard.map(|shard| (shard, stripe(shard))), loaded: loaded.into() }
    }

    pub fn keeps(&self, offset: u64) -> bool {
        self.stretch_at(offset).0
    }

    /// Whether the lines above the first record count as this job's.
    pub fn keeps_titles(&self) -> bool {
        self.shard.is_none_or(|(shard, _)| shard.number == 1)
    }

    pub fn coverage(&self, bytes: Range<u64>) -> Coverage {
        match self.stretch_at(bytes.start) {
            (_, end) if end < bytes.end => Coverage::Some,
            (true, _) => Coverage::All,
            (false, _) => Coverage::None,
        }
    }

    /// Whether a record at the offset is kept, and an offset up to which that holds.
    fn stretch_at(&self, offset: u64) -> (bool, u64) {
        let (in_shard, stripe_end) = self.shard.map_or((true, u64::MAX), |(shard, stripe)| {
            (
                offset / stripe % u64::from(shard.count) == u64::from(shard.number - 1),
                (offset / stripe + 1) * stripe,
            )
        });
        match self.loaded.get(self.loaded.partition_point(|range| range.end <= offset)) {
            Some(range) if range.start <= offset => (false, range.end),
            next => (in_shard, next.map_or(stripe_end, |range| range.start.min(stripe_end))),
        }
    }
}
