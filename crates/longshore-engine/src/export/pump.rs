//! Moving rows from the streams to the sink.
//!
//! Each stream's thread formats its own rows while they are still in its cache. It does that
//! faster than a server process can print them, so more threads would only add handovers.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use longshore_formats::write::{Unwritable, Writer, copy_line, values_of};
use longshore_postgres::read::{Column, Reader, ShortFloats, Stream};

use super::format::Header;
use super::segments::Intake;
use super::sink::{Batch, Sink};
use crate::mapping::Names;
use crate::rejects::excerpt;
use crate::{Control, Error, Stop};

pub(super) struct Pump<'a> {
    pub writer: &'a Writer,
    pub columns: &'a [Column],
    pub floats: Option<ShortFloats>,
    pub header: &'a Header,
    pub sink: &'a Mutex<Sink>,
    pub control: &'a Control,
    /// The streams' connections watch it.
    pub halt: &'a Stop,
}

/// One thread's working memory.
struct Desk {
    writer: Writer,
    batch: Batch,
    /// The columns' names, as a row.
    names: Vec<u8>,
    has_names_as_row: bool,
    shortened: Vec<u8>,
}

impl Pump<'_> {
    /// Returns the server's count of the rows.
    pub fn run(&self, streams: Vec<Stream>) -> Result<u64, Error> {
        let drain = |stream| self.drain(stream).inspect_err(|_| self.halt.stop());
        let mut results: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> =
                streams.into_iter().map(|stream| scope.spawn(move || drain(stream))).collect();
            threads.into_iter().map(|thread| thread.join().expect("no stream panics")).collect()
        });
        // The others stopped because one failed.
        results.sort_by_key(|result| matches!(result, Err(Error::Stopped)));
        results.into_iter().sum()
    }

    pub fn run_segments(&self, intake: Intake, reader: Reader) -> Result<u64, Error> {
        let mut desk = self.desk();
        let count = intake.read(reader, self.control, |block| {
            let mut start = 0;
            let line = move |end: usize| &block[std::mem::replace(&mut start, end + 1)..=end];
            self.write(&mut desk, memchr::memchr_iter(b'\n', block).map(line))
        })?;
        self.note_awkward_rows(&desk);
        Ok(count)
    }

    fn drain(&self, stream: Stream) -> Result<u64, Error> {
        let mut desk = self.desk();
        let count = stream.read(|rows| self.write(&mut desk, rows))?;
        self.note_awkward_rows(&desk);
        Ok(count)
    }

    fn desk(&self) -> Desk {
        Desk {
            writer: self.writer.clone(),
            batch: Batch::default(),
            names: copy_line(self.columns.iter().map(|column| &*column.name)),
            has_names_as_row: false,
            shortened: Vec::new(),
        }
    }

    fn write<'r>(
        &self,
        desk: &mut Desk,
        rows: impl Iterator<Item = &'r [u8]> + Clone,
    ) -> Result<(), Error> {
        let Desk { writer, batch, names, has_names_as_row, shortened } = desk;
        batch.bytes.clear();
        batch.ends.clear();
        for line in rows.clone() {
            let line = self.floats.as_ref().map_or(line, |it| it.rewrite(line, shortened));
            if let Err(unwritable) = writer.row(line, &mut batch.bytes) {
                return Err(self.refusal(&unwritable, line, batch.ends.len()));
            }
            batch.ends.push(batch.bytes.len());
            *has_names_as_row |= line.eq_ignore_ascii_case(names);
        }
        let mut sink = self.sink.lock().expect("no stream panics");
        sink.write(batch, |first| self.check_first_row(rows.clone().nth(first).unwrap_or_default()))
    }

    fn note_awkward_rows(&self, desk: &Desk) {
        if desk.writer.wrote_empty_row() {
            self.control.note("A row holds only NULLs; to load it back, pass --keep-empty-rows.");
        }
        if desk.has_names_as_row && *self.header == Header::Names {
            self.control.note(
                "A row repeats the header; to load it back, pass --skip-lines 1 --no-header.",
            );
        }
    }

    /// With no header above it, a row that names a column can pass for one.
    fn check_first_row(&self, line: &[u8]) {
        if *self.header != Header::Absent {
            return;
        }
        let names = self.columns.iter().map(|column| column.name.clone()).collect();
        let names = Names::new(names, self.columns.len());
        if values_of(line).iter().flatten().any(|value| names.find(value).is_some()) {
            self.control
                .note("A first row looks like a header; to load it back, pass --no-header.");
        }
    }

    /// Rows have no fixed order on several streams, so the first column helps to find this one.
    fn refusal(&self, unwritable: &Unwritable, line: &[u8], place_in_batch: usize) -> Error {
        let Unwritable { column, obstacle } = unwritable;
        let row = self.control.progress.rows.load(Relaxed) + place_in_batch as u64 + 1;
        let values = values_of(line);
        let name = |column: usize| excerpt(self.columns[column].name.as_bytes());
        let value = |column: usize| {
            values[column].as_ref().map_or("NULL".into(), |it| excerpt(it.as_bytes()))
        };
        let key =
            if *column > 0 { format!(" ({} is {})", name(0), value(0)) } else { String::new() };
        let way_out = if obstacle.is_only_lossy() { ", or pass --allow-lossy" } else { "" };
        let (name, value) = (name(*column), value(*column));
        Error::Output(format!("row {row}{key}, column {name}: {value} {obstacle}{way_out}"))
    }
}
