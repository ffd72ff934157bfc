//! Serves rows to a warehouse's segments, and takes rows from them. It knows nothing of SQL.
//!
//! A [`Listener`] admits clients by its [`Guards`] and gives each a thread, so that one that stalls
//! holds up no other. The protocol spoken on a connection finds its rows in a store: a [`Folder`], or
//! the offers of a job's [`Embedded`] server. [`find`] is the other side, and reads from a server.

mod connection;
mod embedded;
mod folder;
mod gpfdist;
mod guards;
mod listener;
mod monitor;
mod server;
mod sessions;
mod store;

pub use embedded::{Embedded, Offer};
pub use folder::{Direction, Folder, Transform};
pub use gpfdist::{Options, find};
pub use guards::{Allow, Guards, Limits, Network, Tls};
pub use listener::Listener;
pub use monitor::{Level, Monitor};
pub use server::Server;
