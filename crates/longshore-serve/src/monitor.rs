//! The log and the counters.

use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// How much a line of the log matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Each request.
    Debug,
    /// Each transfer.
    Info,
    /// Each refusal and failure.
    Warning,
}

type Log = Box<dyn Fn(Level, &str) + Send + Sync>;

/// What a server tells of its work. The default only counts.
#[derive(Default)]
pub struct Monitor {
    log: Option<(Level, Log)>,
    pub(crate) connections: Count,
    pub(crate) requests: Count,
    pub(crate) refusals: Count,
    pub(crate) sessions: Count,
    pub(crate) failures: Count,
    pub(crate) sent_bytes: Count,
    pub(crate) received_bytes: Count,
    /// The size on disk of the files that were asked for, and how much of it has been read.
    pub(crate) stored_bytes: Count,
    pub(crate) stored_bytes_read: Count,
}

#[derive(Default)]
pub(crate) struct Count(pub Arc<AtomicU64>);

impl Count {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Monitor {
    /// Gives `log` the lines that matter at least as much as `least`.
    pub fn new(least: Level, log: impl Fn(Level, &str) + Send + Sync + 'static) -> Monitor {
        Monitor { log: Some((least, Box::new(log))), ..Monitor::default() }
    }

    pub fn log(&self, level: Level, line: fmt::Arguments) {
        if let Some((_, log)) = self.log.as_ref().filter(|(least, _)| level >= *least) {
            log(level, &one_line(&line.to_string()));
        }
    }

    /// A number that grows whenever the server does anything.
    pub fn activity(&self) -> u64 {
        self.requests.get() + self.sent_bytes.get()
    }

    pub(crate) fn refuse(&self, client: SocketAddr, why: &dyn Display) {
        self.refusals.add(1);
        self.log(Level::Warning, format_args!("{client} refused: {why}"));
    }

    /// The counters in Prometheus's text format.
    pub(crate) fn metrics(&self) -> String {
        let metrics = [
            ("connections", "Connections that are open", &self.connections),
            ("requests_total", "Requests to read or write", &self.requests),
            ("refusals_total", "Connections and requests that were refused", &self.refusals),
            ("sessions_total", "Scans and unloads that began", &self.sessions),
            ("failures_total", "Scans and unloads that failed after they began", &self.failures),
            ("sent_bytes_total", "Bytes of rows sent", &self.sent_bytes),
            ("received_bytes_total", "Bytes of rows written", &self.received_bytes),
            ("file_bytes_total", "Size on disk of the files asked for", &self.stored_bytes),
            ("file_read_bytes_total", "Bytes read from those files", &self.stored_bytes_read),
        ];
        let describe = |(name, help, count): (&str, &str, &Count)| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let name = format!("longshore_serve_{name}");
            format!("# HELP {name} {help}.\n# TYPE {name} {kind}\n{name} {}\n", count.get())
        };
        metrics.map(describe).concat()
    }
}

/// Text from a client or a command, made safe for a log, a terminal or a status line.
pub(crate) fn one_line(text: &str) -> String {
    text.trim_end().replace(char::is_control, " ")
}
