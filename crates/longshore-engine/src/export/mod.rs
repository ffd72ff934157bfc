//! Exporting a table or a query.
//!
//! A reader gives COPY's text on one or more streams, the [`pump`] formats it, and the [`sink`]
//! cuts and compresses it for an [`output`]. None of them knows what the others are.

mod destination;
mod format;
mod job;
mod output;
mod pump;
mod segments;
mod sink;

use std::path::Path;
use std::sync::Mutex;
use std::{fs, thread};

use longshore_postgres::catalog::TableName;
use longshore_postgres::read::{Order, Origin, Page, Reader, Selection};
use longshore_postgres::{Config, Connection};
use longshore_storage::publish::{Compressor, Series};
use longshore_storage::write_marker;

pub use job::{
    CompressionName, ExportFormat, ExportJob, ExportMethod, ExportRunOptions, FileOptions,
    JsonLayoutName, RowOptions, Side, WritingOptions,
};

use crate::job::{Method, names};
use crate::{Control, Error, Report};
use destination::{Destination, usage};
use format::Writing;
use output::{Files, Output, Pipe};
use pump::Pump;
use segments::Intake;
use sink::{Packer, Sink};

/// Runs an export. Unless the report says that it is done, no file has appeared or changed.
pub fn export(job: &ExportJob, control: &Control) -> Report {
    Report::of(control, |report| run(job, control, report))
}

fn run(job: &ExportJob, control: &Control, report: &mut Report) -> Result<(), Error> {
    let destination = Destination::new(job)?;
    let writing = Writing::new(&job.dialect, destination.extension().as_deref())?;
    let order = order(&job.rows)?;
    let config = Config::resolve(job.db.as_deref())?;
    // Before any lock is taken, as a pipe's reader may be long in coming.
    let packer = open(job, &destination, &writing, control)?;

    let halt = control.stop.child();
    let mut connection = Connection::open(&config, halt.clone())?;
    let origin = origin(job, &config, &mut connection)?;
    if let Origin::Table { sql, .. } = &origin {
        report.table = Some(sql.clone());
    }
    let mut reader = Reader::open(connection, &Selection { origin, order })?;
    let columns = reader.columns().to_vec();
    let (writer, framing) = writing.writer(&columns)?;
    note_omissions(&reader, control);
    let floats = reader.short_floats();

    let sink = Mutex::new(Sink::new(packer, framing, job.files.split_size));
    let (header, halt) = (&writing.header, &halt);
    let pump =
        Pump { writer: &writer, columns: &columns, floats, header, sink: &sink, control, halt };
    report.rows_read = if let Some(intake) = Intake::choose(job, &mut reader, control)? {
        (report.method, report.streams) = (Some(Method::Gpfdist), 1);
        pump.run_segments(intake, reader)?
    } else {
        let (streams, one_stream) = reader.into_streams(job.run.streams.map(usize::from))?;
        (report.method, report.streams) = (Some(Method::Copy), streams.len());
        report.one_stream_reason = one_stream.map(|reason| reason.to_string());
        pump.run(streams)?
    };
    let (output, written) = sink.into_inner().expect("no stream panics").finish()?;
    if written != report.rows_read {
        let read = report.rows_read;
        return Err(Error::Miscount(format!("the server sent {read}, and {written} were written")));
    }
    if control.stop.is_stopped() {
        return Err(Error::Stopped);
    }

    let marker = job.files.success_marker.as_deref();
    marker.map_or(Ok(()), withdraw)?;
    report.output_files = output.publish()?;
    (report.files, report.rows_exported) = (report.output_files.len(), written);
    marker.map_or(Ok(()), write_marker).map_err(|error| {
        Error::Attention(format!("the export is complete, but {error}.\nCreate it by hand."))
    })
}

fn open(
    job: &ExportJob,
    destination: &Destination,
    writing: &Writing,
    control: &Control,
) -> Result<Packer, Error> {
    let compression = destination.compression(job)?;
    let packed = compression.map_or(String::new(), |(it, _)| format!(".{}", it.extension()));
    let (paths, naming) = destination.paths(job, &format!("{}{packed}", writing.extension()));
    let output: Box<dyn Output> = match destination {
        Destination::Stream(path) => Box::new(Pipe::open(path.clone(), control)?),
        _ => {
            let series = Series::begin(&paths, naming, job.files.overwrite, job.files.md5)?;
            Box::new(Files::new(series, paths.len()))
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = job.run.threads.map_or(cores.min(16), usize::from);
    let compressor = compression.map(|(it, level)| Compressor::new(it, level, threads));
    Ok(Packer::new(output, paths.len(), compressor, control.progress.clone()))
}

fn order(rows: &RowOptions) -> Result<Option<Order>, Error> {
    let page = rows.page_size.map(|size| Page { number: rows.page.unwrap_or(1), size });
    match (&rows.order_by, page) {
        (None, Some(_)) => usage("--page-size needs --order-by"),
        (_, None) if rows.page.is_some() => usage("--page needs --page-size"),
        (_, Some(Page { number: 0, .. })) => usage("--page counts from 1"),
        (by, page) => Ok(by.clone().map(|by| Order { by, page })),
    }
}

fn origin(job: &ExportJob, config: &Config, connection: &mut Connection) -> Result<Origin, Error> {
    let name: TableName = match (&job.table, &job.query) {
        (Some(table), None) => table.parse().or_else(|why| usage(format!("--table: {why}")))?,
        (None, Some(query)) if query.trim().is_empty() => return usage("--query is empty"),
        (None, Some(query)) => return Ok(Origin::Query(query.clone())),
        _ => return usage("give either --table or --query"),
    };
    let columns = job.rows.columns.iter().flat_map(|list| names(list)).collect();
    let Some(columns) = columns else { return usage("--columns: a name is missing") };
    let sql = name.find(connection)?.ok_or_else(|| {
        let database = config.database();
        Error::Table(format!("database {database} has no table {name}; check --table and --db"))
    })?;
    Ok(Origin::Table { sql, columns })
}

fn note_omissions(reader: &Reader, control: &Control) {
    if let generated @ [_, ..] = reader.left_out() {
        let names = generated.join(", ");
        control
            .note(&format!("Generated columns are left out unless --columns names them: {names}."));
    }
    if reader.has_row_security() {
        control.note("Row-level security applies: only the rows that this role sees are exported.");
    }
}

/// An earlier export's marker must not vouch for files while they are being replaced.
fn withdraw(marker: &Path) -> Result<(), Error> {
    if !marker.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0) {
        return Ok(());
    }
    fs::remove_file(marker).map_err(|error| {
        Error::Output(format!("cannot remove the earlier marker {}: {error}", marker.display()))
    })
}
