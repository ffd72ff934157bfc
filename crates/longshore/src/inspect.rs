//! `longshore inspect`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use longshore_engine::Status;
use longshore_engine::survey::{InspectJob, Inspection, inspect};
use unicode_width::UnicodeWidthStr;

use crate::exit;
use crate::output::say;

pub const EXAMPLES: &str = "\
Examples:
  longshore inspect orders.csv
  longshore inspect export.csv.gz --encoding windows-1252 --decimal-comma --date-format DD.MM.YYYY
  longshore inspect search.json --json-root hits.hits --whole
  unzip -p vendor.zip items.csv | longshore inspect - --table items --primary-key sku";

/// The terminal cells that a value and a line of the table may fill.
const CELL_WIDTH: usize = 36;
const LINE_WIDTH: usize = 120;

#[derive(Args)]
pub struct InspectCommand {
    #[command(flatten)]
    pub job: InspectJob,
}

pub fn run(command: &InspectCommand) -> ExitCode {
    let written = match inspect(&command.job) {
        Ok(inspection) => io::stdout().write_all(text(&inspection).as_bytes()),
        Err(error) => {
            say(format!("error: {}", harmless_lines(&error.to_string())));
            return exit::code(error.status());
        }
    };
    match written {
        // As `| head` leaves it.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            say(format!("error: cannot write to standard output: {error}"));
            exit::code(Status::Failed)
        }
        _ => exit::code(Status::Ok),
    }
}

fn text(found: &Inspection) -> String {
    let rejects: Vec<_> = found.first_rejects.iter().map(ToString::to_string).collect();
    let more = found.bad_rows - rejects.len() as u64;
    let paragraphs = [
        facts(found),
        table(found),
        rejects.join("\n")
            + &if more > 0 { format!("\n… and {} more", HumanCount(more)) } else { "".into() },
        found.remarks.iter().map(|remark| format!("Note: {remark}.\n")).collect(),
        found.obstacle.iter().map(|obstacle| format!("A load would stop at {obstacle}.")).collect(),
        found.statements.iter().map(|statement| format!("{statement};\n")).collect(),
    ];
    let filled = paragraphs.iter().filter(|paragraph| !paragraph.is_empty());
    filled.map(|paragraph| harmless_lines(paragraph) + "\n").collect::<Vec<_>>().join("\n")
}

fn facts(found: &Inspection) -> String {
    let size = found.size.map(|size| DecimalBytes(size).to_string());
    let file = [Some(harmless(&found.source)), size, found.compression.clone()];
    let extent = match found.stopped_after {
        Some(bytes) => format!(
            "in the first {}; later rows may change the types (--whole reads all)",
            DecimalBytes(bytes)
        ),
        None => "in the whole file".into(),
    };
    let (good, bad) = (HumanCount(found.good_rows), HumanCount(found.bad_rows));
    let facts = [
        ("File:", Some(file.into_iter().flatten().collect::<Vec<_>>().join(", "))),
        ("Encoding:", Some(found.encoding.clone())),
        ("Format:", Some(found.format.clone())),
        ("Header:", found.header.clone()),
        ("Rows:", Some(format!("{good} good and {bad} bad {extent}"))),
    ];
    facts.into_iter().filter_map(|(label, fact)| Some(format!("{label:<10}{}\n", fact?))).collect()
}

/// Columns that do not fit a line go on in a further table.
fn table(found: &Inspection) -> String {
    let mut blocks: Vec<Vec<String>> = Vec::new();
    for (index, (name, ty)) in found.columns.iter().enumerate().filter(|_| !found.rows.is_empty()) {
        let values = found.rows.iter().map(|row| cell(row[index].as_deref()));
        let mut cells: Vec<_> =
            [harmless(name), ty.clone(), String::new()].into_iter().chain(values).collect();
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        cells[2] = "─".repeat(width);
        let padded = cells.iter().map(|cell| cell.clone() + &" ".repeat(width - cell.width()));
        match blocks.last_mut().filter(|lines| lines[0].width() + 2 + width <= LINE_WIDTH) {
            Some(lines) => {
                lines.iter_mut().zip(padded).for_each(|(line, cell)| *line += &format!("  {cell}"))
            }
            None => blocks.push(padded.collect()),
        }
    }
    let block =
        |lines: &Vec<String>| lines.iter().map(|line| format!("{}\n", line.trim_end())).collect();
    blocks.iter().map(block).collect::<Vec<String>>().join("\n")
}

/// Quotes show an empty value, and padding.
fn cell(value: Option<&str>) -> String {
    let mut text = match value {
        None => "∅".into(),
        Some(value) if value.is_empty() || value.trim() != value => {
            format!("\"{}\"", harmless(value))
        }
        Some(value) => harmless(value),
    };
    if text.width() > CELL_WIDTH {
        let ends = text.char_indices().map(|(at, _)| at);
        let end = ends.take_while(|&at| text[..at].width() < CELL_WIDTH).last();
        text.replace_range(end.unwrap_or(0).., "…");
    }
    text
}

/// The text with escapes for the characters that a terminal would obey, or reorder a line by.
fn harmless(text: &str) -> String {
    let escape = |character: char| match character {
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => character.escape_default().to_string(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}

fn harmless_lines(text: &str) -> String {
    text.lines().map(harmless).collect::<Vec<_>>().join("\n")
}
