//! How a Greenplum-family cluster's segments get the rows.

use std::ops::RangeInclusive;
use std::str::FromStr;

use clap::Args;

/// Where the segments pull rows from.
#[derive(Args, Clone, Debug, Default)]
pub struct ClusterOptions {
    /// The name or address by which segments reach this machine [default: the local address of
    /// the database connection]
    #[arg(long, value_name = "HOST")]
    pub gpfdist_host: Option<String>,

    /// The port that segments connect to, or a range such as 8000-9000, of which the first free
    /// one is used [default: any free port]
    #[arg(long, value_name = "PORT")]
    pub gpfdist_port: Option<Ports>,

    /// Make the job's external tables in this schema [default: they are temporary]
    #[arg(long, value_name = "SCHEMA")]
    pub staging_schema: Option<String>,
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
