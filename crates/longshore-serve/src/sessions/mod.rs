//! The segments of one statement connect one by one, and meet in a session.

mod scan;
mod unload;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

pub(crate) use scan::{Audience, Scan};
pub(crate) use unload::{Step, Unload};

use crate::monitor::{Level, Monitor};
use crate::store::Refusal;

/// A segment that found its scan forgotten would be sent every row again, so sessions are kept
/// far longer than any segment is late, unless there are very many.
const MEMORY: Duration = Duration::from_secs(24 * 3600);
const MANY: usize = 50_000;

pub(crate) struct Sessions {
    pub scans: Table<Scan>,
    pub unloads: Table<Unload>,
    monitor: Arc<Monitor>,
}

pub(crate) struct Table<T> {
    sessions: Mutex<HashMap<String, Arc<Session<T>>>>,
    lifetime: Duration,
    is_draining: AtomicBool,
    /// Each visit holds a clone.
    visits: Arc<()>,
    monitor: Arc<Monitor>,
}

struct Session<T> {
    work: OnceLock<Result<T, Refusal>>,
    /// The segments that have come, and when one last left.
    seen: Mutex<(HashSet<u32>, Instant)>,
}

/// One request's time in a session.
pub(crate) struct Visit<T> {
    session: Arc<Session<T>>,
    _counted: Arc<()>,
}

impl Sessions {
    pub fn new(lifetime: Duration, monitor: Arc<Monitor>) -> Sessions {
        let (scans, unloads) = (Table::new(lifetime, &monitor), Table::new(lifetime, &monitor));
        Sessions { scans, unloads, monitor }
    }

    pub fn drain(&self) {
        self.scans.is_draining.store(true, Ordering::Relaxed);
        self.unloads.is_draining.store(true, Ordering::Relaxed);
    }

    pub fn is_busy(&self) -> bool {
        let unloads = self.unloads.sessions.lock().unwrap();
        Arc::strong_count(&self.scans.visits) + Arc::strong_count(&self.unloads.visits) > 2
            || unloads.values().filter_map(|session| session.work()).any(Unload::is_open)
    }

    /// Forgets old sessions, and closes the output of statements that failed: those send no word.
    pub fn sweep(&self) {
        self.scans.forget_old();
        for session in self.unloads.sessions.lock().unwrap().values() {
            if idle_time(session) > self.unloads.lifetime
                && session.work().is_some_and(Unload::is_open)
            {
                let (visit, monitor) = (self.unloads.visit(session.clone()), self.monitor.clone());
                let _ = thread::Builder::new().spawn(move || {
                    let name = &visit.name;
                    monitor.log(
                        Level::Warning,
                        format_args!(
                            "{name} may be incomplete: its statement fell silent before it was done"
                        ),
                    );
                    visit.close();
                });
            }
        }
        self.unloads.forget_old();
    }
}

impl<T> Table<T> {
    fn new(lifetime: Duration, monitor: &Arc<Monitor>) -> Table<T> {
        let (sessions, is_draining, visits) = Default::default();
        Table { sessions, lifetime, is_draining, visits, monitor: monitor.clone() }
    }

    /// Joins the session of this key, which the first to come must `start`. Without a key the
    /// session is private.
    ///
    /// A restarted cluster uses its ids again. So a segment that `begins` anew, long after it was
    /// last here, belongs to a new statement.
    pub fn join(
        &self,
        key: Option<&str>,
        (segment, begins): (u32, bool),
        start: impl FnOnce() -> Result<T, Refusal>,
    ) -> Result<Visit<T>, Refusal> {
        let mut sessions = self.sessions.lock().unwrap();
        let known = key.and_then(|key| sessions.get(key)).filter(|session| {
            let is_stale = begins && idle_time(session) > self.lifetime;
            !(is_stale && session.seen.lock().unwrap().0.contains(&segment))
        });
        let session = match known {
            Some(session) => session.clone(),
            None if self.is_draining.load(Ordering::Relaxed) => {
                return Err(Refusal::new(503, "the server is shutting down"));
            }
            None => {
                let seen = Mutex::new((HashSet::new(), Instant::now()));
                let session = Arc::new(Session { work: OnceLock::new(), seen });
                sessions.extend(key.map(|key| (key.to_owned(), session.clone())));
                session
            }
        };
        let visit = self.visit(session);
        drop(sessions);

        visit.session.seen.lock().unwrap().0.insert(segment);
        let start = || start().inspect(|_| self.monitor.sessions.add(1));
        if let Err(refusal) = visit.session.work.get_or_init(start) {
            let mut sessions = self.sessions.lock().unwrap();
            let is_this =
                |key: &&str| sessions.get(*key).is_some_and(|it| Arc::ptr_eq(it, &visit.session));
            key.filter(is_this).map(|key| sessions.remove(key));
            return Err(refusal.clone());
        }
        Ok(visit)
    }

    fn visit(&self, session: Arc<Session<T>>) -> Visit<T> {
        Visit { session, _counted: self.visits.clone() }
    }

    fn forget_old(&self) {
        let mut sessions = self.sessions.lock().unwrap();
        let memory = if sessions.len() > MANY { self.lifetime } else { MEMORY.max(self.lifetime) };
        sessions.retain(|_, session| idle_time(session) <= memory);
    }
}

/// Zero while anyone but the table holds the session.
fn idle_time<T>(session: &Arc<Session<T>>) -> Duration {
    match Arc::strong_count(session) {
        1 => session.seen.lock().unwrap().1.elapsed(),
        _ => Duration::ZERO,
    }
}

impl<T> Session<T> {
    fn work(&self) -> Option<&T> {
        self.work.get()?.as_ref().ok()
    }
}

impl<T> std::ops::Deref for Visit<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.session.work().expect("only a session that started is visited")
    }
}

impl<T> Drop for Visit<T> {
    fn drop(&mut self) {
        self.session.seen.lock().unwrap().1 = Instant::now();
    }
}

/// The first thing that went wrong in a session, which every segment is then told.
struct Failure {
    message: OnceLock<String>,
    monitor: Arc<Monitor>,
}

impl Failure {
    fn new(monitor: &Arc<Monitor>) -> Failure {
        Failure { message: OnceLock::new(), monitor: monitor.clone() }
    }

    fn record(&self, error: &std::io::Error) -> &str {
        self.message.get_or_init(|| {
            self.monitor.failures.add(1);
            error.to_string()
        })
    }

    fn check(&self) -> Result<(), Refusal> {
        let refuse = |message| Err(Refusal::new(500, format!("session error: {message}")));
        self.message.get().map_or(Ok(()), refuse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_its_lifetime_a_session_still_knows_a_late_segment_from_a_new_statement() {
        let table = Table::new(Duration::ZERO, &Arc::default());
        let join = |segment, begins, number: u8| {
            thread::sleep(Duration::from_millis(1));
            table.forget_old();
            *table.join(Some("ids"), (segment, begins), || Ok(number)).unwrap()
        };
        assert_eq!([join(0, true, 1), join(1, true, 2), join(0, false, 3)], [1, 1, 1]);
        assert_eq!([join(1, true, 4), join(0, true, 5)], [4, 4]);
    }
}
