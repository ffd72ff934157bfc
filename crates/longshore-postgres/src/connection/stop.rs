//! Giving up on a wait.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A flag, shared by its clones, that ends every wait watching it.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    flag: Arc<AtomicBool>,
    parent: Option<Arc<Stop>>,
}

impl Stop {
    /// Raises the flag, for good.
    pub fn stop(&self) {
        self.flag.store(true, Ordering::Release);
    }

    /// Whether this flag or an ancestor's is raised.
    pub fn is_stopped(&self) -> bool {
        self.flag.load(Ordering::Acquire) || self.parent.as_deref().is_some_and(Stop::is_stopped)
    }

    /// A flag that follows this one, and can also be raised without raising this one.
    pub fn child(&self) -> Stop {
        Stop { flag: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }
}

impl From<Arc<AtomicBool>> for Stop {
    fn from(flag: Arc<AtomicBool>) -> Stop {
        Stop { flag, parent: None }
    }
}

/// How long a wait sleeps between looks at its [`Patience`].
pub(super) const TICK: Duration = Duration::from_millis(50);

/// What ends a wait early.
#[derive(Clone)]
pub(super) struct Patience {
    pub stop: Stop,
    pub deadline: Option<Instant>,
}

impl Patience {
    pub fn new(stop: Stop, timeout: Option<Duration>) -> Patience {
        Patience { stop, deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)) }
    }

    /// Fails with `Interrupted` once stopped, which nothing else on a non-blocking socket does,
    /// and with `TimedOut` past the deadline.
    pub fn check(&self) -> io::Result<()> {
        if self.stop.is_stopped() {
            Err(io::ErrorKind::Interrupted.into())
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(io::ErrorKind::TimedOut.into())
        } else {
            Ok(())
        }
    }
}
