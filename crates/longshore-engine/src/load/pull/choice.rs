//! Whether the segments are to pull a load's rows, and whether they can.

use std::sync::OnceLock;

use longshore_postgres::Connection;
use longshore_postgres::catalog::ColumnDefault;
use longshore_postgres::external::Cluster;
use longshore_storage::Source;

use crate::endpoint::Endpoint;
use crate::job::Method;
use crate::load::Load;
use crate::load::prepare::Prepared;
use crate::stream::pull::Puller;
use crate::{Error, plan};

/// A server that the segments have reached, if they are to pull.
pub(in crate::load) fn choose(
    load: &Load,
    prepared: &Prepared,
    leader: &mut Connection,
) -> Result<Option<Puller>, Error> {
    let options = &load.job.cluster;
    let method = load.job.run.method.unwrap_or_default();
    let is_asked_for = method == Method::Gpfdist;
    // A pipe would have to be spooled, in case its rows are refused.
    let is_large = load.sources.iter().all(Source::is_rereadable)
        && plan::expected_size(&load.sources).is_some_and(|size| size >= options.least_size());
    let may_pay = method == Method::Auto && is_large && leader.dialect().is_cluster();
    if !is_asked_for && (!may_pay || load.job.compatibility.no_gpfdist) {
        return Ok(None);
    }
    let cluster = Cluster::read(leader)?;
    if !is_asked_for && cluster.segments < options.least_segments() {
        return Ok(None);
    }
    let ordered = ordered_defaults(prepared, leader)?;
    if let Some(why) = obstacle(prepared, &ordered) {
        let refusal = format!("--method gpfdist cannot be used: {why}. Leave --method out");
        return if is_asked_for { Err(Error::Usage(refusal)) } else { Ok(None) };
    }
    let endpoint = Endpoint::open(options, &cluster, leader, is_asked_for)?;
    let instead = format!("loading by {}", prepared.plan.method);
    let endpoint = Endpoint::or_fall_back(endpoint, is_asked_for, &instead, load.control)?;
    let has_ordered_default = !ordered.is_empty();
    Ok(endpoint.map(|endpoint| Puller { endpoint, has_ordered_default, setback: OnceLock::new() }))
}

/// The columns whose defaults would number the rows as they arrive.
fn ordered_defaults(prepared: &Prepared, leader: &mut Connection) -> Result<Vec<usize>, Error> {
    let (table, mut ordered) = (prepared.table(), Vec::new());
    // A change's stage keeps the rows' order.
    for column in (0..table.columns.len()).filter(|_| prepared.starter.mapping.change.is_none()) {
        if table.default_of(leader, column)? == ColumnDefault::Ordered {
            ordered.push(column);
        }
    }
    Ok(ordered)
}

/// Why the result could differ when rows arrive in any order, in one statement.
fn obstacle(prepared: &Prepared, ordered: &[usize]) -> Option<String> {
    let (table, mapping) = (prepared.table(), &prepared.starter.mapping);
    let traits = &table.traits;
    if mapping.change.is_none()
        && (table.rewrites_rows() || traits.statement_triggers || traits.row_security)
    {
        return Some("the table has triggers, rules or row-level security".into());
    }
    let defaulted = prepared.first.as_ref()?.head.defaulted(mapping);
    let column = defaulted.into_iter().find(|column| ordered.contains(column))?;
    Some(plan::OneStream::OrderedDefault(table.columns[column].name.clone()).to_string())
}
