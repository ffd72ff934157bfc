//! Choosing a source's format from the options and its extension.

use std::ops::Range;

use longshore_formats::{
    Decoding, Dialect, Encoding, FixedLayout, Format, JsonLayout, JsonPathError, LineEnd, Parser,
    RegexLayout, RegexRole, Style, WidthUnit, decode_separator, looks_like_json,
};

use super::Problem;
use crate::Error;
use crate::job::{DialectOptions, FormatName, Quoting, WidthUnitName};

/// The dialect options, decoded and checked against each other.
#[derive(Clone)]
pub(crate) struct FormatOptions {
    pub decoding: Decoding,
    given: DialectOptions,
    /// The format named, or implied by an option that only it has.
    name: Option<FormatName>,
    delimiter: Option<Vec<u8>>,
    /// `Some(None)` turns it off.
    quote: Option<Option<u8>>,
    escape: Option<Option<u8>>,
    pub eol: Option<LineEnd>,
}

/// A format, before its delimiter is detected.
pub(crate) struct Choice {
    pub format: Format,
    pub finds_delimiter: bool,
    pub null_is_ambiguous: bool,
    format_was_detected: bool,
}

impl FormatOptions {
    pub fn new(given: &DialectOptions) -> Result<FormatOptions, Error> {
        let encoding = given.encoding.as_deref().map(Encoding::named).transpose();
        let options = FormatOptions {
            decoding: Decoding {
                encoding: encoding.map_err(|error| usage("--encoding", error))?,
                replace_illegal: given.replace_illegal_chars,
            },
            given: given.clone(),
            name: format_name(given)?,
            delimiter: given
                .delimiter
                .as_deref()
                .map(|text| separator("--delimiter", text))
                .transpose()?,
            quote: given.quote.as_deref().map(|text| character("--quote", text)).transpose()?,
            escape: given.escape.as_deref().map(|text| character("--escape", text)).transpose()?,
            eol: given
                .eol
                .as_deref()
                .map(|text| separator("--eol", text).map(LineEnd::Exact))
                .transpose()?,
        };
        let mut format = options.choose(None, b"").map_err(|problem| Error::Usage(problem.0))?;
        if let (Format::Delimited(dialect), true) = (&mut format.format, format.finds_delimiter) {
            // Only a delimiter that was given can clash with the other options.
            dialect.delimiter = b"\x1f".to_vec();
        }
        Parser::new(&format.format).map_err(|error| Error::Usage(error.to_string()))?;
        options.check_replacement()?;
        Ok(options)
    }

    /// These options, for sources in the database's character set.
    pub fn in_server_encoding(&self, name: Option<&str>) -> Result<FormatOptions, Error> {
        let encoding = name.map(Encoding::named).transpose();
        let mut options = self.clone();
        options.decoding.encoding = encoding.map_err(|error| usage("--server-encoding", error))?;
        Ok(options)
    }

    /// A repair must not make a separator or a NULL.
    fn check_replacement(&self) -> Result<(), Error> {
        let bytes = [self.quote, self.escape].map(|byte| byte.flatten().map(|byte| vec![byte]));
        let null = self.given.null.clone().map(String::into_bytes);
        let clashes = bytes
            .iter()
            .chain([&self.delimiter, &null])
            .flatten()
            .any(|text| matches!(&text[..], b" " | b"?"));
        if self.decoding.replace_illegal && clashes {
            return Err(usage(
                "--replace-illegal-chars",
                "the delimiter, quote, escape and null cannot be a space or ?",
            ));
        }
        Ok(())
    }

    /// `sample` is the start of the source, for its line ends.
    pub fn choose(&self, extension: Option<&str>, sample: &[u8]) -> Result<Choice, Problem> {
        let name = self.name.unwrap_or(match extension {
            _ if self.delimiter.is_some() || self.quote.is_some() => FormatName::Csv,
            Some("json" | "jsonl" | "ndjson") => FormatName::Json,
            _ if self.name.is_none() && looks_like_json(sample) => {
                return Err(
                    "it looks like JSON; pass --format json, or --format csv if it is not".into()
                );
            }
            _ => FormatName::Csv,
        });
        let null = self.given.null.clone().map(String::into_bytes);
        let eol = |quote| self.eol.clone().unwrap_or_else(|| LineEnd::detect(sample, quote));
        let by_extension = match extension {
            Some("tsv" | "tab") => Some(b"\t".to_vec()),
            _ => None,
        };
        let delimiter = self.delimiter.clone().or(by_extension);
        let finds_delimiter = delimiter.is_none();
        let format = match name {
            FormatName::Csv | FormatName::Text => {
                let base = if name == FormatName::Csv { Dialect::csv() } else { Dialect::text() };
                let quote = self.quote.unwrap_or(base.quote);
                Format::Delimited(Dialect {
                    style: match self.given.quoting {
                        Some(Quoting::Postgres) => Style::PostgresCsv,
                        _ => base.style,
                    },
                    delimiter: delimiter.unwrap_or(base.delimiter),
                    quote,
                    escape: self.escape.unwrap_or(if name == FormatName::Csv {
                        quote
                    } else {
                        base.escape
                    }),
                    null: null.unwrap_or(base.null),
                    eol: eol(quote),
                })
            }
            FormatName::Fixed => Format::Fixed(FixedLayout {
                fields: self.fixed_fields()?,
                unit: match self.given.width_unit {
                    Some(WidthUnitName::Byte) => WidthUnit::Byte,
                    _ => WidthUnit::Char,
                },
                record_length: self.given.record_length.map(|length| length as usize),
                eol: eol(None),
                null,
            }),
            FormatName::Regex => {
                let (pattern, role) = match (&self.given.pattern, &self.given.delimiter_pattern) {
                    (Some(pattern), _) => (pattern.clone(), RegexRole::Groups),
                    (_, Some(pattern)) => (pattern.clone(), RegexRole::Delimiter),
                    _ => return Err("--format regex needs --pattern or --delimiter-pattern".into()),
                };
                Format::Regex(RegexLayout { pattern, role, eol: eol(None), null })
            }
            FormatName::Json => Format::Json(JsonLayout {
                fields: Vec::new(),
                root: (self.given.json_root.as_deref().map(str::parse).transpose())
                    .map_err(|error: JsonPathError| format!("--json-root: {error}"))?,
                cr_ends_lines: LineEnd::detect(sample, None) == LineEnd::Cr,
                replace_illegal: self.decoding.replace_illegal,
            }),
        };
        let format_was_detected = self.name.is_none();
        let says_csv =
            extension == Some("csv") || self.given.null.is_some() || self.quote.flatten().is_some();
        let null_is_ambiguous = format_was_detected && name == FormatName::Csv && !says_csv;
        Ok(Choice { format, finds_delimiter, null_is_ambiguous, format_was_detected })
    }

    fn fixed_fields(&self) -> Result<Vec<Range<usize>>, Problem> {
        let mut end = 0;
        let consecutive = self.given.widths.iter().map(|&width| {
            end += width as usize;
            end - width as usize..end
        });
        let placed = self
            .given
            .positions
            .iter()
            .map(|at| at.offset as usize..at.offset as usize + at.length as usize);
        let fields: Vec<_> = consecutive.chain(placed).collect();
        if fields.is_empty() {
            Err("--format fixed needs --widths or --positions".into())
        } else {
            Ok(fields)
        }
    }
}

impl Choice {
    /// What to put after a record that lacks a line end.
    pub fn line_end(&self) -> &[u8] {
        match &self.format {
            Format::Fixed(FixedLayout { record_length: Some(_), .. }) => b"",
            format => format.eol().bytes(),
        }
    }

    /// What was found and not given, in words.
    pub fn detected(&self) -> Vec<String> {
        let mut facts = Vec::new();
        if let Format::Delimited(dialect) = &self.format {
            facts.extend(self.format_was_detected.then(|| "CSV".into()));
            let was_found = self.finds_delimiter || self.format_was_detected;
            facts.extend(was_found.then(|| format!("delimiter {}", show(&dialect.delimiter))));
        }
        facts.extend((*self.format.eol() == LineEnd::Cr).then(|| "CR line ends".into()));
        facts
    }
}

/// A format in words.
pub(crate) fn describe(format: &Format) -> String {
    let byte = |byte: Option<u8>| byte.map_or("off".into(), |byte| show(&[byte]));
    let line_end = match format.eol() {
        LineEnd::Lf => "LF or CRLF".into(),
        LineEnd::Cr => "CR".into(),
        LineEnd::Exact(bytes) => show(bytes),
    };
    let what = match format {
        Format::Delimited(dialect) => {
            let style = match dialect.style {
                Style::Csv => format!("CSV, quote {}", byte(dialect.quote)),
                Style::PostgresCsv => format!("PostgreSQL's CSV, quote {}", byte(dialect.quote)),
                Style::Text => "TEXT".into(),
            };
            let (delimiter, null) = (show(&dialect.delimiter), show(&dialect.null));
            format!("{style}, escape {}, delimiter {delimiter}, null {null}", byte(dialect.escape))
        }
        Format::Fixed(layout) => format!("fixed width, {} fields", layout.fields.len()),
        Format::Regex(layout) => format!("regular expression {}", layout.pattern),
        Format::Json(layout) => match &layout.root {
            Some(root) => format!("JSON, records in {root}"),
            None => "JSON".into(),
        },
    };
    format!("{what}, line end {line_end}")
}

/// A separator as it would be typed.
pub(crate) fn show(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(char::is_control) => format!("'{text}'"),
        _ => format!("'{}'", bytes.escape_ascii()),
    }
}

/// An option of one format never passes unheeded under another.
fn format_name(given: &DialectOptions) -> Result<Option<FormatName>, Error> {
    use FormatName::{Csv, Fixed, Json, Regex, Text};
    let options: [(&str, bool, &[FormatName]); 14] = [
        ("--widths", !given.widths.is_empty(), &[Fixed]),
        ("--positions", !given.positions.is_empty(), &[Fixed]),
        ("--width-unit", given.width_unit.is_some(), &[Fixed]),
        ("--record-length", given.record_length.is_some(), &[Fixed]),
        ("--pattern", given.pattern.is_some(), &[Regex]),
        ("--delimiter-pattern", given.delimiter_pattern.is_some(), &[Regex]),
        ("--json-root", given.json_root.is_some(), &[Json]),
        ("--delimiter", given.delimiter.is_some(), &[Csv, Text]),
        ("--quote", given.quote.is_some(), &[Csv, Text]),
        ("--quoting", given.quoting.is_some(), &[Csv]),
        ("--skip-header", given.skip_header, &[Csv, Text, Fixed, Regex]),
        ("--eol", given.eol.is_some(), &[Csv, Text, Fixed, Regex]),
        ("--header", given.header, &[Csv, Text, Fixed, Regex]),
        ("--escape", given.escape.is_some(), &[Csv, Text]),
    ];
    let used = || options.iter().filter(|(_, is_given, _)| *is_given);
    let implied = used().find_map(|(_, _, formats)| (formats.len() == 1).then(|| formats[0]));
    let name = given.format.or(implied);
    match name
        .and_then(|name| used().find(|(_, _, formats)| !formats.contains(&name)).zip(Some(name)))
    {
        Some(((flag, ..), name)) => Err(usage(
            flag,
            format!("it does not apply to --format {}", format!("{name:?}").to_lowercase()),
        )),
        None => Ok(name),
    }
}

fn separator(flag: &str, written: &str) -> Result<Vec<u8>, Error> {
    let written = match written.to_ascii_lowercase().as_str() {
        "tab" => "\t",
        "lf" => "\n",
        "crlf" => "\r\n",
        "cr" => "\r",
        _ => written,
    };
    decode_separator(written).map_err(|error| usage(flag, error))
}

fn character(flag: &str, written: &str) -> Result<Option<u8>, Error> {
    if ["", "off", "none"].iter().any(|word| written.eq_ignore_ascii_case(word)) {
        return Ok(None);
    }
    match separator(flag, written)?[..] {
        [byte] => Ok(Some(byte)),
        _ => Err(usage(flag, "give one single-byte character, or off")),
    }
}

fn usage(flag: &str, problem: impl ToString) -> Error {
    Error::Usage(format!("{flag}: {}", problem.to_string()))
}
