//! Settings as a job file.

use clap::{Arg, Command};
use longshore_engine::try_without_password;

use super::keys::{self, Key};
use super::layers::VERSION;
use super::settings::{Settings, Value};
use super::variables;

pub fn job_file(command: &Command, settings: &Settings) -> Result<String, String> {
    let mut file = format!("version: {VERSION}\ncommand: {}\n", command.get_name());
    for arg in keys::of(command) {
        let (key, values) = (arg.key(), settings.get(&arg.key()));
        let mut scalars = Vec::new();
        for value in values {
            let public = public_text(arg, value).map_err(|problem| format!("{key}: {problem}"))?;
            if value.text != *public && !has_only_spacing_changed(value, &public) {
                file += "# The password is left out. Keep it in ~/.pgpass or PGPASSWORD.\n";
            }
            scalars.push(scalar(&public));
        }
        file += &match scalars.as_slice() {
            [] => String::new(),
            [off] if arg.is_switch() && off == "false" => String::new(),
            [one] => format!("{key}: {one}\n"),
            many => format!("{key}:\n  - {}\n", many.join("\n  - ")),
        };
    }
    Ok(file)
}

fn public_text(arg: &Arg, value: &Value) -> Result<String, String> {
    let text = value.text.to_str().ok_or("a job file cannot hold a value that is not UTF-8")?;
    let is_url = text.starts_with("postgresql://") || text.starts_with("postgres://");
    if arg.is_connection() || is_url { try_without_password(text) } else { Ok(text.into()) }
}

fn has_only_spacing_changed(value: &Value, public: &str) -> bool {
    value.text.to_string_lossy().split_whitespace().eq(public.split_whitespace())
}

/// The plainest YAML that reads back as `text`.
fn scalar(text: &str) -> String {
    let text = variables::escape(text);
    let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || "/_".contains(c))
        && text.chars().all(|c| c.is_alphanumeric() || " /_.,-+=@*?&%():".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ");
    let is_unprintable = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    if is_plain {
        text
    } else if text.contains(is_unprintable) {
        let escaped = text.chars().map(|c| match c {
            '"' | '\\' | '\t' | '\n' | '\r' => c.escape_default().to_string(),
            _ if is_unprintable(c) => format!("\\u{:04X}", u32::from(c)),
            _ => c.into(),
        });
        format!("\"{}\"", escaped.collect::<String>())
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}
