use std::env;
use std::sync::LazyLock;

use crate::address::Address;
use crate::{Server, random_token};

/// Never dropped: its watchdog removes it when the process ends.
static SHARED_SERVER: LazyLock<Server> = LazyLock::new(Server::start);

const CLUSTER: &str = "LONGSHORE_TEST_GREENPLUM";

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether [`Database::new`] uses a Greenplum-family cluster.
pub fn on_cluster() -> bool {
    setting(CLUSTER).is_some()
}

/// Whether a test that needs this feature of PostgreSQL must return, which is then printed.
pub fn cluster_lacks(feature: &str) -> bool {
    if on_cluster() {
        eprintln!("not run on a cluster: needs {feature}");
    }
    on_cluster()
}

/// A fresh, empty UTF-8 database whose time zone is UTC. It is dropped with this value.
pub struct Database {
    /// What [`Database::url`] gives.
    public: Address,
    /// How this crate reaches the server's maintenance database.
    admin: Address,
}

impl Database {
    /// Creates a database on the server that `LONGSHORE_TEST_GREENPLUM` or `LONGSHORE_TEST_DB`
    /// names, or else on a private server that the whole process shares.
    #[expect(clippy::new_without_default, reason = "a default value should not start a server")]
    pub fn new() -> Database {
        match setting(CLUSTER).or_else(|| setting("LONGSHORE_TEST_DB")) {
            Some(url) => {
                let address = Address::parse(&url).expect("the test server is named by a URL");
                Database::create(address.clone(), address)
            }
            None => Database::on(&SHARED_SERVER),
        }
    }

    /// Creates a database on the given server.
    pub fn on(server: &Server) -> Database {
        Database::create(server.address(), server.socket_address())
    }

    fn create(public: Address, admin: Address) -> Database {
        let name = format!("longshore_test_{}", random_token().expect("random bytes"));
        let mut client = admin.connect().expect("the test server takes connections");
        for statement in [
            format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'"),
            format!("ALTER DATABASE {name} SET timezone = 'UTC'"),
        ] {
            client.batch_execute(&statement).expect("the test role may create databases");
        }
        Database { public: Address { database: name, ..public }, admin }
    }

    /// The database's name, which is unique and needs no quoting. Roles belong to the whole server,
    /// so it also makes a good prefix for theirs.
    pub fn name(&self) -> &str {
        &self.public.database
    }

    /// The superuser's URL, with its password if it has one.
    pub fn url(&self) -> String {
        self.public.url()
    }

    /// The URL for another role.
    pub fn url_as(&self, role: &str, password: &str) -> String {
        Address { user: role.into(), password: Some(password.into()), ..self.public.clone() }.url()
    }

    /// The superuser's URL by way of a proxy on the given loopback port.
    pub fn url_via(&self, port: u16) -> String {
        Address { host: "127.0.0.1".into(), port, ..self.public.clone() }.url()
    }

    /// The server's host and port.
    pub fn host_port(&self) -> (String, u16) {
        (self.public.host.clone(), self.public.port)
    }

    /// A new superuser connection.
    pub fn client(&self) -> postgres::Client {
        let address = Address { database: self.name().into(), ..self.admin.clone() };
        address.connect().expect("the test database takes connections")
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // A test may have crashed the server, and a panic here would hide the test's own.
        let Ok(mut client) = self.admin.connect() else { return };
        let _ = client.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1",
            &[&self.name()],
        );
        let _ = client.batch_execute(&format!("DROP DATABASE {}", self.name()));
    }
}
