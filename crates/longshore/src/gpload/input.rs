//! The keys under INPUT, but for COLUMNS.

use longshore_serve::Direction;

use super::connection::Connection;
use super::control::Section;
use super::spelling::{character, in_separator, with_variables};
use super::translate::Options;
use super::value::Value;
use crate::serve::transforms;

/// Greenplum's default for `gp_initial_bad_row_limit`.
const INITIAL_BAD_ROWS: u32 = 1000;

pub fn files(input: &Section, sources: &[Section]) -> Result<Vec<String>, String> {
    let mut files = Vec::new();
    for source in sources {
        for file in source.required("FILE")?.list()? {
            files.push(match with_variables(file.text()?).map_err(|why| file.fault(why))? {
                path if path == "-" => "./-".into(),
                path if path.is_empty() => return Err(file.fault("names no file")),
                path => path,
            });
        }
    }
    if files.is_empty() { Err(input.lacks("a SOURCE with a FILE")) } else { Ok(files) }
}

pub fn transform(input: &Section, options: &mut Options) -> Result<(), String> {
    let Some(name) = input.get("TRANSFORM") else { return Ok(()) };
    let config =
        input.text("TRANSFORM_CONFIG")?.ok_or_else(|| name.fault("needs TRANSFORM_CONFIG"))?;
    let known = transforms::read(config.as_ref())?;
    let transform = known.get(name.text()?).filter(|it| it.direction == Direction::Input);
    let transform =
        transform.ok_or_else(|| name.fault(format!("names no input transform of {config}")))?;
    options.set("transform", shell_words::join(&transform.words));
    options.switch("transform-list", transform.takes_list);
    options.switch("transform-silent", transform.must_be_silent);
    if let Some(safe) = &transform.safe {
        options.set("transform-safe", safe);
    }
    Ok(())
}

/// The keys that say how rows reach the segments.
pub fn route(
    input: &Section,
    sources: &[Section],
    connection: &mut Connection,
    options: &mut Options,
) -> Result<(), String> {
    input.number::<u64>("MAX_LINE_LENGTH")?;
    input.is_on("FULLY_QUALIFIED_DOMAIN_NAME")?;
    let mut wants_tls = false;
    for source in sources {
        match (source.is_on("SSL")?, source.text("CERTIFICATES_PATH")?) {
            (true, None) => return Err("CERTIFICATES_PATH is required when SSL is true".into()),
            (false, Some(_)) => {
                return Err("CERTIFICATES_PATH is given, but SSL is not true".into());
            }
            (has_ssl, _) => wants_tls |= has_ssl,
        }
    }
    // The rows stay encrypted, by way of the database connection.
    options.switch("no-gpfdist", wants_tls);
    if wants_tls && std::env::var_os("PGSSLMODE").is_none() {
        connection.set("sslmode", "require");
    }
    // One server offers all the files, so the first source says where.
    let Some(source) = sources.first() else { return Ok(()) };
    let hosts = source.get("LOCAL_HOSTNAME").map_or(Ok(Vec::new()), |hosts| hosts.texts())?;
    if let Some(host) = hosts.first() {
        options.set("gpfdist-host", host);
    }
    let (first, last) = ports(source)?;
    options.set("gpfdist-port", format!("{first}-{last}"));
    Ok(())
}

fn ports(source: &Section) -> Result<(u16, u16), String> {
    if let Some(port @ 1..) = source.number::<u16>("PORT")? {
        return Ok((port, port.saturating_add(1)));
    }
    let Some(range) = source.get("PORT_RANGE") else { return Ok((8000, 9000)) };
    // gpload takes these two in quotes as well.
    let port = |item: &Value| item.number().ok().or_else(|| item.text().ok()?.parse().ok());
    match range.list()?.iter().map(port).collect::<Vec<_>>()[..] {
        [Some(first @ 1..), Some(last)] if first <= last => Ok((first, last)),
        _ => Err(range.fault("must be two ports in rising order, such as [8000, 9000]")),
    }
}

pub fn dialect(input: &Section, options: &mut Options) -> Result<(), String> {
    let format = input.get("FORMAT").map_or(Ok("text"), |it| one_of(it, &["text", "csv"]))?;
    let is_csv = format == "csv";
    options.set("format", format);
    let default = if is_csv { "," } else { "\\t" };
    options.set("delimiter", input.get("DELIMITER").map_or(Ok(default.into()), separator)?);
    if is_csv {
        options.set("quoting", "postgres");
        if let Some(quote) = input.get("QUOTE") {
            options.set("quote", separator(quote)?);
        }
    }
    match input.get("ESCAPE") {
        None => {}
        Some(escape) if escape.switch() == Ok(false) => {
            input
                .warn(escape.fault("is ignored, as YAML reads it as false; write 'OFF' in quotes"));
        }
        Some(escape) => match escape.text()?.to_ascii_lowercase().as_str() {
            "" => {}
            "off" if is_csv => return Err(escape.fault("cannot be OFF in CSV")),
            "off" => options.set("escape", "off"),
            _ => options.set("escape", separator(escape)?),
        },
    }
    match (input.text("NULL_AS")?, input.written("NULL_AS").next()) {
        (Some(null), _) => options.set("null", null),
        (None, Some(null)) if null.bare() != Some("") => {
            input.warn(null.fault("is ignored, as YAML reads it as no value; put it in quotes"));
        }
        (None, _) => {}
    }
    if let Some(newline) = input.get("NEWLINE") {
        options.set("eol", one_of(newline, &["lf", "cr", "crlf"])?);
    }
    match input.text("ENCODING")? {
        Some(encoding) if !encoding.is_empty() => options.set("encoding", encoding),
        _ => options.switch("server-encoding", true),
    }
    if let Some(columns) = input.get("FORCE_NOT_NULL")
        && !columns.texts()?.is_empty()
        && !is_csv
    {
        return Err(columns.fault("needs FORMAT: csv"));
    }
    options.switch(if input.is_on("HEADER")? { "skip-header" } else { "no-header" }, true);
    options.switch("fill-missing-fields", input.is_on("FILL_MISSING_FIELDS")?);
    options.switch("server-datestyle", true);
    Ok(())
}

/// Returns whether bad rows are to be warned of.
pub fn tolerance(input: &Section, options: &mut Options) -> Result<bool, String> {
    let error_table = input.text("ERROR_TABLE")?.filter(|name| !name.is_empty());
    let logs_errors = input.is_on("LOG_ERRORS")? || error_table.is_some();
    match input.number::<i64>("ERROR_LIMIT")?.unwrap_or(0) {
        0 if logs_errors => return Err("LOG_ERRORS and ERROR_TABLE need an ERROR_LIMIT".into()),
        0 => {}
        // gpload fails on reaching its limit, and a job on passing it.
        limit @ 2.. => {
            options.set("reject-limit", limit - 1);
            options.set("initial-reject-limit", INITIAL_BAD_ROWS);
        }
        _ => return Err("ERROR_LIMIT must be 2 or higher".into()),
    }
    options.switch("reject-only-malformed", true);
    if let Some(table) = error_table {
        options.set("error-table", table);
    }
    Ok(logs_errors)
}

pub fn one_of(value: Value, known: &[&'static str]) -> Result<&'static str, String> {
    let text = value.text()?;
    let found = known.iter().find(|known| known.eq_ignore_ascii_case(text));
    found.copied().ok_or_else(|| value.fault(format!("must be one of {}", known.join(", "))))
}

fn separator(value: Value) -> Result<String, String> {
    let forms = r"must be one ASCII character, or an escape such as '\t' or E'\x1c'";
    character(value.text()?).map(in_separator).ok_or_else(|| value.fault(forms))
}
