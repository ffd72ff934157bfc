//! A server's life in this process, from its startup line to the signal that ends it.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{process, thread};

use longshore_serve::{Folder, Guards, Level, Listener, Monitor, Options, Tls};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::transforms;

const GLANCE: Duration = Duration::from_millis(20);

pub struct Service {
    pub folder: Folder,
    pub guards: Guards,
    pub options: Options,
    pub monitor: Monitor,
    pub drain_time: Duration,
    /// It ends by itself after doing nothing for this long.
    pub watchdog: Option<Duration>,
}

/// A log in gpfdist's layout, appended to `file` or else written to `console`.
pub fn monitor(
    verbose: bool,
    quiet: bool,
    file: Option<&Path>,
    console: impl Write + Send + 'static,
) -> io::Result<Monitor> {
    let least = match (verbose, quiet) {
        (true, _) => Level::Debug,
        (_, true) => Level::Warning,
        _ => Level::Info,
    };
    let log: Mutex<Box<dyn Write + Send>> = Mutex::new(match file {
        None => Box::new(console),
        Some(path) => {
            let file = File::options().create(true).append(true).mode(0o600).open(path);
            let failed = |error| format!("cannot write the log {}: {error}", path.display());
            Box::new(file.map_err(|error| io::Error::other(failed(error)))?)
        }
    });
    Ok(Monitor::new(least, move |level, text| {
        let level = match level {
            Level::Debug => "DEBUG",
            Level::Info => "INFO",
            Level::Warning => "WARN",
        };
        let time = jiff::ZonedDateTime::now().strftime("%F %T").to_string();
        let line = format!("{time} {} {level} {text}\n", process::id());
        let _ = log.lock().unwrap().write_all(line.as_bytes());
    }))
}

impl Service {
    pub fn use_tls(&mut self, folder: &Path, verify_clients: bool) -> io::Result<()> {
        self.guards.tls = Some(Tls::from_folder(folder, verify_clients)?);
        self.folder.withhold(&folder.join("server.key"));
        self.folder.withhold(&folder.join("client.key"));
        self.folder.withhold(&folder.join("root.crt"));
        Ok(())
    }

    pub fn use_transforms(&mut self, file: &Path) -> io::Result<()> {
        self.folder.transforms = transforms::read(file).map_err(io::Error::other)?;
        self.folder.withhold(file);
        Ok(())
    }

    /// Serves until a signal comes, and says whether all transfers had then time to finish.
    pub fn run(self, listener: Listener) -> io::Result<bool> {
        let signal = Arc::new(AtomicUsize::new(0));
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, signal.clone(), 1)?;
        }
        let is_signalled = || signal.swap(0, Ordering::Relaxed) > 0;
        // The usual allowance of descriptors is less than the limit on connections.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

        let scheme = if self.guards.tls.is_some() { "HTTPS" } else { "HTTP" };
        let (port, path) = (listener.address().port(), self.folder.path().display());
        let _ = writeln!(io::stdout(), "Serving {scheme} on port {port}, directory {path}");
        let monitor = Arc::new(self.monitor);
        let server = self.folder.serve(listener, self.guards, self.options, monitor.clone())?;
        // The process's end resets what is still connected; a drop would close it politely.
        let server = ManuallyDrop::new(server);

        let mut last = (monitor.activity(), Instant::now());
        while !is_signalled() {
            thread::sleep(GLANCE);
            if monitor.activity() != last.0 {
                last = (monitor.activity(), Instant::now());
            } else if let Some(time) = self.watchdog.filter(|time| last.1.elapsed() > *time) {
                monitor.log(Level::Warning, format_args!("stopping after {time:?} without work"));
                return Ok(false);
            }
        }
        server.drain();
        monitor.log(Level::Info, format_args!("stopping once the transfers under way are done"));
        let started = Instant::now();
        while server.is_busy() {
            if is_signalled() || started.elapsed() > self.drain_time {
                monitor.log(Level::Warning, format_args!("cutting off the transfers under way"));
                return Ok(false);
            }
            thread::sleep(GLANCE);
        }
        Ok(true)
    }
}
