//! A job's own gpfdist server, and finding out whether a cluster's segments can use it.

use std::net::{IpAddr, Ipv6Addr, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use longshore_postgres::Connection;
use longshore_postgres::external::{Cluster, ExternalTable};
use longshore_serve::{Embedded, Offer};

use crate::job::ClusterOptions;
use crate::{Control, Error};

/// How long segments may take to reach this process. A firewall drops their packets in silence.
const PATIENCE: Duration = Duration::from_secs(5);

/// Where no other method will do, a busy cluster must not be taken for an unreachable one.
const LONG_PATIENCE: Duration = Duration::from_secs(30);

/// A server that the segments have reached.
pub(crate) struct Endpoint {
    pub server: Embedded,
    /// What locations start with.
    origin: String,
    pub table: ExternalTable,
}

impl Endpoint {
    /// Starts the server and has the segments try it. The inner error says why they cannot.
    pub fn open(
        options: &ClusterOptions,
        cluster: &Cluster,
        connection: &mut Connection,
        is_asked_for: bool,
    ) -> Result<Result<Endpoint, String>, Error> {
        if connection.is_encrypted() && !is_asked_for {
            return Ok(Err(
                "--method gpfdist would not encrypt the rows as this connection does".into()
            ));
        }
        let patience = if is_asked_for { LONG_PATIENCE } else { PATIENCE };
        let table = ExternalTable::new(cluster, options.staging_schema.as_deref())?;
        let local = connection.local_address();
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
        let endpoint = Endpoint { server, origin, table };

        let nothing = endpoint.server.offer(|| Ok(None));
        let Err(error) =
            endpoint.table.probe(connection, &endpoint.location(&nothing), patience)?
        else {
            return Ok(Ok(endpoint));
        };
        let unreachable = |cause: &str| {
            format!(
                "the segments cannot reach {} ({cause}); check --gpfdist-host, --gpfdist-port and the firewall",
                endpoint.origin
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

    /// Where segments cannot be used, `--method gpfdist` fails and `auto` says what it does instead.
    pub fn or_fall_back<T>(
        opened: Result<T, String>,
        is_asked_for: bool,
        instead: &str,
        control: &Control,
    ) -> Result<Option<T>, Error> {
        match &opened {
            Ok(_) => {}
            Err(why) if is_asked_for => {
                return Err(Error::Table(format!("--method gpfdist: {why}")));
            }
            Err(why) => control.note(&format!("{instead}, because {why}")),
        }
        Ok(opened.ok())
    }

    pub fn location(&self, offer: &Offer) -> String {
        format!("{}{}", self.origin, offer.path())
    }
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
