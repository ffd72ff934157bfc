//! A caller's hold on a running job: stopping it and hearing from it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use longshore_postgres::Stop;

use crate::{Error, Plan};

/// Notes kept for one job; a folder of files that all differ would otherwise flood the log.
const MOST_NOTES: usize = 50;

/// How often a wait looks at the stop flag.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// Something that a running job wants its user to know.
pub enum Event<'a> {
    Planned(&'a Plan),
    Note(&'a str),
}

/// How far a job has come.
#[derive(Debug, Default)]
pub struct Progress {
    /// Source bytes read, as stored.
    pub bytes: Arc<AtomicU64>,
    /// The sources' size, or 0 when it is not known.
    pub total_bytes: AtomicU64,
    pub rows: AtomicU64,
    pub rejects: AtomicU64,
}

type Listener = dyn Fn(Event) + Send + Sync;

/// Shared between a job and its caller.
#[derive(Clone, Default)]
pub struct Control {
    /// Raising it rolls the job back, unless its commit has begun.
    pub stop: Stop,
    pub progress: Arc<Progress>,
    listener: Option<Arc<Listener>>,
    notes: Arc<Mutex<Vec<(String, String)>>>,
}

impl Control {
    pub fn new(stop: Stop, listener: impl Fn(Event) + Send + Sync + 'static) -> Control {
        Control { stop, listener: Some(Arc::new(listener)), ..Control::default() }
    }

    pub(crate) fn tell(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    pub(crate) fn note(&self, text: &str) {
        self.note_on("", text);
    }

    /// Notes a fact about a source, unless it was noted for another.
    pub(crate) fn note_on(&self, source: &str, fact: &str) {
        let mut notes = self.notes.lock().expect("no note panics");
        if notes.iter().any(|(known, _)| known == fact)
            || (notes.len() >= MOST_NOTES && !source.is_empty())
        {
            return;
        }
        let text = if source.is_empty() { fact.to_owned() } else { format!("{source}: {fact}") };
        self.tell(Event::Note(&text));
        notes.push((fact.into(), text));
    }

    pub(crate) fn take_notes(&self) -> Vec<String> {
        self.notes.lock().expect("no note panics").drain(..).map(|(_, text)| text).collect()
    }

    /// Runs work that may block for ever on a pipe, giving up on it when the job is stopped.
    pub(crate) fn interruptibly<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        std::thread::spawn(move || drop(sender.send(work())));
        receive(&receiver, &self.stop, || Ok(()))?.expect("the worker did not panic")
    }
}

impl Progress {
    pub(crate) fn restart(&self) {
        self.bytes.store(0, Ordering::Relaxed);
        self.forget_rows();
    }

    pub(crate) fn forget_rows(&self) {
        self.rows.store(0, Ordering::Relaxed);
        self.rejects.store(0, Ordering::Relaxed);
    }
}

/// The next message, or `None` when no sender is left. `idle` runs at each tick of a wait.
pub(crate) fn receive<T>(
    receiver: &Receiver<T>,
    stop: &Stop,
    mut idle: impl FnMut() -> Result<(), Error>,
) -> Result<Option<T>, Error> {
    loop {
        if stop.is_stopped() {
            return Err(Error::Stopped);
        }
        match receiver.recv_timeout(TICK) {
            Ok(message) => return Ok(Some(message)),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => idle()?,
        }
    }
}
