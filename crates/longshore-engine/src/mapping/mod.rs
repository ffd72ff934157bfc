//! Everything that a field can be matched to, and how its value is treated.

mod change;
pub(crate) mod expression;
mod names;

use std::sync::Arc;

use longshore_formats::{JsonPath, fold_name};
use longshore_postgres::catalog::{ColumnType, Table, UniqueKey};
use longshore_postgres::change::{Action, Change};
use longshore_values::{DatePattern, Encoder, Spelling, Type};

use crate::Error;
use crate::job::{self, Converter, ForColumn, Job, ValueOptions};
pub(crate) use change::Operations;
pub(crate) use names::Names;

/// A column of the table, or a source field that only expressions read.
pub(crate) struct Target {
    pub name: String,
    /// Its index in the table's columns.
    pub column: Option<usize>,
    /// The type that its value is sent as.
    pub ty: ColumnType,
    pub encoder: Encoder,
    /// A declared type that only vets the value, because assigning from it changes nothing.
    pub guard: Option<Encoder>,
    /// Reads JSON's own numbers, where `encoder` expects another decimal mark or separators.
    pub json_numbers: Option<Encoder>,
    pub converters: Vec<Converter>,
    pub fill: Fill,
    /// Whether NULL is certain to be refused.
    pub not_null: bool,
    /// Whether a row must give it, in order to be matched.
    pub is_key: bool,
    pub force_null: bool,
    pub force_not_null: bool,
    /// Where JSON holds it, when not under its name.
    pub path: Option<String>,
    /// Whether an expression reads it.
    pub is_operand: bool,
}

/// Where a target's value comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fill {
    Field,
    Constant(String),
    FileName,
    LineNumber,
    /// The column takes this SQL. A field of its name is sent too, if an expression reads it.
    Expression(String),
    /// The server computes it, so a field of its name is dropped.
    Generated,
}

/// The job's options, bound to the table. The table's columns are the first targets, in order.
pub(crate) struct Mapping {
    pub table: Table,
    pub targets: Vec<Arc<Target>>,
    pub names: Names,
    /// The targets that `--columns` lists; `None` skips a field.
    pub listed: Option<Vec<Option<usize>>>,
    /// The targets that a source with no names for its fields gives, if they take a field.
    unlisted: Vec<usize>,
    /// What rows do, unless they are just added.
    pub change: Option<Change>,
    pub operations: Option<Operations>,
}

/// The job's patterns and number style, checked before anything is read.
pub(crate) fn spelling(values: &ValueOptions) -> Result<Spelling, Error> {
    let compile = |flag, pattern: &Option<String>| {
        pattern.as_deref().map(|text| date_pattern(flag, text)).transpose()
    };
    let spelling = Spelling {
        date_format: compile("--date-format", &values.date_format)?,
        time_format: compile("--time-format", &values.time_format)?,
        timestamp_format: compile("--timestamp-format", &values.timestamp_format)?,
        decimal_comma: values.decimal_comma,
        thousands_separator: values.thousands_separator,
        ..Spelling::default()
    };
    for ForColumn { value, .. } in &values.path {
        value
            .parse::<JsonPath>()
            .map_err(|error| Error::Usage(format!("--path {value:?}: {error}")))?;
    }
    spelling.validate().map_err(|error| Error::Usage(error.to_string()))?;
    Ok(spelling)
}

fn date_pattern(flag: &str, pattern: &str) -> Result<Arc<DatePattern>, Error> {
    DatePattern::compile(pattern)
        .map(Arc::new)
        .map_err(|error| Error::Usage(format!("{flag}: {error}")))
}

impl Mapping {
    /// `declared` holds the type for each of the job's `--type` options, in order.
    /// `omitted` names the columns that have no field unless one is named for them.
    pub fn new(
        job: &Job,
        table: Table,
        spelling: &Spelling,
        declared: &[ColumnType],
        unique_keys: Vec<UniqueKey>,
        omitted: &[String],
    ) -> Result<Mapping, Error> {
        let mut operands: Vec<String> = job
            .converters
            .expression
            .iter()
            .flat_map(|setting| expression::words(&setting.value))
            .collect();
        operands.sort();
        operands.dedup();
        let mut all: Vec<String> = table.columns.iter().map(|column| column.name.clone()).collect();
        let mut unlisted: Vec<usize> =
            (0..all.len()).filter(|&column| !omitted.contains(&all[column])).collect();
        if job.compatibility.expressions_only {
            // Each field is a target of its own, beside any column of its name.
            unlisted.retain(|&column| !table.columns[column].generated);
            operands = match &job.values.columns {
                Some(list) => job::names(list).into_iter().flatten().collect(),
                None => unlisted.iter().map(|&column| all[column].clone()).collect(),
            };
            unlisted = (all.len()..all.len() + operands.len()).collect();
            all.extend(operands.iter().cloned());
        } else {
            let extra: Vec<String> =
                operands.iter().filter(|word| !all.contains(word)).cloned().collect();
            all.extend(extra);
        }
        let is_new = |field: &&String| all.iter().all(|name| fold_name(name) != fold_name(field));
        all.extend(job.rows.operation_field.as_ref().filter(is_new).cloned());
        let names = Names::new(all, table.columns.len());

        let binder =
            Binder { job, table: &table, names: &names, spelling, declared, operands: &operands };
        let (change, operations) = (binder.change(unique_keys)?, binder.operations()?);
        let targets =
            (0..names.len()).map(|index| binder.target(index, change.as_ref()).map(Arc::new));
        let targets = targets.collect::<Result<Vec<_>, _>>()?;
        let listed = job.values.columns.as_deref().map(|list| binder.listed(list)).transpose()?;
        Ok(Mapping { table, targets, names, listed, unlisted, change, operations })
    }

    /// The targets of a source's fields when no header names them.
    pub fn in_order(&self) -> Vec<Option<usize>> {
        self.listed.clone().unwrap_or_else(|| {
            let unlisted = self.unlisted.iter().copied();
            unlisted.filter(|&index| self.targets[index].takes_a_field()).map(Some).collect()
        })
    }

    /// The columns by which rows can be shared among streams: the table's only unique key, if
    /// the client encodes equal keys alike.
    pub fn routing_key(&self) -> Option<&[usize]> {
        use Type::*;
        let key = self.change.as_ref()?.sole_key().filter(|key| key.is_deterministic)?;
        let encodes_alike = |&column: &usize| {
            let (target, ty) = (&self.targets[column], &self.table.columns[column].ty);
            matches!(target.fill, Fill::Field | Fill::Constant(_) | Fill::FileName)
                && target.ty == *ty
                && matches!(
                    ty.values,
                    Bool | Int2
                        | Int4
                        | Int8
                        | Text
                        | Varchar(_)
                        | Char(_)
                        | Bytea
                        | Date
                        | Uuid
                        | Timestamp(None)
                        | Timestamptz(None)
                )
        };
        key.columns.iter().all(encodes_alike).then_some(&key.columns)
    }

    /// Whether the server must compute a column from the values sent, which COPY cannot.
    pub fn computes(&self) -> bool {
        let mut columns = self.table.columns.iter().zip(&self.targets);
        columns.any(|(column, target)| {
            column.ty != target.ty || matches!(target.fill, Fill::Expression(_))
        })
    }
}

impl Target {
    pub fn takes_a_field(&self) -> bool {
        self.fill == Fill::Field || (self.is_operand && matches!(self.fill, Fill::Expression(_)))
    }
}

struct Binder<'a> {
    job: &'a Job,
    table: &'a Table,
    names: &'a Names,
    spelling: &'a Spelling,
    declared: &'a [ColumnType],
    operands: &'a [String],
}

impl<'a> Binder<'a> {
    fn target(&self, index: usize, change: Option<&Change>) -> Result<Target, Error> {
        let (values, name) = (&self.job.values, self.names.get(index));
        let column = self.table.columns.get(index);
        let fill = self.fill(index)?;
        let mut converters: Vec<Converter> = self
            .given("--convert", &self.job.converters.convert, index)?
            .map(|(_, step)| step.clone())
            .collect();

        let assigned_to = column.filter(|_| !matches!(fill, Fill::Expression(_)));
        let is_apart = self.job.compatibility.expressions_only;
        let namesake = self.table.columns.iter().find(|column| is_apart && column.name == name);
        let mut ty =
            (assigned_to.or(namesake)).map_or_else(ColumnType::text, |column| column.ty.clone());
        let mut guard = None;
        if let Some((place, _)) = self.given("--type", &values.types, index)?.last() {
            let declared = &self.declared[place];
            let cut = converters.iter().rev().find_map(|step| match step {
                Converter::Cut(length) => Some(*length),
                _ => None,
            });
            match (&declared.values, cut) {
                (Type::Char(_), Some(length)) => converters.push(Converter::Pad(length)),
                _ if *declared == ty => {}
                (from, _) if !is_apart && (from.is_text() || widens(from, &ty.values)) => {
                    guard = Some(from.clone())
                }
                _ => ty = declared.clone(),
            }
        }

        let mut spelling = self.spelling.clone();
        if let Some((_, pattern)) =
            self.given("--column-format", &values.column_format, index)?.last()
        {
            if ty.values.is_text() {
                return Err(Error::Usage(format!(
                    "--column-format: {name} is text; add --type {name}=date or {name}=timestamp to read it as one"
                )));
            }
            let pattern = Some(date_pattern("--column-format", pattern)?);
            (spelling.date_format, spelling.time_format) = (pattern.clone(), pattern.clone());
            spelling.timestamp_format = pattern;
        }
        let is_key = change.is_some_and(|change| change.needs_key() && change.key.contains(&index));
        let stores_all = !self.table.rewrites_rows()
            && change.is_none_or(|change| {
                matches!(change.action, Action::Insert(_) | Action::Merge)
                    && change.updated.is_none()
                    && change.condition.is_none()
                    && !self.table.traits.change_hooks
            });
        let is_number = matches!(
            ty.values,
            Type::Int2 | Type::Int4 | Type::Int8 | Type::Float4 | Type::Float8 | Type::Numeric(_)
        );
        let has_number_style = values.decimal_comma || values.thousands_separator.is_some();
        Ok(Target {
            json_numbers: (is_number && has_number_style)
                .then(|| Encoder::new(&ty.values, &Spelling::default())),
            name: name.into(),
            column: column.map(|_| index),
            encoder: Encoder::new(&ty.values, &spelling),
            guard: guard.map(|ty| Encoder::new(&ty, &spelling)),
            ty,
            converters,
            not_null: assigned_to.is_some_and(|column| is_key || column.not_null && stores_all),
            is_key: is_key && assigned_to.is_some(),
            fill,
            force_null: self.is_in("--force-null", &values.force_null, index)?,
            force_not_null: self.is_in("--force-not-null", &values.force_not_null, index)?,
            path: self.given("--path", &values.path, index)?.last().map(|(_, path)| path.clone()),
            is_operand: self.operands.iter().any(|word| word == name)
                && !(is_apart && column.is_some()),
        })
    }

    fn fill(&self, index: usize) -> Result<Fill, Error> {
        let options = &self.job.converters;
        let mut fills = Vec::new();
        fills.extend(
            self.given("--constant", &options.constant, index)?
                .map(|(_, v)| Fill::Constant(v.clone())),
        );
        fills.extend(
            self.given("--expression", &options.expression, index)?
                .map(|(_, v)| Fill::Expression(v.clone())),
        );
        for (flag, name, fill) in [
            ("--file-name-column", &options.file_name_column, Fill::FileName),
            ("--line-number-column", &options.line_number_column, Fill::LineNumber),
        ] {
            if name.as_deref().map(|name| self.find_column(flag, name)).transpose()? == Some(index)
            {
                fills.push(fill);
            }
        }
        let (name, column) = (self.names.get(index), self.table.columns.get(index));
        let generated = column.is_some_and(|column| column.generated);
        match fills.as_slice() {
            [] if generated => Ok(Fill::Generated),
            [] => Ok(Fill::Field),
            _ if generated => {
                Err(Error::Usage(format!("column {name} is generated, so it takes no value")))
            }
            [Fill::Expression(_)] if column.is_none() => Err(self.unknown("--expression", name)),
            [fill] => Ok(fill.clone()),
            _ => Err(Error::Usage(format!("column {name} is given more than one value"))),
        }
    }

    fn listed(&self, list: &str) -> Result<Vec<Option<usize>>, Error> {
        let mut listed = Vec::new();
        for name in job::names(list) {
            let target = name.map(|name| self.find("--columns", &name)).transpose()?;
            if let Some(repeated) = target.filter(|_| listed.contains(&target)) {
                return Err(Error::Usage(format!(
                    "--columns lists {} twice",
                    self.names.get(repeated)
                )));
            }
            listed.push(target);
        }
        Ok(listed)
    }

    /// The settings for this target, each with its place among all of them.
    fn given<T>(
        &self,
        flag: &str,
        settings: &'a [ForColumn<T>],
        index: usize,
    ) -> Result<impl Iterator<Item = (usize, &'a T)> + use<'a, T>, Error> {
        let mut given = Vec::new();
        for (place, setting) in settings.iter().enumerate() {
            let for_all = setting.column == "*" && flag == "--convert";
            let fills = matches!(flag, "--constant" | "--expression");
            let find = if fills { Self::find_column } else { Self::find };
            if for_all || find(self, flag, &setting.column)? == index {
                given.push((place, &setting.value));
            }
        }
        Ok(given.into_iter())
    }

    fn is_in(&self, flag: &str, list: &Option<String>, index: usize) -> Result<bool, Error> {
        let mut found = false;
        for name in list.iter().flat_map(|list| job::names(list)).flatten() {
            found |= name == "*" || self.find(flag, &name)? == index;
        }
        Ok(found)
    }

    fn find(&self, flag: &str, name: &str) -> Result<usize, Error> {
        self.names.find(name).ok_or_else(|| self.unknown(flag, name))
    }

    fn find_column(&self, flag: &str, name: &str) -> Result<usize, Error> {
        self.names.find_column(name).ok_or_else(|| self.unknown(flag, name))
    }

    fn unknown(&self, flag: &str, name: &str) -> Error {
        Error::Usage(format!(
            "{flag}: {} has no column {name:?}{}",
            self.table.sql,
            self.names.suggest(name)
        ))
    }
}

/// Whether a number of the first type reads the same as the second.
fn widens(from: &Type, to: &Type) -> bool {
    let is_integer = |ty: &Type| matches!(ty, Type::Int2 | Type::Int4 | Type::Int8);
    is_integer(from) && (is_integer(to) || matches!(to, Type::Numeric(_)))
}
