//! The extra connections of a parallel load.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use longshore_postgres::commit::{Blockage, Transaction, blockage};
use longshore_postgres::{Connection, Opener, Stop};

use crate::{Error, OneStream};

/// A pooler with no free server makes a new transaction wait instead of refusing it.
const PATIENCE: Duration = Duration::from_secs(3);

/// How often the keeper looks for streams that are blocked.
const WATCH_EVERY: Duration = Duration::from_millis(200);

pub(super) struct Crew {
    /// Outside any transaction: it keeps the journal and watches the streams.
    pub keeper: Connection,
    pub followers: Vec<Connection>,
    /// The leader's first.
    transactions: Vec<Transaction>,
}

impl Crew {
    /// A keeper and up to `followers` more, or `None` if there is no room for even one follower.
    pub fn gather(
        opener: &Opener,
        leader: &Transaction,
        followers: usize,
        stop: &Stop,
    ) -> Result<Option<Crew>, Error> {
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
                scope.spawn(move || drop(done.send(join())));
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
        let (followers, mut transactions): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        transactions.insert(0, leader.clone());
        Ok(Some(Crew { keeper, followers, transactions }))
    }

    /// Runs `work` on every stream's connection at once, and returns the results in the streams'
    /// order. One stream's failure stops the others.
    pub fn together<T: Send>(
        &mut self,
        leader: &mut Connection,
        stop: &Stop,
        work: impl Fn(usize, &mut Connection, &Stop) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let (stop, work) = (&stop.child(), &work);
        std::thread::scope(|scope| {
            let (done, results) = crossbeam_channel::unbounded();
            for (number, connection) in [leader].into_iter().chain(&mut self.followers).enumerate()
            {
                let done = done.clone();
                connection.set_stop(stop.clone());
                scope.spawn(move || drop(done.send((number, work(number, connection, stop)))));
            }
            drop(done);
            watch(&results, &mut self.keeper, &self.transactions).inspect_err(|_| stop.stop())
        })
    }
}

/// Gathers the streams' results, and fails rather than wait where the server would see no deadlock.
fn watch<T>(
    results: &Receiver<(usize, Result<T, Error>)>,
    keeper: &mut Connection,
    streams: &[Transaction],
) -> Result<Vec<T>, Error> {
    let entangled = Error::NeedsOneStream(OneStream::Entangled);
    let (mut finished, mut blocked_looks) = (Vec::new(), 0);
    while finished.len() < streams.len() {
        match results.recv_timeout(WATCH_EVERY) {
            Ok((number, Ok(result))) => finished.push((number, result)),
            // A deadlock or a lock timeout may be the streams' own doing.
            Ok((_, Err(Error::Database(error))))
                if matches!(error.code(), Some("40P01" | "55P03")) =>
            {
                return Err(entangled);
            }
            Ok((_, Err(error))) => return Err(error),
            Err(RecvTimeoutError::Timeout) => match blockage(keeper, streams)? {
                Blockage::None => blocked_looks = 0,
                Blockage::EachOther if blocked_looks > 0 => return Err(entangled),
                Blockage::OthersRow if blocked_looks > 15 => return Err(entangled),
                _ => blocked_looks += 1,
            },
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::Miscount("a stream ended without a result".into()));
            }
        }
    }
    finished.sort_by_key(|(number, _)| *number);
    Ok(finished.into_iter().map(|(_, result)| result).collect())
}
