//! Telling a header, and the titles above it, from rows.

use longshore_formats::{FieldKind, Format, Style};

use super::sample::{Row, Sample};
use super::{FieldUse, Problem, count};
use crate::job::Job;
use crate::mapping::Mapping;
use crate::rejects::excerpt;

/// A header may have this many lines above it.
pub(super) const MOST_TITLE_LINES: usize = 20;

/// What a source's fields are for, and which of its first records is the header.
pub(super) struct Header {
    pub fields: Vec<FieldUse>,
    pub row: Option<usize>,
}

/// Judges a source's first records against the job's targets.
pub(super) struct Judge<'a> {
    job: &'a Job,
    mapping: &'a Mapping,
    in_order: Vec<FieldUse>,
}

impl<'a> Judge<'a> {
    pub fn new(job: &'a Job, mapping: &'a Mapping) -> Judge<'a> {
        let mut judge = Judge { job, mapping, in_order: Vec::new() };
        judge.in_order =
            mapping.in_order().into_iter().map(|target| judge.use_of(target)).collect();
        judge
    }

    /// The fields' uses when no header names them.
    pub fn in_order(&self) -> &[FieldUse] {
        &self.in_order
    }

    pub fn expected(&self) -> usize {
        self.in_order.len()
    }

    pub fn find(&self, sample: &Sample, format: &Format) -> Result<Header, Problem> {
        let dialect = &self.job.dialect;
        let no_header = Header { fields: self.in_order.clone(), row: None };
        if dialect.skip_header {
            let row = (!sample.rows.is_empty()).then_some(0);
            return self.sized(Header { row, ..no_header }, format);
        }
        let Some(first) = sample.rows.iter().position(|row| row.filled() > 0) else {
            return self.sized(no_header, format);
        };
        let header = match self.likeliest_header(sample) {
            _ if dialect.no_header => no_header,
            Some(row) if dialect.header || self.is_header(&sample.rows[row], format) => {
                let fields = self.under(&sample.rows[row])?;
                self.check_titles(&sample.rows[..row], &sample.rows[row], &fields)?;
                Header { fields, row: Some(row) }
            }
            _ if dialect.header => {
                Header { row: Some(self.unnamed_header(sample, first)?), ..no_header }
            }
            _ if is_csv(format) && self.takes_any_text() && sample.rows[first].flaw.is_none() => {
                return Err(
                    "its first row names no column, and as the columns are all text it could \
                            be a header or data; pass --header or --no-header"
                        .into(),
                );
            }
            _ => no_header,
        };
        self.sized(header, format)
    }

    /// The fields' uses where it is already settled which row, if any, is the header.
    pub fn given(&self, sample: &Sample, row: Option<usize>) -> Header {
        let fields =
            match row.filter(|_| self.mapping.listed.is_none() && !self.job.dialect.skip_header) {
                Some(row) => {
                    let targets = self.mapping.names.in_header(&sample.rows[row].texts());
                    let use_of = |target: Option<usize>| {
                        target.map_or(FieldUse::Unnamed, |_| self.use_of(target))
                    };
                    targets.into_iter().map(use_of).collect()
                }
                None => self.in_order.clone(),
            };
        Header { fields, row }
    }

    /// Matches the names of a regular expression's groups.
    pub fn by_names(&self, sample: &Sample, names: &[String]) -> Result<Header, Problem> {
        let use_of = |name: &String| match self.mapping.names.find(name) {
            None if !self.job.tolerance.ignore_extra_data => Err(format!(
                "the pattern's group {name:?} names no column{}",
                self.mapping.names.suggest(name)
            )),
            target => Ok(self.use_of(target)),
        };
        let fields = match self.mapping.listed {
            Some(_) => self.in_order.clone(),
            None => names.iter().map(use_of).collect::<Result<_, _>>()?,
        };
        let has_header = self.job.dialect.header || self.job.dialect.skip_header;
        Ok(Header { fields, row: (has_header && !sample.rows.is_empty()).then_some(0) })
    }

    /// The first filled row if it names any column, unless a later one is plainly the header.
    pub fn likeliest_header(&self, sample: &Sample) -> Option<usize> {
        if self.job.dialect.no_header || self.job.dialect.skip_header {
            return None;
        }
        let mut rows = sample.rows.iter().enumerate().filter(|(_, row)| row.filled() > 0);
        let (first, first_row) = rows.next()?;
        let is_plain = |row: &Row| self.named(row) >= 2 && self.named(row) * 2 >= row.filled();
        if is_plain(first_row) {
            return Some(first);
        }
        // Matching names is slow, and most rows show at their first cell that they are data.
        let may_name_all = |row: &Row| {
            let mut filled = row.cells.iter().filter(|cell| cell.is_filled());
            filled.all(|cell| {
                cell.bytes.len() <= 512 && self.mapping.names.find(&cell.text()).is_some()
            })
        };
        let later = rows.find(|(_, row)| match self.could_load(row, &self.in_order) {
            true => may_name_all(row) && is_plain(row) && self.named(row) == row.filled(),
            false => is_plain(row),
        });
        later.map(|(index, _)| index).or((self.named(first_row) > 0).then_some(first))
    }

    /// How many different targets the row's cells name.
    pub fn named(&self, row: &Row) -> usize {
        row.named(&self.mapping.names)
    }

    /// Whether nothing on the client speaks against the row.
    pub fn could_load(&self, row: &Row, fields: &[FieldUse]) -> bool {
        let tolerance = &self.job.tolerance;
        let has_the_shape = (row.cells.len() >= fields.len() || tolerance.fill_missing_fields)
            && (row.cells.len() <= fields.len() || tolerance.ignore_extra_data);
        let mut scratch = Vec::new();
        let mut fits = |index: usize, target: usize| {
            let target = &self.mapping.targets[target];
            match row.cells.get(index).filter(|cell| cell.kind != FieldKind::Null) {
                None => !target.not_null || target.force_not_null,
                Some(cell) => {
                    !target.converters.is_empty()
                        || target.encoder.text(&cell.bytes, &mut scratch).is_ok()
                }
            }
        };
        row.flaw.is_none()
            && has_the_shape
            && fields.iter().enumerate().all(|(index, field)| match field {
                FieldUse::Target(target) => fits(index, *target),
                FieldUse::Skip | FieldUse::Unnamed => true,
            })
    }

    fn use_of(&self, target: Option<usize>) -> FieldUse {
        target
            .filter(|&target| self.mapping.targets[target].takes_a_field())
            .map_or(FieldUse::Skip, FieldUse::Target)
    }

    /// Whether a row that names some column is meant as a header, and is not data that happens
    /// to hold a column's name.
    fn is_header(&self, row: &Row, format: &Format) -> bool {
        self.named(row) == row.filled()
            || !self.could_load(row, &self.in_order)
            || self.named(row) * 2 > row.filled()
            || (is_csv(format) && self.takes_any_text())
    }

    fn takes_any_text(&self) -> bool {
        self.in_order.iter().all(|field| match field {
            FieldUse::Target(target) => {
                let ty = &self.mapping.targets[*target].ty;
                ty.values.is_text() || ty.sql.ends_with("citext")
            }
            FieldUse::Skip | FieldUse::Unnamed => true,
        })
    }

    /// The uses of the fields under a header that names at least one column.
    fn under(&self, header: &Row) -> Result<Vec<FieldUse>, Problem> {
        let targets = self.mapping.names.in_header(&header.texts());
        let by_place = self.mapping.in_order();
        let agrees_by_place = targets.iter().enumerate().all(|(index, target)| {
            target.is_none()
                || by_place.get(index).is_none_or(|placed| placed.is_none() || placed == target)
        });
        if self.mapping.listed.is_some() {
            return match agrees_by_place || self.job.dialect.header {
                true => Ok(self.in_order.clone()),
                false => Err("its header and --columns put different columns in the same place. --columns \
                              lists every field in the file's order, with - for one to skip; leave it out \
                              to go by the header, or add --header to overrule the header"
                    .into()),
            };
        }

        let mut fields = Vec::new();
        let names_every_column = by_place.iter().all(|placed| targets.contains(placed));
        for (index, (cell, target)) in header.cells.iter().zip(&targets).enumerate() {
            fields.push(match target {
                Some(_) if targets[..index].contains(target) => {
                    return Err(format!("its header names {} twice; say what each field is with --columns and --header", excerpt(&cell.bytes)).into());
                }
                Some(_) => self.use_of(*target),
                // A misspelt name must not drop its column, so none may be missing.
                None if self.job.tolerance.ignore_extra_data && names_every_column => FieldUse::Skip,
                None if !cell.is_filled() => FieldUse::Unnamed,
                None if self.job.dialect.header && agrees_by_place && targets.len() == by_place.len() => {
                    return Ok(self.in_order.clone());
                }
                None => {
                    let extra = if names_every_column { ", or drop it with --ignore-extra-data" } else { "" };
                    return Err(format!(
                        "the first row looks like a header, but its cell {}, {}, names no column of {}{}. \
                         Correct it, or list the file's fields with --columns (- skips one){extra}; \
                         if the row is data, pass --no-header",
                        index + 1,
                        excerpt(&cell.bytes),
                        self.mapping.table.sql,
                        self.mapping.names.suggest(&cell.text()),
                    )
                    .into());
                }
            });
        }
        Ok(fields)
    }

    /// The header that `--header` promises when no row names a column: the first filled row,
    /// unless that is a title, which would leave the real header to load as data.
    fn unnamed_header(&self, sample: &Sample, first: usize) -> Result<usize, Problem> {
        let rows = &sample.rows;
        let widest = rows.iter().map(Row::filled).max().unwrap_or(0).min(self.expected());
        if rows[first].filled() == 1 && widest > 1 {
            return Err("its first row has one filled cell, so it may be a title and not the header; \
                        pass --skip-lines N for the lines above the header, or with --no-header for all \
                        above the data"
                .into());
        }
        Ok(first)
    }

    fn check_titles(
        &self,
        above: &[Row],
        header: &Row,
        fields: &[FieldUse],
    ) -> Result<(), Problem> {
        let is_title = |row: &Row| {
            let is_blank = row.is_empty || row.filled() == 0;
            is_blank
                || (row.filled() < header.filled()
                    && !self.could_load(row, fields)
                    && !self.could_load(row, &self.in_order))
        };
        // A quoted line break could hide rows inside a title.
        let is_one_line = |row: &Row| row.cells.iter().all(|cell| !cell.bytes.contains(&b'\n'));
        if above.len() <= MOST_TITLE_LINES
            && above.iter().all(|row| is_title(row) && is_one_line(row))
        {
            return Ok(());
        }
        Err(format!(
            "a header follows {} that may be data; pass --skip-lines N to skip what is above it, or --no-header",
            count(above.len() as u64, "line")
        )
        .into())
    }

    /// A fixed layout with the wrong number of fields would make every row bad.
    fn sized(&self, header: Header, format: &Format) -> Result<Header, Problem> {
        let tolerance = &self.job.tolerance;
        if let Format::Fixed(layout) = format
            && let (given, wanted) = (layout.fields.len(), header.fields.len())
            && ((given < wanted && !tolerance.fill_missing_fields)
                || (given > wanted && !tolerance.ignore_extra_data))
        {
            let (given, wanted) = (count(given as u64, "field"), count(wanted as u64, "column"));
            return Err(format!(
                "the layout has {given} for {wanted}; name each field's column with --columns"
            )
            .into());
        }
        Ok(header)
    }
}

fn is_csv(format: &Format) -> bool {
    matches!(format, Format::Delimited(dialect) if dialect.style != Style::Text)
}
