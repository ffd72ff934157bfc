//! The names of the columns that sources and options call for.

use longshore_formats::{Format, JsonPath, fold_name};
use longshore_postgres::define::MOST_COLUMNS;
use longshore_postgres::quote_identifier;
use longshore_storage::Source;

use super::{Survey, naming};
use crate::Error;
use crate::head::{Fields, Opening, Problem};
use crate::job::{self, ForColumn};
use crate::mapping::Names;
use crate::rejects::excerpt;

/// A column that the table, if there is one, lacks.
#[derive(Clone)]
pub(super) struct Wanted {
    pub name: String,
    /// Whether only an empty header cell calls for it, so that it is not needed without values.
    pub is_unnamed: bool,
}

/// The columns that one source or option gives values.
#[derive(Default)]
struct Given {
    new: Vec<Wanted>,
    /// Among the existing table's columns.
    existing: Vec<usize>,
}

impl Survey<'_> {
    /// The existing table's columns, and those that options expect fields for.
    pub(super) fn known_names(&self) -> Result<Names, Error> {
        let job = self.job;
        let mut known = self.existing_names();
        known.extend(self.listed());
        let types = job.values.types.iter().chain(&job.values.column_format);
        known.extend(types.map(|setting| fold_name(&setting.column)));
        known.extend(job.rows.operation_field.as_deref().map(fold_name));
        job.definition.describe(&job.rows.key, &mut |_, name| {
            known.push(fold_name(name));
            Ok(name.into())
        })?;
        known.sort();
        known.dedup();
        Ok(all_columns(known))
    }

    /// The new columns, in the order in which the sources first have them.
    pub(super) fn wanted(&mut self) -> Result<Vec<Wanted>, Error> {
        let existing = all_columns(self.existing_names());
        let by_options = Given::of(&existing, self.filled_by_options());
        let listed = self.job.values.columns.as_ref().map(|_| Given::of(&existing, self.listed()));
        let mut all = Vec::new();
        match listed {
            Some(listed) => all.push(self.stored(listed)),
            None => {
                self.spool_pipes()?;
                let known = self.known_names()?;
                for source in self.sources.iter() {
                    let given = self.stored(self.given_by(source, &known, &existing)?);
                    self.check_match(source, &given, &by_options)?;
                    all.push(given);
                }
            }
        }

        let mut wanted: Vec<Wanted> = Vec::new();
        for column in all.into_iter().flat_map(|given| given.new) {
            match wanted.iter_mut().find(|known| known.name == column.name) {
                Some(known) => known.is_unnamed &= column.is_unnamed,
                None => wanted.push(column),
            }
        }
        for column in by_options.new {
            let names = all_columns(wanted.iter().map(|column| column.name.clone()).collect());
            wanted.extend(names.find(&column.name).is_none().then_some(column));
        }
        Ok(wanted)
    }

    /// Opens a source, and reads what its start says about its fields unless it is JSON.
    pub(super) fn outline(
        &self,
        source: &Source,
        known: &Names,
    ) -> Result<(Opening, Option<Fields>), Error> {
        let opened = self.open(source)?;
        let read = || {
            let mut opening = Opening::new(self.job, self.options, source, opened)?;
            if let Format::Json(_) = opening.choice.format {
                return Ok((opening, None));
            }
            let fields = self.guess(known).fields(&mut opening)?;
            match fields.doubt.filter(|_| self.glance.is_none()) {
                Some(doubt) => Err(Problem::from(doubt)),
                None if fields.width > MOST_COLUMNS && self.job.values.columns.is_none() => {
                    Err(format!("it has more fields than a table's {MOST_COLUMNS} columns").into())
                }
                None => Ok((opening, Some(fields))),
            }
        };
        read().map_err(|problem| problem.of(source))
    }

    fn given_by(&self, source: &Source, known: &Names, existing: &Names) -> Result<Given, Error> {
        let (mut opening, fields) = self.outline(source, known)?;
        let mut given = Given::default();
        match (fields, &opening.choice.format) {
            (Some(Fields { names: Some(cells), .. }), _) => {
                let targets = existing.in_header(&cells);
                for ((name, cell), target) in
                    naming::of_header(&cells).into_iter().zip(&cells).zip(&targets)
                {
                    let is_shared = targets.iter().filter(|other| *other == target).count() > 1;
                    match target.filter(|&target| !is_shared || existing.get(target) == name) {
                        Some(target) => given.existing.push(target),
                        None => given.new.push(Wanted { name, is_unnamed: cell.trim().is_empty() }),
                    }
                }
            }
            (Some(fields), _) if self.existing.is_none() => {
                given = Given::of(existing, (1..=fields.width).map(naming::by_place).collect());
            }
            (None, Format::Json(layout)) => {
                let mut keys = self.keys(source, &mut opening.input, layout)?;
                keys.retain(|key| !self.job.values.path.iter().any(|path| takes(path, key)));
                for key in &keys {
                    match (existing.find_key(key), naming::of_key(key, &keys)) {
                        (Some(target), _) => given.existing.push(target),
                        (None, Some(name)) => given.new.push(Wanted { name, is_unnamed: false }),
                        (None, None) => {
                            let problem = format!(
                                "no column can be named after its key {}; name one with --path \
                                 COLUMN=KEY, or choose others with --columns",
                                excerpt(key.as_bytes())
                            );
                            return Err(Error::in_source(source.name(), problem));
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(given)
    }

    /// Leaves out the field that only says what a row does.
    fn stored(&self, mut given: Given) -> Given {
        let operation = self.job.rows.operation_field.as_deref().map(fold_name);
        given.new.retain(|column| Some(fold_name(&column.name)) != operation);
        given
    }

    /// A misspelt or renamed field would get a new column, and leave its own one NULL.
    fn check_match(&self, source: &Source, given: &Given, by_options: &Given) -> Result<(), Error> {
        let new: Vec<_> = given.new.iter().filter(|column| !column.is_unnamed).collect();
        let Some(table) = self.existing.filter(|_| !new.is_empty()) else { return Ok(()) };
        let is_unfed = |index: &usize| {
            !table.columns[*index].generated
                && !given.existing.contains(index)
                && !by_options.existing.contains(index)
        };
        let unfed = (0..table.columns.len()).filter(is_unfed);
        let unfed: Vec<String> = unfed.map(|index| table.columns[index].name.clone()).collect();
        let (list, names) = (unfed.join(", "), all_columns(unfed));
        let mut near = new.iter().map(|column| (&column.name, names.suggest(&column.name)));
        let problem = match near.find(|(_, suggestion)| !suggestion.is_empty()) {
            Some((name, suggestion)) => format!(
                "it has a new field {name:?} and lacks a column like it{suggestion}; correct the \
                 name, or add the column in --before-sql if it is meant"
            ),
            None if names.len() == 0 => return Ok(()),
            None if given.existing.is_empty() && by_options.existing.is_empty() => format!(
                "none of its fields names a column that the table has ({list}); check the file, or \
                 say what its fields are with --columns"
            ),
            None => {
                let fact =
                    format!("it has new fields but none for {list}; check that none was renamed");
                self.control.note_on(source.name(), &fact);
                return Ok(());
            }
        };
        Err(Error::in_source(source.name(), problem))
    }

    fn existing_names(&self) -> Vec<String> {
        self.existing.iter().flat_map(|table| &table.columns).map(|it| it.name.clone()).collect()
    }

    /// The names in `--columns`, folded unless they are in quotes.
    fn listed(&self) -> Vec<String> {
        let Some(list) = &self.job.values.columns else { return Vec::new() };
        let fold = |name: String| {
            if list.contains(&quote_identifier(&name)) { name } else { fold_name(&name) }
        };
        job::names(list).into_iter().flatten().map(fold).collect()
    }

    fn filled_by_options(&self) -> Vec<String> {
        let options = &self.job.converters;
        let settings =
            self.job.values.path.iter().chain(&options.constant).chain(&options.expression);
        let others = options.file_name_column.iter().chain(&options.line_number_column);
        settings.map(|setting| &setting.column).chain(others).map(|name| fold_name(name)).collect()
    }
}

impl Given {
    fn of(existing: &Names, names: Vec<String>) -> Given {
        let mut given = Given::default();
        for name in names {
            match existing.find(&name) {
                Some(column) => given.existing.push(column),
                None => given.new.push(Wanted { name, is_unnamed: false }),
            }
        }
        given
    }
}

/// Whether `--path` gives a column the whole value of this key.
fn takes(path: &ForColumn<String>, key: &str) -> bool {
    path.value
        .parse()
        .is_ok_and(|path: JsonPath| path.to_string() == JsonPath::name(key).to_string())
}

pub(super) fn all_columns(names: Vec<String>) -> Names {
    let columns = names.len();
    Names::new(names, columns)
}
