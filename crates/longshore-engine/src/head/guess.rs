//! Finding the delimiter and the header from the rows alone, where no table can help.

use std::collections::BTreeMap;

use longshore_formats::{FieldKind, Format};

use super::delimiter::Score;
use super::header::MOST_TITLE_LINES;
use super::sample::{Cell, Row, Sample};
use super::{Opening, Problem};
use crate::job::DialectOptions;
use crate::mapping::Names;

pub(crate) struct Guess<'a> {
    pub dialect: &'a DialectOptions,
    /// Names that a header is likely to have, since an option or the table does.
    pub known: &'a Names,
    /// Whether `--columns` names the fields, so that only a header with those names is safe.
    pub is_listed: bool,
}

/// What a source's start says about its fields.
pub(crate) struct Fields {
    /// The header's cells, or a pattern's names for its groups.
    pub names: Option<Vec<String>>,
    pub width: usize,
    /// The header's place among the records, if there is one.
    pub header: Option<usize>,
    /// Why the header may be none, and which option settles that.
    pub doubt: Option<&'static str>,
}

const UNSURE: &str = "nothing shows whether its first row is a header or data; pass --header or \
                      --no-header";
const UNSURE_TITLES: &str = "its first lines may be titles, but no header stands out below them; \
                             pass --skip-lines N, with --header or --no-header";
const UNLISTED: &str = "its first row looks like a header, but has no name from --columns; pass \
                        --header or --no-header";

/// What a cell looks like.
#[derive(Clone, Copy, PartialEq)]
enum Look {
    Blank,
    Word,
    /// Letters with digits or an `@`, as codes and addresses have.
    Code,
    /// A year or a date, which may also head a column.
    Period,
    Value,
}

impl Guess<'_> {
    /// Settles the source's delimiter too.
    pub fn fields(&self, opening: &mut Opening) -> Result<Fields, Problem> {
        let (sample, names) = opening.sample(&|sample| self.score(sample))?;
        if let Some(names) = names {
            let header = (self.dialect.header || self.dialect.skip_header).then_some(0);
            return Ok(Fields { width: names.len(), names: Some(names), header, doubt: None });
        }
        let fields = self.top(&sample, &opening.choice.format);
        match fields.header.and_then(|row| sample.rows[row].flaw) {
            Some(flaw) => {
                Err(format!("its first row has {flaw}; {}", flaw.remedy().unwrap_or("remove it"))
                    .into())
            }
            None => Ok(fields),
        }
    }

    pub(super) fn score(&self, sample: &Sample) -> Score {
        let rows = filled_rows(sample);
        let header = self.evident_header(&rows);
        let rows = &rows[header.unwrap_or(0)..];
        let width = header.map_or_else(|| usual_width(rows), |_| rows[0].cells.len());
        let even = rows.iter().filter(|row| row.cells.len() == width && row.flaw.is_none()).count();
        Score {
            named: header.map_or(0, |_| rows[0].named(self.known)),
            loadable: if width > 1 && even * 2 > rows.len() { even } else { 0 },
            complete: usize::from(header.is_some() && width > 1),
            split: 0,
        }
    }

    pub(super) fn top(&self, sample: &Sample, format: &Format) -> Fields {
        let rows = filled_rows(sample);
        let no_header =
            Fields { names: None, width: usual_width(&rows), header: None, doubt: None };
        if self.dialect.skip_header {
            return Fields { header: (!sample.rows.is_empty()).then_some(0), ..no_header };
        }
        if rows.is_empty() || self.dialect.no_header {
            return no_header;
        }
        let below_titles = (0..rows.len()).find(|&at| is_wide(rows[at], &rows)).unwrap_or(0);
        let is_data = is_data(rows[below_titles], &rows[below_titles + 1..]);
        let (at, doubt) = match self.evident_header(&rows) {
            Some(at)
                if self.is_listed && !self.dialect.header && rows[at].named(self.known) == 0 =>
            {
                (at, Some(UNLISTED))
            }
            Some(at) => (at, None),
            None if self.dialect.header && (below_titles == 0 || is_data) => (0, None),
            None if !self.dialect.header
                && (is_data || !matches!(format, Format::Delimited(_))) =>
            {
                return no_header;
            }
            None => (below_titles, Some(if below_titles == 0 { UNSURE } else { UNSURE_TITLES })),
        };
        let header = sample.rows.iter().position(|row| row.span == rows[at].span);
        Fields { names: Some(rows[at].texts()), width: rows[at].cells.len(), header, doubt }
    }

    /// The row that stands out as a header, below nothing but rows with fewer filled cells.
    fn evident_header(&self, rows: &[&Row]) -> Option<usize> {
        let (mut most_filled, mut header) = (0, None);
        for (at, row) in rows.iter().enumerate().take(MOST_TITLE_LINES + 1) {
            let (filled, named) = (row.filled(), row.named(self.known));
            let below: Vec<&Row> =
                rows[at + 1..].iter().copied().filter(|it| !is_same(it, row)).collect();
            let has_values =
                row.cells.iter().any(|cell| matches!(look(cell), Look::Value | Look::Period));
            let stands_out = || {
                let is_told = self.dialect.header && at == 0 && filled > 1;
                let differs = (named > 0 || contrasts(row, &below)) && !recurs(row, &below);
                (named > 1 && named * 2 > filled)
                    || (is_wide(row, &below) && (is_told || (differs && !has_values)))
            };
            if filled > most_filled && !self.dialect.no_header && stands_out() {
                header = Some(at);
                if filled == row.cells.len() && below.iter().all(|it| it.filled() <= filled) {
                    break;
                }
            }
            most_filled = most_filled.max(filled);
        }
        header
    }
}

fn filled_rows(sample: &Sample) -> Vec<&Row> {
    sample.rows.iter().filter(|row| row.filled() > 0).collect()
}

/// The commonest number of cells, and of two the larger.
fn usual_width(rows: &[&Row]) -> usize {
    let mut times = BTreeMap::new();
    for row in rows {
        let (sound, all) = times.entry(row.cells.len()).or_insert((0, 0));
        (*sound, *all) = (*sound + usize::from(row.flaw.is_none()), *all + 1);
    }
    times.into_iter().max_by_key(|(_, times)| *times).map_or(0, |(width, _)| width)
}

/// Whether the row is too full for a title. A data frame's index has no name in its header.
fn is_wide(row: &Row, others: &[&Row]) -> bool {
    let width = usual_width(others);
    let usual = others.iter().filter(|other| other.cells.len() == width);
    let most = usual.map(|other| other.filled()).max().unwrap_or(0);
    (row.filled() + usize::from(!row.cells[0].is_filled() && row.cells.len() == 2)) * 2 > most
}

fn is_same(one: &Row, other: &Row) -> bool {
    one.cells.iter().map(|cell| &cell.bytes).eq(other.cells.iter().map(|cell| &cell.bytes))
}

/// Whether a cell comes again in its column, as values do and names do not.
fn recurs(row: &Row, below: &[&Row]) -> bool {
    let has_a_twin = |other: &&Row| {
        row.cells.iter().zip(&other.cells).any(|(a, b)| a.is_filled() && a.bytes == b.bytes)
    };
    below.iter().any(has_a_twin)
}

/// The looks of a column's cells that are not blank.
fn column(rows: &[&Row], index: usize) -> Vec<Look> {
    let cells = rows.iter().filter_map(|row| row.cells.get(index));
    cells.map(look).filter(|look| *look != Look::Blank).collect()
}

/// Whether some cell is a name above values, or a plain word above codes.
fn contrasts(row: &Row, below: &[&Row]) -> bool {
    row.cells.iter().enumerate().any(|(index, cell)| {
        let looks = column(below, index);
        let is_value = |look: &Look| matches!(look, Look::Value | Look::Period);
        let has_values = looks.first().is_some_and(is_value)
            && looks.iter().filter(|look| is_value(look)).count() * 3 >= looks.len() * 2;
        match look(cell) {
            Look::Word => has_values || (looks.len() >= 3 && !looks.contains(&Look::Word)),
            Look::Code => has_values && looks.iter().all(is_value),
            _ => false,
        }
    })
}

/// Whether the row has values, and nothing about it suggests a header all the same.
fn is_data(row: &Row, below: &[&Row]) -> bool {
    let looks: Vec<Look> = row.cells.iter().map(look).collect();
    let heads_figures = |(index, look): (usize, &Look)| {
        *look == Look::Period && column(below, index).first() == Some(&Look::Value)
    };
    let counts_columns =
        (0..).zip(&row.cells).all(|(n, cell): (usize, _)| cell.text() == n.to_string());
    let may_be_header = looks.iter().enumerate().any(heads_figures)
        || (counts_columns && looks.len() > 1)
        || contrasts(row, below);
    looks.iter().any(|look| matches!(look, Look::Value | Look::Period)) && !may_be_header
}

fn look(cell: &Cell) -> Look {
    const MISSING: [&[u8]; 7] = [b"-", b"?", b"n/a", b"#n/a", b"na", b"null", b"none"];
    let bytes = cell.bytes.trim_ascii();
    let is = |word: &[u8]| bytes.eq_ignore_ascii_case(word);
    if cell.kind == FieldKind::Null || bytes.is_empty() || MISSING.into_iter().any(is) {
        return Look::Blank;
    } else if is(b"true") || is(b"false") {
        return Look::Value;
    } else if !bytes.iter().any(|byte| byte.is_ascii_digit() || *byte == b'@') {
        return Look::Word;
    }
    let text = cell.text();
    let letters = text.chars().filter(|c| c.is_alphabetic() || matches!(c, '@' | '_')).count();
    let is_spelled_number = text.trim().parse::<f64>().is_ok();
    let is_timestamp = bytes.get(10) == Some(&b'T') && bytes[..4].iter().all(u8::is_ascii_digit);
    match bytes {
        _ if letters > 0 && !is_spelled_number && !is_timestamp => Look::Code,
        [b'1', b'9', _, _] | [b'2', b'0', _, _] => Look::Period,
        [_, rest @ ..] if letters == 0 && rest.iter().any(|byte| b"-/".contains(byte)) => {
            Look::Period
        }
        _ => Look::Value,
    }
}
