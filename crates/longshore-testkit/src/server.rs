use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::address::Address;
use crate::folder::ServerFolder;
use crate::{find_binaries, random_token};

const HOST: &str = "127.0.0.1";
const SUPERUSER: &str = "postgres";
const PORT_ATTEMPTS: usize = 5;

const DEFAULT_SETTINGS: &[(&str, &str)] = &[
    ("listen_addresses", HOST),
    ("fsync", "off"),
    ("max_connections", "250"),
    ("timezone", "UTC"),
    ("password_encryption", "scram-sha-256"),
];

/// The configuration of a [`Server`] that is yet to start.
#[derive(Clone, Default)]
pub struct ServerBuilder {
    settings: Vec<(String, String)>,
    hba: Option<String>,
    files: Vec<(String, Vec<u8>)>,
}

impl ServerBuilder {
    /// Sets a parameter in `postgresql.conf`. Unless set here, `fsync` is off.
    pub fn setting(mut self, name: &str, value: &str) -> Self {
        self.settings.push((name.into(), value.into()));
        self
    }

    /// Gives the text of `pg_hba.conf`. A first line is added that trusts `postgres` on the Unix
    /// socket, for [`Server::client`]. That role's password is then stored for SCRAM.
    pub fn hba(mut self, text: &str) -> Self {
        self.hba = Some(format!("local all {SUPERUSER} trust\n{text}\n"));
        self
    }

    /// Puts a file in the data folder, with the owner and mode that a TLS key must have.
    pub fn file(mut self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.files.push((name.into(), contents.as_ref().into()));
        self
    }

    /// Starts the server and waits until it takes connections.
    pub fn start(self) -> Server {
        self.try_start().unwrap_or_else(|error| panic!("{error}"))
    }

    /// [`start`](Self::start), for callers that are not tests.
    pub fn try_start(self) -> io::Result<Server> {
        let binaries = find_binaries()?;
        let folder = ServerFolder::create(&binaries.join("pg_ctl"))?;
        let mut server = Server { binaries, folder, port: 0, password: random_token()? };
        self.initialize(&server)?;

        // Another process may take the port between our choosing it and the server's binding it.
        let mut attempts = 1;
        loop {
            server.port = TcpListener::bind((HOST, 0))?.local_addr()?.port();
            match server.launch() {
                Err(_) if attempts < PORT_ATTEMPTS && server.log().contains("could not bind") => {
                    attempts += 1;
                }
                result => return result.map(|()| server),
            }
        }
    }

    fn initialize(&self, server: &Server) -> io::Result<()> {
        let (folder, data) = (&server.folder, server.data_dir());
        let password_file = folder.path().join("password");
        folder.write(&password_file, server.password.as_bytes())?;
        // In a debug build SCRAM costs a tenth of a second for each connection.
        let method = if self.hba.is_some() { "scram-sha-256" } else { "md5" };
        folder.run(
            Command::new(server.bin("initdb"))
                .args(["--no-sync", "--no-locale", "--encoding=UTF8", "--username", SUPERUSER])
                .args(["--auth-local=trust", "--auth-host", method, "--pwfile"])
                .args([&password_file, &data]),
        )?;

        let socket_dir = server.socket_dir().to_string_lossy();
        let settings = (DEFAULT_SETTINGS.iter().copied())
            .chain([("unix_socket_directories", &*socket_dir)])
            .chain(self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let path = data.join("postgresql.conf");
        let mut text = fs::read_to_string(&path)?;
        for (name, value) in settings {
            text += &format!("{name} = '{}'\n", value.replace('\\', r"\\").replace('\'', "''"));
        }
        folder.write(&path, text.as_bytes())?;
        if let Some(hba) = &self.hba {
            folder.write(&data.join("pg_hba.conf"), hba.as_bytes())?;
        }
        self.files.iter().try_for_each(|(name, contents)| folder.write(&data.join(name), contents))
    }
}

/// A private PostgreSQL server, stopped and removed when dropped or when this process ends.
pub struct Server {
    binaries: PathBuf,
    folder: ServerFolder,
    port: u16,
    password: String,
}

impl Server {
    /// Starts a server with the default configuration.
    pub fn start() -> Server {
        Server::builder().start()
    }

    /// Begins a server with its own settings, authentication rules or certificates.
    pub fn builder() -> ServerBuilder {
        ServerBuilder::default()
    }

    /// The URL of the superuser `postgres` over loopback, with its password.
    pub fn url(&self) -> String {
        self.address().url()
    }

    /// The port on 127.0.0.1, which also names the Unix socket.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The random password of the superuser `postgres`.
    pub fn password(&self) -> &str {
        &self.password
    }

    /// The folder of the Unix socket, which other users cannot enter.
    pub fn socket_dir(&self) -> &Path {
        self.folder.path()
    }

    /// The data folder.
    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// A new superuser connection over the Unix socket.
    pub fn client(&self) -> postgres::Client {
        self.socket_address().connect().expect("the private server takes connections")
    }

    /// The path of a program of this server's installation, such as `psql`.
    pub fn bin(&self, name: &str) -> PathBuf {
        self.binaries.join(name)
    }

    /// What the server has logged so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path()).unwrap_or_default()).into()
    }

    /// Stops the server at once, with no checkpoint, so that the next start runs crash recovery.
    pub fn crash(&self) {
        self.stop("immediate").unwrap_or_else(|error| panic!("{error}"));
    }

    /// Starts the server again on the same port, first stopping it cleanly if it is running.
    pub fn restart(&self) {
        let is_running = self.data_dir().join("postmaster.pid").exists();
        let stopped = if is_running { self.stop("fast") } else { Ok(()) };
        stopped.and_then(|()| self.launch()).unwrap_or_else(|error| panic!("{error}"));
    }

    pub(crate) fn address(&self) -> Address {
        Address {
            host: HOST.into(),
            port: self.port,
            user: SUPERUSER.into(),
            password: Some(self.password.clone()),
            database: "postgres".into(),
        }
    }

    pub(crate) fn socket_address(&self) -> Address {
        Address { host: self.socket_dir().display().to_string(), ..self.address() }
    }

    fn log_path(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    fn pg_ctl(&self, action: &str) -> Command {
        let mut command = Command::new(self.bin("pg_ctl"));
        command.args([action, "--wait", "--timeout=300", "--pgdata"]).arg(self.data_dir());
        command
    }

    fn launch(&self) -> io::Result<()> {
        let mut start = self.pg_ctl("start");
        start.arg("--log").arg(self.log_path());
        let started = self.folder.run(start.args(["-o", &format!("-p {}", self.port)]));
        started.map_err(|error| io::Error::other(format!("{error}\n{}", self.log())))
    }

    fn stop(&self, mode: &str) -> io::Result<()> {
        self.folder.run(self.pg_ctl("stop").args(["--mode", mode]))
    }
}
