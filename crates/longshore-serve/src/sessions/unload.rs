//! Writes the batches of one statement's segments, each exactly once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::Failure;
use crate::monitor::{Level, Monitor};
use crate::store::{Refusal, Sink, Store, Wish};

/// With few rows, one segment is often done before another has begun.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Unload {
    pub name: String,
    state: Mutex<State>,
    /// Apart from the state, which a stalled pipe may hold.
    is_open: AtomicBool,
    failure: Failure,
}

struct State {
    sink: Box<dyn Sink>,
    segments: HashMap<u32, Segment>,
    /// Since the sink was last closed.
    bytes: u64,
}

#[derive(Default)]
struct Segment {
    /// The number of the last batch, counting the empty one that opens.
    last: u64,
    is_done: bool,
}

/// What a segment's request does.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    /// Batches are numbered from 1, so that one sent twice can be told from the next.
    Numbered(u64),
    Unnumbered,
    /// The last to be done closes the output, after waiting this long for any yet to come.
    Done {
        of_segments: u32,
        wait: Duration,
    },
}

impl Unload {
    pub fn start(store: &dyn Store, wish: &Wish, monitor: &Arc<Monitor>) -> Result<Self, Refusal> {
        let state = State { sink: store.write(wish)?, segments: HashMap::new(), bytes: 0 };
        Ok(Unload {
            name: wish.path.clone(),
            state: Mutex::new(state),
            is_open: AtomicBool::new(true),
            failure: Failure::new(monitor),
        })
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    pub fn take(&self, segment: u32, step: Step, rows: &[u8]) -> Result<(), Refusal> {
        let mut state = self.state.lock().unwrap();
        self.failure.check()?;
        let this = state.segments.entry(segment).or_default();
        let invalid = |why| Err(Refusal::new(400, format!("invalid request due to {why}")));
        match step {
            Step::Done { .. } if !rows.is_empty() => return invalid("rows sent with X-GP-DONE"),
            Step::Done { of_segments, wait } => {
                this.is_done = true;
                if state.is_done() && state.segments.len() < of_segments as usize {
                    let least = if state.sink.is_ended_by_closing() { GRACE } else { wait };
                    drop(state);
                    thread::sleep(wait.max(least));
                    state = self.state.lock().unwrap();
                }
                if state.is_done() {
                    self.close_sink(&mut state);
                }
                return self.failure.check();
            }
            Step::Numbered(number) if number == this.last && number > 0 => return Ok(()),
            Step::Numbered(number) if number == this.last + 1 || number == 1 => this.last = number,
            Step::Numbered(_) => return invalid("wrong sequence number"),
            Step::Unnumbered if this.last > 0 => return invalid("missing sequence number"),
            Step::Unnumbered => {}
        }
        this.is_done = false;
        self.is_open.store(true, Ordering::Relaxed);
        if let Err(error) = if rows.is_empty() { Ok(()) } else { state.sink.write(rows) } {
            let refusal = Refusal::new(500, self.failure.record(&error));
            self.close_sink(&mut state);
            return Err(refusal);
        }
        state.bytes += rows.len() as u64;
        self.failure.monitor.received_bytes.add(rows.len() as u64);
        Ok(())
    }

    /// Closes the output without waiting for the segments to be done.
    pub fn close(&self) {
        self.close_sink(&mut self.state.lock().unwrap());
    }

    fn close_sink(&self, state: &mut State) {
        if !self.is_open() {
            return;
        }
        let closed = state.sink.close();
        self.is_open.store(false, Ordering::Relaxed);
        let (name, bytes) = (&self.name, std::mem::take(&mut state.bytes));
        let log = |level, ending: &str| {
            self.failure.monitor.log(level, format_args!("wrote {bytes} bytes to {name}{ending}"));
        };
        match closed {
            Ok(()) => log(Level::Info, ""),
            Err(error) => log(Level::Warning, &format!(", then: {}", self.failure.record(&error))),
        }
    }
}

impl State {
    fn is_done(&self) -> bool {
        self.segments.values().all(|segment| segment.is_done)
    }
}
