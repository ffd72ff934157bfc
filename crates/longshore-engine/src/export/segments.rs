//! Taking an export's rows straight from a cluster's segments.

use std::io;

use crossbeam_channel::{Receiver, bounded};
use longshore_postgres::external::Cluster;
use longshore_postgres::read::Reader;
use longshore_serve::Offer;

use super::destination::usage;
use super::job::{ExportJob, ExportMethod};
use crate::control::TICK;
use crate::endpoint::Endpoint;
use crate::{Control, Error};

/// Blocks that wait to be formatted.
const QUEUE: usize = 4;

/// Where the segments will send their rows.
pub(super) struct Intake {
    blocks: Receiver<Vec<u8>>,
    _offer: Offer,
    endpoint: Endpoint,
}

impl Intake {
    /// `None` if the rows are to come by COPY.
    pub fn choose(
        job: &ExportJob,
        reader: &mut Reader,
        control: &Control,
    ) -> Result<Option<Intake>, Error> {
        let (options, method) = (&job.cluster, job.run.method.unwrap_or_default());
        let is_asked_for = method == ExportMethod::Gpfdist;
        let cluster = match reader.unloadable().filter(|_| method != ExportMethod::Copy) {
            Some(connection) => Cluster::read(connection)?,
            None if is_asked_for => {
                return usage(
                    "--method gpfdist needs a Greenplum-family cluster and a --table with no --order-by. Leave it out",
                );
            }
            None => return Ok(None),
        };
        let is_small = cluster.segments < options.least_segments()
            || !is_asked_for && reader.stored_bytes()? < options.least_size();
        if is_small && !is_asked_for {
            return Ok(None);
        }
        let connection = reader.unloadable().expect("it was a moment ago");
        let intake = match Endpoint::open(options, &cluster, connection, is_asked_for)? {
            Ok(endpoint) => Intake::open(endpoint, reader)?,
            Err(why) => Err(why),
        };
        Endpoint::or_fall_back(intake, is_asked_for, "exporting by copy", control)
    }

    fn open(endpoint: Endpoint, reader: &mut Reader) -> Result<Result<Intake, String>, Error> {
        let (queue, blocks) = bounded(QUEUE);
        let offer = endpoint.server.accept(move |rows| {
            queue.send(rows.to_vec()).map_err(|_| io::Error::other("the export has failed"))
        });
        Ok(match reader.prepare_unload(&endpoint.table, &endpoint.location(&offer))? {
            Ok(()) => Ok(Intake { blocks, _offer: offer, endpoint }),
            Err(error) => Err(format!("no writable external table can be made: {}", error.message)),
        })
    }

    /// Passes on blocks of whole rows in COPY's text, and returns the server's count of the rows.
    pub fn read(
        self,
        reader: Reader,
        control: &Control,
        mut each: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<u64, Error> {
        let mut unload = reader.unload(&self.endpoint.table)?;
        while !control.stop.is_stopped() {
            if let Ok(block) = self.blocks.recv_timeout(TICK) {
                each(&block)?;
            }
            // A block is queued before its segment hears that it was taken.
            if let Some(count) = unload.poll()? {
                return self.blocks.try_iter().try_for_each(|block| each(&block)).map(|()| count);
            }
        }
        Err(Error::Stopped)
    }
}
