//! `longshore serve`.

mod service;
pub mod transforms;

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use longshore_engine::job::parse_duration;
use longshore_serve::{Allow, Folder, Guards, Limits, Listener, Network, Options};

pub use self::service::{Service, monitor};
use crate::cli;
use crate::output::say;

pub const EXAMPLES: &str = "\
Examples:
  longshore serve /data/in
  longshore serve /data/in --listen 10.0.0.5 --allow 10.0.8.0/24
  longshore serve /data/out --listen 10.0.0.5 --tls /etc/longshore/tls --writable";

#[derive(Args)]
pub struct ServeCommand {
    /// The folder whose files and pipes are served
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The address to listen on; any but loopback needs --allow or --tls
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    listen: IpAddr,

    /// The port; 0 takes any that is free
    #[arg(long, short, value_name = "N", default_value = "8080")]
    port: u16,

    /// Let writable external tables create files and append to them
    #[arg(long)]
    writable: bool,

    /// Speak only TLS, with server.crt and server.key from this folder, and demand a client
    /// certificate signed by its root.crt
    #[arg(long, value_name = "FOLDER")]
    tls: Option<PathBuf>,

    /// With --tls, ask for no client certificate
    #[arg(long, requires = "tls")]
    no_client_certs: bool,

    /// The commands that a URL may name after #transform=, in gpfdist's YAML
    #[arg(long, value_name = "FILE")]
    transforms: Option<PathBuf>,

    /// Use zstd in transit with segments that offer it
    #[arg(long)]
    compress: bool,

    /// Keep written output open this long for segments that have not yet come; a pipe or a
    /// transform waits at least a second
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "0s")]
    close_delay: Duration,

    #[command(flatten)]
    guards: GuardOptions,

    /// Give a client this long for its handshake and its request; 0 is for ever
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "5s")]
    request_timeout: Duration,

    /// Append the log to this file [default: standard error]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    log: Option<PathBuf>,

    /// Log each request too
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,

    /// Log only refusals and failures
    #[arg(long, short, conflicts_with = "verbose", help_heading = "Output")]
    quiet: bool,
}

/// The options that every server has, whichever tool it stands in for.
#[derive(Args)]
#[command(next_help_heading = "Guards")]
pub struct GuardOptions {
    /// Admit only clients in this range, such as 10.0.8.0/24; may be repeated
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    allow: Vec<Network>,

    /// Refuse connections beyond this many
    #[arg(long, value_name = "N", default_value = "4096")]
    max_connections: std::num::NonZeroUsize,

    /// Refuse a larger batch of written rows
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "256MiB")]
    max_request_size: usize,

    /// Fail a scan when no row ends within this size
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "1023MiB")]
    max_row_size: usize,

    /// End a transfer whose client, pipe or transform moves nothing for this long; 0 is never
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "1h")]
    idle_timeout: Duration,

    /// After SIGTERM or Ctrl-C, give the transfers under way this long
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "30s")]
    drain_timeout: Duration,
}

fn size(written: &str) -> Result<usize, &'static str> {
    let size = parse_size::parse_size(written).ok().filter(|size| (1..=1 << 30).contains(size));
    size.map(|size| size as usize).ok_or("give a size of up to 1GiB, such as 64MB")
}

impl GuardOptions {
    /// A plain service that admits `usual` clients, unless `--allow` names others.
    pub fn service(&self, folder: Folder, usual: Allow, request_time: Duration) -> Service {
        let unless_zero = |time: Duration| Some(time).filter(|time| !time.is_zero());
        let limits = Limits {
            connections: self.max_connections.get(),
            request_size: self.max_request_size,
            row_size: self.max_row_size,
            request_time: unless_zero(request_time),
            idle_time: unless_zero(self.idle_timeout),
            ..Limits::default()
        };
        let allow = if self.allow.is_empty() { usual } else { Allow::Only(self.allow.clone()) };
        let (guards, drain_time) = (Guards { allow, tls: None, limits }, self.drain_timeout);
        let (options, monitor) = Default::default();
        Service { folder, guards, options, monitor, drain_time, watchdog: None }
    }
}

pub fn run(command: &ServeCommand) -> ExitCode {
    if command.is_open_to_all() {
        let problem = format!(
            "anyone who can reach {} could read the folder; add --allow CIDR, or --tls with client \
             certificates",
            command.listen
        );
        return cli::wrong_usage(&problem, None, &[]);
    }
    match command.serve() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => say(format!("error: {error}")),
    }
    ExitCode::FAILURE
}

impl ServeCommand {
    fn is_open_to_all(&self) -> bool {
        let checks_certificates = self.tls.is_some() && !self.no_client_certs;
        let is_local = self.listen.to_canonical().is_loopback();
        !is_local && self.guards.allow.is_empty() && !checks_certificates
    }

    fn serve(&self) -> io::Result<bool> {
        let folder = Folder::new(&self.folder)?;
        let mut service = self.guards.service(folder, Allow::Anyone, self.request_timeout);
        service.folder.is_writable = self.writable;
        if let Some(folder) = &self.tls {
            service.use_tls(folder, !self.no_client_certs)?;
        }
        if let Some(file) = &self.transforms {
            service.use_transforms(file)?;
        }
        service.monitor = monitor(self.verbose, self.quiet, self.log.as_deref(), io::stderr())?;
        let (compress, close_delay) = (self.compress, self.close_delay);
        service.options = Options { compress, close_delay, usual_protocol: None };
        service.run(Listener::bind(self.listen, self.port..=self.port)?)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use crate::cli::{Cli, Command};

    #[test]
    fn another_address_needs_an_allow_list_or_client_certificates() {
        for (flags, is_refused) in [
            ("", false),
            ("--listen ::1", false),
            ("--listen 0.0.0.0", true),
            ("--listen ::", true),
            ("--listen 192.0.2.1 --allow 192.0.2.0/24", false),
            ("--listen 192.0.2.1 --tls certs", false),
            ("--listen 192.0.2.1 --tls certs --no-client-certs", true),
        ] {
            let cli = Cli::parse_from(format!("longshore serve dir {flags}").split_whitespace());
            let Command::Serve(command) = cli.command else { unreachable!() };
            assert_eq!(command.is_open_to_all(), is_refused, "{flags}");
        }
    }
}
