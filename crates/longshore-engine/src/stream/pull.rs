//! Offering a load's rows to a cluster's segments, which pull them in long statements.
//!
//! Batches are settled as they go, on trust. If a statement is refused, the whole pass is void.

use std::io;
use std::sync::{Arc, OnceLock};

use crossbeam_channel::{SendTimeoutError, Sender, bounded};
use longshore_postgres::external::{self, NumberedStage};
use longshore_postgres::write::Statement;
use longshore_postgres::{self as postgres, Connection, Reply, Stop};
use longshore_serve::Offer;

use super::{Delivery, Duty};
use crate::Error;
use crate::control::TICK;
use crate::endpoint::Endpoint;

/// Blocks that wait for a segment.
const QUEUE: usize = 4;

/// Each statement costs a round of every segment, and locks that last until the commit.
const MOST_STATEMENTS: usize = 100;

/// One load's use of the segments.
pub(crate) struct Puller {
    pub endpoint: Endpoint,
    /// Whether a source with other columns might leave one to a sequence.
    pub has_ordered_default: bool,
    /// Why the rows must be sent again through the coordinator.
    pub setback: OnceLock<&'static str>,
}

/// A statement that is reading.
struct Scan {
    statement: Arc<Statement>,
    /// Only `None` is the end. Without it the statement fails.
    blocks: Sender<Option<Vec<u8>>>,
    _offer: Offer,
}

impl Puller {
    /// Sends the rows to their table, or with their numbers to new `stages`.
    pub fn send(
        &self,
        connection: &mut Connection,
        duty: Duty,
        mut stages: Option<&mut Vec<NumberedStage>>,
    ) -> Result<Delivery, Error> {
        let mut delivery = Delivery::default();
        let mut open: Option<Scan> = None;
        let (mut sent, mut statements) = (0, 0);
        while !duty.account.is_over_limit()
            && let Some(mut batch) = duty.feed.next(duty.stop, || self.watch(connection))?
        {
            duty.account.notice(batch.rejects.len());
            for run in &batch.runs {
                if let Some(scan) = open.take_if(|scan| scan.statement != run.statement) {
                    delivery.stored += self.finish(connection, scan, duty.stop)?;
                    statements += 1;
                    if statements == MOST_STATEMENTS || self.has_ordered_default {
                        let why = self.setback.get_or_init(|| "the rows differ in their columns");
                        return Err(Error::Table((*why).into()));
                    }
                }
                let scan = match &mut open {
                    Some(scan) => scan,
                    none => {
                        let stage = stages.as_deref_mut().map(|stages| {
                            stages.push(NumberedStage::new(&run.statement, sent));
                            &stages[stages.len() - 1]
                        });
                        none.insert(self.begin(connection, &run.statement, stage)?)
                    }
                };
                let first_number = stages.is_some().then_some(sent);
                let block = external::block(&batch.rows, run.rows.clone(), first_number);
                self.hand_over(connection, scan, Some(block), duty.stop)?;
                sent += run.rows.len() as u64;
            }
            duty.account.settle(&mut batch, Vec::new())?;
            duty.feed.recycle(batch);
        }
        // Also past the limit, where the job fails: the server may refuse an earlier row.
        if let Some(scan) = open {
            delivery.stored += self.finish(connection, scan, duty.stop)?;
        }
        if stages.is_some() && delivery.stored != sent {
            let staged = delivery.stored;
            return Err(Error::Miscount(format!("{sent} rows were sent, and {staged} staged")));
        }
        Ok(delivery)
    }

    fn begin(
        &self,
        connection: &mut Connection,
        statement: &Arc<Statement>,
        stage: Option<&NumberedStage>,
    ) -> Result<Scan, Error> {
        let (blocks, queue) = bounded(QUEUE);
        let next = move || queue.recv().map_err(|_| io::Error::other("the load has failed"));
        let offer = self.endpoint.server.offer(next);
        let location = self.endpoint.location(&offer);
        connection.send_simple(&match stage {
            Some(stage) => stage.pull(&self.endpoint.table, &location),
            None => self.endpoint.table.pull(statement, &location),
        })?;
        connection.flush()?;
        Ok(Scan { statement: statement.clone(), blocks, _offer: offer })
    }

    fn hand_over(
        &self,
        connection: &mut Connection,
        scan: &Scan,
        mut block: Option<Vec<u8>>,
        stop: &Stop,
    ) -> Result<(), Error> {
        while !stop.is_stopped() {
            match scan.blocks.send_timeout(block, TICK) {
                Ok(()) => return Ok(()),
                Err(SendTimeoutError::Timeout(unsent)) => block = unsent,
                Err(SendTimeoutError::Disconnected(_)) => {
                    return Err(self.ended_early(connection.reply()?));
                }
            }
            self.watch(connection)?;
        }
        Err(Error::Stopped)
    }

    fn finish(&self, connection: &mut Connection, scan: Scan, stop: &Stop) -> Result<u64, Error> {
        self.hand_over(connection, &scan, None, stop)?;
        self.count(connection.reply()?)
    }

    fn watch(&self, connection: &mut Connection) -> Result<(), Error> {
        connection.try_reply()?.map_or(Ok(()), |reply| Err(self.ended_early(reply)))
    }

    fn ended_early(&self, reply: Reply) -> Error {
        let miscount = || Error::Miscount("the segments stopped before the last row".into());
        self.count(reply).err().unwrap_or_else(miscount)
    }

    fn count(&self, reply: Reply) -> Result<u64, Error> {
        let Some(error) = reply.error else { return Ok(external::inserted(&reply.outcomes)) };
        if !external::is_breakdown(&error) {
            self.setback.get_or_init(|| "the segments refused the rows");
        }
        Err(postgres::Error::from(error).into())
    }
}
