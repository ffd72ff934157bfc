//! How one kind of source's records become the fields of the server's statements.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use longshore_formats::{FieldKind, Format, JsonPath, Parser, Record};
use longshore_postgres::catalog::ColumnDefault;
use longshore_postgres::write::{Assignment, Route, RowFormat, SourceField, Statement};
use longshore_values::{Encoder, Spelling};

use super::staging::{StagedLayout, Staging};
use crate::Error;
use crate::head::Head;
use crate::mapping::{Fill, Mapping, Target};
use crate::plan::OneStream;

/// What all of a pass's layouts share.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub mapping: Arc<Mapping>,
    pub route: Route,
    /// One statement cannot change format in the middle, so it must be text throughout.
    pub text_only: bool,
    /// Whether other streams add rows too, so that defaults must not depend on the stream.
    pub parallel: bool,
    pub staging: Option<Staging>,
    /// The defaults that were looked up, by column.
    pub defaults: HashMap<usize, ColumnDefault>,
    pub fill_missing_fields: bool,
    pub ignore_extra_data: bool,
    pub keep_empty_rows: bool,
    /// The JSON string that means NULL.
    pub null: Option<String>,
}

/// What rows must share to go in one statement: their format, and the slots that they omit.
pub(super) type Shape = (RowFormat, Vec<u16>);

pub(crate) struct Layout {
    pub head: Arc<Head>,
    pub recipe: Arc<Recipe>,
    pub(super) parser: Parser,
    /// The values of a row, in the order of the table's columns.
    pub(super) slots: Vec<Slot>,
    /// The format that rows are sent in where they can be.
    pub(super) format: RowFormat,
    pub(super) numbers_lines: bool,
    /// Whether records name their own fields, and so may lack some.
    pub(super) is_keyed: bool,
    /// The quoted text that `--force-null` takes for NULL.
    pub(super) null_marker: Vec<u8>,
    pub(super) staged: Option<StagedLayout>,
    statements: Mutex<HashMap<Shape, Arc<Statement>>>,
}

pub(super) struct Slot {
    pub index: usize,
    pub target: Arc<Target>,
    pub origin: Origin,
    /// The field that goes to the encoder untouched, or `usize::MAX` if there is more to do.
    pub plain_field: usize,
    pub force_null: bool,
    pub when_absent: Absence,
}

pub(super) enum Origin {
    Field(usize),
    /// `None` is NULL.
    Constant(Option<String>),
    Default(Pinned),
    FileName,
    LineNumber,
}

/// What a keyed record that lacks the field gets.
pub(super) enum Absence {
    Default(Pinned),
    /// The statement leaves the column out, for the server to fill.
    Omit,
    /// NULL, in a staged row whose label says that it gives no value.
    Labelled,
    NeedsOneStream,
}

/// A default's value as the server printed it, which the job's patterns do not apply to.
pub(super) struct Pinned {
    pub value: Option<String>,
    pub encoder: Encoder,
}

impl Layout {
    pub fn new(head: Arc<Head>, recipe: Arc<Recipe>) -> Result<Layout, Error> {
        let mapping = &recipe.mapping;
        let mut slots = Vec::new();
        for (index, target) in mapping.targets.iter().enumerate() {
            let origin = match (&target.fill, head.field_of(index)) {
                (Fill::Constant(value), _) => Origin::Constant(Some(value.clone())),
                (Fill::FileName, _) => Origin::FileName,
                (Fill::LineNumber, _) => Origin::LineNumber,
                _ if target.column.is_none() && !target.is_operand => continue,
                (_, Some(field)) => Origin::Field(field),
                _ if let Some(value) = head.outside_value(index) => {
                    Origin::Constant((value.kind != FieldKind::Null).then(|| value.text.clone()))
                }
                // Each stream's transaction would have its own value.
                (Fill::Field, None) if recipe.parallel => match recipe.default_of(target) {
                    Some(ColumnDefault::PerTransaction(value)) => {
                        Origin::Default(Pinned::new(target, value))
                    }
                    Some(ColumnDefault::Constant(_) | ColumnDefault::PerRow) => continue,
                    _ => {
                        return Err(Error::NeedsOneStream(OneStream::OrderedDefault(
                            target.name.clone(),
                        )));
                    }
                },
                _ => continue,
            };
            let force_null = target.force_null || (head.is_keyed() && recipe.null.is_some());
            let json_numbers = head.is_keyed() && target.json_numbers.is_some();
            let is_untouched = target.converters.is_empty()
                && target.guard.is_none()
                && !force_null
                && !json_numbers;
            let plain_field = match origin {
                Origin::Field(field) if is_untouched => field,
                _ => usize::MAX,
            };
            let when_absent = match recipe.default_of(target) {
                _ if recipe.staging.is_some() => Absence::Labelled,
                Some(ColumnDefault::Constant(value) | ColumnDefault::PerTransaction(value)) => {
                    Absence::Default(Pinned::new(target, value))
                }
                Some(ColumnDefault::Ordered) | None if recipe.parallel => Absence::NeedsOneStream,
                _ => Absence::Omit,
            };
            slots.push(Slot {
                index,
                target: target.clone(),
                origin,
                plain_field,
                force_null,
                when_absent,
            });
        }
        if slots.is_empty() {
            return Err(Error::Table(format!(
                "no field goes to any column of {}",
                mapping.table.sql
            )));
        }

        let is_binary =
            !recipe.text_only && slots.iter().all(|slot| slot.target.ty.has_binary_input);
        Ok(Layout {
            parser: Parser::new(&head.format).map_err(|error| Error::Usage(error.to_string()))?,
            format: match recipe.route {
                Route::Insert => RowFormat::Parameters,
                _ if is_binary => RowFormat::Binary,
                _ => RowFormat::Text,
            },
            numbers_lines: slots.iter().any(|slot| matches!(slot.origin, Origin::LineNumber)),
            is_keyed: head.is_keyed(),
            null_marker: match &head.format {
                Format::Delimited(dialect) => dialect.null.clone(),
                _ => recipe.null.clone().unwrap_or_default().into_bytes(),
            },
            staged: (recipe.staging.as_ref())
                .map(|_| StagedLayout::new(mapping, &head, &slots))
                .transpose()?,
            statements: Mutex::default(),
            slots,
            head,
            recipe,
        })
    }

    /// The JSON keys met so far that no target takes.
    pub fn unmatched_keys(&self) -> Vec<JsonPath> {
        self.parser.unmatched_keys()
    }

    /// Whether the server can refuse rows that the client encoded in binary for its types alone.
    pub fn has_server_checks(&self) -> bool {
        self.slots.iter().any(|slot| slot.target.ty.is_domain)
    }

    /// The statement for rows that lack the `omitted` slots.
    pub(super) fn statement(&self, format: RowFormat, omitted: &[u16]) -> Arc<Statement> {
        let mut statements = self.statements.lock().expect("no statement panics");
        // Records that each lack other keys must not grow this without bound.
        if statements.len() > 256 {
            statements.clear();
        }
        let statement = statements.entry((format, omitted.to_vec()));
        statement.or_insert_with(|| Arc::new(self.new_statement(format, omitted))).clone()
    }

    fn new_statement(&self, format: RowFormat, omitted: &[u16]) -> Statement {
        let mapping = &self.recipe.mapping;
        let sent = (0..).zip(&self.slots).filter(|(place, _)| !omitted.contains(place));
        let sent: Vec<&Slot> = sent.map(|(_, slot)| slot).collect();
        let fields: Vec<_> = sent
            .iter()
            .map(|slot| SourceField { name: slot.target.name.clone(), ty: slot.target.ty.clone() })
            .collect();
        let assignment = |column: usize| match &mapping.targets[column].fill {
            Fill::Expression(sql) => Some((column, Assignment::Expression(sql.clone()))),
            _ => Some((
                column,
                Assignment::Field(sent.iter().position(|slot| slot.index == column)?),
            )),
        };
        let assignments: Vec<_> = (0..mapping.table.columns.len()).filter_map(assignment).collect();
        match &self.recipe.staging {
            Some(staging) => {
                staging.stage.statement(self.recipe.route, format, fields, assignments)
            }
            None => {
                Statement::new(&mapping.table, self.recipe.route, format, &fields, &assignments)
            }
        }
    }

    /// The text that a record gives a column, where it reaches the server unchanged.
    pub(super) fn written_value<'a>(&self, record: &Record<'a>, column: &str) -> Option<&'a [u8]> {
        let slot = self
            .slots
            .iter()
            .find(|slot| slot.target.name == column && slot.target.fill == Fill::Field)?;
        let field = (slot.plain_field < record.len()).then(|| record.field(slot.plain_field))?;
        matches!(field.kind, FieldKind::Plain | FieldKind::Quoted).then_some(field.bytes)
    }
}

impl Recipe {
    /// `None` if it was not looked up. Operands of expressions have no default.
    fn default_of(&self, target: &Target) -> Option<ColumnDefault> {
        match target.column.filter(|_| target.fill == Fill::Field) {
            Some(column) if self.mapping.table.columns[column].may_have_default => {
                self.defaults.get(&column).cloned()
            }
            _ => Some(ColumnDefault::Constant(None)),
        }
    }
}

impl Pinned {
    fn new(target: &Target, value: Option<String>) -> Pinned {
        Pinned { value, encoder: Encoder::new(&target.ty.values, &Spelling::default()) }
    }
}
