//! `longshore gpfdist`: the server behind gpfdist's own flags and exit codes.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgAction, ArgMatches, Args, CommandFactory, FromArgMatches, Parser, value_parser};
use longshore_serve::{Allow, Folder, Listener, Options};

use crate::output::say;
use crate::serve::{GuardOptions, monitor};

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct GpfdistCommand {
    /// gpfdist's own flags, which --help lists
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

/// Serves a folder to Greenplum's external tables, for reading and writing. Only loopback and
/// private-range clients are admitted, unless --allow says otherwise.
#[derive(Parser)]
#[command(
    name = "gpfdist",
    bin_name = "gpfdist",
    disable_help_flag = true,
    args_override_self = true
)]
struct Flags {
    /// The folder to serve
    #[arg(short = 'd', value_name = "DIR", default_value = ".")]
    folder: PathBuf,

    /// The port
    #[arg(short = 'p', value_name = "PORT", default_value = "8080")]
    port: u16,

    /// After -p: take the first free port up to this one
    #[arg(short = 'P', value_name = "PORT")]
    last_port: Option<u16>,

    /// The address to listen on [default: all]
    #[arg(short = 'b', value_name = "ADDRESS")]
    address: Option<String>,

    /// Append the log to this file [default: standard output]
    #[arg(short = 'l', value_name = "FILE")]
    log: Option<PathBuf>,

    /// Give a client this long for its request; 0 is for ever
    #[arg(short = 't', value_name = "SECONDS", default_value = "5", value_parser = value_parser!(u64).range(..=7200))]
    request_time: u64,

    /// Keep written output open this long for segments that have not yet come
    #[arg(short = 'w', value_name = "SECONDS", default_value = "0", value_parser = value_parser!(u64).range(..=7200))]
    close_delay: u64,

    /// Close the output of a statement that is silent for this long
    #[arg(short = 'k', value_name = "SECONDS", default_value = "300", value_parser = value_parser!(u64).range(300..=86400))]
    session_time: u64,

    /// Put each batch on disk before acknowledging it
    #[arg(short = 'S')]
    sync: bool,

    /// Log each request too; also -V
    #[arg(short = 'v', short_alias = 'V')]
    verbose: bool,

    /// Log only refusals and failures
    #[arg(short = 's')]
    quiet: bool,

    /// The YAML file of transforms
    #[arg(short = 'c', value_name = "FILE")]
    transforms: Option<PathBuf>,

    /// The transform for reading when a URL names none
    #[arg(short = 'I', value_name = "NAME", requires = "transforms")]
    input_transform: Option<String>,

    /// The transform for writing when a URL names none
    #[arg(short = 'O', value_name = "NAME", requires = "transforms")]
    output_transform: Option<String>,

    /// Read these paths, separated by spaces, whatever a URL says
    #[arg(short = 'f', value_name = "PATHS")]
    fixed_paths: Option<String>,

    /// The protocol of a request that names none
    #[arg(short = 'g', value_name = "0|1", value_parser = value_parser!(u8).range(..=1))]
    protocol: Option<u8>,

    /// Speak only TLS, with server.crt, server.key and root.crt from this folder
    #[arg(long, value_name = "FOLDER")]
    ssl: Option<PathBuf>,

    /// Whether to demand a client certificate
    #[arg(long = "ssl_verify_peer", value_parser = ["on", "off"], default_value = "on")]
    ssl_verify_peer: String,

    /// Use zstd in transit with segments that offer it
    #[arg(long)]
    compress: bool,

    /// Above 0, the same as --compress; each connection has its own thread
    #[arg(long = "multi_thread", value_name = "N", default_value = "0")]
    multi_thread: u16,

    /// Has no effect: long rows need no setting
    #[arg(short = 'm', value_name = "BYTES", value_parser = value_parser!(u64).range(32 << 10..=256 << 20))]
    _longest_row: Option<u64>,

    /// Has no effect, nor has --sslclean
    #[arg(short = 'z', alias = "sslclean", value_name = "N")]
    _backlog: Option<u32>,

    /// Print the version
    #[arg(long)]
    version: bool,

    /// Print this help
    #[arg(short = '?', long, action = ArgAction::Help)]
    help: Option<bool>,

    #[command(flatten)]
    guards: GuardOptions,
}

/// As with gpfdist, every end but that of help and the version is exit code 1.
pub fn run(command: &GpfdistCommand) -> ExitCode {
    let parsed = Flags::command().no_binary_name(true).try_get_matches_from(&command.flags);
    match parsed.and_then(|matches| Flags::from_matches(&matches)) {
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
        Ok(Flags { version: true, .. }) => {
            let version = env!("CARGO_PKG_VERSION");
            let _ = writeln!(io::stdout(), "gpfdist version \"{version} (Longshore)\"");
            return ExitCode::SUCCESS;
        }
        Ok(flags) => _ = flags.serve().inspect_err(|error| say(format!("error: {error}"))),
    }
    ExitCode::FAILURE
}

impl Flags {
    fn from_matches(matches: &ArgMatches) -> Result<Flags, clap::Error> {
        let mut flags = Flags::from_arg_matches(matches)?;
        let is_given = matches.value_source("port") == Some(clap::parser::ValueSource::CommandLine);
        if is_given && matches.index_of("last_port") < matches.index_of("port") {
            flags.last_port = None;
        }
        Ok(flags)
    }

    fn serve(self) -> io::Result<bool> {
        let (mut folder, seconds) = (Folder::new(&self.folder)?, Duration::from_secs);
        (folder.is_writable, folder.syncs_each_write) = (true, self.sync);
        folder.usual_transforms = [self.input_transform.clone(), self.output_transform.clone()];
        let fixed_paths = self.fixed_paths.iter().flat_map(|paths| paths.split_whitespace());
        folder.fixed_paths = fixed_paths.map(Into::into).collect();

        let mut service = self.guards.service(folder, Allow::Private, seconds(self.request_time));
        service.guards.limits.session_time = seconds(self.session_time);
        if let Some(folder) = &self.ssl {
            service.use_tls(folder, self.ssl_verify_peer == "on")?;
        }
        if let Some(file) = &self.transforms {
            service.use_transforms(file)?;
        }
        service.monitor = monitor(self.verbose, self.quiet, self.log.as_deref(), io::stdout())?;
        service.options = Options {
            compress: self.compress || self.multi_thread > 0,
            close_delay: seconds(self.close_delay),
            usual_protocol: self.protocol,
        };
        let watchdog = std::env::var("GPFDIST_WATCHDOG_TIMER").ok().and_then(|it| it.parse().ok());
        service.watchdog = watchdog.filter(|time| *time > 0).map(seconds);
        service.run(self.bind()?)
    }

    fn bind(&self) -> io::Result<Listener> {
        let ports = self.port..=self.last_port.unwrap_or(self.port);
        let Some(host) = &self.address else {
            // A machine may have IPv6 switched off.
            return Listener::bind(Ipv6Addr::UNSPECIFIED.into(), ports.clone())
                .or_else(|_| Listener::bind(Ipv4Addr::UNSPECIFIED.into(), ports));
        };
        let address = (&**host, 0).to_socket_addrs().ok().and_then(|found| found.min());
        let unknown = || io::Error::other(format!("cannot find the address of {host}"));
        Listener::bind(address.ok_or_else(unknown)?.ip(), ports)
    }
}
