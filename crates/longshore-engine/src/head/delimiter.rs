//! Finding the delimiter, helped by the table's columns if there is a table.

use longshore_formats::{Dialect, Format, Input, Parser};

use super::Problem;
use super::format::show;
use super::header::Judge;
use super::sample::{FIRST_LOOK, Sample};

const CANDIDATES: [u8; 6] = [b',', b';', b'\t', b'|', 0x01, 0x1f];

/// How well a delimiter explains the sample, strongest evidence first.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
pub(super) struct Score {
    /// Columns that the likeliest header names.
    pub named: usize,
    /// Rows that would load.
    pub loadable: usize,
    /// Rows with one field for each column.
    pub complete: usize,
    /// Rows that it splits at all.
    pub split: usize,
}

/// `dialect` holds the default delimiter, which stands unless another does better.
pub(super) fn detect(
    input: &mut Input,
    dialect: &Dialect,
    score: &dyn Fn(&Sample) -> Score,
) -> Result<Vec<u8>, Problem> {
    let mut text = input.sample(FIRST_LOOK)?.0;
    if !CANDIDATES.iter().any(|candidate| text.contains(candidate)) {
        text = input.sample(1 << 20)?.0;
    }
    let others =
        CANDIDATES.iter().filter(|&byte| [*byte] != dialect.delimiter[..] && text.contains(byte));
    let candidates: Vec<_> =
        [dialect.delimiter.clone()].into_iter().chain(others.map(|&byte| vec![byte])).collect();
    if candidates.len() == 1 {
        return Ok(dialect.delimiter.clone());
    }

    let mut scored = Vec::new();
    for delimiter in candidates {
        // A candidate that clashes with the quote or the null marker is no candidate.
        let format = Format::Delimited(Dialect { delimiter: delimiter.clone(), ..dialect.clone() });
        if let Ok(parser) = Parser::new(&format) {
            scored.push((score(&Sample::take(input, &format, &parser)?), delimiter));
        }
    }
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    match scored.as_slice() {
        [(best, first), (second_best, second), ..] if best == second_best && best.loadable > 0 => {
            Err(format!(
                "its rows make sense split at {} and also at {}; say which with --delimiter",
                show(first),
                show(second)
            )
            .into())
        }
        [(_, best), ..] => Ok(best.clone()),
        [] => Ok(dialect.delimiter.clone()),
    }
}

pub(super) fn score(sample: &Sample, judge: &Judge) -> Score {
    let header = judge.likeliest_header(sample);
    let named = header.map_or(0, |row| judge.named(&sample.rows[row]));
    // A line of one column has no delimiter to find, and any that is absent from it would fit.
    if judge.expected() == 1 || header.is_some_and(|row| sample.rows[row].cells.len() == 1) {
        return Score { named, ..Score::default() };
    }
    let split = || sample.rows.iter().filter(|row| row.cells.len() > 1 && row.flaw.is_none());
    Score {
        named,
        loadable: split().filter(|row| judge.could_load(row, judge.in_order())).count(),
        complete: split().filter(|row| row.cells.len() == judge.expected()).count(),
        split: split().count(),
    }
}
