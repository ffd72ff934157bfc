//! How a Greenplum-family cluster's segments fetch or send the rows.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use clap::Args;

/// When and where the segments connect to this process.
#[derive(Args, Clone, Debug, Default)]
pub struct ClusterOptions {
    /// The name or address by which segments reach this machine [default: the local address of
    /// the database connection]
    #[arg(long, value_name = "HOST", value_parser = host)]
    pub gpfdist_host: Option<String>,

    /// The address to listen on, where a router or a container maps --gpfdist-host to it
    /// [default: that host's if it is this machine's, else the database connection's]
    #[arg(long, value_name = "ADDRESS")]
    pub gpfdist_listen: Option<IpAddr>,

    /// The port that segments connect to, or a range such as 8000-9000, of which the first free
    /// one is used [default: any free port]
    #[arg(long, value_name = "PORT")]
    pub gpfdist_port: Option<Ports>,

    /// Make the job's external tables in this schema [default: they are temporary]
    #[arg(long, value_name = "SCHEMA")]
    pub staging_schema: Option<String>,

    /// The fewest segments for which --method auto picks gpfdist [default: 8]
    #[arg(long, value_name = "N")]
    pub gpfdist_min_segments: Option<u32>,

    /// The smallest input or table for which --method auto picks gpfdist [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub gpfdist_min_size: Option<u64>,
}

impl ClusterOptions {
    /// With few segments, the coordinator keeps up with them all.
    pub(crate) fn least_segments(&self) -> u32 {
        self.gpfdist_min_segments.unwrap_or(8)
    }

    /// Below this, COPY is done about as soon as the segments have been asked and have connected.
    pub(crate) fn least_size(&self) -> u64 {
        self.gpfdist_min_size.unwrap_or(64 << 20)
    }
}

fn host(written: &str) -> Result<String, &'static str> {
    let host = written.trim().trim_start_matches('[').trim_end_matches(']');
    let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    match host.parse::<IpAddr>() {
        Ok(address) if address.is_unspecified() => {
            Err("segments cannot connect to that; to listen on it, pass --gpfdist-listen")
        }
        Err(_) if !is_name || host.is_empty() => {
            Err("write a host's name or address, and give the port in --gpfdist-port")
        }
        _ => Ok(host.into()),
    }
}

fn size(written: &str) -> Result<u64, &'static str> {
    parse_size::parse_size(written.trim()).or(Err("give a size such as 64MiB"))
}

/// A port, or a range of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Ports(pub RangeInclusive<u16>);

impl FromStr for Ports {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Ports, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Ports(first..=last)),
            _ => Err("write a port from 1 to 65535, or a rising range such as 8000-9000"),
        }
    }
}
