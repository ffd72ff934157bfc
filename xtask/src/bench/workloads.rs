//! What is timed, and the targets that Longshore is held to.

use super::tools::Tool::{self, *};
use super::{copy, export, gpload, serve};
use crate::datasets::*;
use crate::inputs::{ALL_FAULTS, Fault, Form, Input, csv, json_lines};
use Target::*;

pub struct Workload {
    pub name: &'static str,
    pub about: &'static str,
    /// Runs only when named, or with `--all`.
    pub heavy: bool,
    /// Rounds for each one that `--runs` asks for.
    pub repeats: usize,
    /// SQL that readies the table before each run.
    pub setup: &'static str,
    /// Each contender's label, tool and input. Times are compared with the first's.
    pub entries: &'static [Entry],
    pub targets: &'static [Target],
}

pub type Entry = (&'static str, Tool, Input);

/// A claim about the first entry, unless it names another.
pub enum Target {
    /// It takes at most this many times as long as the fastest of these that ran.
    TimeWithin(f64, &'static [&'static str]),
    /// It is at least this many times as fast as the fastest of these that ran.
    FasterThan(f64, &'static [&'static str]),
    /// The entry reads at least this many megabytes for each second of CPU time.
    CoreRate(&'static str, f64),
    /// The entry's peak memory is at most this many megabytes.
    Memory(&'static str, f64),
    /// The first of these two has at most this many times the second's peak memory.
    MemoryWithin(f64, &'static str, &'static str),
}

const LOAD: Tool = Longshore(&[]);
const DRY_RUN: Tool = Longshore(&["--dry-run"]);
const PSQL: Tool = Psql("FORMAT csv");

const CSV: Input = csv(&LINEITEM);
const TENFOLD: Input = lineitem("-x10.csv", Form::Repeated(10));
const SPOILED: Input = lineitem("-bad.csv", Form::Spoiled { every: 1000, faults: ALL_FAULTS });
/// `ON_ERROR` stops at a wrong field count.
const SPOILED_VALUES: Input = lineitem(
    "-bad-values.csv",
    Form::Spoiled { every: 1000, faults: &[Fault::Number, Fault::Date, Fault::TooLong] },
);
pub const TEXT: Input = lineitem(".text", Form::Copy("FORMAT text"));
pub const GZIP: Input = lineitem(".csv.gz", Form::Compressed("gzip"));
const ZSTD: Input = lineitem(".csv.zst", Form::Compressed("zstd"));
const GBK: Input =
    Input { suffix: "-gbk.csv", form: Form::Copy("FORMAT csv, ENCODING 'GBK'"), ..CHINESE };
const CHINESE: Input =
    Input { dataset: &LINEITEM_CHINESE, suffix: "-utf8.csv", form: Form::Copy("FORMAT csv") };
const JSON_LINES: Input = json_lines(&LINEITEM_THIRD);
const JSON_ARRAY: Input = Input { suffix: "-x9.json", form: Form::JsonArray(9), ..JSON_LINES };

const CHANGES: Input = lineitem("-changes.csv", Form::Changes);
const REPEATS: Input =
    lineitem("-repeats.csv", Form::Spoiled { every: 100, faults: &[Fault::RepeatedKey] });

const KEY: &str = "ALTER TABLE lineitem ADD PRIMARY KEY (l_orderkey, l_linenumber)";
const INDEXES: &str = "ALTER TABLE lineitem ADD PRIMARY KEY (l_orderkey, l_linenumber);
    CREATE INDEX by_part ON lineitem (l_partkey); CREATE INDEX by_date ON lineitem (l_shipdate)";
const EMPTY_WITHOUT_INDEXES: &str = "TRUNCATE lineitem; DROP INDEX by_part, by_date;
    ALTER TABLE lineitem DROP CONSTRAINT lineitem_pkey";

/// Lines that SQL's `format` makes of `lineitem`'s columns.
macro_rules! formatted {
    ($layout:literal) => {
        Form::Lines(concat!(
            "format('",
            $layout,
            "', l_orderkey, l_partkey, l_suppkey, l_linenumber, l_quantity, l_extendedprice,
            l_discount, l_tax, l_returnflag, l_linestatus, l_shipdate, l_commitdate, l_receiptdate,
            l_shipinstruct, l_shipmode, l_comment)"
        ))
    };
}

const FIXED: Input =
    lineitem(".fixed", formatted!("%10s%8s%7s%1s%5s%9s%4s%4s%s%s%s%s%s%-17s%-7s%-44s"));
const WIDTHS: &str = "10,8,7,1,5,9,4,4,1,1,10,10,10,17,7,44";
const LOG: Input =
    lineitem(".log", formatted!("%s %s %s %s %s %s %s %s %s/%s %s %s %s [%s] [%s] %s"));
const LOG_PATTERN: &str = r"^(\d+) (\d+) (\d+) (\d+) (\S+) (\S+) (\S+) (\S+) (\w)/(\w) (\S+) (\S+) (\S+) \[([^\]]*)\] \[([^\]]*)\] (.*)$";

const fn lineitem(suffix: &'static str, form: Form) -> Input {
    Input { dataset: &LINEITEM, suffix, form }
}

const fn beside_psql(dataset: &'static Dataset) -> [Entry; 3] {
    [
        ("Longshore", LOAD, csv(dataset)),
        ("psql", PSQL, csv(dataset)),
        ("floor", Floor, csv(dataset)),
    ]
}

const BASE: Workload = Workload {
    name: "",
    about: "",
    heavy: false,
    repeats: 1,
    setup: "",
    entries: &[],
    targets: &[],
};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "clean",
        about: "Append TPC-H lineitem from CSV",
        entries: &[
            ("Longshore", LOAD, CSV),
            ("floor", Floor, CSV),
            ("psql", PSQL, CSV),
            ("parallel-copy", ParallelCopy, CSV),
            ("DuckDB", DuckDb("FORMAT csv, HEADER false"), CSV),
            ("pgloader", Pgloader, CSV),
        ],
        targets: &[TimeWithin(1.15, &["floor"]), Memory("Longshore", 100.0)],
        ..BASE
    },
    Workload {
        name: "bad-rows",
        about: "The same with 0.1% bad rows: number, date, length, field count",
        entries: &[
            (
                "Longshore",
                Longshore(&["--reject-limit", "unlimited", "--rejects", "scratch/bad.csv"]),
                SPOILED,
            ),
            ("Longshore, clean", LOAD, CSV),
            ("psql, discarding bad values", Psql("FORMAT csv, ON_ERROR ignore"), SPOILED_VALUES),
        ],
        targets: &[TimeWithin(1.1, &["Longshore, clean"])],
        ..BASE
    },
    Workload {
        name: "small",
        about: "100 rows",
        repeats: 15,
        entries: &[("Longshore", LOAD, csv(&LINEITEM_100)), ("psql", PSQL, csv(&LINEITEM_100))],
        targets: &[TimeWithin(1.5, &["psql"])],
        ..BASE
    },
    Workload {
        name: "parse",
        about: "Parse and encode alone, with --dry-run",
        entries: &[
            ("two threads", Longshore(&["--dry-run", "--threads", "2"]), CSV),
            ("one thread", Longshore(&["--dry-run", "--threads", "1"]), CSV),
        ],
        targets: &[
            CoreRate("one thread", 500.0),
            CoreRate("two threads", 500.0),
            FasterThan(1.5, &["one thread"]),
        ],
        ..BASE
    },
    Workload {
        name: "memory",
        about: "Peak memory at ten times the input",
        heavy: true,
        entries: &[
            ("load", LOAD, CSV),
            ("load, tenfold", LOAD, TENFOLD),
            ("dry run", DRY_RUN, CSV),
            ("dry run, tenfold", DRY_RUN, TENFOLD),
        ],
        targets: &[
            Memory("load, tenfold", 100.0),
            MemoryWithin(1.2, "load, tenfold", "load"),
            Memory("dry run, tenfold", 100.0),
            MemoryWithin(1.2, "dry run, tenfold", "dry run"),
        ],
        ..BASE
    },
    Workload {
        name: "wide",
        about: "200 columns",
        entries: &beside_psql(&WIDE),
        targets: &[TimeWithin(1.0, &["psql"])],
        ..BASE
    },
    Workload {
        name: "long-text",
        about: "Long quoted text with quotes and line breaks",
        entries: &beside_psql(&LONG_TEXT),
        targets: &[TimeWithin(1.0, &["psql"])],
        ..BASE
    },
    Workload {
        name: "events",
        about: "timestamptz, uuid and jsonb",
        entries: &beside_psql(&EVENTS),
        targets: &[TimeWithin(1.0, &["psql"])],
        ..BASE
    },
    Workload {
        name: "text",
        about: "lineitem in PostgreSQL's TEXT format",
        entries: &[
            ("Longshore", Longshore(&["--format", "text"]), TEXT),
            ("psql", Psql("FORMAT text"), TEXT),
        ],
        targets: &[TimeWithin(1.0, &["psql"])],
        ..BASE
    },
    Workload {
        name: "gzip",
        about: "lineitem as gzip CSV",
        entries: &[
            ("Longshore", LOAD, GZIP),
            ("gzip -dc into two psqls", GzipSplit, GZIP),
            ("gzip -dc into parallel-copy", GzipParallelCopy, GZIP),
        ],
        targets: &[FasterThan(1.3, &["gzip -dc into two psqls", "gzip -dc into parallel-copy"])],
        ..BASE
    },
    Workload {
        name: "zstd",
        about: "lineitem as zstd CSV",
        entries: &[("Longshore", LOAD, ZSTD), ("Longshore, CSV", LOAD, CSV)],
        ..BASE
    },
    Workload {
        name: "gbk",
        about: "lineitem with Chinese comments, in GBK",
        entries: &[
            ("Longshore", Longshore(&["--encoding", "GBK"]), GBK),
            ("Longshore, UTF-8", LOAD, CHINESE),
            ("psql", Psql("FORMAT csv, ENCODING 'GBK'"), GBK),
        ],
        targets: &[TimeWithin(1.2, &["Longshore, UTF-8"])],
        ..BASE
    },
    Workload {
        name: "fixed",
        about: "lineitem in fixed widths",
        entries: &[
            ("Longshore", Longshore(&["--format", "fixed", "--widths", WIDTHS]), FIXED),
            ("Longshore, CSV", LOAD, CSV),
        ],
        targets: &[TimeWithin(1.2, &["Longshore, CSV"])],
        ..BASE
    },
    Workload {
        name: "regex",
        about: "lineitem as log lines, read by an expression of 16 groups",
        entries: &[
            ("Longshore", Longshore(&["--format", "regex", "--pattern", LOG_PATTERN]), LOG),
            ("Longshore, CSV", LOAD, CSV),
        ],
        ..BASE
    },
    Workload {
        name: "json-lines",
        about: "A third of lineitem as JSON lines",
        entries: &[("Longshore", LOAD, JSON_LINES), ("DuckDB", DuckDb("FORMAT json"), JSON_LINES)],
        targets: &[FasterThan(2.0, &["DuckDB"])],
        ..BASE
    },
    Workload {
        name: "reload",
        about: "Reload lineitem, with a primary key and two indexes",
        setup: INDEXES,
        entries: &[
            ("Longshore", Longshore(&["--truncate"]), CSV),
            ("floor", FloorBetween(EMPTY_WITHOUT_INDEXES, INDEXES), CSV),
            ("psql", PSQL, CSV),
            ("parallel-copy", ParallelCopy, CSV),
        ],
        targets: &[FasterThan(3.0, &["psql"]), FasterThan(2.0, &["parallel-copy"])],
        ..BASE
    },
    Workload {
        name: "merge",
        about: "Merge a third as many rows into lineitem, half of them new",
        setup: KEY,
        entries: &[
            ("Longshore", Longshore(&["--mode", "merge"]), CHANGES),
            ("psql", PsqlMerge, CHANGES),
        ],
        targets: &[FasterThan(1.7, &["psql"]), Memory("Longshore", 100.0)],
        ..BASE
    },
    Workload {
        name: "conflicts",
        about: "lineitem with a primary key and 1% repeated keys, which are rejected",
        setup: KEY,
        entries: &[
            (
                "Longshore",
                Longshore(&["--on-conflict", "reject", "--rejects", "scratch/bad.csv"]),
                REPEATS,
            ),
            ("Longshore, clean", LOAD, CSV),
        ],
        targets: &[TimeWithin(2.0, &["Longshore, clean"]), Memory("Longshore", 100.0)],
        ..BASE
    },
    Workload {
        name: "json-array",
        about: "Peak memory on nine times those rows as one JSON array",
        heavy: true,
        entries: &[("Longshore", LOAD, JSON_ARRAY)],
        targets: &[Memory("Longshore", 100.0)],
        ..BASE
    },
    export::CSV_WORKLOAD,
    export::ZSTD_WORKLOAD,
    export::GZIP_WORKLOAD,
    export::SMALL_WORKLOAD,
    copy::BIG_WORKLOAD,
    copy::SMALL_WORKLOAD,
    gpload::WORKLOAD,
    serve::CSV_TO_1,
    serve::CSV_TO_8,
    serve::TEXT_TO_1,
    serve::TEXT_TO_8,
    serve::GZIP_TO_1,
    serve::GZIP_TO_8,
    serve::CSV_TO_500,
];
