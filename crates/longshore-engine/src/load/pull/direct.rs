//! `--direct`: the segments read `gpfdist://` sources themselves, and no row passes this process.

use std::sync::Arc;

use longshore_formats::{Dialect, Format, Style};
use longshore_postgres::Connection;
use longshore_postgres::external::{Cluster, DirectRead, ExternalTable, FileFormat};
use serde_json::{Map, Value};

use crate::Error;
use crate::head::{FormatOptions, Head, describe};
use crate::job::{Job, Method};
use crate::ledger::Totals;
use crate::load::passes::{Passes, Sent};
use crate::plan::Plan;
use crate::rejects::{Reject, excerpt};
use crate::stream::Delivery;

/// The ways of reading rows that an external table has too.
const HONOURED: [&str; 12] = [
    "format",
    "delimiter",
    "quote",
    "escape",
    "null",
    "eol",
    "header",
    "no_header",
    "encoding",
    "columns",
    "force_not_null",
    "fill_missing_fields",
];

/// Refuses what only this process could do.
pub(in crate::load) fn check(job: &Job) -> Result<(), Error> {
    let is_served = |url: &&String| url.starts_with("gpfdist://") || url.starts_with("gpfdists://");
    if let Some(other) = job.sources.iter().find(|source| !is_served(source)) {
        let other = longshore_postgres::without_password(other);
        return Err(Error::Usage(format!("--direct takes only gpfdist:// sources, not {other}")));
    }
    let mut reading: Map<String, Value> =
        serde_json::from_str(&job.reading_options()).expect("the options are an object");
    reading.retain(|name, value| match name.as_str() {
        "mode" | "on_conflict" => job.rows.changes_rows() && value != "insert",
        name => !HONOURED.contains(&name),
    });
    let (files, filters) = (&job.files, &job.files.filters);
    let filters_by_name = !filters.include.is_empty() || !filters.exclude.is_empty();
    let filters_by_time = filters.modified_after.or(filters.modified_before).is_some();
    let others = [
        (job.actions.may_create(), "creating the table"),
        (job.actions.add_columns, "--add-columns"),
        (filters_by_name || filters_by_time || filters.name_regex.is_some(), "a file filter"),
        (filters.allow_no_files, "--allow-no-files"),
        (files.recursive, "--recursive"),
        (files.pipe_timeout.is_some(), "--pipe-timeout"),
        (files.remove_sources || files.archive.is_some(), "removing or archiving the sources"),
        (matches!(job.run.method, Some(Method::Copy | Method::Insert)), "that --method"),
    ];
    let others = others.iter().filter(|(is_given, _)| *is_given).map(|(_, what)| what.to_string());
    let mut refused = reading.keys().map(|name| flag(name)).chain(others);
    match refused.next() {
        Some(what) => Err(cannot(&what)),
        None => dialect(job, &FormatOptions::new(&job.dialect)?).map(drop),
    }
}

fn flag(field: &str) -> String {
    format!("--{}", if field == "types" { "type" } else { field }.replace('_', "-"))
}

fn cannot(what: &str) -> Error {
    Error::Usage(format!(
        "--direct leaves the files to the segments, which rules out {what}. Leave one of them out"
    ))
}

/// Nothing is detected, as no byte is seen here.
fn dialect(job: &Job, options: &FormatOptions) -> Result<Dialect, Error> {
    let packings = ["gz", "bz2", "zst"];
    let extension = |url: &String| {
        let url = url.to_lowercase();
        url.rsplit('.').find(|part| !packings.contains(part)).map(str::to_owned)
    };
    let format_of = |url| options.choose(extension(url).as_deref(), b"").ok().map(|it| it.format);
    let mut formats: Vec<_> = job.sources.iter().map(format_of).collect();
    formats.dedup();
    let [Some(Format::Delimited(dialect))] = &formats[..] else {
        return Err(cannot("any format but one kind of CSV or TEXT"));
    };
    if dialect.style == Style::Csv && dialect.quote.is_none() {
        return Err(cannot("--quote off"));
    }
    if dialect.delimiter.len() > 1 {
        return Err(cannot("a --delimiter of several bytes"));
    }
    if options.eol.is_some() && newline(options).is_none() {
        return Err(cannot("an --eol other than lf, crlf or cr"));
    }
    if dialect.style == Style::Csv && !job.dialect.header && !job.dialect.no_header {
        return Err(Error::Usage(
            "--direct cannot see whether the files have a header; pass --header or --no-header"
                .into(),
        ));
    }
    Ok(dialect.clone())
}

fn newline(options: &FormatOptions) -> Option<&'static str> {
    match options.eol.as_ref()?.bytes() {
        b"\n" => Some("LF"),
        b"\r" => Some("CR"),
        b"\r\n" => Some("CRLF"),
        _ => None,
    }
}

pub(in crate::load) fn complete_plan(
    plan: &mut Plan,
    job: &Job,
    options: &FormatOptions,
) -> Result<(), Error> {
    (plan.method, plan.files, plan.bytes) = (Method::Gpfdist, job.sources.len(), None);
    plan.format = describe(&Format::Delimited(dialect(job, options)?));
    plan.fields = vec!["as the segments parse them".into()];
    Ok(())
}

impl Passes<'_> {
    pub(in crate::load) fn direct(&mut self, leader: &mut Connection) -> Result<Sent, Error> {
        let (job, mapping) = (&self.load.job, self.prepared.starter.mapping.clone());
        let (dialect, columns) = (dialect(job, &self.load.options)?, mapping.in_order());
        let is_never_null = |column: &usize| mapping.targets[*column].force_not_null;
        let character = |byte: u8| char::from(byte).to_string();
        let format = FileFormat {
            quote: dialect.quote.map(character),
            delimiter: character(dialect.delimiter[0]),
            escape: dialect.escape.map(character),
            null: String::from_utf8_lossy(&dialect.null).into(),
            newline: newline(&self.load.options),
            encoding: job.dialect.encoding.clone().unwrap_or("UTF8".into()),
            has_header: job.dialect.header,
            fills_missing_fields: job.tolerance.fill_missing_fields,
            never_null: columns.iter().flatten().copied().filter(is_never_null).collect(),
        };
        let name = |column: &Option<usize>| column.map_or("", |it| &mapping.targets[it].name);
        let head = head(dialect, job.dialect.header.then(|| columns.iter().map(name).collect()));
        let limit = job.reject_limit();
        let external =
            ExternalTable::new(&Cluster::read(leader)?, job.cluster.staging_schema.as_deref())?;
        let read = DirectRead {
            external: &external,
            table: &mapping.table,
            columns: &columns,
            locations: &job.sources,
            format: &format,
            reject_limit: limit,
        };

        self.report.files = job.sources.len();
        let good = read.run(leader, job.run.dry_run, |logged| {
            let reject = Reject {
                file: logged.file.into(),
                line: logged.line,
                // The server's words quote the row.
                cause: printable(&logged.message),
                remedy: "correct the row".into(),
                record: logged.record,
                lacks_line_end: true,
                ..Reject::default()
            };
            self.rejects.save(&head, &reject)?;
            self.report.rows_rejected += 1;
            match self.report.rows_rejected > limit {
                true => Err(Error::TooManyRejects { reject: reject.into(), limit }),
                false => Ok(()),
            }
        });
        let rejected = self.report.rows_rejected;
        let sent = good.map_err(explain)?.ok_or_else(|| {
            Error::Miscount(format!("a segment had too many bad rows, and {rejected} were logged"))
        })?;
        self.report.rows_read = sent + rejected;
        Ok(Sent {
            totals: Totals { read: sent + rejected, sent, rejected, ..Totals::default() },
            pieces_cut: 0,
            deliveries: vec![Delivery { stored: sent, ranges: Vec::new() }],
            fingerprints: Vec::new(),
            changed: None,
        })
    }
}

/// What makes the rejects load as the sources do. The files' own header is never seen.
fn head(dialect: Dialect, names: Option<Vec<&str>>) -> Arc<Head> {
    let line_end = dialect.eol.bytes().to_vec();
    let header = names.map(|names| {
        let names: Vec<_> = names.iter().map(|name| name.as_bytes()).collect();
        [names.join(&dialect.delimiter[..]), line_end.clone()].concat()
    });
    Arc::new(Head {
        format: Format::Delimited(dialect),
        fields: Vec::new(),
        header: None,
        preamble: header.unwrap_or_default(),
        line_end,
        null_is_ambiguous: false,
        sometimes_absent: Vec::new(),
        outside: Vec::new(),
    })
}

fn printable(message: &str) -> String {
    match message.contains(char::is_control) {
        true => excerpt(message.as_bytes()),
        false => message.into(),
    }
}

fn explain(error: Error) -> Error {
    match &error {
        Error::Database(cause) if cause.code().is_some_and(|code| code.starts_with("23")) => {
            Error::Table(format!(
                "{cause}\nThe segments set aside only rows that they cannot parse. To name this row, or to set it aside, leave --direct out."
            ))
        }
        _ => error,
    }
}
