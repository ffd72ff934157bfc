//! Throwaway PostgreSQL servers and databases for tests, the demo and benchmarks.
//!
//! Most tests want a [`Database`]. Those that change authentication or TLS, or crash the server,
//! start a [`Server`] of their own. Functions here panic on failure, as a test wants, unless they
//! return a `Result`.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `LONGSHORE_TEST_DB` | URL of a superuser on the server that [`Database::new`] uses |
//! | `LONGSHORE_TEST_GREENPLUM` | The same for a Greenplum-family cluster; it comes first |
//! | `LONGSHORE_PG_BIN` | Folder of the `initdb` and `pg_ctl` that [`Server`] runs |

mod address;
mod binaries;
mod database;
mod folder;
mod server;

pub use binaries::find_binaries;
pub use database::{Database, cluster_lacks, on_cluster};
pub use postgres;
pub use server::{Server, ServerBuilder};

use std::fs::File;
use std::io::{self, Read};

/// Sixteen unguessable hexadecimal digits.
fn random_token() -> io::Result<String> {
    let mut bytes = [0; 8];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:016x}", u64::from_ne_bytes(bytes)))
}
