//! The three spellings of a connection string: URL, `key=value` pairs and a bare database name.
//!
//! A misplaced delimiter can put part of a password anywhere, so errors here quote no values.

use percent_encoding::percent_decode_str;

use super::keywords::{self, Settings};

/// A connection string taken apart.
#[derive(Default)]
pub struct Parsed {
    pub settings: Settings,
    /// The string as it was written, less its secrets.
    pub public: String,
    after_secret: bool,
}

/// The same connection string minus any password.
///
/// A string that does not parse is withheld whole, since its password cannot be told apart.
pub fn without_password(db: &str) -> String {
    try_without_password(db).unwrap_or_else(|_| "(invalid connection string)".into())
}

/// The same connection string minus any password, or why it does not parse.
pub fn try_without_password(db: &str) -> Result<String, String> {
    parse(db).map(|parsed| parsed.public)
}

pub fn parse(db: &str) -> Result<Parsed, String> {
    let mut parsed = Parsed::default();
    let before_equals = db.split('=').next().unwrap_or_default();
    if let Some(scheme) = ["postgresql://", "postgres://"].iter().find(|s| db.starts_with(**s)) {
        parsed.public.push_str(scheme);
        parsed.url(&db[scheme.len()..]).map_err(|why| format!("invalid connection URL: {why}"))?;
    } else if before_equals.contains("://") || (before_equals.contains(':') && db.contains('@')) {
        return Err("a connection URL must start with postgresql:// or postgres://".into());
    } else if db.contains('=') {
        parsed.pairs(db).map_err(|why| format!("invalid connection string: {why}"))?;
    } else if !db.is_empty() {
        parsed.settings.set("dbname", db.into());
        parsed.public.push_str(db);
    }
    Ok(parsed)
}

const ENCODE: &str = "in a name or password write @ as %40, / as %2F, & as %26 and % as %25";

impl Parsed {
    /// Records one setting, and says whether it may be shown.
    fn set(&mut self, name: &str, value: String) -> Result<bool, String> {
        let Some(keyword) = keywords::known(name) else {
            return Err(if self.after_secret {
                "what follows the password is not a connection keyword; check its spelling, \
                 and quote or percent-encode a password that has spaces or &"
                    .into()
            } else {
                format!("\"{name}\" is not a connection keyword; check its spelling")
            });
        };
        self.settings.set(keyword, value);
        self.after_secret = keywords::is_secret(keyword);
        Ok(!self.after_secret)
    }

    fn pairs(&mut self, text: &str) -> Result<(), String> {
        let mut shown = Vec::new();
        let mut rest = text.trim_ascii_start();
        while !rest.is_empty() {
            let (name, after_name) = rest
                .split_once('=')
                .map(|(name, after)| (name.trim_ascii_end(), after.trim_ascii_start()))
                .filter(|(name, _)| !name.contains(|c: char| c.is_ascii_whitespace()))
                .ok_or("a word has no \"=\" after it; put a value with spaces in single quotes")?;
            let (value, after_value) = take_value(after_name)?;
            if self.set(name, value)? {
                shown.push(&rest[..rest.len() - after_value.len()]);
            }
            rest = after_value.trim_ascii_start();
        }
        self.public = shown.join(" ");
        Ok(())
    }

    fn url(&mut self, text: &str) -> Result<(), String> {
        let (credentials, rest) = split_credentials(text);
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        if location.contains('@') {
            return Err(format!("it has an @ in the host or database name; {ENCODE}"));
        }
        let (hosts, database) = location.split_once('/').unwrap_or((location, ""));
        let hosts = hosts.split(',').map(split_port).collect::<Result<Vec<_>, _>>()?;
        let (names, ports): (Vec<_>, Vec<_>) = hosts.into_iter().unzip();
        for (keyword, value) in [
            ("user", user),
            ("password", password),
            ("host", &names.join(",")),
            ("port", &ports.join(",")),
            ("dbname", database),
        ] {
            if !value.is_empty() {
                self.settings.set(keyword, decode(value)?);
            }
        }

        if !user.is_empty() {
            self.public.extend([user, "@"]);
        }
        self.public.push_str(location);
        let mut separator = "?";
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter
                .split_once('=')
                .ok_or_else(|| format!("a parameter has no \"=\"; {ENCODE}"))?;
            let shown = match (decode(name)?.as_str(), decode(value)?) {
                ("ssl", value) if value == "true" => self.set("sslmode", "require".into())?,
                (name, value) => self.set(name, value)?,
            };
            if shown {
                self.public.extend([separator, parameter]);
                separator = "&";
            }
        }
        Ok(())
    }
}

/// Splits off one value, quoted or not, in which a backslash escapes the next character.
fn take_value(text: &str) -> Result<(String, &str), String> {
    let quoted = text.starts_with('\'');
    let mut value = String::new();
    let mut characters = text.char_indices().skip(quoted.into());
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => value.extend(characters.next().map(|(_, escaped)| escaped)),
            '\'' if quoted => return Ok((value, &text[at + 1..])),
            _ if !quoted && character.is_ascii_whitespace() => return Ok((value, &text[at..])),
            _ => value.push(character),
        }
    }
    if quoted {
        return Err("a single quote is not closed; inside a value write it as \\'".into());
    }
    Ok((value, ""))
}

/// Splits `user:password@rest`. An @ in the path or in a parameter's value does not count.
fn split_credentials(text: &str) -> (&str, &str) {
    let starts_parameter = |after: &str| {
        after.split_once('=').is_some_and(|(name, _)| keywords::known(name).is_some())
    };
    match text.split_once('@') {
        Some((before, after))
            if !before.contains('/') && !before.split(['?', '&']).skip(1).any(starts_parameter) =>
        {
            (before, after)
        }
        _ => ("", text),
    }
}

fn split_port(host: &str) -> Result<(&str, &str), String> {
    let (name, port) = match host.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']') {
            Some((address, "")) if !address.is_empty() => (address, ""),
            Some((address, after)) if !address.is_empty() && after.starts_with(':') => {
                (address, &after[1..])
            }
            _ => return Err("write an IPv6 address as [::1] or [::1]:5432".into()),
        },
        None => host.split_once(':').unwrap_or((host, "")),
    };
    if !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("the port is not a number; {ENCODE}"));
    }
    Ok((name, port))
}

fn decode(text: &str) -> Result<String, String> {
    let is_escape = |after: &str| {
        after.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    if !text.split('%').skip(1).all(is_escape) {
        return Err(format!("a % is not followed by two hexadecimal digits; {ENCODE}"));
    }
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| "its percent-encoded bytes are not UTF-8")?.into_owned())
}
