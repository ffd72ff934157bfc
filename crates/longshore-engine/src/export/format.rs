//! Turning the dialect options into a writer, read just as `load` reads them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use longshore_formats::write::{self, Alignment, Framing, Kind, Layout, Settings, Writer};
use longshore_formats::{Format, Style};
use longshore_postgres::read::Column;
use longshore_values::Type;

use super::destination::usage;
use super::job::{ExportFormat, JsonLayoutName, Side, WritingOptions};
use crate::Error;
use crate::head::FormatOptions;
use crate::job::{DialectOptions, FormatName};

const LONGEST_HEADER: u64 = 1 << 20;

/// Extensions that promise something other than text.
const OTHER_FORMATS: [&str; 10] =
    ["xlsx", "xls", "ods", "parquet", "avro", "orc", "zip", "tar", "tgz", "lz4"];

/// The options, checked as far as they can be without the columns.
pub(super) struct Writing {
    settings: Settings,
    pub header: Header,
}

#[derive(PartialEq)]
pub(super) enum Header {
    /// As the user asked.
    Declined,
    /// As the format usually has.
    Absent,
    Names,
    Line(String),
}

impl Writing {
    pub fn new(given: &WritingOptions, extension: Option<&str>) -> Result<Writing, Error> {
        if let Some(other) =
            extension.filter(|it| OTHER_FORMATS.contains(it) && given.format.is_none())
        {
            return usage(format!("cannot write a .{other} file; name it .csv, .jsonl or .csv.gz"));
        }
        let options = FormatOptions::new(&given.for_loading())?;
        let choice = options.choose(extension, b"").map_err(|problem| Error::Usage(problem.0))?;
        let is_json = matches!(choice.format, Format::Json(_));
        let is_csv = matches!(&choice.format, Format::Delimited(it) if it.style == Style::Csv);
        let misplaced = [
            ("--null", given.null.is_some() && is_json),
            ("--escape", given.escape.is_some() && is_json),
            ("--header", given.header && is_json),
            ("--header-file", given.header_file.is_some() && is_json),
            ("--json-layout", given.json_layout.is_some() && !is_json),
            ("--force-quote", given.force_quote && !is_csv),
            ("--align", given.align.is_some() && !matches!(choice.format, Format::Fixed(_))),
        ];
        if let Some((flag, _)) = misplaced.iter().find(|(_, is_misplaced)| *is_misplaced) {
            return usage(format!("{flag} does not apply to this format"));
        }

        let layout = match choice.format {
            Format::Delimited(dialect) => {
                Layout::Delimited { dialect, force_quote: given.force_quote }
            }
            Format::Fixed(layout) => Layout::Fixed(
                layout,
                match given.align {
                    None => Alignment::ByType,
                    Some(Side::Left) => Alignment::Left,
                    Some(Side::Right) => Alignment::Right,
                },
            ),
            _ => Layout::Json {
                array: (given.json_layout.map(|layout| layout == JsonLayoutName::Array))
                    .unwrap_or(extension == Some("json")),
                eol: options.eol.as_ref().map_or(&b"\n"[..], |eol| eol.bytes()).into(),
            },
        };
        let header = match &given.header_file {
            Some(path) => Header::Line(first_line(path).map_err(|error| {
                Error::Output(format!("cannot take a header from {}: {error}", path.display()))
            })?),
            None if given.no_header || is_json => Header::Declined,
            None if given.header || is_csv => Header::Names,
            None => Header::Absent,
        };
        let (encoding, lossy) = (options.decoding.encoding, given.allow_lossy);
        let settings = Settings { layout, encoding, byte_order_mark: given.bom, lossy };
        Ok(Writing { settings, header })
    }

    /// The extension of files that Longshore names.
    pub fn extension(&self) -> &'static str {
        match &self.settings.layout {
            Layout::Delimited { dialect, .. } if dialect.style == Style::Csv => "csv",
            Layout::Delimited { .. } | Layout::Fixed(..) => "txt",
            Layout::Json { array: true, .. } => "json",
            Layout::Json { array: false, .. } => "jsonl",
        }
    }

    pub fn writer(&self, columns: &[Column]) -> Result<(Writer, Framing), Error> {
        if columns.is_empty() {
            return Err(Error::Table("there is no column to export".into()));
        }
        let column = |it: &Column| write::Column { name: it.name.clone(), kind: kind_of(&it.ty) };
        let columns: Vec<_> = columns.iter().map(column).collect();
        let writer = Writer::new(&self.settings, &columns).map_err(Error::Usage)?;
        let mut header = Vec::new();
        match &self.header {
            Header::Declined | Header::Absent => {}
            Header::Line(line) => header = writer.own_line(line).map_err(Error::Output)?,
            Header::Names => {
                let names = write::copy_line(columns.iter().map(|column| &*column.name));
                writer.clone().row(&names, &mut header).map_err(|unwritable| {
                    let (name, obstacle) = (&columns[unwritable.column].name, unwritable.obstacle);
                    Error::Output(format!("in the header, the name {name:?} {obstacle}"))
                })?;
            }
        }
        let framing = writer.framing(&header);
        Ok((writer, framing))
    }
}

impl WritingOptions {
    fn for_loading(&self) -> DialectOptions {
        let named = self.format.map(|format| match format {
            ExportFormat::Csv => FormatName::Csv,
            ExportFormat::Text => FormatName::Text,
            ExportFormat::Fixed => FormatName::Fixed,
            ExportFormat::Json => FormatName::Json,
        });
        DialectOptions {
            format: named.or(self.json_layout.map(|_| FormatName::Json)),
            delimiter: self.delimiter.clone(),
            quote: self.quote.clone(),
            escape: self.escape.clone(),
            null: self.null.clone(),
            eol: self.eol.clone(),
            encoding: self.encoding.clone(),
            widths: self.widths.clone(),
            positions: self.positions.clone(),
            width_unit: self.width_unit,
            record_length: self.record_length,
            ..DialectOptions::default()
        }
    }
}

fn kind_of(ty: &Type) -> Kind {
    match ty {
        Type::Int2 | Type::Int4 | Type::Int8 | Type::Float4 | Type::Float8 | Type::Numeric(_) => {
            Kind::Number
        }
        Type::Bool => Kind::Bool,
        Type::Char(_) => Kind::PaddedText,
        Type::Json | Type::Jsonb => Kind::Json,
        // As a JSON array, an element that is itself an array would pass for another dimension.
        Type::Array { element, delimiter: b',' } => match kind_of(element) {
            Kind::Json | Kind::Array(_) => Kind::Text,
            element => Kind::Array(Box::new(element)),
        },
        _ => Kind::Text,
    }
}

fn first_line(path: &Path) -> io::Result<String> {
    let mut line = String::new();
    BufReader::new(File::open(path)?.take(LONGEST_HEADER + 1)).read_line(&mut line)?;
    match line.trim_start_matches('\u{feff}').split(['\r', '\n']).next() {
        _ if line.len() as u64 > LONGEST_HEADER => {
            Err(io::Error::other("its first line is over 1 MiB"))
        }
        None | Some("") => Err(io::Error::other("its first line is empty")),
        Some(line) => Ok(line.into()),
    }
}
