//! Whether the segments are to pull a load's rows, and whether they can.

use std::net::{IpAddr, Ipv6Addr, ToSocketAddrs, UdpSocket};
use std::sync::OnceLock;
use std::time::Duration;

use longshore_postgres::Connection;
use longshore_postgres::catalog::ColumnDefault;
use longshore_postgres::external::{Cluster, ExternalTable};
use longshore_serve::Embedded;
use longshore_storage::Source;

use crate::job::{ClusterOptions, Method};
use crate::load::Load;
use crate::load::prepare::Prepared;
use crate::stream::pull::Puller;
use crate::{Error, plan};

/// How long segments may take to reach this process. A firewall drops their packets in silence.
const PATIENCE: Duration = Duration::from_secs(5);

/// Where no other method will do, a busy cluster must not be taken for an unreachable one.
const LONG_PATIENCE: Duration = Duration::from_secs(30);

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
    let patience = if is_asked_for { LONG_PATIENCE } else { PATIENCE };
    match reach(options, &cluster, leader, patience)? {
        Ok(puller) => Ok(Some(Puller { has_ordered_default: !ordered.is_empty(), ..puller })),
        Err(why) if is_asked_for => Err(Error::Table(format!("--method gpfdist: {why}"))),
        Err(why) => {
            load.control.note(&format!("loading by {}, because {why}", prepared.plan.method));
            Ok(None)
        }
    }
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

/// Starts the server and has the segments try it. The inner error says why they cannot.
fn reach(
    options: &ClusterOptions,
    cluster: &Cluster,
    leader: &mut Connection,
    patience: Duration,
) -> Result<Result<Puller, String>, Error> {
    let table = ExternalTable::new(cluster, options.staging_schema.as_deref())?;
    let local = leader.local_address();
    // A Unix socket leads to a coordinator on this machine.
    let host = (options.gpfdist_host.clone())
        .or(local.map(|address| address.to_string()))
        .unwrap_or_else(|| cluster.coordinator.clone());
    let Some(address) = options.gpfdist_listen.or_else(|| own_address(&host, local)).or(local)
    else {
        return Ok(Err(format!("{host} is not this machine; pass --gpfdist-listen")));
    };
    let ports = options.gpfdist_port.clone().map_or(0..=0, |ports| ports.0);
    let server = match Embedded::bind(address, ports) {
        Ok(server) => server,
        Err(error) => return Ok(Err(format!("{error}; pass another --gpfdist-port"))),
    };
    let origin = match host.parse::<Ipv6Addr>() {
        Ok(_) => format!("gpfdist://[{host}]:{}", server.port()),
        Err(_) => format!("gpfdist://{host}:{}", server.port()),
    };
    let puller =
        Puller { server, origin, table, has_ordered_default: false, setback: OnceLock::new() };

    let nothing = puller.server.offer(|| Ok(None));
    let Err(error) = puller.table.probe(leader, &puller.location(&nothing), patience)? else {
        return Ok(Ok(puller));
    };
    let unreachable = |cause: &str| {
        format!(
            "the segments cannot reach {} ({cause}); check --gpfdist-host, --gpfdist-port and the firewall",
            puller.origin
        )
    };
    Ok(Err(match error.code.as_str() {
        "57014" => unreachable(&format!("no answer in {} seconds", patience.as_secs())),
        code if code.starts_with("08") || code == "42602" => unreachable(&error.message),
        "42501" => format!(
            "the role may not create external tables ({}); it needs CREATEEXTTABLE, and either TEMP or a --staging-schema",
            error.message
        ),
        _ => format!("no external table can be read: {}", error.message),
    }))
}

/// The host's address, if it is one of this machine's and the segments can mean it.
fn own_address(host: &str, towards_cluster: Option<IpAddr>) -> Option<IpAddr> {
    // A machine's own name often leads to loopback only on that machine.
    let may_be_loopback = towards_cluster.is_none_or(|address| address.is_loopback())
        || host == "localhost"
        || host.parse::<IpAddr>().is_ok();
    let mut addresses: Vec<_> = (host, 0).to_socket_addrs().ok()?.collect();
    addresses.sort_by_key(|address| address.is_ipv6());
    addresses.retain(|address| may_be_loopback || !address.ip().is_loopback());
    addresses.into_iter().find(|address| UdpSocket::bind(address).is_ok()).map(|own| own.ip())
}
