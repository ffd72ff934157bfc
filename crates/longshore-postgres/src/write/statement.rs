//! The SQL that carries rows of one shape into the table.

use super::rows::RowFormat;
use crate::catalog::{ColumnType, ConstraintKind, Table, list};
use crate::external::Shape;
use crate::quote_identifier;

/// The temporary table that rows wait in when one INSERT must take them all.
pub(super) const STAGE: &str = "pg_temp.longshore_stage";

/// A value that each row carries.
#[derive(Clone, Debug)]
pub struct SourceField {
    /// What expressions call it.
    pub name: String,
    pub ty: ColumnType,
}

/// Where a column's value comes from.
#[derive(Clone, Debug)]
pub enum Assignment {
    /// The field with this index.
    Field(usize),
    /// The user's SQL, over the fields.
    Expression(String),
}

/// How rows reach the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// Each field is a column, in order.
    Copy,
    /// Prepared statements of many rows each.
    Insert,
    /// COPY into a temporary table, then a single INSERT from it.
    StagedInsert,
    /// COPY into a short-lived stand-in that has the table's types and checks.
    Rehearsal,
    /// COPY into a temporary table that numbers the rows and stays for queries.
    Stage,
}

/// A statement for one list of fields in one format.
#[derive(Debug, PartialEq)]
pub struct Statement {
    pub format: RowFormat,
    /// The name of the relation that the server's errors speak of.
    pub(super) relation: String,
    pub(super) sql: Sql,
    pub(crate) shape: Shape,
}

#[derive(Debug, PartialEq)]
pub(super) enum Sql {
    Copy { script: String, keeps_rows: bool },
    Insert(Insert),
}

#[derive(Debug, PartialEq)]
pub(super) struct Insert {
    before_rows: String,
    after_rows: String,
    types: Vec<ColumnType>,
}

impl Statement {
    /// `assignments` pairs indexes into the table's columns with their values.
    pub fn new(
        table: &Table,
        route: Route,
        format: RowFormat,
        fields: &[SourceField],
        assignments: &[(usize, Assignment)],
    ) -> Statement {
        let names = list(fields.iter().map(|field| quote_identifier(&field.name)));
        let definitions = list(
            fields
                .iter()
                .map(|field| format!("{} {}", quote_identifier(&field.name), field.ty.sql)),
        );
        let copy = |into: &str| {
            let format = if format == RowFormat::Binary { "binary" } else { "text" };
            format!("COPY {into} ({names}) FROM STDIN (FORMAT {format})")
        };
        let anywhere = table.dialect.anywhere();
        let insert_from = insert_select(table, fields, assignments);
        let shape = Shape { definitions: definitions.clone(), insert_from };
        let mut relation = table.name.clone();
        let script = match route {
            Route::Copy => copy(&table.sql),
            Route::Insert => {
                let insert = Insert {
                    before_rows: format!("{} (VALUES ", insert_select(table, fields, assignments)),
                    after_rows: format!(") AS source ({names})"),
                    types: fields.iter().map(|field| field.ty.clone()).collect(),
                };
                return Statement { format, relation, shape, sql: Sql::Insert(insert) };
            }
            Route::StagedInsert => {
                relation = "longshore_stage".into();
                format!(
                    "CREATE TABLE {STAGE} ({definitions}){anywhere}; {}; {} {STAGE} AS source; DROP TABLE {STAGE}",
                    copy(STAGE),
                    insert_select(table, fields, assignments),
                )
            }
            Route::Rehearsal => {
                if table.traits.temporary {
                    relation = "longshore_rehearsal".into();
                }
                let stand_in = format!("pg_temp.{}", quote_identifier(&relation));
                let checks = checks_on(table, fields, assignments);
                format!(
                    "CREATE TABLE {stand_in} ({definitions}{checks}){anywhere}; {}",
                    copy(&stand_in)
                )
            }
            Route::Stage => {
                relation = "longshore_stage".into();
                format!(
                    "CREATE TABLE IF NOT EXISTS {STAGE}
                       ({definitions}, longshore_row bigint GENERATED ALWAYS AS IDENTITY); {}",
                    copy(STAGE)
                )
            }
        };
        let keeps_rows = route != Route::Rehearsal;
        Statement { format, relation, shape, sql: Sql::Copy { script, keeps_rows } }
    }
}

impl Insert {
    pub(super) fn fields(&self) -> usize {
        self.types.len()
    }

    pub(super) fn sql(&self, rows: usize) -> String {
        let row = |row: usize| {
            let first = row * self.fields() + 1;
            format!(
                "({})",
                list(self.types.iter().enumerate().map(|(i, ty)| ty.parameter(first + i)))
            )
        };
        format!("{}{}{}", self.before_rows, list((0..rows).map(row)), self.after_rows)
    }
}

/// `INSERT … SELECT … FROM`, which keeps given identity values as COPY does.
fn insert_select(
    table: &Table,
    fields: &[SourceField],
    assignments: &[(usize, Assignment)],
) -> String {
    let columns =
        assignments.iter().map(|(column, _)| quote_identifier(&table.columns[*column].name));
    let values = assignments.iter().map(|(_, assignment)| match assignment {
        Assignment::Field(field) => format!("source.{}", quote_identifier(&fields[*field].name)),
        // The line end closes a trailing comment.
        Assignment::Expression(sql) => format!("({sql}\n)"),
    });
    format!(
        "INSERT INTO {} ({}) {} SELECT {} FROM",
        table.sql,
        list(columns),
        table.dialect.phrases().overriding,
        list(values)
    )
}

/// The CHECK constraints that the fields alone decide, as table elements.
fn checks_on(table: &Table, fields: &[SourceField], assignments: &[(usize, Assignment)]) -> String {
    let is_stored_as_sent = |column: &usize| {
        assignments.iter().any(|(assigned, value)| {
            let same_type = |field: usize| fields[field].ty == table.columns[*column].ty;
            assigned == column && matches!(value, Assignment::Field(field) if same_type(*field))
        })
    };
    let mut checks = String::new();
    for constraint in table.constraints.iter().filter(|_| !table.rewrites_rows()) {
        if let ConstraintKind::Check { expression } = &constraint.kind
            && !constraint.columns.is_empty()
            && constraint.columns.iter().all(is_stored_as_sent)
        {
            checks += &format!(
                ", CONSTRAINT {} CHECK ({expression})",
                quote_identifier(&constraint.name)
            );
        }
    }
    checks
}
