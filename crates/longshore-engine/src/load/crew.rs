//! The extra connections of a parallel load.

use std::time::{Duration, Instant};

use longshore_postgres::commit::Transaction;
use longshore_postgres::{Connection, Opener, Stop};

use crate::Error;

/// A pooler with no free server makes a new transaction wait instead of refusing it.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Crew {
    /// Outside any transaction: it keeps the journal and watches the streams.
    pub keeper: Connection,
    pub followers: Vec<(Connection, Transaction)>,
}

impl Crew {
    /// A keeper and up to `followers` more, or `None` if there is no room for even one follower.
    pub fn gather(opener: &Opener, followers: usize, stop: &Stop) -> Result<Option<Crew>, Error> {
        let waiting = stop.child();
        let join = || {
            let mut connection = opener.open(waiting.clone(), PATIENCE).ok()?;
            let transaction = Transaction::begin(&mut connection).ok()?;
            connection.set_stop(stop.clone());
            Some((connection, transaction))
        };
        // The keeper begins a transaction too, which proves that a pooler has a server left for it.
        let mut members: Vec<_> = std::thread::scope(|scope| {
            let (done, results) = crossbeam_channel::unbounded();
            for _ in 0..=followers {
                let (done, join) = (done.clone(), &join);
                scope.spawn(move || done.send(join()));
            }
            drop(done);
            let deadline = Instant::now() + PATIENCE;
            let members =
                std::iter::from_fn(|| results.recv_deadline(deadline).ok()).flatten().collect();
            waiting.stop();
            members
        });
        let Some((mut keeper, _)) = members.pop().filter(|_| !members.is_empty()) else {
            return Ok(None);
        };
        keeper.execute("ROLLBACK")?;
        Ok(Some(Crew { keeper, followers: members }))
    }
}
