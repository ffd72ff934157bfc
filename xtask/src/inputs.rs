//! A dataset's files in each format, made on first use and kept under `target/bench-inputs`.
//!
//! Files are known only by name: after changing how one is made, delete that folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::process::{self, Command};

use anyhow::{Context, Result};

use crate::datasets::Dataset;
use crate::lab::{Checksum, Lab};
use crate::{measure, system};

#[derive(Clone, Copy)]
pub struct Input {
    pub dataset: &'static Dataset,
    /// What follows the dataset's name in the file's.
    pub suffix: &'static str,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub enum Form {
    Csv,
    /// What `COPY TO` writes with these options.
    Copy(&'static str),
    /// Every other page of the table, as binary COPY.
    BinaryHalf(u8),
    /// A line for each row `t`, from an SQL expression.
    Lines(&'static str),
    /// The CSV, through this program.
    Compressed(&'static str),
    /// `lineitem`'s CSV, with a bad row added after each `every` good ones.
    Spoiled {
        every: u64,
        faults: &'static [Fault],
    },
    /// The CSV, this many times over.
    Repeated(u64),
    /// One JSON array that holds every row this many times.
    JsonArray(u64),
    /// A CSV to merge into `lineitem`: a sixth of its rows changed, and as many new ones.
    Changes,
}

#[derive(Clone, Copy)]
pub enum Fault {
    Number,
    Date,
    TooLong,
    FieldCount,
    RepeatedKey,
}

pub const ALL_FAULTS: &[Fault] = &[Fault::Number, Fault::Date, Fault::TooLong, Fault::FieldCount];

const CHANGES: &str = "
    SELECT l_orderkey + shift AS l_orderkey, l_partkey, l_suppkey, l_linenumber, l_quantity + 1, l_extendedprice,
           l_discount, l_tax, l_returnflag, l_linestatus, l_shipdate, l_commitdate, l_receiptdate,
           l_shipinstruct, l_shipmode, reverse(l_comment)
    FROM lineitem, unnest(ARRAY[0, 1000000000]) shift WHERE l_partkey % 6 = 0";

/// What loading an input must give.
pub struct Expected {
    pub table: Checksum,
    pub read: u64,
    pub rejects: u64,
}

pub const fn csv(dataset: &'static Dataset) -> Input {
    Input { dataset, suffix: ".csv", form: Form::Csv }
}

pub const fn json_lines(dataset: &'static Dataset) -> Input {
    Input { dataset, suffix: ".jsonl", form: Form::Lines("row_to_json(t)") }
}

impl Input {
    /// The file's name, in the lab's folder.
    pub fn name(&self) -> String {
        format!("{}{}", self.dataset.name, self.suffix)
    }

    /// Opens the file, making it first if need be.
    pub fn open(&self, lab: &mut Lab) -> Result<File> {
        cached(lab, &self.name(), |lab, out| self.write(lab, out))
    }

    /// The rows that psql loads from the dataset's CSV are the reference for every format and tool.
    pub fn expected(&self, lab: &mut Lab) -> Result<Expected> {
        let is_merge = matches!(self.form, Form::Changes);
        let stem = if is_merge { self.name() } else { self.dataset.name.into() };
        let file = cached(lab, &format!("{stem}.checksum"), |lab, out| {
            load_reference(lab, self.dataset)?;
            if is_merge {
                lab.reference = None;
                lab.client.batch_execute(&format!(
                    "WITH gone AS (DELETE FROM lineitem WHERE l_partkey % 6 = 0) INSERT INTO lineitem {CHANGES}"
                ))?;
            }
            let Checksum { rows, hashes } = lab.checksum(self.dataset)?;
            Ok(write!(out, "{rows} {hashes}")?)
        })?;
        let text = io::read_to_string(file)?;
        let (rows, hashes) = text.split_once(' ').context("a damaged checksum file")?;
        let (rows, hashes): (u64, i128) = (rows.parse()?, hashes.parse()?);
        let (copies, rejects) = match self.form {
            Form::Repeated(copies) | Form::JsonArray(copies) => (copies, 0),
            Form::Spoiled { every, .. } => (1, rows / every),
            _ => (1, 0),
        };
        let table = Checksum { rows: rows * copies, hashes: hashes * i128::from(copies) };
        let read = match is_merge {
            true => BufReader::new(self.open(lab)?).lines().count() as u64,
            false => table.rows + rejects,
        };
        Ok(Expected { table, read, rejects })
    }

    fn write(&self, lab: &mut Lab, out: &mut BufWriter<File>) -> Result<()> {
        let (dataset, table) = (self.dataset, self.dataset.table);
        let mut export = |source: &str, options: &str| {
            load_reference(lab, dataset)?;
            let copy = format!("COPY {source} TO STDOUT ({options})");
            io::copy(&mut lab.client.copy_out(&copy)?, out)?;
            Ok(())
        };
        match self.form {
            Form::Copy(options) => export(table, options),
            Form::BinaryHalf(half) => export(
                &format!("(SELECT * FROM {table} WHERE (ctid::text::point)[0]::int % 2 = {half})"),
                "FORMAT binary",
            ),
            // With a delimiter and quote that never occur, CSV leaves a line as it is.
            Form::Lines(expression) => export(
                &format!("(SELECT {expression} FROM {table} t)"),
                r"FORMAT csv, DELIMITER E'\x01', QUOTE E'\x02'",
            ),
            Form::Changes => export(&format!("({CHANGES})"), "FORMAT csv"),
            Form::Csv => dataset.write_csv(lab, out),
            Form::Compressed(program) => {
                let (from, to) = (csv(dataset).open(lab)?, out.get_ref().try_clone()?);
                system::run(Command::new(program).arg("-c").stdin(from).stdout(to))
            }
            Form::Spoiled { every, faults } => spoil(csv(dataset).open(lab)?, every, faults, out),
            Form::Repeated(copies) => (0..copies).try_for_each(|_| {
                io::copy(&mut csv(dataset).open(lab)?, out)?;
                Ok(())
            }),
            Form::JsonArray(copies) => {
                let mut separator = "[";
                for _ in 0..copies {
                    for line in BufReader::new(json_lines(dataset).open(lab)?).lines() {
                        write!(out, "{separator}{}", line?)?;
                        separator = ",";
                    }
                }
                Ok(out.write_all(b"]")?)
            }
        }
    }
}

/// A file takes its name only when it is whole, and on disk so that writing it slows no run.
fn cached(
    lab: &mut Lab,
    name: &str,
    write: impl FnOnce(&mut Lab, &mut BufWriter<File>) -> Result<()>,
) -> Result<File> {
    let path = lab.folder.join(name);
    if !path.exists() {
        eprintln!("Making {name}");
        let partial = lab.folder.join(format!("{name}.{}.partial", process::id()));
        let mut out = BufWriter::with_capacity(1 << 20, File::create(&partial)?);
        write(lab, &mut out).with_context(|| format!("cannot make {name}"))?;
        out.into_inner()?.sync_all()?;
        fs::rename(partial, &path)?;
    }
    Ok(File::open(path)?)
}

pub fn load_reference(lab: &mut Lab, dataset: &'static Dataset) -> Result<()> {
    if lab.reference != Some(dataset.name) {
        let input = csv(dataset);
        input.open(lab)?;
        lab.fresh_table(dataset)?;
        measure::output(&mut lab.psql_copy(dataset, &input.name(), "FORMAT csv")?)?;
        lab.reference = Some(dataset.name);
    }
    Ok(())
}

fn spoil(clean: File, every: u64, faults: &[Fault], out: &mut impl Write) -> Result<()> {
    for (line, number) in BufReader::new(clean).lines().zip(1u64..) {
        let line = line?;
        writeln!(out, "{line}")?;
        if number % every == 0 {
            let mut fields: Vec<&str> = line.splitn(16, ',').collect();
            match faults[(number / every - 1) as usize % faults.len()] {
                Fault::Number => fields[4] = "12x",
                Fault::Date => fields[10] = "1995-02-30",
                Fault::TooLong => fields[14] = "CARRIER PIGEON",
                Fault::FieldCount => fields.truncate(9),
                Fault::RepeatedKey => fields[15] = "again",
            }
            writeln!(out, "{}", fields.join(","))?;
        }
    }
    Ok(())
}
