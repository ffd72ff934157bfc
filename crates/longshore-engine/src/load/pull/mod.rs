//! Loads in which a cluster's segments fetch the rows: from this process, or from file hosts.

mod choice;
pub(super) mod direct;
mod staged;

use longshore_postgres::Connection;

use super::change::Team;
use super::passes::{Passes, Sent};
use crate::Error;
use crate::job::Method;
use crate::stream::pull::Puller;
pub(super) use choice::choose;

impl Passes<'_> {
    /// Has the segments pull the rows. If they refuse any, all are sent again by the
    /// `fallback` method, which can tell the bad rows from the good.
    pub(super) fn pulled(
        &mut self,
        leader: &mut Connection,
        puller: &Puller,
        fallback: Method,
    ) -> Result<Sent, Error> {
        leader.execute("SAVEPOINT longshore_pull")?;
        let outcome = match self.expects_refusals() {
            true => self.through_stages(leader, puller),
            false => self.unstaged(leader),
        };
        let Some(setback) = puller.setback.get() else { return outcome };
        leader.execute("ROLLBACK TO longshore_pull")?;
        self.load.control.note(&format!("starting again by {fallback}, because {setback}"));
        self.forget_pass()?;
        self.prepared.plan.method = fallback;
        self.report.follow(&self.prepared.plan);
        self.unstaged(leader)
    }

    /// By the plan's method. The modes that change rows have a stage of their own.
    fn unstaged(&mut self, leader: &mut Connection) -> Result<Sent, Error> {
        match self.load.job.rows.changes_rows() {
            true => self.change_rows(Team { leader, crew: None }),
            false => self.alone(leader),
        }
    }

    /// Whether rows that the client passes may yet be refused, and the load then go on.
    fn expects_refusals(&self) -> bool {
        let (job, table) = (&self.load.job, self.prepared.table());
        let may_refuse = table.traits.indexed
            || !table.constraints.is_empty()
            || self.prepared.starter.mapping.computes();
        may_refuse
            && job.reject_limit() > 0
            && !job.rows.changes_rows()
            && self.prepared.server.can_make_temporary_tables
    }
}
