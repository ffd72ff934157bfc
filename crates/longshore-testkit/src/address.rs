use postgres::config::Host;
use postgres::{Client, Config, NoTls};

/// Where a database is and who connects to it.
#[derive(Clone)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    pub database: String,
}

impl Address {
    pub fn parse(url: &str) -> Result<Address, postgres::Error> {
        let config: Config = url.parse()?;
        let user = config.get_user().unwrap_or("postgres");
        Ok(Address {
            host: match config.get_hosts().first() {
                Some(Host::Tcp(name)) => name.clone(),
                Some(Host::Unix(folder)) => folder.display().to_string(),
                None => "localhost".into(),
            },
            port: config.get_ports().first().copied().unwrap_or(5432),
            user: user.into(),
            password: config.get_password().map(|bytes| String::from_utf8_lossy(bytes).into()),
            database: config.get_dbname().unwrap_or(user).into(),
        })
    }

    pub fn url(&self) -> String {
        let password = self.password.as_ref().map(|text| format!(":{}", escape(text)));
        let host =
            if self.host.contains(':') { format!("[{}]", self.host) } else { escape(&self.host) };
        format!(
            "postgresql://{}{}@{host}:{}/{}",
            escape(&self.user),
            password.unwrap_or_default(),
            self.port,
            escape(&self.database)
        )
    }

    pub fn connect(&self) -> Result<Client, postgres::Error> {
        Client::connect(&self.url(), NoTls)
    }
}

fn escape(text: &str) -> String {
    let escape_byte = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape_byte).collect()
}
