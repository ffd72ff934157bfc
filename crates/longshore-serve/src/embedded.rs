//! A job's own server, which offers only that job's rows, at paths that cannot be guessed.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::sessions::Audience;
use crate::store::{Block, Blocks, Refusal, Sink, Store, Wish};
use crate::{Allow, Guards, Limits, Listener, Server};

/// A gpfdist server inside a job. Dropping it stops it at once.
pub struct Embedded {
    _server: Server,
    port: u16,
    offers: Arc<Offers>,
}

/// A path that one query may read or write. Dropping it withdraws it: its function is dropped as
/// soon as it is not running, and a query that still needs it fails.
pub struct Offer {
    path: String,
    slot: Arc<Slot>,
    offers: Arc<Offers>,
}

#[derive(Default)]
struct Offers(Mutex<HashMap<String, Arc<Slot>>>);

struct Slot {
    function: Mutex<Option<Function>>,
    is_for_reading: bool,
    is_taken: AtomicBool,
    is_withdrawn: AtomicBool,
}

type Rows = dyn FnMut() -> io::Result<Option<Vec<u8>>> + Send;
type Take = dyn FnMut(&[u8]) -> io::Result<()> + Send;

enum Function {
    Rows(Box<Rows>),
    Sink(Box<Take>),
}

impl Embedded {
    /// Listens on the first free port; `0..=0` asks for any.
    pub fn bind(address: IpAddr, ports: RangeInclusive<u16>) -> io::Result<Embedded> {
        let listener = Listener::bind(address, ports)?;
        let (port, offers) = (listener.address().port(), Arc::<Offers>::default());
        // The job decides how long to wait, and a row may be as long as the database allows.
        let limits = Limits { idle_time: None, request_size: 1 << 30, ..Limits::default() };
        let guards = Guards { allow: Allow::Anyone, tls: None, limits };
        let (options, monitor) = Default::default();
        let _server = Server::with_store(listener, guards, offers.clone(), options, monitor)?;
        Ok(Embedded { _server, port, offers })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Offers rows to a readable external table. Each call of `rows` gives whole rows, line ends
    /// included, which go to one segment; `None` ends them, and an error fails the query.
    ///
    /// `rows` is dropped when it has ended or failed, or when the segments have all hung up.
    pub fn offer(
        &self,
        rows: impl FnMut() -> io::Result<Option<Vec<u8>>> + Send + 'static,
    ) -> Offer {
        self.add(Function::Rows(Box::new(rows)))
    }

    /// Takes the rows of a writable external table. Each call of `sink` gets whole rows, and none
    /// twice; an error fails the statement. Only the statement's outcome says whether all came.
    pub fn accept(&self, sink: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static) -> Offer {
        self.add(Function::Sink(Box::new(sink)))
    }

    fn add(&self, function: Function) -> Offer {
        let mut secret = [0; 16];
        openssl::rand::rand_bytes(&mut secret).expect("the system gives random bytes");
        let path = format!("/{:032x}", u128::from_le_bytes(secret));
        let slot = Arc::new(Slot {
            is_for_reading: matches!(function, Function::Rows(_)),
            function: Mutex::new(Some(function)),
            is_taken: false.into(),
            is_withdrawn: false.into(),
        });
        self.offers.0.lock().unwrap().insert(path.clone(), slot.clone());
        Offer { path, slot, offers: self.offers.clone() }
    }
}

impl Offer {
    /// What follows `gpfdist://host:port` in the table's location. It starts with a slash.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether any segment has asked for it.
    pub fn has_connected(&self) -> bool {
        self.slot.is_taken.load(SeqCst)
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        self.offers.0.lock().unwrap().remove(&self.path);
        self.slot.withdraw();
    }
}

impl Slot {
    fn withdraw(&self) {
        self.is_withdrawn.store(true, SeqCst);
        if let Ok(mut function) = self.function.try_lock() {
            *function = None;
        }
    }

    fn call<T>(&self, call: impl FnOnce(&mut Function) -> Option<io::Result<T>>) -> io::Result<T> {
        let result = self.function.lock().ok().and_then(|mut it| it.as_mut().and_then(call));
        // A function may end only because its job is giving up.
        if self.is_withdrawn.load(SeqCst) {
            self.withdraw();
            return Err(io::Error::other("the job has stopped"));
        }
        result.unwrap_or_else(|| Err(io::Error::other("the job broke down")))
    }
}

/// A query's hold on an offer.
struct Taken(Arc<Slot>);

impl Offers {
    fn take(&self, wish: &Wish, is_for_reading: bool) -> Result<Box<Taken>, Refusal> {
        let offers = self.0.lock().unwrap();
        let slot = offers.get(&wish.path).filter(|slot| slot.is_for_reading == is_for_reading);
        let slot = slot.ok_or_else(|| Refusal::new(404, "file not found"))?;
        if slot.is_taken.swap(true, SeqCst) {
            return Err(Refusal::new(409, "another query has already used this location"));
        }
        Ok(Box::new(Taken(slot.clone())))
    }
}

impl Store for Offers {
    fn read(&self, wish: &Wish, _: Audience) -> Result<Box<dyn Blocks>, Refusal> {
        Ok(self.take(wish, true)?)
    }

    fn write(&self, wish: &Wish) -> Result<Box<dyn Sink>, Refusal> {
        Ok(self.take(wish, false)?)
    }
}

impl Blocks for Taken {
    fn next(&mut self, block: &mut Block, _: usize) -> io::Result<bool> {
        loop {
            let rows = self.0.call(|function| match function {
                Function::Rows(rows) => Some(rows()),
                Function::Sink(_) => None,
            })?;
            match rows {
                None => return Ok(false),
                // An empty frame would mean the end.
                Some(rows) if rows.is_empty() => {}
                Some(rows) if !rows.ends_with(b"\n") => {
                    return Err(io::Error::other("the job offered part of a row"));
                }
                Some(buffer) => {
                    *block = Block { rows: 0..buffer.len(), buffer, origin: None };
                    return Ok(true);
                }
            }
        }
    }
}

impl Sink for Taken {
    fn write(&mut self, rows: &[u8]) -> io::Result<()> {
        self.0.call(|function| match function {
            Function::Sink(sink) => Some(sink(rows)),
            Function::Rows(_) => None,
        })
    }

    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.0.withdraw();
    }
}
